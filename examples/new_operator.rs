//! A plugin with a new operator, `Thin`: one row for each cell of a grid, as a map needs when it is
//! zoomed out. It takes a logical node, an estimate, a weight, and a mapping to a platform.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use kelir::arrow::array::{AsArray, BooleanArray};
use kelir::arrow::compute::filter_record_batch;
use kelir::arrow::datatypes::Float64Type;
use kelir::geo::Point;
use kelir::plugin::common::DFSchemaRef;
use kelir::plugin::logical::{Extension, LogicalPlan, UserDefinedLogicalNodeCore};
use kelir::plugin::{
    Alternative, Cost, Data, Estimate, Estimator, Mapping, Node, Planner, Plugin, Registry, Task,
    evaluate_all,
};
use kelir::prelude::*;
use kelir::{Expr, Pipeline};

#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
struct Thin {
    input: LogicalPlan,
    /// The position, in units of cells.
    position: Vec<Expr>,
}

impl UserDefinedLogicalNodeCore for Thin {
    fn name(&self) -> &str {
        "Thin"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        self.position.clone()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Thin: one row for each cell")
    }

    fn with_exprs_and_inputs(
        &self,
        position: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> kelir::plugin::common::Result<Self> {
        Ok(Self { input: inputs.remove(0), position })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}

fn thin(frame: Frame, cell_size: f64) -> kelir::Result<Frame> {
    let position = ["ST_X", "ST_Y"].map(|axis| frame.resolve(st(axis, [col("geom")])? / lit(cell_size)));
    let node =
        Thin { input: frame.plan().clone(), position: position.into_iter().collect::<kelir::Result<_>>()? };
    Ok(Frame::new(frame.context(), LogicalPlan::Extension(Extension { node: Arc::new(node) })))
}

struct Thinning;

impl Plugin for Thinning {
    fn register(self, registry: &mut Registry) {
        registry.add_weights(r#"{"version": 1, "weights": {"thin.row": 3e-5}}"#);
        registry.add_estimator(Thinning);
        registry.add_mapping(Thinning);
    }
}

impl Estimator for Thinning {
    fn operator(&self, plan: &LogicalPlan, inputs: &[&Estimate], _: &Planner<'_>) -> Option<Estimate> {
        kelir::plugin::operator::<Thin>(plan).map(|_| inputs[0].with_rows(inputs[0].rows.sqrt()))
    }

    /// Which row of a cell is kept depends on their order.
    fn is_repeatable(&self, plan: &LogicalPlan) -> bool {
        kelir::plugin::operator::<Thin>(plan).is_none()
    }
}

impl Mapping for Thinning {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        if node.operator::<Thin>().is_none() {
            return Vec::new();
        }
        let channels = (vec![Local::PIPELINE], Local::PIPELINE);
        let cost = Cost::of("thin.row", node.input_rows());
        vec![Alternative::new(Local::ID, channels, cost, run_locally)]
    }
}

async fn run_locally(mut task: Task) -> kelir::Result<Data> {
    let thin = task.operator::<Thin>()?;
    let position = task.evaluator().compile_all(&thin.position, thin.input.schema())?;
    let taken = Mutex::new(HashSet::new());
    Ok(Data::new(task.input::<Pipeline>()?.map(move |batch| {
        let position = evaluate_all(&position, &batch)?;
        let cells = |axis: usize| {
            position[axis].as_primitive::<Float64Type>().iter().map(|at| at.map(|at| at.floor() as i64))
        };
        let mut taken = taken.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first: BooleanArray = cells(0).zip(cells(1)).map(|cell| Some(taken.insert(cell))).collect();
        Ok(filter_record_batch(&batch, &is_first)?)
    })))
}

#[tokio::main]
async fn main() -> kelir::Result<()> {
    let kelir = kelir::context().with_plugin(Thinning);
    let lattice = (0..10_000).map(|i| Point::new(f64::from(i % 100), f64::from(i / 100)));
    let thinned = thin(kelir.geometries("points", lattice, None)?, 10.0)?;

    println!("{}", thinned.explain().await?);
    println!("{} rows", thinned.count().await?);
    Ok(())
}
