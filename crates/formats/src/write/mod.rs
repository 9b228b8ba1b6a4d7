//! Results as files and as text.

mod attributes;
mod cell;
mod draft;
mod fgb;
mod geopackage;
mod map;
mod parquet;
mod partitioned;
mod temporal;
mod text;
mod web_geometry;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use futures::{StreamExt, TryStreamExt};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::{Error, Frame, Result, Rows};
use kelir_geometry::GeometryType;

pub use self::cell::CellFormatter;
pub use self::draft::Draft;
pub use self::parquet::ParquetWriter;
pub use self::partitioned::Partitioning;
pub(crate) use self::partitioned::ROW_GROUP_ROWS;
use self::text::TextWriter;
pub use self::web_geometry::WebGeometry;
use crate::Format;

/// How a result is written, for [`WriteFiles::write_with`] and [`WriteFiles::write_text`].
///
/// ```
/// use kelir_core::{Frame, Result};
/// use kelir_formats::{Format, WriteFiles, WriteOptions};
///
/// async fn export(roads: &Frame) -> Result<u64> {
///     let options = WriteOptions::default().with_format(Format::GeoPackage).with_layer("roads");
///     roads.write_with("export.db", options).await
/// }
/// ```
#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    pub(crate) format: Option<Format>,
    pub(crate) layer: Option<String>,
    pub(crate) is_for_spreadsheet: bool,
    pub(crate) omits_header: bool,
    /// The character between the fields of CSV or TSV, in place of the format's own.
    pub(crate) separator: Option<char>,
}

impl WriteOptions {
    /// The format, whatever the file is called.
    pub fn with_format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The name of the layer in a GeoPackage or FlatGeobuf file; by default that of the file.
    pub fn with_layer(self, layer: &str) -> Self {
        Self { layer: Some(layer.to_owned()), ..self }
    }

    /// Puts an apostrophe before each text in CSV that a spreadsheet would take for a formula, and marks
    /// the file as UTF-8.
    pub fn for_spreadsheet(self) -> Self {
        Self { is_for_spreadsheet: true, ..self }
    }
}

/// Writes the result of a [`Frame`]. Each call returns the number of rows. Only `Frame` implements this trait.
pub trait WriteFiles: crate::sealed::Sealed {
    /// Writes a file in the [`Format`] of its extension. The write is atomic: a failure leaves an older file
    /// unchanged.
    fn write(&self, path: impl AsRef<Path>) -> impl Future<Output = Result<u64>> + Send {
        self.write_with(path, WriteOptions::default())
    }

    /// As [`WriteFiles::write`], with options.
    fn write_with(
        &self,
        path: impl AsRef<Path>,
        options: WriteOptions,
    ) -> impl Future<Output = Result<u64>> + Send;

    /// Writes text as the rows arrive: CSV, unless the options name another [text format](Format::is_text).
    fn write_text(
        &self,
        out: &mut (dyn Write + Send),
        options: WriteOptions,
    ) -> impl Future<Output = Result<u64>> + Send;
}

impl WriteFiles for Frame {
    fn write_with(
        &self,
        path: impl AsRef<Path>,
        options: WriteOptions,
    ) -> impl Future<Output = Result<u64>> + Send {
        let path = path.as_ref().to_owned();
        async move { write_file(self, &path, options).await }
    }

    async fn write_text(&self, out: &mut (dyn Write + Send), options: WriteOptions) -> Result<u64> {
        write_text(self, out, "the rows", options.format.unwrap_or(Format::Csv), &options).await
    }
}

/// A writer of a binary format. Its calls run on the workers.
trait Sink: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

fn unwritable(target: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("cannot write {target}: {cause}"))
}

/// The error leaves the address out, since that may hold a password.
fn check_is_no_address(path: &Path) -> Result<()> {
    if path.to_string_lossy().contains("://") {
        return Err(Error::Query(
            "files are written on this machine only: give a path, not an address".into(),
        ));
    }
    Ok(())
}

