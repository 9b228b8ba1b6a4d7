//! One row group as the Parquet library decodes it, with each page checked on the way.

use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::deltas;
use super::pages::Pages;

#[derive(Debug, Clone)]
pub(crate) enum ReadMode {
    /// Decodes each page when its rows are needed.
    Lazy,
    /// Decodes all batches at once and checks their geometry on all workers, for a caller that keeps all rows. The
    /// caller must hold no lock, since a worker that waits for the others takes up any task.
    Eager,
    /// Decodes only these rows, which are in ascending order.
    Selected(Arc<[u32]>),
}

impl ReadMode {
    pub(super) fn chosen(&self) -> Option<&Arc<[u32]>> {
        match self {
            Self::Selected(rows) => Some(rows),
            Self::Lazy | Self::Eager => None,
        }
    }
}

pub(super) struct RowGroup<'a> {
    pub pages: Arc<Pages>,
    pub footer: &'a ParquetMetaData,
    pub number: usize,
    pub mode: ReadMode,
}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.footer.row_group(self.number).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.footer.row_group(self.number).column(leaf);
        let from_start = || SerializedPageReader::new(self.pages.clone(), chunk, self.num_rows(), None);
        let mut pages = from_start()?;
        let mut dictionary = None;
        if self.mode.chosen().is_some() && pages.peek_next_page()?.is_some_and(|first| first.is_dict) {
            pages.skip_next_page()?;
            dictionary = Some(from_start()?);
        }
        let chunk = ChunkPages { pages, dictionary, waiting: None, column: chunk.column_descr_ptr() };
        Ok(Box::new(SingleChunk(Some(chunk))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.footer.row_group(self.number)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.footer
    }
}

struct SingleChunk(Option<ChunkPages>);

impl Iterator for SingleChunk {
    type Item = Result<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(Ok(Box::new(self.0.take()?)))
    }
}

impl PageIterator for SingleChunk {}

struct ChunkPages {
    pages: SerializedPageReader<Pages>,
    /// The dictionary page, unread until a page needs it. If most values differ, only the first pages do.
    dictionary: Option<SerializedPageReader<Pages>>,
    /// A page that is held back while its dictionary is returned first.
    waiting: Option<Page>,
    column: ColumnDescPtr,
}

fn needs_dictionary(page: &Page) -> bool {
    page.is_data_page() && matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}

fn checked(page: Page, column: &ColumnDescPtr) -> Result<Page> {
    deltas::check(&page, column).map(|()| page).ok_or_else(|| {
        let column = column.path();
        ParquetError::General(format!("a page of the column {column} counts more than it can hold"))
    })
}

impl Iterator for ChunkPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for ChunkPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut next = match self.waiting.take() {
            Some(page) => Some(page),
            None => self.pages.get_next_page()?,
        };
        if next.as_ref().is_some_and(needs_dictionary)
            && let Some(mut dictionary) = self.dictionary.take()
        {
            self.waiting = next;
            next = dictionary.get_next_page()?;
        }
        next.map(|page| checked(page, &self.column)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
