//! Feeds pages to the `parquet` crate, and checks each header before that crate allocates from its lengths.

use std::io::{self, Read};

use bytes::Bytes;
use parquet::basic::{Compression, Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::thrift;
use crate::input::Input;

/// How much to read for a header, tried in turn. Some writers put whole values into a header as statistics.
const HEADER_BYTES: [u64; 3] = [1 << 10, 1 << 16, 1 << 24];
/// A page size up to this is accepted even if the footer says less, since writers are careless with that total.
const TRUSTED_BYTES: i64 = 64 << 20;
/// Snappy's densest element gives 64 bytes for 3.
const MAX_SNAPPY_RATIO: i64 = 22;

const PLAIN_BYTES: &[i16] = &[2];
const DICTIONARY_VALUES: &[i16] = &[7, 1];

#[derive(Clone)]
pub(super) struct Pages {
    input: Input,
    /// The size limit of one decompressed page.
    max_bytes: i64,
}

impl Pages {
    /// For reading `chunks` in batches of `rows`.
    pub fn new(input: Input, chunks: &[&ColumnChunkMetaData], rows: usize) -> Result<Self, String> {
        let max_snappy_bytes = (input.len() as i64).saturating_mul(MAX_SNAPPY_RATIO);
        let sizes = chunks.iter().map(|chunk| match chunk.compression() {
            Compression::SNAPPY => chunk.uncompressed_size().min(max_snappy_bytes),
            _ => chunk.uncompressed_size(),
        });
        let max_bytes = sizes.fold(TRUSTED_BYTES, i64::max);
        for chunk in chunks.iter().filter(|chunk| chunk.column_type() == Type::FIXED_LEN_BYTE_ARRAY) {
            let width = i64::from(chunk.column_descr().type_length());
            if width.saturating_mul(chunk.num_values().min(rows as i64)) > max_bytes {
                return Err(format!(
                    "the column {} is too short for values of {width} bytes",
                    chunk.column_path()
                ));
            }
        }
        Ok(Self { input, max_bytes })
    }

    fn header_at(&self, start: u64) -> io::Result<Bytes> {
        for length in HEADER_BYTES {
            let bytes = self.input.read_some(start, length).map_err(io::Error::other)?;
            let mut size = 0;
            let mut values = 0;
            let whole = thrift::walk(&bytes, |path, number| match path {
                PLAIN_BYTES => size = number,
                DICTIONARY_VALUES => values = number,
                _ => {}
            });
            match whole {
                // A value takes at least a bit, and only the two booleans take less than a byte.
                Some(_) if !(0..=self.max_bytes).contains(&size) || !(0..=size + 1).contains(&values) => {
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

/// A header that is checked when first read, since the `parquet` crate also opens readers where no header is.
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
        let body = start..start.saturating_add(length as u64);
        if body.end > self.len() {
            return Err(ParquetError::EOF("a part of it lies beyond its end".into()));
        }
        self.input.read(body).map_err(|error| ParquetError::External(Box::new(error)))
    }
}
