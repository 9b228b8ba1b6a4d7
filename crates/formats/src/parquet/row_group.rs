//! One row group as the Parquet library decodes it, with each page checked on the way.

use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::pages::Pages;
use super::{deltas, snappy, sparse};

pub(super) struct RowGroup<'a> {
    pub pages: Arc<Pages>,
    pub footer: &'a ParquetMetaData,
    pub number: usize,
    /// The rows that are read, in order, if not all are.
    pub chosen: Option<Arc<[u32]>>,
}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.footer.row_group(self.number).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.footer.row_group(self.number).column(leaf);
        let is_snappy = chunk.compression() == Compression::SNAPPY;
        let left_to_library = if is_snappy { Compression::UNCOMPRESSED } else { chunk.compression() };
        let chunk = chunk.clone().into_builder().set_compression(left_to_library).build()?;
        let from_start = || SerializedPageReader::new(self.pages.clone(), &chunk, self.num_rows(), None);
        let (mut pages, mut dictionary) = (from_start()?, None);
        if self.chosen.is_some() && pages.peek_next_page()?.is_some_and(|first| first.is_dict) {
            pages.skip_next_page()?;
            dictionary = Some(from_start()?);
        }
        let (column, chosen) = (chunk.column_descr_ptr(), self.chosen.clone());
        let chunk = Chunk { pages, dictionary, waiting: None, column, is_snappy, chosen, passed: 0 };
        Ok(Box::new(Only(Some(chunk))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.footer.row_group(self.number)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.footer
    }
}

struct Only(Option<Chunk>);

impl Iterator for Only {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for Only {}

struct Chunk {
    pages: SerializedPageReader<Pages>,
    /// Left unread until a page needs it. Where most values differ, only the first pages do.
    dictionary: Option<SerializedPageReader<Pages>>,
    /// That page, while the dictionary goes before it.
    waiting: Option<Page>,
    column: ColumnDescPtr,
    is_snappy: bool,
    chosen: Option<Arc<[u32]>>,
    /// The values of all earlier pages. Outside lists, each is a row.
    passed: usize,
}

impl Chunk {
    fn decompress(&mut self, page: &mut Page) -> Result<()> {
        let first = self.passed;
        self.passed += if page.is_data_page() { page.num_values() as usize } else { 0 };
        if let Some(chosen) = &self.chosen {
            let [from, to] =
                [first, self.passed].map(|end| chosen.partition_point(|&row| (row as usize) < end));
            let rows: Vec<_> = chosen[from..to].iter().map(|&row| row as usize - first).collect();
            if sparse::decompress(page, &self.column, &rows)? {
                return Ok(());
            }
        }
        Ok(snappy::decompress(page)?)
    }
}

impl Iterator for Chunk {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Chunk {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page =
            self.waiting.take().map_or_else(|| self.pages.get_next_page(), |page| Ok(Some(page)))?;
        let has_keys =
            |page: &Page| matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
        if let Some(mut dictionary) = self.dictionary.take_if(|_| page.as_ref().is_some_and(has_keys)) {
            self.waiting = std::mem::replace(&mut page, dictionary.get_next_page()?);
        }
        if let Some(page) = page.as_mut().filter(|_| self.is_snappy) {
            self.decompress(page)?;
        }
        match page {
            Some(page) if deltas::check(&page, &self.column).is_none() => Err(ParquetError::General(
                format!("a page of the column {} counts more than it can hold", self.column.path()),
            )),
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        let skipped = self.pages.peek_next_page()?;
        self.passed = self.passed.saturating_add(skipped.and_then(|page| page.num_levels).unwrap_or(0));
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
