//! The formats, and the names by which each is known.

use std::path::Path;
use std::str::FromStr;

use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result};

/// The format of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Parquet and GeoParquet.
    Parquet,
    /// Arrow IPC, as a file or a stream. Only read.
    Arrow,
    /// A feature collection. When read, any GeoJSON or a sequence of it.
    GeoJson,
    /// A feature on each line.
    GeoJsonSeq,
    /// An array with an object for each row, and geometry as WKT. A `.json` file is read as GeoJSON.
    Json,
    /// Written with commas, an empty cell for NULL and geometry as WKT. Read with any separator.
    Csv,
    /// As CSV, with tabs.
    Tsv,
    /// A geometry on each line. Only read.
    Wkt,
    /// Esri's Shapefile. Only read.
    Shapefile,
    /// The OGC's GeoPackage.
    GeoPackage,
    /// FlatGeobuf.
    FlatGeobuf,
    /// A map of the geometry. Only written.
    Png,
    /// A map of the geometry as a vector drawing. Only written.
    Svg,
}

/// Each format with its display name and its extensions.
const FORMATS: [(Format, &str, &[&str]); 13] = [
    (Format::Parquet, "Parquet", &["parquet", "geoparquet", "parq", "pq"]),
    (Format::Arrow, "Arrow IPC", &["arrow", "arrows", "feather", "ipc"]),
    (Format::GeoJson, "GeoJSON", &["geojson"]),
    (Format::GeoJsonSeq, "GeoJSONSeq", &["geojsonl", "geojsons", "geojsonseq", "ndjson", "jsonl"]),
    (Format::Json, "JSON", &["json"]),
    (Format::Csv, "CSV", &["csv", "txt", "psv"]),
    (Format::Tsv, "TSV", &["tsv"]),
    (Format::Wkt, "WKT", &["wkt"]),
    (Format::Shapefile, "Shapefile", &["shp"]),
    (Format::GeoPackage, "GeoPackage", &["gpkg"]),
    (Format::FlatGeobuf, "FlatGeobuf", &["fgb"]),
    (Format::Png, "PNG", &["png"]),
    (Format::Svg, "SVG", &["svg"]),
];

pub(crate) fn extension_of(name: &str) -> String {
    Path::new(name).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// `roads.csv` for `roads.csv.gz`.
pub(crate) fn without_compression(name: &str) -> &str {
    let is_compressed = matches!(extension_of(name).as_str(), "gz" | "gzip" | "zst" | "zstd");
    if is_compressed && let Some((rest, _)) = name.rsplit_once('.') { rest } else { name }
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        let extension = extension_of(&path.as_ref().to_string_lossy());
        FORMATS.iter().find(|(.., known)| known.contains(&extension.as_str())).map(|(format, ..)| *format)
    }

    /// The format in which a file of this name is read, whether or not it is compressed.
    pub(crate) fn of_source(name: &str) -> Option<Self> {
        Self::of_path(without_compression(name)).and_then(Self::as_read)
    }

    /// The format whose reader reads this one, such as CSV for TSV. `None` if it cannot be read.
    pub(crate) fn as_read(self) -> Option<Self> {
        match self {
            Format::GeoJsonSeq | Format::Json => Some(Format::GeoJson),
            Format::Tsv => Some(Format::Csv),
            Format::Png | Format::Svg => None,
            other => Some(other),
        }
    }

    /// The format that starts with these bytes. CSV has no mark of its own.
    pub(crate) fn of_contents(head: &[u8]) -> Option<Self> {
        let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        Some(match head {
            [b'P', b'A', b'R', b'1', ..] => Format::Parquet,
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] | [0xff, 0xff, 0xff, 0xff, ..] => Format::Arrow,
            [b'f', b'g', b'b', _, b'f', b'g', b'b', ..] => Format::FlatGeobuf,
            [0, 0, 0x27, 0x0a, ..] => Format::Shapefile,
            _ if head.starts_with(b"SQLite format 3\0") => Format::GeoPackage,
            _ if matches!(text, [b'{' | b'[' | 0x1e, ..]) => Format::GeoJson,
            _ => return None,
        })
    }

    pub(crate) fn name(self) -> &'static str {
        FORMATS.iter().find(|(format, ..)| *format == self).map_or("", |(_, name, _)| name)
    }

    /// Whether it can be printed as well as saved.
    pub fn is_text(self) -> bool {
        matches!(self, Format::GeoJson | Format::GeoJsonSeq | Format::Json | Format::Csv | Format::Tsv)
    }
}

impl FromStr for Format {
    type Err = Error;

    /// Parses a format's name or one of its extensions.
    fn from_str(text: &str) -> Result<Self> {
        let wanted = text.to_ascii_lowercase();
        let found = FORMATS
            .iter()
            .find(|(_, name, known)| name.eq_ignore_ascii_case(text) || known.contains(&&*wanted));
        found.map(|(format, ..)| *format).ok_or_else(|| {
            let known = FORMATS.iter().flat_map(|(.., known)| known.iter().copied());
            Error::Query(format!("there is no format {text}{}", did_you_mean(text, known)))
        })
    }
}
