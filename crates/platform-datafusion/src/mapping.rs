//! Maps each relational operator to DataFusion's own implementation.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{ColumnarValue, LogicalPlan, Volatility, create_udf, lit};
use kelir_core::Result;
use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::{Alternative, Cancellation, Cost, Data, Mapping, Node, Task, scanned_source};

use crate::{DataFusion, Plan};

pub(crate) struct Relational;

/// A hash table takes this for each row, beside two copies of the row.
const HASH_ENTRY_BYTES: f64 = 32.0;

impl Mapping for Relational {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let Some(cost) = cost(node) else {
            return Vec::new();
        };
        let channels = (vec![DataFusion::PLAN; node.inputs().len()], DataFusion::PLAN);
        let sorts = uses_merge_join(node);
        let alternative = Alternative::new(
            DataFusion::ID,
            channels,
            cost.shared_by(node.threads()),
            move |task| async move { extend(task, sorts).await.map(Data::new) },
        );
        vec![if sorts { alternative.named("sort and merge") } else { with_pipelining(alternative, node) }]
    }
}

fn with_pipelining(alternative: Alternative, node: &Node<'_>) -> Alternative {
    match node.plan() {
        LogicalPlan::TableScan(_)
        | LogicalPlan::Filter(_)
        | LogicalPlan::Projection(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Union(_)
        | LogicalPlan::Unnest(_) => alternative.pipelined(),
        LogicalPlan::Join(_) => match node.probe_side() {
            Some(side) => alternative.pipelined_from(side),
            None => alternative,
        },
        _ => alternative,
    }
}

/// Whether `node` is an equi-join that needs a sort-merge join, because neither input fits in memory as the
/// build side.
fn uses_merge_join(node: &Node<'_>) -> bool {
    let fits = |input: &Node<'_>| {
        node.fits(2.0 * input.estimate().bytes() + HASH_ENTRY_BYTES * input.estimate().rows)
    };
    matches!(node.plan(), LogicalPlan::Join(join) if !join.on.is_empty()) && !node.inputs().iter().any(fits)
}

/// The work on one thread.
pub(crate) fn cost(node: &Node<'_>) -> Option<Cost> {
    let rows = node.input_rows();
    let output = node.estimate().rows;
    let calls = node.calls(&DataFusion::ID);
    let expressions =
        Cost::of("datafusion.expression.row", rows * (1.0 + node.operations())).plus(calls.clone());
    let spilling = |bytes: f64| if node.fits(bytes) { Cost::default() } else { Cost::of("disk.byte", bytes) };
    Some(match node.plan() {
        scan if scanned_source(scan).is_some_and(|(source, _)| source.is_readable()) => {
            Cost::of("datafusion.scan.byte", node.estimate().scanned_bytes())
        }
        LogicalPlan::TableScan(_) | LogicalPlan::Extension(_) => return None,
        LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => expressions,
        LogicalPlan::Limit(_) | LogicalPlan::Union(_) => Cost::default(),
        LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => {
            expressions.and("datafusion.aggregate.row", rows)
        }
        LogicalPlan::Aggregate(_) => expressions
            .and("datafusion.group.row", rows)
            .and("datafusion.group.merge", output)
            .plus(spilling(node.estimate().bytes())),
        LogicalPlan::Sort(_) => expressions
            .and("datafusion.sort.comparison", rows * output.max(2.0).log2())
            .plus(spilling(node.estimate().bytes())),
        LogicalPlan::Join(join) if join.on.is_empty() => {
            let pairs: f64 = node.inputs().iter().map(|input| input.estimate().rows).product();
            Cost::of("datafusion.loop.pair", pairs * (1.0 + node.operations())).plus(calls)
        }
        LogicalPlan::Join(_) if uses_merge_join(node) => expressions
            .and("datafusion.sort.comparison", rows * rows.max(2.0).log2())
            .and("disk.byte", node.inputs().iter().map(|input| input.estimate().bytes()).sum()),
        LogicalPlan::Join(_) => {
            let built = node.inputs().iter().map(|input| input.estimate().rows).fold(rows, f64::min);
            let building = Cost::of("datafusion.hash.row", built).at_start();
            building.plus(expressions).and("datafusion.hash.row", rows - built + output)
        }
        _ => expressions.and("datafusion.other.row", rows),
    })
}

/// Adds a cancellation check to a join's residual filter. DataFusion tests a probe batch against the whole
/// build side without yielding, so only the filter can notice that the query was dropped.
fn with_cancellation_check(mut operator: LogicalPlan, cancellation: Cancellation) -> LogicalPlan {
    if let LogicalPlan::Join(join) = &mut operator {
        let check = move |_: &[ColumnarValue]| -> datafusion::common::Result<ColumnarValue> {
            cancellation.check()?;
            Ok(ColumnarValue::Scalar(ScalarValue::Boolean(Some(true))))
        };
        let goes_on = create_udf(
            "goes_on",
            vec![DataType::Boolean],
            DataType::Boolean,
            Volatility::Volatile,
            Arc::new(check),
        );
        join.filter = join.filter.take().map(|filter| goes_on.call(vec![lit(true)]).and(filter));
    }
    operator
}

async fn extend(mut task: Task, uses_merge_join: bool) -> Result<Plan> {
    let inputs: Vec<Plan> = task.inputs()?;
    let input_computes = inputs.iter().any(|input| input.computes_in_order);
    let computes = match task.plan() {
        LogicalPlan::Filter(_) => true,
        LogicalPlan::Projection(projection) => {
            input_computes || projection.expr.iter().any(|expr| expr.clone().unalias().try_as_col().is_none())
        }
        LogicalPlan::Limit(_) => input_computes,
        _ => false,
    };
    let mut plan = match scanned_source(task.plan()) {
        Some(_) => Plan::from_parts(task.scan()?, &task),
        None => {
            Plan::operator(with_cancellation_check(task.plan().clone(), task.cancellation().clone()), inputs)?
        }
    };
    plan.uses_merge_join |= uses_merge_join;
    plan.computes_in_order = computes && task.is_ordered();
    // DataFusion takes an OFFSET without a LIMIT for a mere pass-through: it pushes a later sort below it, or
    // drops the earlier one. So such an offset ends a plan of its own.
    if task.is_ordered() && matches!(task.plan(), LogicalPlan::Limit(limit) if limit.fetch.is_none()) {
        return Ok(Plan::from_stream(plan.into_stream(task.spill()).await?, &task));
    }
    Ok(plan)
}
