//! File formats for Kelir: a [`Source`] for each that it reads, and a [`Writer`] for results.
//!
//! Geometry leaves a source as checked, canonical WKB in a `BinaryView` column tagged `geoarrow.wkb`.

mod cell;
mod columns;
mod csv;
mod folder;
mod geojson;
mod index;
mod input;
mod parquet;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kelir_core::plugin::Source;
use kelir_core::{Context, Frame, Result};

use self::input::Input;
pub use self::write::{CellFormatter, Format, ParquetWriter, Partitioning, Writer};

/// Reads files into a [`Context`]. The format follows the extension:
///
/// | Format | Extensions |
/// |---|---|
/// | Parquet and GeoParquet | `.parquet`, `.geoparquet` |
/// | GeoJSON, or a sequence of it | `.geojson`, `.json`, `.geojsonl`, `.geojsons`, `.ndjson`, `.jsonl` |
/// | CSV | `.csv`, `.tsv`, `.txt` |
pub trait ReadFiles {
    /// The table in a file, or in all Parquet files of a folder or a glob. Its columns are qualified
    /// by the name of the file without its extension, or of the folder.
    fn read(&self, path: impl AsRef<Path>) -> impl Future<Output = Result<Frame>> + Send;

    /// The table in the contents of a file that is called `name`.
    fn read_bytes(
        &self,
        name: &str,
        contents: impl AsRef<[u8]> + Send + 'static,
    ) -> impl Future<Output = Result<Frame>> + Send;

    /// Writes a spatial index beside a Parquet file, which later queries find by themselves, and
    /// returns its path. `column` may be left out where there is one geometry column.
    fn write_index(
        &self,
        path: impl AsRef<Path>,
        column: Option<&str>,
        node_size: usize,
    ) -> impl Future<Output = Result<PathBuf>> + Send;
}

impl ReadFiles for Context {
    fn write_index(
        &self,
        path: impl AsRef<Path>,
        column: Option<&str>,
        node_size: usize,
    ) -> impl Future<Output = Result<PathBuf>> + Send {
        let (path, column, warnings) = (path.as_ref().to_owned(), column.map(str::to_owned), self.clone());
        self.workers()
            .run(move || index::write(&path, column.as_deref(), node_size, &|warning| warnings.warn(warning)))
    }

    fn read(&self, path: impl AsRef<Path>) -> impl Future<Output = Result<Frame>> + Send {
        let path = path.as_ref().to_owned();
        let context = self.clone();
        let stem = if folder::is_many(&path) { folder::stem(&path) } else { file_stem(&path) };
        read(self, path.display().to_string(), stem, move |warn| match folder::is_many(&path) {
            true => Ok(Arc::new(folder::open(&path, &context, warn)?)),
            false if folder::is_parquet(&path) => {
                let file = parquet::ParquetFile::open_with_index(&path, &context, warn)?;
                Ok(Arc::new(parquet::ParquetTable::new(&path.display().to_string(), vec![file])?))
            }
            false => open(Input::open(&path)?, warn),
        })
    }

    fn read_bytes(
        &self,
        name: &str,
        contents: impl AsRef<[u8]> + Send + 'static,
    ) -> impl Future<Output = Result<Frame>> + Send {
        let input = Input::in_memory(name, bytes::Bytes::from_owner(contents));
        read(self, name.to_owned(), file_stem(Path::new(name)), move |warn| open(input, warn))
    }
}

fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

async fn read(
    context: &Context,
    name: String,
    stem: String,
    open: impl FnOnce(Warn<'_>) -> Result<Arc<dyn Source>> + Send + 'static,
) -> Result<Frame> {
    let warnings = context.clone();
    let source = context.workers().run(move || open(&|warning| warnings.warn(&format!("{name}: {warning}"))));
    context.source(&stem, source.await?)
}

type Warn<'a> = &'a (dyn Fn(&str) + Sync);

fn open(input: Input, warn: Warn<'_>) -> Result<Arc<dyn Source>> {
    let extension = Path::new(input.name()).extension().unwrap_or_default().to_ascii_lowercase();
    Ok(match extension.to_str().unwrap_or_default() {
        "parquet" | "geoparquet" => Arc::new(parquet::ParquetTable::new(
            input.clone().name(),
            vec![parquet::ParquetFile::open(input, warn)?],
        )?),
        "geojson" | "json" | "geojsonl" | "geojsons" | "ndjson" | "jsonl" => {
            Arc::new(geojson::open(&input.into_utf8()?)?)
        }
        "csv" | "tsv" | "txt" => Arc::new(csv::CsvFile::open(input.into_utf8()?, warn)?),
        _ => {
            return Err(
                input.fault("the extension names no format that Kelir reads: .parquet, .geojson or .csv")
            );
        }
    })
}
