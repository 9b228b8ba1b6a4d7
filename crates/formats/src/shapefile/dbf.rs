//! The attributes of a Shapefile: a dBASE table, whose rows all have one width.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray};
use arrow::datatypes::{DataType, Field};
use kelir_core::Result;

use super::code_page::CodePage;
use crate::DateOrder;
use crate::columns::UniqueNames;
use crate::input::{BufferedInput, Input};
use crate::read::OpenContext;
use crate::text::{CellType, fits_float, float, integer_fits_float};

const DESCRIPTOR_BYTES: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Integer,
    Float,
    /// Numbers that are read as text, since neither an integer nor a float holds them all.
    Digits,
    Logical,
    Date,
    /// A binary number, as FoxPro writes it.
    Long,
    Double,
}

#[derive(Debug)]
struct Column {
    name: String,
    kind: Kind,
    /// The position within a row.
    bytes: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Dbf {
    input: Input,
    start: u64,
    row_bytes: usize,
    pub rows: usize,
    /// The rows that are marked as deleted, in order.
    pub deleted: Vec<usize>,
    columns: Vec<Column>,
    code_page: CodePage,
}

fn until_zero(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

impl Column {
    /// `None` for NULL, which is blanks, or stars in a number, or zeros in a date.
    fn value<'a>(&self, row: &'a [u8]) -> Option<&'a [u8]> {
        let cell = &row[self.bytes.clone()];
        let (value, nulls): (_, &[u8]) = match self.kind {
            Kind::Long | Kind::Double => return Some(cell),
            Kind::Text => (until_zero(cell).trim_ascii_end(), b""),
            Kind::Date => (until_zero(cell).trim_ascii(), b"0"),
            _ => (until_zero(cell).trim_ascii(), b"*?"),
        };
        Some(value).filter(|value| !value.iter().all(|byte| nulls.contains(byte)))
    }
}

fn integer(value: &[u8]) -> Option<i64> {
    std::str::from_utf8(value).ok()?.parse().ok()
}

