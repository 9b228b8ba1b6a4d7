//! One Parquet file.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use kelir_core::Result;
use kelir_core::plugin::{Batches, Memory, Part, batch_of};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, RowSelection,
};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use rayon::prelude::*;

use super::pages::Pages;
use super::row_group::{ReadMode, RowGroup};
use super::{footer, metadata, statistics};
use crate::columns::bounding_boxes;
use crate::columns::stored::Encoding;
use crate::index::{IndexRecorder, StoredIndex};
use crate::input::Input;
use crate::read::OpenContext;
use crate::read::guard::{catch_decoder_panic, until_error};

#[derive(Debug)]
pub(crate) struct ParquetFile {
    pub input: Input,
    metadata: ArrowReaderMetadata,
    pub schema: SchemaRef,
    /// The encoding of each column that holds geometry.
    encodings: Vec<Option<Encoding>>,
    /// One for each row group.
    pub parts: Vec<Part>,
    pub index: Option<StoredIndex>,
    recorder: Option<IndexRecorder>,
    /// The size of each column once it is read.
    pub bytes: Vec<f64>,
    pub memory: Memory,
    is_lenient: bool,
}

impl ParquetFile {
    pub fn open(input: Input, opening: &OpenContext) -> Result<Self> {
        let footer = Arc::new(footer::read(&input)?);
        let described = |options| {
            catch_decoder_panic(|| ArrowReaderMetadata::try_new(footer.clone(), options))
                .map_err(|cause| footer::unreadable(&input, cause))
        };
        let stored = described(ArrowReaderOptions::new())?;
        let geometries = metadata::geometry_columns(&stored, opening).map_err(|cause| input.error(cause))?;

        // Views point into the decompressed pages, which saves a copy of every geometry.
        let as_view = |field: &Arc<Field>| match field.data_type() {
            DataType::Binary | DataType::LargeBinary => {
                field.as_ref().clone().with_data_type(DataType::BinaryView)
            }
            _ => field.as_ref().clone(),
        };
        let read_as = Schema::new(stored.schema().fields().iter().map(as_view).collect::<Vec<_>>());
        let fields = read_as.fields().iter().zip(&geometries).map(|(field, geometry)| match geometry {
            Some(geometry) => geometry.field(field.name(), opening),
            None => Field::new(field.name(), field.data_type().clone(), true),
        });
        let schema = Arc::new(Schema::new(fields.take(metadata::own_columns(&stored)).collect::<Vec<_>>()));
        if geometries.iter().flatten().any(|geometry| geometry.covering.is_some()) {
            opening.note("index", "a box for each row group");
        }
        let options = ArrowReaderOptions::new().with_schema(Arc::new(read_as));
        Ok(Self {
            metadata: described(options)?,
            parts: statistics::parts(&stored, &geometries),
            index: None,
            memory: opening.context.memory().clone(),
            is_lenient: opening.is_lenient(),
            recorder: None,
            bytes: statistics::column_bytes(&stored),
            encodings: geometries.iter().map(|geometry| Some(geometry.as_ref()?.encoding)).collect(),
            schema,
            input,
        })
    }

    pub fn open_with_index(path: &Path, input: Input, opening: &OpenContext) -> Result<Self> {
        let mut file = Self::open(input, opening)?;
        file.index = StoredIndex::beside(path, &file.input, &opening.context);
        if file.index.is_some() {
            opening.note("index", "a stored R-tree");
        } else if !file.is_lenient {
            file.recorder = IndexRecorder::new(path, &file.input, file.parts.len(), &opening.context)?;
        }
        if file.recorder.is_some() {
            // A row group that is skipped would be missing from the index.
            file.parts.iter_mut().flat_map(|part| &mut part.ranges).for_each(Vec::clear);
        }
        Ok(file)
    }

