//! Parquet and GeoParquet files as one table, with a row group for each worker.

mod deltas;
mod file;
mod footer;
mod metadata;
mod pages;
mod row_group;
mod search;
mod snappy;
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
pub(crate) use self::row_group::Reading;
use crate::columns::type_name;

/// Up to this size, columns of few row groups are read whole for a sample, and kept for the scan.
/// Their first pages alone would be a poor sample, at nearly the same price.
const KEPT_BYTES: f64 = 48e6;
const SAMPLE_BYTES: f64 = 2e6;

#[derive(Debug, Clone)]
struct Group {
    file: Arc<ParquetFile>,
    number: usize,
    /// Where the file has each of the table's columns.
    positions: Arc<[usize]>,
    reading: Reading,
}

impl Group {
    /// For a caller that keeps all its rows.
    fn eager(&self) -> Self {
        Self {
            reading: self.reading.chosen().cloned().map_or(Reading::Eager, Reading::Chosen),
            ..self.clone()
        }
    }

    fn read(self, columns: &[usize], rows: usize) -> Batches {
        let own = columns.iter().map(|&i| self.positions[i]).collect();
        lazily(move || self.file.row_group(self.number, own, rows, self.reading))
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
    kept: Vec<OnceLock<Vec<Vec<ArrayRef>>>>,
}

/// Where `file` has each column of `first`.
fn positions(first: &ParquetFile, file: &ParquetFile) -> Result<Arc<[usize]>> {
    if first.schema == file.schema {
        return Ok((0..file.schema.fields().len()).collect());
    }
    let differs = |how: String| {
        file.input
            .fault(format!("{how} {}; the files of one table need the same columns", first.input.name()))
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
        let (schema, width) = (first.schema.clone(), first.schema.fields().len());
        let (mut groups, mut parts, mut bytes) = (Vec::new(), Vec::new(), vec![0.0; width]);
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
                    reading: Reading::Lazy,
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
            kept: vec![OnceLock::new(); width],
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
        let kept: Vec<_> = columns.iter().map(|&i| Some(self.kept[i].get()?[place].clone())).collect();
        let unread: Vec<usize> =
            columns.iter().zip(&kept).filter(|(_, kept)| kept.is_none()).map(|(i, _)| *i).collect();
        let schema = Arc::new(self.schema.project(columns)?);
        Ok(Box::new(group.read(&unread, BATCH_ROWS).enumerate().map(move |(at, read)| {
            let read = read?;
            let mut fresh = read.columns().iter();
            let columns = kept
                .iter()
                .filter_map(|kept| kept.as_ref().map_or_else(|| fresh.next(), |arrays| arrays.get(at)));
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
        self.has_index(column)
            .then(|| self.searched(column, boxes))
            .flatten()
            .map(|table| Arc::new(table) as _)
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
        let most_kept = self.groups.first().map_or(0.0, |group| group.file.memory.limit() as f64 / 16.0);
        if chosen.len() == self.groups.len()
            && width(columns) * self.estimate.rows <= KEPT_BYTES.min(most_kept)
        {
            let groups = run(self.read_groups(columns, Group::eager)?).await?;
            for (at, &i) in columns.iter().enumerate() {
                let arrays = |batches: &Vec<RecordBatch>| {
                    batches.iter().map(|batch| batch.column(at).clone()).collect()
                };
                self.kept[i].get_or_init(|| groups.iter().map(arrays).collect());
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