fn is_whole(value: &[u8]) -> bool {
    let digits = value.strip_prefix(b"-").unwrap_or(value);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

impl Dbf {
    pub fn open(input: Input, cpg: Option<Input>, opening: &OpenContext) -> Result<Self> {
        let mut window = BufferedInput::new(input.clone(), BufferedInput::SHORT);
        let head: [u8; DESCRIPTOR_BYTES] = window.array(0)?;
        let rows = u32::from_le_bytes([head[4], head[5], head[6], head[7]]) as usize;
        let start = u64::from(u16::from_le_bytes([head[8], head[9]]));
        let row_bytes = usize::from(u16::from_le_bytes([head[10], head[11]]));
        if start + (rows * row_bytes) as u64 > input.len() || (row_bytes == 0 && rows > 0) {
            return Err(input.error(format!("it is too short for the {rows} rows that its header counts")));
        }
        let header = window.get(0, start)?;
        let descriptors = header
            .as_chunks::<DESCRIPTOR_BYTES>()
            .0
            .iter()
            .skip(1)
            .take_while(|descriptor| descriptor[0] != b'\r');
        let mut columns = Vec::new();
        let mut names = Vec::new();
        let mut end = 1;
        for descriptor in descriptors {
            let name = until_zero(&descriptor[..11]).trim_ascii();
            let width = usize::from(descriptor[16]);
            let decimals = descriptor[17];
            let bytes = end..end + width;
            end = bytes.end;
            let kind = match (descriptor[11], width) {
                (b'I' | b'+', 4) => Kind::Long,
                (b'B' | b'O', 8) => Kind::Double,
                (b'C' | b'N' | b'F' | b'L' | b'D', _)
                    if opening.options.keeps_as_text(&String::from_utf8_lossy(name)) =>
                {
                    Kind::Text
                }
                (b'C', _) => Kind::Text,
                (b'N', _) if decimals == 0 => Kind::Integer,
                (b'N' | b'F', _) => Kind::Float,
                (b'L', _) => Kind::Logical,
                (b'D', _) => Kind::Date,
                (other, _) => {
                    let name = String::from_utf8_lossy(name);
                    let other = other.escape_ascii();
                    opening.warn(
                        input.name(),
                        format_args!(
                            "left out the column {name}, since Kelir does not read dBASE's type {other}"
                        ),
                    );
                    continue;
                }
            };
            names.push(name);
            columns.push(Column { name: String::new(), kind, bytes });
        }
        if end > row_bytes.max(1) {
            return Err(input.error("its header is damaged: the columns are wider than a row"));
        }
        let mut dbf =
            Self { input, start, row_bytes, rows, deleted: Vec::new(), columns, code_page: CodePage::UTF_8 };
        let is_utf8 = dbf.survey()? && names.iter().all(|name| CodePage::UTF_8.decode(name).is_some());
        dbf.code_page = dbf.choose_code_page(cpg, head[29], is_utf8, opening)?;
        opening.note("encoding", dbf.code_page.name());
        let mut taken = UniqueNames::beside(["geom"]);
        for (column, name) in dbf.columns.iter_mut().zip(names) {
            column.name =
                taken.unique(&dbf.code_page.decode(name).unwrap_or_else(|| String::from_utf8_lossy(name)));
        }
        Ok(dbf)
    }

    /// Finds the deleted rows, and the columns of numbers that need another type. True if all text is UTF-8.
    fn survey(&mut self) -> Result<bool> {
        let mut window = self.input.reader();
        let mut is_utf8 = true;
        let mut fit_floats = vec![true; self.columns.len()];
        for number in 0..self.rows {
            let row = window.get(self.start + (number * self.row_bytes) as u64, self.row_bytes as u64)?;
            if row[0] == b'*' {
                self.deleted.push(number);
                continue;
            }
            for (column, fits) in self.columns.iter_mut().zip(&mut fit_floats) {
                if !matches!(column.kind, Kind::Text | Kind::Integer | Kind::Float) {
                    continue;
                }
                match (column.kind, column.value(&row)) {
                    (Kind::Integer, Some(value)) => match integer(value) {
                        Some(number) => *fits &= integer_fits_float(number),
                        None if is_whole(value) => column.kind = Kind::Digits,
                        None => {
                            column.kind = Kind::Float;
                            *fits &= fits_float(value);
                        }
                    },
                    (Kind::Float, Some(value)) => *fits &= fits_float(value),
                    (Kind::Text, Some(value)) if let Err(error) = std::str::from_utf8(value) => {
                        is_utf8 &= error.error_len().is_none()
                            && value.len() == column.bytes.len()
                            && !value[..error.valid_up_to()].is_ascii();
                    }
                    _ => {}
                }
            }
        }
        for (column, fits) in self.columns.iter_mut().zip(fit_floats) {
            if column.kind == Kind::Float && !fits {
                column.kind = Kind::Digits;
            }
        }
        Ok(is_utf8)
    }

    fn choose_code_page(
        &self,
        cpg: Option<Input>,
        driver: u8,
        is_utf8: bool,
        opening: &OpenContext,
    ) -> Result<CodePage> {
        if let Some(label) = &opening.options.encoding {
            return CodePage::named(label)
                .ok_or_else(|| self.input.error(format!("there is no encoding {label}")));
        }
        let label = cpg.map(|cpg| cpg.read(0..64)).transpose()?;
        let stated = label.and_then(|label| {
            CodePage::named(String::from_utf8_lossy(&label).trim_start_matches('\u{feff}'))
        });
        Ok(stated.or(CodePage::of_driver(driver)).or(is_utf8.then_some(CodePage::UTF_8)).unwrap_or_else(|| {
            opening.warn(self.input.name(), "it names no known encoding, and is read as Windows-1252; if letters look wrong, give the read option encoding");
            CodePage::WESTERN
        }))
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.columns.iter().map(|column| {
            let data_type = match column.kind {
                Kind::Text | Kind::Digits => DataType::Utf8,
                Kind::Integer | Kind::Long => DataType::Int64,
                Kind::Float | Kind::Double => DataType::Float64,
                Kind::Logical => DataType::Boolean,
                Kind::Date => DataType::Date32,
            };
            Field::new(&column.name, data_type, true)
        })
    }

    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }

    /// The bytes of some rows.
    pub fn read(&self, rows: &Range<usize>) -> Result<bytes::Bytes> {
        BufferedInput::new(self.input.clone(), 0)
            .get(self.start + (rows.start * self.row_bytes) as u64, (rows.len() * self.row_bytes) as u64)
    }

    /// Column `i` in the rows of these `numbers`, out of a `block` that starts with the row `first`.
    pub fn column(&self, i: usize, block: &[u8], first: usize, numbers: &[usize]) -> Result<ArrayRef> {
        let cells = Cells { dbf: self, column: &self.columns[i], block, first, numbers };
        Ok(match cells.column.kind {
            Kind::Text | Kind::Digits => {
                Arc::new(StringArray::from_iter(cells.read(|value| self.code_page.decode(value))?))
            }
            Kind::Integer => Arc::new(Int64Array::from(cells.read(integer)?)),
            Kind::Long => Arc::new(Int64Array::from(
                cells.read(|value| Some(i32::from_le_bytes(value.try_into().ok()?).into()))?,
            )),
            Kind::Float => Arc::new(Float64Array::from(cells.read(float)?)),
            Kind::Double => Arc::new(Float64Array::from(
                cells.read(|value| Some(f64::from_le_bytes(value.try_into().ok()?)))?,
            )),
            Kind::Logical => Arc::new(BooleanArray::from(cells.read(|value| {
                b"TtYy1FfNn0".iter().position(|letter| *letter == value[0]).map(|at| at < 5)
            })?)),
            Kind::Date => {
                let dashed = cells
                    .read(|value| Some([value.get(..4)?, value.get(4..6)?, value.get(6..)?].join(&b'-')))?;
                let dates = CellType::Date(DateOrder::DayFirst).column(dashed.iter().map(Option::as_deref));
                dates.map_err(|(at, cause)| cells.error(numbers[at], &cause))?
            }
        })
    }
}

struct Cells<'a> {
    dbf: &'a Dbf,
    column: &'a Column,
    block: &'a [u8],
    first: usize,
    numbers: &'a [usize],
}

impl<'a> Cells<'a> {
    fn error(&self, number: usize, cause: &str) -> kelir_core::Error {
        self.dbf.input.error_at(format_args!("row {}, column {}", number + 1, self.column.name), cause)
    }

    fn read<T>(&self, parse: impl Fn(&'a [u8]) -> Option<T>) -> Result<Vec<Option<T>>> {
        let misfit = |value: &[u8]| match self.column.kind {
            Kind::Text => {
                format!("the text is not in {}; give the read option encoding", self.dbf.code_page.name())
            }
            _ => format!(
                "\"{}\" is not of the column's type; mend it, or name the column in the read option text",
                value.escape_ascii()
            ),
        };
        let parsed = |&number: &usize| {
            let value = self.column.value(&self.block[(number - self.first) * self.dbf.row_bytes..]);
            value.map(|value| parse(value).ok_or_else(|| self.error(number, &misfit(value)))).transpose()
        };
        self.numbers.iter().map(parsed).collect()
    }
}
