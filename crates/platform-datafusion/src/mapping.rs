//! Every operator of SQL, as itself.

use datafusion::logical_expr::LogicalPlan;
use kelir_core::Result;
use kelir_core::plugin::{Alternative, Cost, Data, Mapping, Node, Task, scanned_source};

use crate::{DataFusion, Plan};

pub(crate) struct Relational;

impl Mapping for Relational {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let (rows, output) = (node.input_rows(), node.estimate().rows);
        let expressions = Cost::of("datafusion.expression.row", rows * (1.0 + node.operations()));
        let cost = match node.plan() {
            scan if scanned_source(scan).is_some_and(|(source, _)| source.is_readable()) => {
                Cost::of("datafusion.scan.byte", node.estimate().scanned_bytes())
            }
            LogicalPlan::TableScan(_) | LogicalPlan::Extension(_) => return Vec::new(),
            LogicalPlan::Filter(_) | LogicalPlan::Projection(_) => expressions,
            LogicalPlan::Limit(_) | LogicalPlan::Union(_) => Cost::default(),
            LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => {
                expressions.and("datafusion.aggregate.row", rows)
            }
            LogicalPlan::Aggregate(_) => {
                expressions.and("datafusion.group.row", rows).and("datafusion.group.merge", output)
            }
            LogicalPlan::Sort(_) => {
                expressions.and("datafusion.sort.comparison", rows * output.max(2.0).log2())
            }
            LogicalPlan::Join(join) if join.on.is_empty() => {
                let pairs: f64 = node.inputs().iter().map(|input| input.estimate().rows).product();
                Cost::of("datafusion.loop.pair", pairs * (1.0 + node.operations()))
            }
            LogicalPlan::Join(_) => expressions.and("datafusion.hash.row", rows + output),
            _ => expressions.and("datafusion.other.row", rows),
        };
        let channels = (vec![DataFusion::PLAN; node.inputs().len()], DataFusion::PLAN);
        vec![Alternative::new(DataFusion::ID, channels, cost.shared_by(node.threads()), extend)]
    }
}

async fn extend(mut task: Task) -> Result<Data> {
    let inputs = task.inputs()?;
    let plan = match scanned_source(task.plan()) {
        Some(_) => Plan::from_parts(task.scan()?, &task),
        None => Plan::operator(task.plan().clone(), inputs)?,
    };
    Ok(Data::new(plan))
}
