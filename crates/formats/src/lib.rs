//! File formats for Kelir: a [`Source`](kelir_core::plugin::Source) for each that it reads, and
//! writers for results.
//!
//! Geometry leaves a source as checked, canonical WKB in a `BinaryView` column tagged `geoarrow.wkb`.
//!
//! What `kelir` re-exports is a promise to users. [`reopen`] serves Kelir's other crates, and may
//! change in any release.

mod advice;
mod columns;
mod csv;
mod fgb;
mod folder;
mod format;
mod geojson;
mod geopackage;
mod index;
mod input;
mod ipc;
mod parquet;
mod plugin;
mod read;
mod shapefile;
mod text;
mod write;

pub use self::format::Format;
pub use self::plugin::Files;
pub use self::read::{BadGeometry, DateOrder, DecimalMark, ReadFiles, ReadOptions, is_decoder_panic, reopen};
pub use self::write::{
    CellFormatter, Draft, ParquetWriter, Partitioning, WebGeometry, WriteFiles, WriteOptions,
};

mod sealed {
    /// Keeps other crates from implementing an extension trait, so that it can gain methods.
    pub trait Sealed {}

    impl Sealed for kelir_core::Context {}
    impl Sealed for kelir_core::Frame {}
}
