//! Parquet and GeoParquet, a row group for each worker.

mod geometry;
mod metadata;

use std::io::{BufReader, Read};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use kelir_core::Result;
use kelir_core::plugin::{BATCH_ROWS, Batches, Estimate, Source, batch_of, lazily};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use self::geometry::Encoding;
use crate::Warn;
use crate::columns::geometry_field;
use crate::input::Input;

#[derive(Debug, Clone)]
pub(crate) struct ParquetFile {
    input: Input,
    metadata: ArrowReaderMetadata,
    schema: SchemaRef,
    /// For each column that holds geometry, how.
    encodings: Vec<Option<Encoding>>,
    estimate: Estimate,
}

impl ParquetFile {
    pub fn open(input: Input, warn: Warn<'_>) -> Result<Self> {
        let unreadable = |error| input.fault(format!("it is not Parquet, or is cut short: {error}"));
        let stored = ArrowReaderMetadata::load(&input, ArrowReaderOptions::new()).map_err(unreadable)?;
        let geometries = metadata::geometry_columns(&stored, warn).map_err(|cause| input.fault(cause))?;

        // Views point into the decompressed pages, which saves a copy of every geometry.
        let as_view = |field: &Arc<Field>| match field.data_type() {
            DataType::Binary | DataType::LargeBinary => {
                field.as_ref().clone().with_data_type(DataType::BinaryView)
            }
            _ => field.as_ref().clone(),
        };
        let read_as = Schema::new(stored.schema().fields().iter().map(as_view).collect::<Vec<_>>());
        let fields = read_as.fields().iter().zip(&geometries).map(|(field, geometry)| match geometry {
            Some(geometry) => geometry_field(field.name(), geometry.crs.clone()),
            None => Field::new(field.name(), field.data_type().clone(), true),
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let options = ArrowReaderOptions::new().with_schema(Arc::new(read_as));
        Ok(Self {
            metadata: ArrowReaderMetadata::try_new(stored.metadata().clone(), options).map_err(unreadable)?,
            estimate: metadata::estimate(&stored, &geometries),
            encodings: geometries.iter().map(|geometry| Some(geometry.as_ref()?.encoding)).collect(),
            schema,
            input,
        })
    }

    fn row_group(self: Arc<Self>, group: usize, mut before: usize, columns: Arc<[usize]>) -> Result<Batches> {
        let damaged = move |input: &Input, cause: &dyn std::fmt::Display| {
            input.fault_at(format_args!("row group {}", group + 1), cause)
        };
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(self.input.clone(), self.metadata.clone());
        let reader =
            builder.with_row_groups(vec![group]).with_projection(mask).with_batch_size(BATCH_ROWS).build();
        let (reader, schema) =
            (reader.map_err(|error| damaged(&self.input, &error))?, Arc::new(self.schema.project(&columns)?));
        Ok(Box::new(reader.map(move |read| {
            let read = read.map_err(|error| damaged(&self.input, &error))?;
            before += read.num_rows();
            self.finish(&read, &columns, &schema, before - read.num_rows())
        })))
    }

    /// Puts the columns in the order asked for, and checks the geometry.
    fn finish(
        &self,
        read: &RecordBatch,
        columns: &[usize],
        schema: &SchemaRef,
        before: usize,
    ) -> Result<RecordBatch> {
        let column = |&i: &usize| {
            let stored = read.column(columns.iter().filter(|&&other| other < i).count());
            let place =
                |row: usize| format!("row {}, column {}", before + row + 1, self.schema.field(i).name());
            let checked =
                self.encodings[i].map_or_else(|| Ok(stored.clone()), |encoding| encoding.to_wkb(stored));
            checked.map_err(|(row, cause)| {
                self.input.fault_at(place(row), format_args!("{cause}; mend that geometry or make it NULL"))
            })
        };
        batch_of(schema, columns.iter().map(column).collect::<Result<_>>()?, read.num_rows())
    }
}

impl Source for ParquetFile {
    fn name(&self) -> String {
        self.input.name().to_owned()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let (file, columns, mut rows) = (Arc::new(self.clone()), Arc::<[usize]>::from(columns), 0);
        let part = |(group, rows_here): (usize, usize)| {
            let (file, columns, before) = (file.clone(), columns.clone(), rows);
            rows += rows_here;
            lazily(move || file.row_group(group, before, columns))
        };
        Ok(self
            .metadata
            .metadata()
            .row_groups()
            .iter()
            .map(|group| group.num_rows().max(0) as usize)
            .enumerate()
            .map(part)
            .collect())
    }
}

impl Length for Input {
    fn len(&self) -> u64 {
        self.len()
    }
}

/// Reads on from a position, for the headers of pages.
pub(crate) struct Cursor(Input, u64);

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let bytes =
            self.0.read(self.1..self.1.saturating_add(buffer.len() as u64)).map_err(std::io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.1 += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl ChunkReader for Input {
    type T = BufReader<Cursor>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(1024, Cursor(self.clone(), start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.checked_add(length as u64).filter(|end| *end <= self.len());
        let end = end.ok_or_else(|| ParquetError::EOF("a part of it lies beyond its end".into()))?;
        self.read(start..end).map_err(|error| ParquetError::External(Box::new(error)))
    }
}
