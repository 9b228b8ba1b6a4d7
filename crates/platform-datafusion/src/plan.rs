use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, SortMergeJoinExec};
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion::prelude::SessionConfig;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use kelir_core::plugin::{
    BatchStream, Batches, Metrics, Spill, Task, catch_stream_panic, exact_operator, later,
};
use kelir_core::{Error, Result};
use parking_lot::Mutex;

use crate::inspect::InspectExec;
use crate::leaf::LeafExec;
use crate::memory;
use crate::outer_join::with_sound_equivalences;
use crate::physical::{Physical, PhysicalPlanning};
use crate::plain_keys::with_plain_keys;
use crate::start::start;

/// One stage on DataFusion. Kelir has optimized it logically, so only physical planning is left.
pub struct Plan {
    logical: LogicalPlan,
    /// Whether rows come in already sorted, which DataFusion must then not deal out to partitions.
    sorted_input: bool,
    /// Whether joins are sort-merge joins, which can spill, instead of hash joins, which cannot.
    pub(crate) uses_merge_join: bool,
    /// Whether it ends in filters or computed columns above a sort, which DataFusion would spread over partitions.
    pub(crate) computes_in_order: bool,
}

impl Plan {
    /// A logical operator of DataFusion's own, with `inputs` in place of those that it has.
    pub fn operator(operator: LogicalPlan, inputs: Vec<Plan>) -> Result<Self> {
        let sorted_input = inputs.iter().any(|input| input.sorted_input);
        let uses_merge_join = inputs.iter().any(|input| input.uses_merge_join);
        let mut inputs = inputs.into_iter();
        let logical = exact_operator(operator)?.map_children(|expected| {
            let input = inputs.next().ok_or_else(|| Error::internal("an operator lacks an input"))?;
            Ok(Transformed::yes(renamed(input.logical, expected.schema())?))
        });
        Ok(Self {
            logical: with_sound_equivalences(with_plain_keys(logical?.data)?),
            sorted_input,
            uses_merge_join,
            computes_in_order: false,
        })
    }

