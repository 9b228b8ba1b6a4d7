//! A plugin with a new platform. `Tally` sorts by counting, which beats comparing when the key has
//! few values. It offers that one operator at its own cost, and the optimizer decides.

use std::collections::BTreeMap;
use std::sync::Arc;

use kelir::arrow::array::{AsArray, Int64Array, RecordBatch};
use kelir::arrow::compute::interleave_record_batch;
use kelir::arrow::datatypes::{DataType, Int64Type};
use kelir::plugin::logical::{ExprSchemable, LogicalPlan};
use kelir::plugin::{
    Alternative, Channel, Cost, Data, Mapping, Node, Platform, Plugin, Registry, Stored, Task, conform,
    evaluate,
};
use kelir::prelude::*;
use kelir::{Error, Expr, PlatformId};

struct Tally;

impl Tally {
    const ID: PlatformId = PlatformId::new("tally");
}

impl Plugin for Tally {
    fn register(self, registry: &mut Registry) {
        registry.add_platform(Tally);
        registry.add_mapping(Tally);
        registry.add_weights(r#"{"version": 1, "weights": {"tally.row": 1e-5, "tally.key": 1e-3}}"#);
    }
}

impl Platform for Tally {
    fn id(&self) -> PlatformId {
        Self::ID
    }
}

/// The key of a whole sort by one integer, ascending with NULLs first.
fn sort_key(plan: &LogicalPlan) -> Option<&Expr> {
    let LogicalPlan::Sort(sort) = plan else { return None };
    let [key] = &sort.expr[..] else { return None };
    let is_integer = key.expr.get_type(plan.schema()).ok()? == DataType::Int64;
    (is_integer && key.asc && key.nulls_first && sort.fetch.is_none()).then_some(&key.expr)
}

impl Mapping for Tally {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let Some(key) = sort_key(node.plan()) else {
            return Vec::new();
        };
        let rows = node.estimate().rows;
        let column = node.estimate().column(key, node.plan().schema());
        let cost = Cost::of("tally.row", rows)
            .and("tally.key", column.and_then(|column| column.distinct).unwrap_or(rows));
        // Batches in memory are a channel that every platform can reach, so it needs no conversions.
        vec![
            Alternative::new(Self::ID, (vec![Channel::MEMORY], Channel::MEMORY), cost, sort)
                .named("counting sort"),
        ]
    }
}

async fn sort(mut task: Task) -> kelir::Result<Data> {
    let key = sort_key(task.plan()).ok_or_else(|| Error::internal("tally was given another operator"))?;
    let key = task.evaluator().compile(key, task.plan().schema())?;
    let batches = task.input::<Stored>()?.in_memory().ok_or_else(|| task.memory().exhausted("a tally"))?;
    let batches = batches.into_iter().map(|batch| conform(batch, task.schema()));
    let batches = batches.collect::<kelir::Result<Vec<_>>>()?;
    let sorted = task.workers().run(move || {
        let mut rows_by_key: BTreeMap<Option<i64>, Vec<(usize, usize)>> = BTreeMap::new();
        for (i, batch) in batches.iter().enumerate() {
            for (row, value) in evaluate(&key, batch)?.as_primitive::<Int64Type>().iter().enumerate() {
                rows_by_key.entry(value).or_default().push((i, row));
            }
        }
        let all: Vec<&RecordBatch> = batches.iter().collect();
        rows_by_key
            .values()
            .map(|rows| Ok(interleave_record_batch(&all, rows)?))
            .collect::<kelir::Result<Vec<_>>>()
    });
    Ok(Data::new(Stored::from(sorted.await?)))
}

#[tokio::main]
async fn main() -> kelir::Result<()> {
    let kelir = kelir::context().with_plugin(Tally).with_threads(2)?;
    let column = |value: fn(i64) -> i64| Arc::new(Int64Array::from_iter_values((0..200_000).map(value))) as _;
    let batch = RecordBatch::try_from_iter([
        ("weekday", column(|i| i % 7)),
        ("ticket", column(|i| i * 7919 % 200_000)),
    ])?;
    let trips = kelir.batches("trips", vec![batch])?;

    for key in ["weekday", "ticket"] {
        let plan = trips.clone().sort([col(key).sort(true, true)])?.analyze().await?;
        let sorts = plan.operators.iter().filter(|operator| operator.name == "Sort");
        sorts.for_each(|sort| println!("{plan}\nThe sort by {key} ran on {}.\n", sort.platform));
    }
    Ok(())
}
