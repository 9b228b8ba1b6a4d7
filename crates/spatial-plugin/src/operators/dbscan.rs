use std::fmt;
use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::arrow::datatypes::{DataType, Field, Schema};
use kelir_core::plugin::common::{DFSchema, DFSchemaRef, Result};
use kelir_core::plugin::logical::{LogicalPlan, UserDefinedLogicalNodeCore, WindowFunctionDefinition};
use kelir_geometry::Metric;

use super::display::Readable;
use crate::bind::constant_number;
use crate::functions::ClusterDbscan;

/// DBSCAN clustering: the input's columns, then an `Int32` with each row's cluster, or NULL for noise.
///
/// A *core* row has at least `min_points` rows within `eps`, itself included. Core rows within `eps` of each
/// other form a cluster. Any other row within `eps` of a core row joins its cluster, and may join either one
/// if it is near two. Clusters are numbered from 0 in each partition.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Dbscan {
    pub(crate) input: LogicalPlan,
    pub(crate) geometry: Expr,
    pub(crate) partition_by: Vec<Expr>,
    pub(crate) metric: Metric,
    eps_bits: u64,
    pub(crate) min_points: usize,
    column: String,
    schema: DFSchemaRef,
}

super::unordered!(Dbscan);

fn with_cluster_column(input: &LogicalPlan, name: &str) -> Result<DFSchemaRef> {
    let added = DFSchema::try_from(Schema::new(vec![Field::new(name, DataType::Int32, true)]))?;
    input.schema().join(&added).map(Arc::new)
}

impl Dbscan {
    /// The operator for a window expression over `input`, if that is a bound call of DBSCAN.
    pub(crate) fn for_window(call: &Expr, input: &LogicalPlan) -> Option<Result<Self>> {
        let Expr::WindowFunction(window) = call.clone().unalias_nested().data else {
            return None;
        };
        let (WindowFunctionDefinition::WindowUDF(function), [geometry, eps, min_points]) =
            (&window.fun, &window.params.args[..])
        else {
            return None;
        };
        let metric = function.inner().downcast_ref::<ClusterDbscan>()?.metric;
        let eps = constant_number(eps)?;
        let min_points = constant_number(min_points)? as usize;
        let keys = window.params.partition_by.clone();
        Some(Self::new(
            input.clone(),
            geometry.clone(),
            keys,
            metric,
            eps,
            min_points,
            call.qualified_name().1,
        ))
    }

    pub(crate) fn new(
        input: LogicalPlan,
        geometry: Expr,
        partition_by: Vec<Expr>,
        metric: Metric,
        eps: f64,
        min_points: usize,
        column: String,
    ) -> Result<Self> {
        let schema = with_cluster_column(&input, &column)?;
        Ok(Self {
            input,
            geometry,
            partition_by,
            metric,
            eps_bits: eps.to_bits(),
            min_points,
            column,
            schema,
        })
    }

    /// The rows that the operator reads.
    pub fn input(&self) -> &LogicalPlan {
        &self.input
    }

    /// The geometry of each row.
    pub fn geometry(&self) -> &Expr {
        &self.geometry
    }

    /// Rows that differ in these keys are clustered separately.
    pub fn partition_by(&self) -> &[Expr] {
        &self.partition_by
    }

    /// How distances are measured.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The number of rows within [`eps`](Self::eps) that makes a core row.
    pub fn min_points(&self) -> usize {
        self.min_points
    }

    /// The radius of a neighbourhood: in the units of the CRS in the plane, and otherwise in metres.
    pub fn eps(&self) -> f64 {
        f64::from_bits(self.eps_bits)
    }
}

impl UserDefinedLogicalNodeCore for Dbscan {
    fn name(&self) -> &str {
        "Dbscan"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema
    }

    fn expressions(&self) -> Vec<Expr> {
        [&self.geometry].into_iter().chain(&self.partition_by).cloned().collect()
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.metric == Metric::Planar { "" } else { " m" };
        write!(f, "Dbscan: {}, {} within {}{unit}", Readable(&self.geometry), self.min_points, self.eps())?;
        self.partition_by.iter().try_for_each(|key| write!(f, ", by {}", Readable(key)))
    }

    fn with_exprs_and_inputs(&self, mut exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let input = inputs.swap_remove(0);
        let geometry = exprs.remove(0);
        Ok(Self {
            schema: with_cluster_column(&input, &self.column)?,
            input,
            geometry,
            partition_by: exprs,
            column: self.column.clone(),
            ..*self
        })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![
            output_columns.iter().copied().filter(|&i| i < self.input.schema().fields().len()).collect(),
        ])
    }
}
