//! One row group as the Parquet library decodes it, with each page checked on the way.

use std::collections::VecDeque;
use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescPtr;
use rayon::prelude::*;

use super::pages::{ColumnPages, Pages, RawPage};
use super::{deltas, snappy};

/// The stored size of the pages that are decompressed together.
const AHEAD_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone)]
pub(crate) enum ReadMode {
    /// Decodes each page when its rows are needed.
    Lazy,
    /// Decodes on all workers, for a caller that keeps all rows. The caller must hold no lock, since a worker that
    /// waits for the others takes up any task.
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
        let is_snappy = chunk.compression() == Compression::SNAPPY;
        let left_to_library = if is_snappy { Compression::UNCOMPRESSED } else { chunk.compression() };
        let chunk = chunk.clone().into_builder().set_compression(left_to_library).build()?;
        let source = Arc::new(ColumnPages::new(self.pages.clone(), is_snappy));
        let from_start = || SerializedPageReader::new(source.clone(), &chunk, self.num_rows(), None);
        let mut pages = from_start()?;
        let mut dictionary = None;
        if self.mode.chosen().is_some() && pages.peek_next_page()?.is_some_and(|first| first.is_dict) {
            pages.skip_next_page()?;
            dictionary = Some(from_start()?);
        }
        let chunk = ChunkPages {
            source,
            pages,
            dictionary,
            waiting: None,
            ahead: VecDeque::new(),
            column: chunk.column_descr_ptr(),
            mode: self.mode.clone(),
        };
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
    source: Arc<ColumnPages>,
    pages: SerializedPageReader<ColumnPages>,
    /// The dictionary page, unread until a page needs it. If most values differ, only the first pages do.
    dictionary: Option<SerializedPageReader<ColumnPages>>,
    /// A page that is held back while its dictionary is returned first.
    waiting: Option<RawPage>,
    /// What an eager reading has taken from `pages`. Such a reading never skips.
    ahead: VecDeque<Page>,
    column: ColumnDescPtr,
    mode: ReadMode,
}

impl ChunkPages {
    fn read_ahead(&mut self) -> Result<()> {
        let mut stored = Vec::new();
        let mut bytes = 0;
        while bytes < AHEAD_BYTES
            && let Some(next) = self.source.next(&mut self.pages)?
        {
            bytes += next.body.end - next.body.start;
            stored.push(next);
        }
        let each =
            stored.into_par_iter().with_max_len(1).map(|next| decoded(next, &self.source, &self.column));
        self.ahead = each.collect::<Result<_>>()?;
        Ok(())
    }
}

fn needs_dictionary(page: &Page) -> bool {
    page.is_data_page() && matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
}

fn decoded(
    RawPage { mut page, body }: RawPage,
    source: &ColumnPages,
    column: &ColumnDescPtr,
) -> Result<Page> {
    if source.is_snappy {
        let body = if page.buffer().is_empty() { source.body(body)? } else { page.buffer().clone() };
        snappy::decompress(&mut page, body)?;
    }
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
        if self.source.is_snappy && matches!(self.mode, ReadMode::Eager) {
            if self.ahead.is_empty() {
                self.read_ahead()?;
            }
            return Ok(self.ahead.pop_front());
        }
        let mut next = self.waiting.take();
        if next.is_none() {
            next = self.source.next(&mut self.pages)?;
        }
        if let Some(mut dictionary) =
            self.dictionary.take_if(|_| next.as_ref().is_some_and(|next| needs_dictionary(&next.page)))
        {
            self.waiting = std::mem::replace(&mut next, self.source.next(&mut dictionary)?);
        }
        next.map(|stored| decoded(stored, &self.source, &self.column)).transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> Result<bool> {
        Ok(self.ahead.is_empty() && self.pages.at_record_boundary()?)
    }
}

#[cfg(test)]
mod tests {
    use kelir_core::arrow::array::{BinaryBuilder, ListBuilder, RecordBatch};
    use kelir_core::arrow::compute::concat_batches;
    use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
    use parquet::arrow::{ArrowWriter, ProjectionMask, parquet_to_arrow_field_levels};
    use parquet::file::properties::{WriterProperties, WriterVersion};
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::input::Input;

    #[test]
    fn an_eager_reading_gives_the_written_rows_across_its_rounds() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        let mut lists = ListBuilder::new(BinaryBuilder::new());
        for row in 0..3000 {
            for _ in 0..row % 4 {
                let mut value = [0; 4096];
                random.fill(&mut value[..]);
                lists.values().append_value(value);
            }
            lists.append(row % 8 > 0);
        }
        let written = RecordBatch::try_from_iter([("lists", Arc::new(lists.finish()) as _)]).unwrap();
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            let properties = WriterProperties::builder()
                .set_writer_version(version)
                .set_compression(Compression::SNAPPY)
                .set_write_batch_size(100);
            let mut file = Vec::new();
            let mut writer =
                ArrowWriter::try_new(&mut file, written.schema(), Some(properties.build())).unwrap();
            writer.write(&written).unwrap();
            let footer = writer.close().unwrap();
            assert!(footer.row_group(0).compressed_size() as u64 > AHEAD_BYTES + (1 << 20));

            let pages = Arc::new(Pages::new(Input::in_memory("t", file.into()), &[], 0).unwrap());
            let group = RowGroup { pages, footer: &footer, number: 0, mode: ReadMode::Eager };
            let stored = footer.file_metadata().schema_descr();
            let levels = parquet_to_arrow_field_levels(
                stored,
                ProjectionMask::all(),
                Some(written.schema_ref().fields()),
            )
            .unwrap();
            let reader = ParquetRecordBatchReader::try_new_with_row_groups(&levels, &group, 7, None).unwrap();
            let read: Vec<_> = reader.map(Result::unwrap).collect();
            assert!(concat_batches(written.schema_ref(), &read).unwrap() == written, "{version:?}");
        }
    }
}
