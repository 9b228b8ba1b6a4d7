//! One row group as the Parquet library decodes it, with each page checked on the way.

use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::pages::{ColumnPages, Pages};
use super::sparse::{Stored, has_keys, only_rows};
use super::{deltas, snappy};

/// Each page looks up its rows from the dictionary's start. For more rows, to decompress all of it once is quicker.
const MOST_LOOKUPS: usize = 3;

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
        let source = Arc::new(ColumnPages::new(self.pages.clone(), is_snappy));
        let from_start = || SerializedPageReader::new(source.clone(), &chunk, self.num_rows(), None);
        let (mut pages, mut dictionary, mut stored_dictionary) = (from_start()?, None, None);
        if let Some(chosen) = &self.chosen
            && pages.peek_next_page()?.is_some_and(|first| first.is_dict)
        {
            match is_snappy && chosen.len() <= MOST_LOOKUPS {
                true => stored_dictionary = source.next(&mut pages)?,
                false => pages.skip_next_page()?,
            }
            dictionary = Some(from_start()?);
        }
        let (column, chosen) = (chunk.column_descr_ptr(), self.chosen.clone());
        let chunk =
            Chunk { source, pages, dictionary, stored_dictionary, waiting: None, column, chosen, passed: 0 };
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
    source: Arc<ColumnPages>,
    pages: SerializedPageReader<ColumnPages>,
    /// Left unread until a page needs it. Where most values differ, only the first pages do.
    dictionary: Option<SerializedPageReader<ColumnPages>>,
    /// The dictionary, if single values are taken from it.
    stored_dictionary: Option<Stored>,
    /// The page that needs the dictionary, while that goes before it.
    waiting: Option<Stored>,
    column: ColumnDescPtr,
    chosen: Option<Arc<[u32]>>,
    /// The values of all earlier pages. Outside lists, each is a row.
    passed: usize,
}

impl Chunk {
    /// Counts the values of the next page, and gives it with only the chosen ones if that saves work.
    fn sparse(&mut self, stored: &Stored) -> Option<Page> {
        let first = self.passed;
        self.passed += stored.page.is_data_page().then(|| stored.page.num_values() as usize)?;
        let chosen = self.chosen.as_ref().filter(|_| self.source.is_snappy)?;
        let [from, to] = [first, self.passed].map(|end| chosen.partition_point(|&row| (row as usize) < end));
        let rows: Vec<_> = chosen[from..to].iter().map(|&row| row as usize - first).collect();
        // If a read fails, so does that of the whole page.
        only_rows(stored, &rows, &self.column, self.stored_dictionary.as_ref(), &|range| {
            self.source.body(range).ok()
        })
    }

    fn whole(&self, Stored { mut page, body }: Stored) -> Result<Page> {
        if self.source.is_snappy {
            let body = if page.buffer().is_empty() { self.source.body(body)? } else { page.buffer().clone() };
            snappy::decompress(&mut page, body)?;
        }
        deltas::check(&page, &self.column).map(|()| page).ok_or_else(|| {
            let column = self.column.path();
            ParquetError::General(format!("a page of the column {column} counts more than it can hold"))
        })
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
        let mut next = self.waiting.take();
        if next.is_none() {
            next = self.source.next(&mut self.pages)?;
            if let Some(page) = next.as_ref().and_then(|stored| self.sparse(stored)) {
                return Ok(Some(page));
            }
        }
        if let Some(mut dictionary) =
            self.dictionary.take_if(|_| next.as_ref().is_some_and(|next| has_keys(&next.page)))
        {
            self.waiting = std::mem::replace(&mut next, self.source.next(&mut dictionary)?);
        }
        next.map(|stored| self.whole(stored)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        // As the library counts them, even where the two differ.
        let rows = self.pages.peek_next_page()?.and_then(|page| page.num_rows.or(page.num_levels));
        self.passed = self.passed.saturating_add(rows.unwrap_or(0));
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
