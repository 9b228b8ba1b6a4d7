//! Cutting a cluster's work into tiles of about equal cost. Two small jobs come first: one samples the
//! inputs, and one measures the extent of each tile.

use futures::future::try_join_all;
use kelir_core::Result;
use kelir_core::arrow::array::AsArray;
use kelir_core::arrow::datatypes::{DataType, Float64Type};
use kelir_core::plugin::Task;
use kelir_core::plugin::common::DFSchemaRef;
use kelir_geometry::Bounds;
use kelir_geometry::tiling::Tiling;
use kelir_platform_datafusion::cluster::{Fragment, Step};

use super::steps;
use crate::execution::tiled::{Placement, Route, Sampled};

/// Of each side, so many sampled rows are compared with the other's.
const COMPARED_ROWS: usize = 1024;

/// A candidate pair costs about as much as indexing this share of a row's bytes.
const PAIR_SHARE: f64 = 0.1;

/// One side, whose rows are the same each time that they are read.
pub(super) struct Input {
    rows: Fragment,
    pub placement: Placement,
    columns: DFSchemaRef,
}

impl Input {
    pub fn new(rows: Fragment, placement: Placement, columns: &DFSchemaRef) -> Self {
        Self { rows, placement, columns: columns.clone() }
    }

    fn placed(&self, step: Step) -> Result<Step> {
        let Placement { geometry, reach, footprint } = self.placement.clone();
        Ok(step.with_exprs([geometry, reach], &[&self.columns])?.with_numbers([steps::number_of(footprint)]))
    }

    /// The numbers that all tasks of `step` give.
    async fn survey(&self, step: Step, task: &Task) -> Result<Vec<f64>> {
        let mut numbers = Vec::new();
        for chunk in self.rows.unmeasured().then(step, task)?.run(task).await?.chunks() {
            numbers.extend(chunk.read()?.column(0).as_primitive::<Float64Type>().values());
        }
        Ok(numbers)
    }

    async fn sample(&self, task: &Task) -> Result<Vec<Sampled>> {
        let numbers = self.survey(self.placed(steps::SAMPLE.step([&DataType::Float64]))?, task).await?;
        let row = |&[a, b, c, d, bytes, rows]: &[f64; 6]| Sampled {
            footprint: Bounds::new(a, b, c, d),
            bytes,
            rows,
        };
        Ok(numbers.as_chunks().0.iter().map(row).collect())
    }
}

/// What the rows that each of `own` stands for cost: their size, and that again for their candidates.
fn weighed(own: &[Sampled], others: &[Sampled]) -> Vec<(Bounds, f64)> {
    let step = others.len().div_ceil(COMPARED_ROWS).max(1);
    let weigh = |row: &Sampled| {
        let met = others.iter().step_by(step).filter(|other| other.footprint.intersects(&row.footprint));
        let candidates = step as f64 * met.map(|other| other.rows).sum::<f64>();
        (row.footprint, row.rows * row.bytes * (1.0 + PAIR_SHARE * candidates))
    };
    own.iter().map(weigh).collect()
}

#[derive(Clone)]
pub(super) struct Tiles {
    tiling: Tiling,
    /// For each tile its task, where the costliest has the first.
    tasks: Vec<usize>,
}

impl Tiles {
    pub async fn plan(inputs: &[Input], wanted: usize, task: &Task) -> Result<Self> {
        let samples = try_join_all(inputs.iter().map(|input| input.sample(task)).collect::<Vec<_>>()).await?;
        let plan = move || {
            let each = samples.iter().zip(samples.iter().rev()).map(|(own, others)| weighed(own, others));
            let weights = each.collect::<Vec<_>>().concat();
            let tiling = Tiling::new(weights.clone(), wanted);
            let mut costs = vec![0.0; tiling.tiles()];
            weights.iter().for_each(|(footprint, weight)| costs[tiling.home_of(footprint)] += weight);
            let mut order = Vec::from_iter(0..costs.len());
            order.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
            let mut tasks = vec![0; order.len()];
            order.into_iter().enumerate().for_each(|(task, tile)| tasks[tile] = task);
            Ok(Self { tiling, tasks })
        };
        task.workers().run(plan).await
    }

    /// The same tiles, with the extents that they have if the rows of `home` are at home in them.
    pub async fn measured(&self, home: &Input, task: &Task) -> Result<Self> {
        let step =
            home.placed(steps::EXTENTS.step([&DataType::Float64]))?.with_numbers(self.tiling.to_numbers());
        let mut measured = self.clone();
        for (i, &[a, b, c, d]) in home.survey(step, task).await?.as_chunks().0.iter().enumerate() {
            measured.tiling.extend(i % self.tasks.len(), &Bounds::new(a, b, c, d));
        }
        task.metrics().counter("tiles").add(self.tasks.len());
        Ok(measured)
    }

    /// The rows of `input` with one task for each tile, and a last column that stands for that tile.
    pub fn send(&self, input: &Input, route: Route, task: &Task) -> Result<Fragment> {
        let schema = input.rows.schema();
        let role = (route == Route::HomeAndAround).then_some(&DataType::UInt8);
        let output =
            schema.fields().iter().map(|field| field.data_type()).chain(role).chain([&DataType::UInt64]);
        let step = input.placed(steps::ROUTE.step(output))?;
        let step = step.with_numbers(self.tiling.to_numbers()).with_strings([format!("{route:?}")]);
        input.rows.clone().then(step, task)?.shuffled(&self.tasks, task)
    }
}
