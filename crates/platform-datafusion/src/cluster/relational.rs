//! The operators of SQL that run on a cluster: scans, filters, projections and aggregates.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::cast::as_boolean_array;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Aggregate, Expr, ExprSchemable, LogicalPlan, col};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode, PhysicalGroupBy};
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};
use futures::FutureExt;
use kelir_core::arrow::compute::filter_record_batch;
use kelir_core::plugin::functions::aggregates;
use kelir_core::plugin::{
    Alternative, BatchStream, Cost, Data, Mapping, Node, Task, batch_of, comparable, evaluate, evaluate_all,
    scanned_source,
};
use kelir_core::{Error, Result};

use super::fragment::cluster_of;
use super::functions::BUILT_IN;
use super::{Call, Cluster, Fragment, StepBody, is_portable, scan};

pub(super) const FILTER: StepBody = StepBody::new("filter", |call| async { filter(call) }.boxed());
pub(super) const PROJECT: StepBody = StepBody::new("project", |call| async { project(call) }.boxed());
pub(super) const PASS: StepBody =
    StepBody::new("pass", |mut call| async move { Ok(call.only_input()?.1) }.boxed());

pub(super) struct Relational(pub Cluster);

impl Mapping for Relational {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let cluster = &self.0;
        let transfer = match node.plan() {
            LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => {
                is_portable(&node.plan().expressions(), node.registry()).then(Cost::default)
            }
            LogicalPlan::Aggregate(all) => operands(all)
                .filter(|operands| is_portable(operands, node.registry()))
                .map(|_| cluster.shuffle_cost(node)),
            other => scanned_source(other)
                .and_then(|(source, _)| cluster.recipe(&**source))
                .map(|_| Cost::default()),
        };
        let cost = transfer.and_then(|transfer| {
            Some(crate::mapping::cost(node)?.shared_by(cluster.threads()).plus(transfer))
        });
        let channels = (vec![Cluster::channel(); node.inputs().len()], Cluster::channel());
        let is_repeatable = node.is_repeatable();
        let run = move |task| async move { extend(task, is_repeatable).map(Data::new) };
        Vec::from_iter(cost.map(|cost| Alternative::new(Cluster::platform(), channels, cost, run)))
    }
}

fn extend(mut task: Task, is_repeatable: bool) -> Result<Fragment> {
    let plan = task.plan().clone();
    let (body, input) = match &plan {
        LogicalPlan::Filter(filter) => (FILTER, &filter.input),
        LogicalPlan::Projection(projection) => (PROJECT, &projection.input),
        LogicalPlan::Aggregate(all) => return aggregate(task.input()?, all, is_repeatable, &task),
        _ => return scan::fragment(&task),
    };
    let step = body.step_with_schema(task.schema()).with_exprs(plan.expressions(), &[input.schema()])?;
    task.input::<Fragment>()?.then(step, &task)
}

fn filter(mut call: Call) -> Result<BatchStream> {
    let (task, rows) = call.only_input()?;
    let predicate = task
        .evaluator()
        .compile(call.exprs.first().ok_or_else(|| call.invalid_arguments())?, task.plan().schema())?;
    Ok(call.map(rows, move |batch| {
        Ok(filter_record_batch(&batch, as_boolean_array(&evaluate(&predicate, &batch)?)?)?)
    }))
}

fn project(mut call: Call) -> Result<BatchStream> {
    let (task, rows) = call.only_input()?;
    let columns = task.evaluator().compile_all(&call.exprs, task.plan().schema())?;
    let schema = call.output.clone();
    Ok(call.map(rows, move |batch| batch_of(&schema, evaluate_all(&columns, &batch)?, batch.num_rows())))
}

/// The keys, and then each argument and filter that is no constant. `None` if the executors lack a function.
fn operands(aggregate: &Aggregate) -> Option<Vec<Expr>> {
    let key = |key: &Expr| comparable(key.clone(), aggregate.input.schema()).ok();
    let mut all = aggregate.group_expr.iter().map(key).collect::<Option<Vec<_>>>()?;
    if all.iter().any(|key| matches!(key, Expr::GroupingSet(_))) {
        return None;
    }
    for call in &aggregate.aggr_expr {
        let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else { return None };
        let is_known = aggregates::is_own(&call.func)
            || BUILT_IN.registry().aggregate(call.func.name()) == Some(&call.func);
        if !is_known || !call.params.order_by.is_empty() {
            return None;
        }
        let own = call.params.args.into_iter().chain(call.params.filter.map(|filter| *filter));
        all.extend(own.filter(|operand| operand.as_literal().is_none()));
    }
    Some(all)
}

/// The operands are computed by a step, so that DataFusion's own aggregate sees only columns.
fn aggregate(input: Fragment, all: &Aggregate, is_repeatable: bool, task: &Task) -> Result<Fragment> {
    let operands = operands(all)
        .ok_or_else(|| Error::internal("a cluster was given an aggregate that it cannot run"))?;
    let types =
        operands.iter().map(|operand| operand.get_type(all.input.schema())).collect::<Result<Vec<_>, _>>()?;
    let step = PROJECT.step(&types).with_exprs(operands.clone(), &[all.input.schema()])?;
    let input = input.then(step, task)?;
    let schema = input.schema();
    let columns = DFSchema::try_from(input.schema())?;

    let as_column = |operand: Expr| {
        if operand.as_literal().is_some() {
            return Ok(Transformed::no(operand));
        }
        let position = operands.iter().position(|known| *known == operand);
        Ok(position.map_or(Transformed::no(operand), |i| Transformed::yes(col(format!("c{i}")))))
    };
    let mut calls = Vec::new();
    let mut filters = Vec::new();
    for (i, call) in all.aggr_expr.iter().enumerate() {
        let call = call.clone().unalias_nested().data.map_children(as_column)?.data.alias(format!("a{i}"));
        let (call, filter) = task.evaluator().compile_aggregate(&call, &columns)?;
        calls.push(call);
        filters.push(filter);
    }
    let key = |i| Ok((task.evaluator().compile(&col(format!("c{i}")), &columns)?, format!("c{i}")));
    let keys = PhysicalGroupBy::new_single((0..all.group_expr.len()).map(key).collect::<Result<_>>()?);
    let partial = Arc::new(AggregateExec::try_new(
        AggregateMode::Partial,
        keys.clone(),
        calls,
        filters.clone(),
        input.plan.clone(),
        schema.clone(),
    )?);
    let (mode, merged): (_, Arc<dyn ExecutionPlan>) = if all.group_expr.is_empty() {
        (AggregateMode::Final, Arc::new(CoalescePartitionsExec::new(partial.clone())))
    } else {
        let by_key = Partitioning::Hash(partial.output_group_expr(), cluster_of(task)?.tasks());
        (AggregateMode::FinalPartitioned, Arc::new(RepartitionExec::try_new(partial.clone(), by_key)?))
    };
    let plan =
        AggregateExec::try_new(mode, keys.as_final(), partial.aggr_expr().to_vec(), filters, merged, schema)?;
    Fragment { plan: Arc::new(plan), is_repeatable, ..input }.then(PASS.step_with_schema(task.schema()), task)
}
