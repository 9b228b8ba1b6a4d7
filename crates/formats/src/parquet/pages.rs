//! Feeds pages to the `parquet` crate, and checks each header before that crate allocates from its lengths.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::basic::Type;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::thrift;
use crate::input::Input;

/// How much to read for a header, tried in turn. Some writers put whole values into a header as statistics.
const HEADER_BYTES: [u64; 3] = [1 << 10, 1 << 16, 1 << 24];
/// A page size up to this is accepted even if the footer says less, since writers are careless with that total.
const TRUSTED_BYTES: i64 = 64 << 20;

const PLAIN_BYTES: &[i16] = &[2];
const CHECKSUM: &[i16] = &[4];
const DICTIONARY_VALUES: &[i16] = &[7, 1];

pub(super) struct Pages {
    input: Input,
    /// The size limit of one decompressed page.
    max_bytes: i64,
    /// Any crate can turn on the library's feature that checks them, and then it needs each body.
    has_checksums: AtomicBool,
}

impl Pages {
    /// For reading `chunks` in batches of `rows`.
    pub fn new(input: Input, chunks: &[&ColumnChunkMetaData], rows: usize) -> Result<Self, String> {
        let max_bytes = chunks.iter().map(|chunk| chunk.uncompressed_size()).fold(TRUSTED_BYTES, i64::max);
        for chunk in chunks.iter().filter(|chunk| chunk.column_type() == Type::FIXED_LEN_BYTE_ARRAY) {
            let width = i64::from(chunk.column_descr().type_length());
            if width.saturating_mul(chunk.num_values().min(rows as i64)) > max_bytes {
                return Err(format!(
                    "the column {} is too short for values of {width} bytes",
                    chunk.column_path()
                ));
            }
        }
        Ok(Self { input, max_bytes, has_checksums: AtomicBool::new(false) })
    }

    fn header_at(&self, start: u64) -> io::Result<Bytes> {
        for length in HEADER_BYTES {
            let bytes = self.input.read_some(start, length).map_err(io::Error::other)?;
            let mut size = 0;
            let mut values = 0;
            let whole = thrift::walk(&bytes, |path, number| match path {
                PLAIN_BYTES => size = number,
                CHECKSUM => self.has_checksums.store(true, Relaxed),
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
    pages: Arc<Pages>,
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

/// A page as its header describes it, and where its body is stored.
pub(super) struct RawPage {
    pub page: Page,
    pub body: Range<u64>,
}

/// The pages of one column. Where Kelir decompresses them, the library is given their headers alone.
pub(super) struct ColumnPages {
    pages: Arc<Pages>,
    pub is_snappy: bool,
    last_body: Mutex<Range<u64>>,
}

impl ColumnPages {
    pub fn new(pages: Arc<Pages>, is_snappy: bool) -> Self {
        Self { pages, is_snappy, last_body: Mutex::default() }
    }

    /// The next page of a `reader` that reads from this.
    pub fn next(&self, reader: &mut SerializedPageReader<Self>) -> Result<Option<RawPage>, ParquetError> {
        Ok(reader.get_next_page()?.map(|page| RawPage { page, body: self.last_body.lock().clone() }))
    }

    pub fn body(&self, range: Range<u64>) -> Result<Bytes, ParquetError> {
        self.pages.input.read(range).map_err(|error| ParquetError::External(Box::new(error)))
    }
}

impl Length for ColumnPages {
    fn len(&self) -> u64 {
        self.pages.input.len()
    }
}

impl ChunkReader for ColumnPages {
    type T = PageHeader;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(PageHeader { pages: self.pages.clone(), start, rest: None })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let body = start..start.saturating_add(length as u64);
        if body.end > self.len() {
            return Err(ParquetError::EOF("a part of it lies beyond its end".into()));
        }
        *self.last_body.lock() = body.clone();
        if self.is_snappy && !self.pages.has_checksums.load(Relaxed) {
            Ok(Bytes::new())
        } else {
            self.body(body)
        }
    }
}