    /// The task's operator as an `ExecutionPlan`, which `build` makes from those of `inputs`.
    pub fn custom(
        task: &Task,
        inputs: Vec<Plan>,
        build: impl Fn(Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> + Send + Sync + 'static,
    ) -> Self {
        let sorted_input = inputs.iter().any(|input| input.sorted_input);
        let uses_merge_join = inputs.iter().any(|input| input.uses_merge_join);
        let inputs = inputs.into_iter().map(|input| input.logical).collect();
        Self {
            logical: Physical::node(task.plan().schema().clone(), inputs, build),
            sorted_input,
            uses_merge_join,
            computes_in_order: false,
        }
    }

    fn leaf(partitions: Vec<BatchStream>, task: &Task) -> Self {
        let leaf: Arc<dyn ExecutionPlan> = Arc::new(LeafExec::new(partitions, task));
        Self::custom(task, Vec::new(), move |_| Ok(leaf.clone()))
    }

    pub(crate) fn from_stream(batches: BatchStream, task: &Task) -> Self {
        Self { sorted_input: task.is_ordered(), ..Self::leaf(vec![batches], task) }
    }

    /// Each partition takes the next part when it has read one, which evens out their work.
    pub(crate) fn from_parts(parts: Vec<Batches>, task: &Task) -> Self {
        let partitions = parts.len().clamp(1, task.workers().threads());
        let queue = Arc::new(Mutex::new(parts.into_iter()));
        let partition = |_| {
            let queue = queue.clone();
            stream::iter(std::iter::from_fn(move || queue.lock().next()).flatten()).boxed()
        };
        Self::leaf((0..partitions).map(partition).collect(), task)
    }

    pub(crate) fn measured(self, metrics: Arc<Metrics>) -> Self {
        metrics.rows().add(0);
        let build = move |mut inputs: Vec<_>| {
            let metrics = metrics.clone();
            Ok(InspectExec::on(inputs.remove(0), move |mut batches| {
                let timed = metrics.clone();
                let counted = metrics.clone();
                stream::poll_fn(move |context| timed.time(|| batches.poll_next_unpin(context)))
                    .inspect_ok(move |batch| counted.rows().add(batch.num_rows()))
                    .boxed()
            }))
        };
        Self { logical: Physical::node(self.logical.schema().clone(), vec![self.logical], build), ..self }
    }

    pub(crate) async fn into_stream(self, spill: Spill) -> Result<BatchStream> {
        // With one partition DataFusion always hashes.
        let threads = spill.workers().threads().max(if self.uses_merge_join { 2 } else { 1 });
        let mut config = SessionConfig::new()
            .with_target_partitions(threads)
            .with_round_robin_repartition(!self.sorted_input && !self.computes_in_order);
        // Batches from other stages carry other metadata and are always nullable.
        config.options_mut().execution.skip_physical_aggregate_schema_check = true;
        config.options_mut().execution.time_zone = Some("+00:00".into());
        config.options_mut().optimizer.prefer_hash_join = !self.uses_merge_join;
        // A sort sets this aside for its merge, which under a small limit would leave it nothing.
        let merging = &mut config.options_mut().execution.sort_spill_reservation_bytes;
        *merging = (spill.memory().limit() / (16 * threads)).min(*merging);
        // DataFusion's physical `FilterPushdown` matches columns by unqualified name, and so can filter the
        // wrong side of a join. Nothing is lost without it: the logical plan has its filters pushed down
        // already.
        let mut rules = PhysicalOptimizer::new().rules;
        rules.retain(|rule| !rule.name().starts_with("FilterPushdown"));
        let state = SessionStateBuilder::new()
            .with_config(config)
            .with_physical_optimizer_rules(rules)
            .with_runtime_env(memory::runtime(&spill)?)
            .build();
        let planner = DefaultPhysicalPlanner::with_extension_planners(vec![Arc::new(PhysicalPlanning)]);
        let physical = planner.create_physical_plan(&self.logical, &state).await?;
        let physical = memory::with_windows_counted(with_loops_yielding(physical)?, spill.memory())?;
        // Started on the first read, since DataFusion's operators begin to pull at once.
        let started = later(async move { start(physical, state.task_ctx()) });
        Ok(catch_stream_panic("DataFusion", started))
    }
}

/// Makes joins yield to the runtime. DataFusion can be cancelled only where it reads an input, and a cross
/// join or a join on a skewed key may not read one for hours.
fn with_loops_yielding(plan: Arc<dyn ExecutionPlan>) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
    let is_join = |plan: &Arc<dyn ExecutionPlan>| {
        plan.is::<CrossJoinExec>()
            || plan.is::<NestedLoopJoinExec>()
            || plan.is::<HashJoinExec>()
            || plan.is::<SortMergeJoinExec>()
    };
    let changed = plan.transform_up(|plan| {
        if !is_join(&plan) {
            return Ok(Transformed::no(plan));
        }
        // The inputs yield too, since a join that matches no pair has no output to yield at.
        let join = plan.map_children(|input| Ok(Transformed::yes(yielding(input))))?.data;
        Ok(Transformed::yes(yielding(join)))
    });
    Ok(changed?.data)
}

fn yielding(plan: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
    InspectExec::on(plan, |batches| batches.then(|batch| tokio::task::yield_now().map(|()| batch)).boxed())
}

/// `input` under the column names that its reader expects.
fn renamed(input: LogicalPlan, expected: &DFSchemaRef) -> datafusion::common::Result<LogicalPlan> {
    let actual = input.schema().columns();
    let wanted = expected.columns();
    if actual == wanted {
        return Ok(input);
    }
    let columns = actual
        .into_iter()
        .zip(wanted)
        .map(|(actual, wanted)| Expr::Column(actual).alias_qualified(wanted.relation, wanted.name));
    Projection::try_new_with_schema(columns.collect(), Arc::new(input), expected.clone())
        .map(LogicalPlan::Projection)
}
