//! Opening a path as a table: the public API, the choice of a format, and what all readers share.

mod arcs;
mod context;
mod file_source;
pub(crate) mod guard;
mod options;
mod recipe;
pub(crate) mod table;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use kelir_core::plugin::Source;
use kelir_core::{Context, Frame, Result};

pub(crate) use self::context::OpenContext;
pub(crate) use self::file_source::FileSource;
pub use self::guard::is_decoder_panic;
pub(crate) use self::options::encoding_named;
pub use self::options::{BadGeometry, DateOrder, DecimalMark, ReadOptions};
pub(crate) use self::recipe::location;
use self::recipe::recipe;
pub use self::recipe::reopen;
use crate::advice::Origin;
use crate::csv::CsvSurvey;
use crate::geojson::GeoJsonSurvey;
use crate::input::{Input, Location, Sources};
use crate::parquet::{ParquetFile, ParquetTable};
use crate::text::Surveyed;
use crate::{Format, fgb, folder, geopackage, index, ipc, shapefile};

/// Reads files as tables of a [`Context`], in any readable [`Format`]. Only `Context` implements this trait.
pub trait ReadFiles: crate::sealed::Sealed {
    /// The table in a file, a zip archive, a folder or a glob; at an `https://` or `s3://` address; or on
    /// standard input, as `-`. Its columns are qualified by the name of the file without its extension,
    /// or of the folder.
    fn read(&self, path: impl AsRef<Path>) -> impl Future<Output = Result<Frame>> + Send {
        self.read_with(path, ReadOptions::default())
    }

    /// As [`ReadFiles::read`], with options in place of guesses.
    fn read_with(
        &self,
        path: impl AsRef<Path>,
        options: ReadOptions,
    ) -> impl Future<Output = Result<Frame>> + Send;

    /// The table in the contents of a file that is called `name`.
    fn read_bytes(
        &self,
        name: &str,
        contents: impl AsRef<[u8]> + Send + 'static,
    ) -> impl Future<Output = Result<Frame>> + Send {
        self.read_bytes_with(name, contents, ReadOptions::default())
    }

