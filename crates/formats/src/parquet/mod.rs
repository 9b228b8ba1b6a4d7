//! Parquet and GeoParquet files as one table, with a row group for each worker.

mod deltas;
mod file;
mod footer;
mod metadata;
mod pages;
mod row_group;
mod search;
mod statistics;
mod thrift;

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{Field, SchemaRef};
use futures::future::try_join_all;
use kelir_core::plugin::{
    BATCH_ROWS, Batches, Estimate, Part, Range, SAMPLE_ROWS, Source, Workers, async_trait, batch_of, lazily,
    sampled_parts,
};
use kelir_core::{Error, Result};

pub(crate) use self::file::ParquetFile;
pub(crate) use self::metadata::{ADDED_BOXES, OWN_METADATA};
pub(crate) use self::row_group::ReadMode;
use crate::columns::type_name;

/// Up to this size, the columns of a table with few row groups are read whole for a sample, and cached for the
/// scan. Their first pages alone would be a poor sample at nearly the same cost.
const MAX_CACHED_BYTES: f64 = 48e6;
const SAMPLE_BYTES: f64 = 2e6;

#[derive(Debug, Clone)]
struct Group {
    file: Arc<ParquetFile>,
    number: usize,
    /// Where the file has each of the table's columns.
    positions: Arc<[usize]>,
    mode: ReadMode,
}

impl Group {
    /// For a caller that keeps all its rows.
    fn eager(&self) -> Self {
        Self { mode: self.mode.chosen().cloned().map_or(ReadMode::Eager, ReadMode::Selected), ..self.clone() }
    }

    fn read(self, columns: &[usize], rows: usize) -> Batches {
        let own = columns.iter().map(|&i| self.positions[i]).collect();
        lazily(move || self.file.row_group(self.number, own, rows, self.mode))
    }
}

#[derive(Debug)]
pub(crate) struct ParquetTable {
    name: String,
    schema: SchemaRef,
    groups: Vec<Group>,
    parts: Vec<Part>,
    estimate: Estimate,
    /// Columns that have been read whole: for each row group, an array for each batch.
    cached: Vec<OnceLock<Vec<Vec<ArrayRef>>>>,
}

/// Where `file` has each column of `first`.
fn positions(first: &ParquetFile, file: &ParquetFile) -> Result<Arc<[usize]>> {
    if first.schema == file.schema {
        return Ok((0..file.schema.fields().len()).collect());
    }
    let differs = |how: String| {
        file.input
            .error(format!("{how} {}; the files of one table need the same columns", first.input.name()))
    };
    if let Some(extra) =
        file.schema.fields().iter().find(|field| first.schema.index_of(field.name()).is_err())
    {
        return Err(differs(format!("its column {} is not in", extra.name())));
    }
    let position = |wanted: &Arc<Field>| match file.schema.column_with_name(wanted.name()) {
        None => Err(differs(format!("it lacks the column {} of", wanted.name()))),
        Some((i, own)) if type_name(own) == type_name(wanted) => Ok(i),
        Some((_, own)) => Err(differs(format!(
            "its column {} is {}, but {} in",
            own.name(),
            type_name(own),
            type_name(wanted)
        ))),
    };
    first.schema.fields().iter().map(position).collect()
}

impl ParquetTable {
    pub fn new(name: &str, files: Vec<ParquetFile>) -> Result<Self> {
        let files: Vec<_> = files.into_iter().map(Arc::new).collect();
        let first = files.first().ok_or_else(|| Error::internal("a table has no files"))?;
        let schema = first.schema.clone();
        let width = first.schema.fields().len();
        let mut groups = Vec::new();
        let mut parts = Vec::new();
        let mut bytes = vec![0.0; width];
        for file in &files {
            let positions = positions(first, file)?;
            bytes.iter_mut().zip(&*positions).for_each(|(all, &i)| *all += file.bytes[i]);
            for (number, part) in file.parts.iter().enumerate() {
                let ranges = positions.iter().map(|&i| part.ranges[i].clone());
                parts.push(Part::new(part.rows, ranges.collect()));
                groups.push(Group {
                    file: file.clone(),
                    number,
                    positions: positions.clone(),
                    mode: ReadMode::Lazy,
                });
            }
        }
        let estimate = statistics::estimate(&schema, &parts, &bytes);
        Ok(Self {
            name: name.to_owned(),
            schema,
            groups,
            parts,
            estimate,
            cached: vec![OnceLock::new(); width],
        })
    }