    /// The `columns` of one row group, in batches of `rows`.
    pub fn row_group(
        self: Arc<Self>,
        group: usize,
        columns: Vec<usize>,
        rows: usize,
        mode: ReadMode,
    ) -> Result<Batches> {
        let damaged = move |input: &Input, cause: String| {
            input.check_unchanged().err().unwrap_or_else(|| {
                input
                    .error_at(format_args!("row group {}", group + 1), format_args!("it is damaged: {cause}"))
            })
        };
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let chunks = self.metadata.metadata().row_group(group).columns().iter().enumerate();
        let chunks: Vec<_> =
            chunks.filter(|(leaf, _)| mask.leaf_included(*leaf)).map(|(_, chunk)| chunk).collect();
        let needed = chunks.iter().map(|chunk| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).max(0) as u64;
            start..start + chunk.compressed_size().max(0) as u64
        });
        let input = self.input.ready_for(&needed.collect::<Vec<_>>())?;
        let pages = Pages::new(input, &chunks, rows).map_err(|cause| damaged(&self.input, cause))?;
        let mut left = mode.chosen().map_or(self.parts[group].rows as usize, |chosen| chosen.len());
        let selection = mode.chosen().map(|chosen| {
            let each = chosen.iter().map(|&row| row as usize..row as usize + 1);
            RowSelection::from_consecutive_ranges(each, self.parts[group].rows as usize)
        });
        let source =
            RowGroup { pages: Arc::new(pages), footer: self.metadata.metadata(), number: group, mode };
        let reader = catch_decoder_panic(|| {
            let stored = self.metadata.parquet_schema();
            let types = self.metadata.schema().fields();
            let levels = parquet_to_arrow_field_levels(stored, mask, Some(types))?;
            ParquetRecordBatchReader::try_new_with_row_groups(
                &levels,
                &source,
                rows.min(left.max(1)),
                selection,
            )
        });
        let mut reader = reader.map_err(|cause| damaged(&self.input, cause))?;
        let reader = until_error(move || {
            let read = catch_decoder_panic(|| reader.next().transpose())?;
            let rest =
                read.as_ref().map_or((left == 0).then_some(0), |read| left.checked_sub(read.num_rows()));
            left = rest.ok_or("its pages do not hold as many rows as the footer counts")?;
            Ok::<_, String>(read)
        });
        let schema = Arc::new(self.schema.project(&columns)?);
        let first_row = self.parts[..group].iter().map(|part| part.rows as usize).sum::<usize>();
        let chosen = source.mode.chosen().cloned();
        let mut before = 0;
        let placed = reader.map(move |read| {
            let rows = read.as_ref().map_or(0, RecordBatch::num_rows);
            before += rows;
            (read, before - rows)
        });
        let geometry = columns.iter().copied().enumerate().find(|&(_, i)| self.encodings[i].is_some());
        let file = self.clone();
        let check = move |(read, before): (Result<RecordBatch, String>, usize)| {
            let read = read.map_err(|cause| damaged(&file.input, cause))?;
            let in_file = |row: usize| {
                let chosen = chosen.as_ref().and_then(|chosen| chosen.get(before + row));
                first_row + chosen.map_or(before + row, |&row| row as usize)
            };
            let checked = columns.iter().map(|&i| file.checked(&read, &columns, i, in_file));
            batch_of(&schema, checked.collect::<Result<_>>()?, read.num_rows())
        };
        let batches: Batches = match source.mode {
            ReadMode::Eager => {
                let each = Vec::from_iter(placed).into_par_iter().with_max_len(1).map(check);
                Box::new(each.collect::<Vec<_>>().into_iter())
            }
            ReadMode::Lazy | ReadMode::Selected(_) => Box::new(placed.map(check)),
        };
        Ok(self.recorded(batches, group, geometry))
    }

    /// Passes the bounding boxes of a row group to the index recorder, if there is one. `geometry` is the column's
    /// position in the `batches` and its position in the file.
    fn recorded(
        self: Arc<Self>,
        batches: Batches,
        group: usize,
        geometry: Option<(usize, usize)>,
    ) -> Batches {
        let mut boxes = Vec::new();
        Box::new(batches.map(move |batch| {
            let batch = batch?;
            if let Some((recorder, (at, column))) = self.recorder.as_ref().zip(geometry) {
                boxes.extend(bounding_boxes(batch.column(at))?);
                if boxes.len() == self.parts[group].rows as usize {
                    recorder.add(column, group, std::mem::take(&mut boxes));
                }
            }
            Ok(batch)
        }))
    }

    /// Column `i` of the file, out of a batch that has the `columns` in the file's order.
    fn checked(
        &self,
        read: &RecordBatch,
        columns: &[usize],
        i: usize,
        in_file: impl Fn(usize) -> usize,
    ) -> Result<ArrayRef> {
        let stored = read.column(columns.iter().filter(|&&other| other < i).count());
        let place = |row: usize| format!("row {}, column {}", in_file(row) + 1, self.schema.field(i).name());
        let placed = |row, cause| self.input.error_at(place(row), cause);
        self.encodings[i]
            .map_or_else(|| Ok(stored.clone()), |encoding| encoding.to_wkb(stored, self.is_lenient, placed))
    }
}