    /// As [`ReadFiles::read_bytes`], with options in place of guesses.
    fn read_bytes_with(
        &self,
        name: &str,
        contents: impl AsRef<[u8]> + Send + 'static,
        options: ReadOptions,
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
    fn read_with(
        &self,
        path: impl AsRef<Path>,
        options: ReadOptions,
    ) -> impl Future<Output = Result<Frame>> + Send {
        let path = path.as_ref().to_owned();
        read(self, options, Some(path.clone()), Box::new(move || Sources::at(&path)))
    }

    fn read_bytes_with(
        &self,
        name: &str,
        contents: impl AsRef<[u8]> + Send + 'static,
        options: ReadOptions,
    ) -> impl Future<Output = Result<Frame>> + Send {
        let input = Input::in_memory(name, bytes::Bytes::from_owner(contents));
        read(self, options, None, Box::new(|| Ok(Sources::One(Location::Memory(input)))))
    }

    fn write_index(
        &self,
        path: impl AsRef<Path>,
        column: Option<&str>,
        node_size: usize,
    ) -> impl Future<Output = Result<PathBuf>> + Send {
        let path = path.as_ref().to_owned();
        let column = column.map(str::to_owned);
        let opening = OpenContext::new(self, ReadOptions::default());
        self.workers().run(move || index::write(&path, column.as_deref(), node_size, &opening))
    }
}

type Find = Box<dyn FnOnce() -> Result<Sources> + Send>;

async fn read(context: &Context, options: ReadOptions, path: Option<PathBuf>, find: Find) -> Result<Frame> {
    let (stem, source) = open(context, options, path, find).await?;
    context.source(&stem, source)
}

/// The table's name and its source.
pub(crate) async fn open(
    context: &Context,
    options: ReadOptions,
    path: Option<PathBuf>,
    find: Find,
) -> Result<(String, Arc<dyn Source>)> {
    let mut opening = OpenContext::new(context, options);
    let opened = context.workers().run(move || {
        let (stem, source) = match find()? {
            Sources::One(location) => (location.stem(), start(&location, &opening)?.finish(&opening)?),
            Sources::Many(listing) => {
                opening.is_one_of_many = true;
                (listing.stem.clone(), folder::open(listing, &opening)?)
            }
        };
        let recipe = path.as_ref().and_then(|path| recipe(path, &opening));
        let origin = path.map(|path| Origin { path, stem: stem.clone(), options: opening.options.clone() });
        Ok((stem, Arc::new(FileSource::new(source, recipe, origin, &opening)?) as _))
    });
    opened.await
}

/// A file that is opened as far as possible without the other files of its table.
pub(crate) enum PendingTable {
    Parquet(Box<ParquetFile>),
    /// The column types are not yet decided, since they must fit all files of the table.
    Text(Box<dyn Surveyed>),
    Ready(Arc<dyn Source>),
}

impl PendingTable {
    pub fn finish(self, opening: &OpenContext) -> Result<Arc<dyn Source>> {
        match self {
            PendingTable::Parquet(file) => {
                Ok(Arc::new(ParquetTable::new(file.input.clone().name(), vec![*file])?))
            }
            PendingTable::Text(survey) => survey.finish(opening),
            PendingTable::Ready(source) => Ok(source),
        }
    }
}

pub(crate) fn start(location: &Location, opening: &OpenContext) -> Result<PendingTable> {
    let input = location.open(opening)?;
    let head = input.read(0..64)?;
    if let Some(member) = location.member_to_read(&input, &head, opening)? {
        return start(&member, opening);
    }
    if let Some(plain) = input.decompressed(&head, opening)? {
        let head = plain.read(0..64)?;
        return start_plain(location, plain, &head, opening);
    }
    start_plain(location, input, &head, opening)
}

fn format_of(input: &Input, head: &[u8], opening: &OpenContext) -> Result<Format> {
    if let Some(format) = opening.options.format {
        return format.as_read().ok_or_else(|| input.error(format!("Kelir does not read {}", format.name())));
    }
    let named = Format::of_source(input.name());
    let marked = Format::of_contents(head);
    let has_no_extension =
        crate::format::extension_of(crate::format::without_compression(input.name())).is_empty();
    let is_text = !head.contains(&0) || encoding_rs::Encoding::for_bom(head).is_some();
    let binary = marked.filter(|format| *format != Format::GeoJson);
    binary.or(named).or(marked).or((has_no_extension && is_text).then_some(Format::Csv)).ok_or_else(|| {
        input.error(
            "it is in no format that Kelir reads (.parquet, .arrow, .geojson, .csv, .wkt, .shp, .gpkg, .fgb); \
             if it is, give the read option format",
        )
    })
}

fn start_plain(
    location: &Location,
    input: Input,
    head: &[u8],
    opening: &OpenContext,
) -> Result<PendingTable> {
    let format = format_of(&input, head, opening)?;
    opening.note("format", format.name());
    Ok(match format {
        Format::Parquet => PendingTable::Parquet(Box::new(match input.path() {
            Some(path) => ParquetFile::open_with_index(&path, input, opening)?,
            None => ParquetFile::open(input, opening)?,
        })),
        Format::Arrow => PendingTable::Ready(Arc::new(ipc::open(input, opening)?)),
        Format::Shapefile => PendingTable::Ready(Arc::new(shapefile::open(location, input, opening)?)),
        Format::GeoPackage => PendingTable::Ready(Arc::new(geopackage::open(input, opening)?)),
        Format::FlatGeobuf => PendingTable::Ready(Arc::new(fgb::open(input, opening)?)),
        Format::GeoJson => PendingTable::Text(Box::new(GeoJsonSurvey::of(input, opening)?)),
        _ => PendingTable::Text(Box::new(CsvSurvey::of(input, format == Format::Wkt, opening)?)),
    })
}