    fn read_groups(&self, columns: &[usize], each: fn(&Group) -> Group) -> Result<Vec<Batches>> {
        self.groups
            .iter()
            .map(each)
            .enumerate()
            .map(|(place, group)| self.read_group(place, group, columns))
            .collect()
    }

    fn read_group(&self, place: usize, group: Group, columns: &[usize]) -> Result<Batches> {
        let cached: Vec<_> = columns.iter().map(|&i| Some(self.cached[i].get()?[place].clone())).collect();
        let unread: Vec<usize> =
            columns.iter().zip(&cached).filter(|(_, cached)| cached.is_none()).map(|(i, _)| *i).collect();
        let schema = Arc::new(self.schema.project(columns)?);
        Ok(Box::new(group.read(&unread, BATCH_ROWS).enumerate().map(move |(at, read)| {
            let read = read?;
            let mut fresh = read.columns().iter();
            let columns = cached
                .iter()
                .filter_map(|cached| cached.as_ref().map_or_else(|| fresh.next(), |arrays| arrays.get(at)));
            batch_of(&schema, columns.cloned().collect(), read.num_rows())
        })))
    }
}

#[async_trait]
impl Source for ParquetTable {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn estimate(&self) -> Estimate {
        self.estimate.clone()
    }

    fn parts(&self) -> &[Part] {
        &self.parts
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        self.read_groups(columns, Group::clone)
    }

    fn has_index(&self, column: usize) -> bool {
        self.groups.iter().any(|group| group.index_on(column).is_some())
    }

    fn search(&self, column: usize, boxes: &[Vec<Range>]) -> Option<Arc<dyn Source>> {
        if !self.has_index(column) {
            return None;
        }
        Some(Arc::new(self.searched(column, boxes)?))
    }

    async fn sample(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        let chosen = sampled_parts(self.groups.len());
        let width = |columns: &[usize]| columns.iter().map(|&i| self.estimate.columns[i].width).sum::<f64>();
        let run = |parts: Vec<Batches>| {
            try_join_all(
                parts
                    .into_iter()
                    .map(|part| workers.run(|| part.collect::<Result<Vec<RecordBatch>>>()))
                    .collect::<Vec<_>>(),
            )
        };
        let max_cached = self.groups.first().map_or(0.0, |group| group.file.memory.limit() as f64 / 16.0);
        if chosen.len() == self.groups.len()
            && width(columns) * self.estimate.rows <= MAX_CACHED_BYTES.min(max_cached)
        {
            let groups = run(self.read_groups(columns, Group::eager)?).await?;
            for (at, &i) in columns.iter().enumerate() {
                let arrays = |batches: &Vec<RecordBatch>| {
                    batches.iter().map(|batch| batch.column(at).clone()).collect()
                };
                self.cached[i].get_or_init(|| groups.iter().map(arrays).collect());
            }
            return self.estimate().with_sample(columns, &groups.concat());
        }

        let columns: Vec<usize> = columns
            .iter()
            .copied()
            .filter(|&i| !statistics::is_sorted_by(&self.parts, &self.estimate, i))
            .collect();
        let rows =
            SAMPLE_ROWS.min((SAMPLE_BYTES / width(&columns).max(1.0)) as usize).div_ceil(chosen.len().max(1));
        let start = |&group: &usize| {
            Box::new(self.groups[group].clone().read(&columns, rows.max(1)).take(1)) as Batches
        };
        let starts = chosen.iter().map(start).collect();
        let mut sampled = self.estimate().with_sample(&columns, &run(starts).await?.concat())?;
        // In a file that is sorted by size, the first rows are nothing like the rest.
        for (column, known) in sampled.columns.iter_mut().zip(&self.estimate.columns) {
            if column.width > 8.0 * known.width.max(32.0) || column.width < known.width / 8.0 {
                *column = known.clone();
            }
        }
        Ok(sampled)
    }
}
