//! The read options, each of which overrides a guess about a file.

use encoding_rs::Encoding;
use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result};
use kelir_geometry::Crs;

use crate::Format;

/// What becomes of a geometry that cannot be read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BadGeometry {
    /// The query fails, and names the row and the cause.
    #[default]
    Error,
    /// The geometry is NULL, and a warning gives the count.
    Null,
    /// The row is left out, and a warning gives the count.
    Skip,
}

/// How to read `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DateOrder {
    /// As 1 February.
    DayFirst,
    /// As January 2.
    MonthFirst,
}

/// The character before the fraction of a number. The other of the two separates thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// Overrides what Kelir would guess. A format ignores the options that it has no use for.
///
/// ```
/// use kelir_core::{Context, Wait};
/// use kelir_formats::{DateOrder, ReadFiles, ReadOptions};
///
/// let options = ReadOptions::default().with_xy("east", "north").with_date_order(DateOrder::DayFirst);
/// let csv = "day,east,north\n01/02/2024,2600000,1200000";
/// let visits = Context::new().read_bytes_with("visits.csv", csv, options).wait()?;
/// assert_eq!(visits.schema()?.field(3).name(), "geom");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadOptions {
    pub(crate) format: Option<Format>,
    pub(crate) layer: Option<String>,
    pub(crate) geometry: Option<Vec<String>>,
    pub(crate) coordinates: Option<[String; 2]>,
    pub(crate) crs: Option<Option<Crs>>,
    pub(crate) bad_geometry: BadGeometry,
    pub(crate) encoding: Option<String>,
    pub(crate) separator: Option<char>,
    pub(crate) quotes: Option<bool>,
    pub(crate) header: Option<Option<usize>>,
    pub(crate) skip: usize,
    pub(crate) footer: usize,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) decimal: Option<DecimalMark>,
    pub(crate) text: Vec<String>,
}

/// Each option as it is written, with the values that it takes.
const NAMES: [(&str, &str); 15] = [
    ("format", "a format such as csv"),
    ("layer", "a name"),
    ("geometry", "names of columns, or none"),
    ("xy", "the names of two columns, such as east,north"),
    ("crs", "a CRS such as EPSG:25832, or none"),
    ("bad-geometry", "error, null or skip"),
    ("encoding", "an encoding such as utf-8, windows-1251 or shift_jis"),
    ("separator", "one character, or tab"),
    ("quotes", "true or false"),
    ("header", "the number of a line, or none"),
    ("skip", "a number of rows"),
    ("footer", "a number of lines"),
    ("date-order", "dmy or mdy"),
    ("decimal", "point or comma"),
    ("text", "names of columns"),
];

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// Looks up an encoding by its WHATWG label or by the number of its code page.
pub(crate) fn encoding_named(label: &str) -> Option<&'static Encoding> {
    let label = label.trim().to_ascii_lowercase();
    let number =
        ["cp", "ansi", "oem", "windows"].iter().fold(&*label, |rest, start| rest.trim_start_matches(start));
    let number = number.trim_start_matches([' ', '-', '_']);
    let named = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    named(&label)
        .or_else(|| named(&format!("iso-8859-{}", number.strip_prefix("8859")?.trim_start_matches('-'))))
        .or_else(|| codepage::to_encoding_no_replacement(number.parse().ok()?))
}

impl ReadOptions {
    /// The format, whatever the file is called.
    pub fn with_format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// The layer of a GeoPackage, or the file in a zip archive.
    pub fn with_layer(self, layer: &str) -> Self {
        Self { layer: Some(layer.to_owned()), ..self }
    }

    /// The columns of CSV, Parquet or Arrow that hold geometry as WKT or WKB; perhaps none.
    pub fn with_geometry(self, columns: &[&str]) -> Self {
        Self { geometry: Some(owned(columns)), ..self }
    }

