//! Reading and writing each format, folders, and stored indexes.

mod arrow_and_parquet;
mod csv;
mod damaged;
mod folders;
mod gdal;
mod geojson;
mod many_files;
mod output;
mod shapefile;
mod skipping;
mod stored_indexes;
