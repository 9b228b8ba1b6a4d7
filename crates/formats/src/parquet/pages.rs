//! The pages of a row group as the Parquet library reads them, each after a check of its header.

use std::io::{self, Read};

use bytes::Bytes;
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::thrift;
use crate::input::Input;

/// The first is enough for nearly any header. Some writers put whole values into one, as its statistics.
const HEADER_BYTES: [u64; 3] = [1 << 10, 1 << 16, 1 << 24];
/// A size up to this is believed even if the footer says less, since writers are careless with that.
const BELIEVED_BYTES: i64 = 64 << 20;

const PLAIN_BYTES: &[i16] = &[2];
const DICTIONARY_VALUES: &[i16] = &[7, 1];

#[derive(Clone)]
pub(super) struct Pages {
    input: Input,
    /// Of one page, once it is decompressed.
    most_bytes: i64,
}

impl Pages {
    /// For reading `chunks` in batches of `rows`.
    pub fn new(input: Input, chunks: &[&ColumnChunkMetaData], rows: usize) -> Result<Self, String> {
        let most_bytes = chunks.iter().map(|chunk| chunk.uncompressed_size()).fold(BELIEVED_BYTES, i64::max);
        for chunk in chunks.iter().filter(|chunk| chunk.column_type() == Type::FIXED_LEN_BYTE_ARRAY) {
            let width = i64::from(chunk.column_descr().type_length());
            if width.saturating_mul(chunk.num_values().min(rows as i64)) > most_bytes {
                return Err(format!(
                    "the column {} is too short for values of {width} bytes",
                    chunk.column_path()
                ));
            }
        }
        Ok(Self { input, most_bytes })
    }

    fn header_at(&self, start: u64) -> io::Result<Bytes> {
        for length in HEADER_BYTES {
            let bytes = self.input.read_some(start, length).map_err(io::Error::other)?;
            let (mut size, mut values) = (0, 0);
            let whole = thrift::walk(&bytes, |path, number| match path {
                PLAIN_BYTES => size = number,
                DICTIONARY_VALUES => values = number,
                _ => {}
            });
            match whole {
                // A value takes at least a bit, and only the two booleans take less than a byte.
                Some(_) if !(0..=self.most_bytes).contains(&size) || !(0..=size + 1).contains(&values) => {
                    return Err(io::Error::other(format!(
                        "the page at byte {start} counts more than it can hold"
                    )));
                }
                Some(length) => return Ok(bytes.slice(..length)),
                None => {}
            }
        }
        Err(io::Error::other(format!("the page at byte {start} has no whole header")))
    }
}

/// Checked when it is first read, since the library also asks for one where no header is.
pub(super) struct PageHeader {
    pages: Pages,
    start: u64,
    rest: Option<Bytes>,
}

impl Read for PageHeader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let rest = match &mut self.rest {
            Some(rest) => rest,
            unread => unread.insert(self.pages.header_at(self.start)?),
        };
        let read = (&rest[..]).read(buffer)?;
        bytes::Buf::advance(rest, read);
        Ok(read)
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.input.len()
    }
}

impl ChunkReader for Pages {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(PageHeader { pages: self.clone(), start, rest: None })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length as u64).filter(|end| *end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("a part of it lies beyond its end".into()))?;
        self.input.read(start..end).map_err(|error| ParquetError::External(Box::new(error)))
    }
}