    /// The two columns of a CSV file that make the point `geom`.
    pub fn with_xy(self, x: &str, y: &str) -> Self {
        Self { coordinates: Some([x.to_owned(), y.to_owned()]), ..self }
    }

    /// The CRS of all geometry, whatever the file says. No coordinate changes.
    pub fn with_crs(self, crs: Option<Crs>) -> Self {
        Self { crs: Some(crs), ..self }
    }

    /// What becomes of a geometry that cannot be read.
    pub fn with_bad_geometry(self, bad_geometry: BadGeometry) -> Self {
        Self { bad_geometry, ..self }
    }

    /// The encoding of text, by a label such as `shift_jis` or a code page such as `1251`.
    pub fn with_encoding(self, label: &str) -> Self {
        Self { encoding: Some(label.to_owned()), ..self }
    }

    /// The character between the fields of a CSV file.
    pub fn with_separator(self, separator: char) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Whether quotes enclose cells of a CSV file. If not, they are part of the text.
    pub fn with_quotes(self, has_quotes: bool) -> Self {
        Self { quotes: Some(has_quotes), ..self }
    }

    /// The line of a CSV file that holds the column names, counted from 1. `None` if there is no header.
    pub fn with_header(self, line: Option<usize>) -> Self {
        Self { header: Some(line), ..self }
    }

    /// Skips this many rows below the header, such as a row of units.
    pub fn with_skip(self, rows: usize) -> Self {
        Self { skip: rows, ..self }
    }

    /// Skips this many lines at the end of a CSV file, such as a line of totals. Blank lines do not count.
    pub fn with_footer(self, lines: usize) -> Self {
        Self { footer: lines, ..self }
    }

    /// Whether dates have the day or the month first.
    pub fn with_date_order(self, order: DateOrder) -> Self {
        Self { date_order: Some(order), ..self }
    }

    /// Whether numbers have a decimal point or a decimal comma.
    pub fn with_decimal(self, mark: DecimalMark) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// The columns that stay text, whatever they look like.
    pub fn with_text(self, columns: &[&str]) -> Self {
        Self { text: owned(columns), ..self }
    }

    /// Sets an option from text, as the command line and messages spell it, such as `date-order` to `dmy`.
    pub fn with(self, name: &str, value: &str) -> Result<Self> {
        let name = name.replace('_', "-");
        let Some((_, takes)) = NAMES.iter().find(|(known, _)| *known == name) else {
            let known = NAMES.map(|(known, _)| known);
            let help = Some(did_you_mean(&name, known)).filter(|help| !help.is_empty());
            let help = help.unwrap_or_else(|| format!("; there are {}", known.join(", ")));
            return Err(Error::Query(format!("there is no read option {name}{help}")));
        };
        self.with_known(&name, value)
            .ok_or_else(|| Error::Query(format!("the read option {name} takes {takes}, not \"{value}\"")))
    }