/// Only CSV and TSV say nothing of a column's CRS.
fn check_has_one_crs(schema: &Schema, format: Format) -> Result<()> {
    if matches!(format, Format::Csv | Format::Tsv) {
        return Ok(());
    }
    for field in schema.fields() {
        if GeometryType::from_metadata(field.metadata()).is_some_and(|geometry| geometry.is_by_row()) {
            return Err(Error::Query(format!(
                "the column {} has a different CRS in each row, which {} cannot hold: transform it to one CRS \
                 with ST_Transform, or write ST_AsEWKT of it",
                field.name(),
                format.name()
            )));
        }
    }
    Ok(())
}

fn is_sorted(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Sort(_) => true,
        LogicalPlan::Projection(_) | LogicalPlan::Limit(_) | LogicalPlan::SubqueryAlias(_) => {
            is_sorted(plan.inputs()[0])
        }
        _ => false,
    }
}

async fn write_file(frame: &Frame, path: &Path, options: WriteOptions) -> Result<u64> {
    check_is_no_address(path)?;
    let name = path.display().to_string();
    let format = options.format.or_else(|| Format::of_path(path)).ok_or_else(|| {
        Error::Query(format!(
            "{name} must end in .parquet, .geojson, .geojsonl, .json, .csv, .tsv, .fgb, .gpkg, .png or .svg"
        ))
    })?;
    let draft = Draft::of(path)?;
    let layer = options
        .layer
        .clone()
        .unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    let schema = frame.schema()?;
    check_has_one_crs(&schema, format)?;
    let context = frame.context().clone();
    let sink: Box<dyn Sink> = match format {
        _ if format.is_text() => {
            let rows = write_text(frame, &mut draft.file()?, &name, format, &options).await?;
            return draft.publish().map(|()| rows);
        }
        Format::Parquet => Box::new(ParquetWriter::new(draft.file()?, &schema)?),
        Format::GeoPackage => Box::new(geopackage::GeoPackageWriter::new(
            &draft,
            &layer,
            options.layer.is_some(),
            schema,
            context,
        )?),
        Format::FlatGeobuf => {
            Box::new(fgb::FgbWriter::new(&draft, layer, schema, is_sorted(frame.plan()), context)?)
        }
        Format::Png | Format::Svg => Box::new(map::MapWriter::new(&draft, format, &schema, context)?),
        other => {
            return Err(Error::Query(format!(
                "Kelir does not write {}: choose GeoPackage, FlatGeobuf or Parquet",
                other.name()
            )));
        }
    };
    let rows = fill(sink, frame.stream().await?, frame).await?;
    draft.publish().map(|()| rows)
}

async fn fill(mut sink: Box<dyn Sink>, mut rows: Rows, frame: &Frame) -> Result<u64> {
    let workers = frame.context().workers();
    let mut count = 0;
    while let Some(batch) = rows.try_next().await? {
        count += batch.num_rows() as u64;
        sink = workers.run(move || sink.write(&batch).map(|()| sink)).await?;
    }
    workers.run(move || sink.finish()).await.map(|()| count)
}

async fn write_text(
    frame: &Frame,
    out: &mut (dyn Write + Send),
    target: &str,
    format: Format,
    options: &WriteOptions,
) -> Result<u64> {
    let schema = frame.schema()?;
    check_has_one_crs(&schema, format)?;
    let writer = Arc::new(TextWriter::new(format, schema, options, frame.context())?);
    let workers = frame.context().workers().clone();
    let own = writer.clone();
    let threads = workers.threads();
    let formatted = frame.stream().await?.map_ok(move |batch| {
        let writer = own.clone();
        workers.run(move || Ok((writer.rows(&batch)?, batch.num_rows() as u64)))
    });
    let mut formatted = formatted.try_buffered(threads).boxed();
    let mut count = 0;
    let mut put = |text: &str| out.write_all(text.as_bytes()).map_err(|error| unwritable(target, error));
    // A query that fails at once prints nothing but its error.
    let mut next = formatted.try_next().await?;
    put(&writer.start())?;
    while let Some((text, rows)) = next {
        put(if count == 0 { writer.as_first(&text) } else { &text })?;
        count += rows;
        next = formatted.try_next().await?;
    }
    put(writer.end())?;
    out.flush().map_err(|error| unwritable(target, error)).map(|()| count)
}
