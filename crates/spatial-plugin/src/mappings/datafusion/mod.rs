//! The spatial operators in a DataFusion plan.

mod dbscan;
mod join;

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::logical::{Filter, LogicalPlan, Sort};
use kelir_core::plugin::{Alternative, Data, Mapping, Node, Task};
use kelir_platform_datafusion::datafusion::physical_expr::EquivalenceProperties;
use kelir_platform_datafusion::datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use kelir_platform_datafusion::datafusion::physical_plan::{Partitioning, PlanProperties};
use kelir_platform_datafusion::{DataFusion, Plan};

use self::dbscan::DbscanExec;
use self::join::SpatialJoinExec;
use super::in_process::{Algorithm, algorithms};
use crate::execution::tiled::TiledDbscan;
use crate::execution::{BoundedJoin, OutputParts, prepared_condition};
use crate::operators::{NearestSearch, SpatialFilter, SpatialJoin};

pub(super) struct OnDataFusion;

impl Mapping for OnDataFusion {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let alternative = |(algorithm, cost): (Algorithm, _)| {
            let channels = (vec![DataFusion::PLAN; node.inputs().len()], DataFusion::PLAN);
            algorithm.describe(Alternative::new(DataFusion::ID, channels, cost, move |task| async move {
                extend(algorithm, task).map(Data::new)
            }))
        };
        algorithms(node, "datafusion.handover.row")
            .into_iter()
            .filter(|(algorithm, _)| !matches!(algorithm, Algorithm::Join { partitioner: Some(_), .. }))
            .map(alternative)
            .collect()
    }
}

fn extend(algorithm: Algorithm, mut task: Task) -> Result<Plan> {
    let inputs = task.inputs()?;
    let schema = task.schema().clone();
    let workers = task.workers().clone();
    match algorithm {
        Algorithm::Filter => {
            let input = Arc::new(task.operator::<SpatialFilter>()?.input.clone());
            Plan::operator(LogicalPlan::Filter(Filter::try_new(prepared_condition(&task)?, input)?), inputs)
        }
        Algorithm::Nearest => {
            let NearestSearch { input, distance, k } = task.operator::<NearestSearch>()?.clone();
            Plan::operator(
                LogicalPlan::Sort(Sort {
                    expr: vec![distance.sort(true, false)],
                    input: Arc::new(input),
                    fetch: Some(k),
                }),
                inputs,
            )
        }
        Algorithm::Join { build_side, known_size, .. } => {
            let runner = BoundedJoin::new(
                &task,
                build_side,
                OutputParts::all_of(task.operator::<SpatialJoin>()?),
                known_size,
            )?;
            Ok(Plan::custom(&task, inputs, move |inputs| {
                Ok(Arc::new(SpatialJoinExec::new(
                    inputs,
                    build_side,
                    runner.clone(),
                    &schema,
                    workers.clone(),
                )))
            }))
        }
        Algorithm::Dbscan => {
            let runner = TiledDbscan::new(&task)?;
            let properties = properties(&schema, 1, EmissionType::Final);
            Ok(Plan::custom(&task, inputs, move |mut inputs| {
                Ok(Arc::new(DbscanExec {
                    input: inputs.remove(0),
                    runner: runner.clone(),
                    properties: properties.clone(),
                }))
            }))
        }
    }
}

fn properties(schema: &SchemaRef, partitions: usize, emission: EmissionType) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema.clone()),
        partitioning,
        emission,
        Boundedness::Bounded,
    ))
}