    fn with_known(self, name: &str, value: &str) -> Option<Self> {
        let list: Vec<&str> = value.split(',').map(str::trim).collect();
        Some(match (name, value.to_ascii_lowercase().as_str()) {
            ("format", _) => self.with_format(value.parse::<Format>().ok()?.as_read()?),
            ("layer", _) => self.with_layer(value),
            ("geometry", "none") => self.with_geometry(&[]),
            ("geometry", _) => self.with_geometry(&list),
            ("xy", _) if list.len() == 2 => self.with_xy(list[0], list[1]),
            ("crs", "none") => self.with_crs(None),
            ("crs", _) => {
                let named = || {
                    Some(Crs::parse(value)).filter(|crs| crs.srid().is_some() || crs.to_projjson().is_some())
                };
                self.with_crs(Some(
                    value
                        .parse()
                        .ok()
                        .and_then(Crs::from_srid)
                        .or_else(|| Crs::from_wkt(value))
                        .or_else(named)?,
                ))
            }
            ("bad-geometry", "error") => self.with_bad_geometry(BadGeometry::Error),
            ("bad-geometry", "null") => self.with_bad_geometry(BadGeometry::Null),
            ("bad-geometry", "skip") => self.with_bad_geometry(BadGeometry::Skip),
            ("encoding", _) => self.with_encoding(value),
            ("separator", "tab" | "\\t") => self.with_separator('\t'),
            ("separator", _) => self.with_separator(value.parse().ok()?),
            ("quotes", "true") => self.with_quotes(true),
            ("quotes", "false") => self.with_quotes(false),
            ("header", "none") => self.with_header(None),
            ("header", _) => self.with_header(Some(value.parse().ok().filter(|line| *line > 0)?)),
            ("skip", _) => self.with_skip(value.parse().ok()?),
            ("footer", _) => self.with_footer(value.parse().ok()?),
            ("date-order", "dmy") => self.with_date_order(DateOrder::DayFirst),
            ("date-order", "mdy") => self.with_date_order(DateOrder::MonthFirst),
            ("decimal", "point" | ".") => self.with_decimal(DecimalMark::Point),
            ("decimal", "comma" | ",") => self.with_decimal(DecimalMark::Comma),
            ("text", _) => self.with_text(&list),
            _ => return None,
        })
    }

    /// The names and values from which [`ReadOptions::with`] makes the same options, if it can.
    pub(crate) fn to_pairs(&self) -> Option<Vec<(String, String)>> {
        let or_none =
            |value: Option<String>| value.filter(|value| !value.is_empty()).unwrap_or_else(|| "none".into());
        let values = [
            self.format.map(|format| format.name().to_owned()),
            self.layer.clone(),
            self.geometry.as_ref().map(|names| or_none(Some(names.join(",")))),
            self.coordinates.as_ref().map(|names| names.join(",")),
            self.crs.as_ref().map(|crs| or_none(crs.as_ref().map(Crs::definition))),
            Some(format!("{:?}", self.bad_geometry)),
            self.encoding.clone(),
            self.separator.map(String::from),
            self.quotes.map(|has_quotes| has_quotes.to_string()),
            self.header.map(|line| or_none(line.map(|line| line.to_string()))),
            Some(self.skip.to_string()),
            Some(self.footer.to_string()),
            self.date_order.map(|order| if order == DateOrder::DayFirst { "dmy" } else { "mdy" }.to_owned()),
            self.decimal.map(|mark| format!("{mark:?}")),
            (!self.text.is_empty()).then(|| self.text.join(",")),
        ];
        let pairs: Vec<_> = NAMES
            .iter()
            .zip(values)
            .filter_map(|((name, _), value)| Some(((*name).to_owned(), value?)))
            .collect();
        (Self::from_pairs(&pairs).ok()? == *self).then_some(pairs)
    }

    pub(crate) fn from_pairs(pairs: &[(String, String)]) -> Result<Self> {
        pairs.iter().try_fold(Self::default(), |options, (name, value)| options.with(name, value))
    }

    pub(crate) fn keeps_as_text(&self, column: &str) -> bool {
        is_among(column, &self.text)
    }

    /// Whether a column holds geometry, if the user has said which do.
    pub(crate) fn says_geometry(&self, column: &str) -> Option<bool> {
        self.geometry.as_ref().map(|names| is_among(column, names))
    }

    /// Fails with the cause if an option names a column that is not among `known`.
    pub(crate) fn check_columns(&self, known: &[&str]) -> Result<(), String> {
        let mut named =
            self.geometry.iter().flatten().chain(self.coordinates.iter().flatten()).chain(&self.text);
        match named.find(|name| !is_among(name, known)) {
            Some(name) => Err(format!(
                "a read option names the column {name}, but its columns are {}",
                known.join(", ")
            )),
            None => Ok(()),
        }
    }
}

fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    names.iter().any(|known| known.as_ref().eq_ignore_ascii_case(name))
}
