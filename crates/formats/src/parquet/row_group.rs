//! One row group as the Parquet library decodes it, with each page checked on the way.

use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;

use super::deltas;
use super::pages::Pages;

pub(super) struct RowGroup<'a> {
    pub pages: Arc<Pages>,
    pub footer: &'a ParquetMetaData,
    pub number: usize,
}

impl RowGroups for RowGroup<'_> {
    fn num_rows(&self) -> usize {
        self.footer.row_group(self.number).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>> {
        let chunk = self.footer.row_group(self.number).column(leaf);
        let pages = SerializedPageReader::new(self.pages.clone(), chunk, self.num_rows(), None)?;
        Ok(Box::new(Only(Some(Chunk { pages, column: chunk.column_descr_ptr() }))))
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
    column: ColumnDescPtr,
}

impl Iterator for Chunk {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Chunk {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.pages.get_next_page()? {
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
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        self.pages.at_record_boundary()
    }
}
