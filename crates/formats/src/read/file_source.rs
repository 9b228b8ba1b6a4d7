//! A file's table as a query sees it: with its details, and without geometry that cannot be read.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use kelir_core::plugin::{Batches, Estimate, Part, Range, Recipe, Source, Workers, async_trait, batch_of};
use kelir_core::{Error, Result};
use rayon::prelude::*;

use crate::BadGeometry;
use crate::columns::{fault_in, geometry_columns};
use crate::read::Opening;

#[derive(Debug)]
pub(crate) struct Opened {
    source: Arc<dyn Source>,
    details: Vec<(&'static str, String)>,
    recipe: Option<Recipe>,
    /// What to do with the faults that `source` gives in place of geometry, if it gives any.
    mending: Option<BadGeometry>,
}

/// The number of rows with a fault, and the first fault.
fn faults(source: &dyn Source) -> Result<(usize, Option<String>)> {
    let of_part = |part: Batches| {
        let (mut count, mut first) = (0, None);
        for batch in part {
            let batch = batch?;
            for fault in (0..batch.num_rows()).filter_map(|row| fault_of_row(batch.columns(), row)) {
                count += 1;
                first.get_or_insert_with(|| fault.to_owned());
            }
        }
        Ok((count, first))
    };
    let parts = source.read(&geometry_columns(&source.schema()))?.into_par_iter();
    parts.map(of_part).try_reduce(|| (0, None), |a, b| Ok((a.0 + b.0, a.1.or(b.1))))
}

fn fault_of_row(geometries: &[ArrayRef], row: usize) -> Option<&str> {
    let mut values = geometries.iter().filter(|column| column.is_valid(row));
    values.find_map(|column| fault_in(column.as_binary_view().value(row)))
}

fn with_nulls(batch: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    for i in geometry_columns(batch.schema_ref()) {
        let sound =
            columns[i].as_binary_view().iter().map(|value| value.filter(|value| fault_in(value).is_none()));
        columns[i] = Arc::new(BinaryViewArray::from_iter(sound));
    }
    batch_of(batch.schema_ref(), columns, batch.num_rows())
}

fn without_faults(batch: &RecordBatch, shown: usize) -> Result<RecordBatch> {
    let geometries = batch.project(&geometry_columns(batch.schema_ref()))?;
    let is_sound = (0..batch.num_rows()).map(|row| Some(fault_of_row(geometries.columns(), row).is_none()));
    Ok(filter_record_batch(&batch.project(&Vec::from_iter(0..shown))?, &BooleanArray::from_iter(is_sound))?)
}

impl Opened {
    /// Where faults are let through, it reads all geometry once to count them.
    pub fn new(source: Arc<dyn Source>, recipe: Option<Recipe>, opening: &Opening) -> Result<Self> {
        let (schema, mut names) = (source.schema(), HashSet::new());
        if let Some(second) = schema.fields().iter().find(|field| !names.insert(field.name())) {
            let (file, name) = (source.name(), second.name());
            return Err(Error::Data(format!("{file}: it has two columns called {name}; rename one")));
        }
        let (policy, mut mending) = (opening.options.bad_geometry, None);
        if opening.is_lenient()
            && let (count, Some(first)) = faults(&*source)?
        {
            let fate = if policy == BadGeometry::Skip { "left out the rows" } else { "took it for NULL" };
            let rows = if count == 1 { "1 row has".to_owned() } else { format!("{count} rows have") };
            opening
                .context
                .warn(&format!("{rows} geometry that cannot be read; {fate}. The first is {first}"));
            opening.note("unreadable", format_args!("{count}; the first is {first}"));
            mending = Some(policy);
        }
        Ok(Self { source, details: opening.notes(), recipe, mending })
    }
}

#[async_trait]
impl Source for Opened {
    fn name(&self) -> String {
        self.source.name()
    }

    fn schema(&self) -> SchemaRef {
        self.source.schema()
    }

    fn estimate(&self) -> Estimate {
        let mut estimate = self.source.estimate();
        estimate.exact &= self.mending != Some(BadGeometry::Skip);
        estimate
    }

    fn details(&self) -> Vec<(&'static str, String)> {
        self.details.clone()
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let Some(policy) = self.mending else {
            return self.source.read(columns);
        };
        let (mut needed, shown) = (columns.to_vec(), columns.len());
        if policy == BadGeometry::Skip {
            needed.extend(geometry_columns(&self.schema()).into_iter().filter(|i| !columns.contains(i)));
        }
        let mended = move |batch: Result<RecordBatch>| match policy {
            BadGeometry::Skip => without_faults(&batch?, shown),
            _ => with_nulls(&batch?),
        };
        Ok(self.source.read(&needed)?.into_iter().map(|part| Box::new(part.map(mended)) as Batches).collect())
    }

    fn parts(&self) -> &[Part] {
        self.source.parts()
    }

    fn recipe(&self) -> Option<Recipe> {
        self.recipe.clone()
    }

    fn has_index(&self, column: usize) -> bool {
        self.source.has_index(column)
    }

    fn search(&self, column: usize, boxes: &[Vec<Range>]) -> Option<Arc<dyn Source>> {
        Some(Arc::new(Self {
            source: self.source.search(column, boxes)?,
            details: Vec::new(),
            recipe: None,
            mending: self.mending,
        }))
    }

    async fn sample(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        match self.mending {
            Some(_) => kelir_core::plugin::sample_of_starts(self, columns, workers).await,
            None => self.source.sample(columns, workers).await,
        }
    }
}
