//! The source that a query sees: a format's own source, with its details and the `bad-geometry` policy.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryViewArray, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use arrow::datatypes::SchemaRef;
use kelir_core::plugin::{Batches, Estimate, Part, Range, Recipe, Source, Workers, async_trait, batch_of};
use kelir_core::{Error, Result};
use rayon::prelude::*;

use super::arcs::ArcCounter;
use crate::BadGeometry;
use crate::advice::Origin;
use crate::columns::{error_in, geometry_columns};
use crate::read::OpenContext;

#[derive(Debug, Clone)]
pub(crate) struct FileSource {
    source: Arc<dyn Source>,
    details: Vec<(&'static str, String)>,
    recipe: Option<Recipe>,
    /// `None` if it was not read from a path.
    pub origin: Option<Origin>,
    /// The policy for the error markers that `source` holds in place of geometry. `None` if it holds none.
    bad_geometry: Option<BadGeometry>,
    /// `None` while a sample is drawn, whose count would mislead.
    arcs: Option<ArcCounter>,
}

/// The number of rows with unreadable geometry, and the first error.
fn count_errors(source: &dyn Source) -> Result<(usize, Option<String>)> {
    let of_part = |part: Batches| {
        let mut count = 0;
        let mut first = None;
        for batch in part {
            let batch = batch?;
            for message in (0..batch.num_rows()).filter_map(|row| error_of_row(batch.columns(), row)) {
                count += 1;
                first.get_or_insert_with(|| message.to_owned());
            }
        }
        Ok((count, first))
    };
    let parts = source.read(&geometry_columns(&source.schema()))?.into_par_iter();
    parts.map(of_part).try_reduce(|| (0, None), |a, b| Ok((a.0 + b.0, a.1.or(b.1))))
}

fn error_of_row(geometries: &[ArrayRef], row: usize) -> Option<&str> {
    let mut values = geometries.iter().filter(|column| column.is_valid(row));
    values.find_map(|column| error_in(column.as_binary_view().value(row)))
}

fn with_nulls(batch: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = batch.columns().to_vec();
    for i in geometry_columns(batch.schema_ref()) {
        let sound =
            columns[i].as_binary_view().iter().map(|value| value.filter(|value| error_in(value).is_none()));
        columns[i] = Arc::new(BinaryViewArray::from_iter(sound));
    }
    batch_of(batch.schema_ref(), columns, batch.num_rows())
}

fn without_bad_rows(batch: &RecordBatch, shown: usize) -> Result<RecordBatch> {
    let geometries = batch.project(&geometry_columns(batch.schema_ref()))?;
    let is_sound = (0..batch.num_rows()).map(|row| Some(error_of_row(geometries.columns(), row).is_none()));
    Ok(filter_record_batch(&batch.project(&Vec::from_iter(0..shown))?, &BooleanArray::from_iter(is_sound))?)
}

impl FileSource {
    /// Under a lenient policy this reads all geometry once, to count the errors.
    pub fn new(
        source: Arc<dyn Source>,
        recipe: Option<Recipe>,
        origin: Option<Origin>,
        opening: &OpenContext,
    ) -> Result<Self> {
        let schema = source.schema();
        let mut names = HashSet::new();
        if let Some(second) = schema.fields().iter().find(|field| !names.insert(field.name())) {
            let file = source.name();
            let name = second.name();
            return Err(Error::Data(format!("{file}: it has two columns called {name}; rename one")));
        }
        let policy = opening.options.bad_geometry;
        let mut bad_geometry = None;
        if opening.is_lenient()
            && let (count, Some(first)) = count_errors(&*source)?
        {
            let fate = if policy == BadGeometry::Skip { "left out the rows" } else { "took it for NULL" };
            let rows = if count == 1 { "1 row has".to_owned() } else { format!("{count} rows have") };
            opening
                .context
                .warn(&format!("{rows} geometry that cannot be read; {fate}. The first is {first}"));
            opening.note("unreadable", format_args!("{count}; the first is {first}"));
            bad_geometry = Some(policy);
        }
        let arcs = Some(ArcCounter::new(&opening.context));
        Ok(Self { source, details: opening.notes(), recipe, origin, bad_geometry, arcs })
    }

    fn read_stored(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let parts = self.source.read(columns)?;
        Ok(match &self.arcs {
            Some(arcs) => arcs.watch(self.source.name(), parts),
            None => parts,
        })
    }
}

#[async_trait]
impl Source for FileSource {
    fn name(&self) -> String {
        self.source.name()
    }

    fn schema(&self) -> SchemaRef {
        self.source.schema()
    }

    fn estimate(&self) -> Estimate {
        let mut estimate = self.source.estimate();
        estimate.exact &= self.bad_geometry != Some(BadGeometry::Skip);
        estimate
    }

    fn details(&self) -> Vec<(&'static str, String)> {
        self.details.clone()
    }

    fn read(&self, columns: &[usize]) -> Result<Vec<Batches>> {
        let Some(policy) = self.bad_geometry else {
            return self.read_stored(columns);
        };
        let mut needed = columns.to_vec();
        let shown = columns.len();
        if policy == BadGeometry::Skip {
            needed.extend(geometry_columns(&self.schema()).into_iter().filter(|i| !columns.contains(i)));
        }
        let cleaned = move |batch: Result<RecordBatch>| match policy {
            BadGeometry::Skip => without_bad_rows(&batch?, shown),
            _ => with_nulls(&batch?),
        };
        Ok(self
            .read_stored(&needed)?
            .into_iter()
            .map(|part| Box::new(part.map(cleaned)) as Batches)
            .collect())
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
            origin: None,
            bad_geometry: self.bad_geometry,
            arcs: self.arcs.clone(),
        }))
    }

    async fn sample(&self, columns: &[usize], workers: &Workers) -> Result<Estimate> {
        match self.bad_geometry {
            Some(_) => {
                let uncounted = Self { arcs: None, ..self.clone() };
                kelir_core::plugin::sample_of_starts(&uncounted, columns, workers).await
            }
            None => self.source.sample(columns, workers).await,
        }
    }
}
