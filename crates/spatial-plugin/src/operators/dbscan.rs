use std::fmt;
use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::arrow::datatypes::{DataType, Field, Schema};
use kelir_core::plugin::common::{DFSchema, DFSchemaRef, Result};
use kelir_core::plugin::logical::{LogicalPlan, UserDefinedLogicalNodeCore, WindowFunctionDefinition};
use kelir_geometry::Metric;

use super::test::Readable;
use crate::bind::number;
use crate::functions::ClusterDbscan;

/// DBSCAN: its input with the cluster of each row as one more column.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Cluster {
    pub input: LogicalPlan,
    pub geometry: Expr,
    pub partition_by: Vec<Expr>,
    pub metric: Metric,
    eps_bits: u64,
    pub min_points: usize,
    column: String,
    schema: DFSchemaRef,
}

super::unordered!(Cluster);

fn with_cluster_column(input: &LogicalPlan, name: &str) -> Result<DFSchemaRef> {
    let added = DFSchema::try_from(Schema::new(vec![Field::new(name, DataType::Int32, true)]))?;
    input.schema().join(&added).map(Arc::new)
}

impl Cluster {
    /// The operator for a window expression over `input`, if that is a bound call of DBSCAN.
    pub fn for_window(call: &Expr, input: &LogicalPlan) -> Option<Result<Self>> {
        let Expr::WindowFunction(window) = call.clone().unalias_nested().data else {
            return None;
        };
        let (WindowFunctionDefinition::WindowUDF(function), [geometry, eps, min_points]) =
            (&window.fun, &window.params.args[..])
        else {
            return None;
        };
        let metric = function.inner().downcast_ref::<ClusterDbscan>()?.metric;
        let (parameters, keys) =
            ((metric, number(eps)?, number(min_points)? as usize), window.params.partition_by.clone());
        Some(Self::new(input.clone(), geometry.clone(), keys, parameters, call.qualified_name().1))
    }

    pub fn new(
        input: LogicalPlan,
        geometry: Expr,
        partition_by: Vec<Expr>,
        (metric, eps, min_points): (Metric, f64, usize),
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

    pub fn eps(&self) -> f64 {
        f64::from_bits(self.eps_bits)
    }
}

impl UserDefinedLogicalNodeCore for Cluster {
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
        let (input, geometry) = (inputs.swap_remove(0), exprs.remove(0));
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
