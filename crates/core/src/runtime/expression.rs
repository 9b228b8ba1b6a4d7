//! Evaluating expressions in this process.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use datafusion_common::DFSchema;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::Expr;
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_physical_expr::aggregate::{AggregateFunctionExpr, LoweredAggregateBuilder};
use datafusion_physical_expr::{PhysicalExprRef, create_physical_expr};
use kelir_sql::lowering::exact_expression;

use crate::Result;

/// Compiles logical expressions into ones that run on Arrow batches.
#[derive(Debug, Clone)]
pub struct Evaluator(Arc<ExecutionProps>);

impl Evaluator {
    pub(crate) fn new(options: Arc<ConfigOptions>) -> Self {
        let mut props = ExecutionProps::new();
        props.mark_start_execution(options);
        Self(Arc::new(props))
    }

    /// An expression over batches with the columns of `schema`.
    pub fn compile(&self, expr: &Expr, schema: &DFSchema) -> Result<PhysicalExprRef> {
        Ok(create_physical_expr(
            &exact_expression(expr.clone(), schema)?,
            schema,
            &self.0,
            &Default::default(),
        )?)
    }

    /// Several expressions over the same columns.
    pub fn compile_all<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        schema: &DFSchema,
    ) -> Result<Vec<PhysicalExprRef>> {
        exprs.into_iter().map(|expr| self.compile(expr, schema)).collect()
    }

    /// A call of an aggregate function, and its `FILTER` if it has one.
    pub fn compile_aggregate(
        &self,
        expr: &Expr,
        schema: &DFSchema,
    ) -> Result<(Arc<AggregateFunctionExpr>, Option<PhysicalExprRef>)> {
        let expr = exact_expression(expr.clone(), schema)?;
        let context = Default::default();
        let lowered =
            LoweredAggregateBuilder::new(&expr, schema, schema.as_arrow(), &self.0, &context).build()?;
        Ok((lowered.aggregate, lowered.filter))
    }
}

/// The value of a compiled expression for each row of a batch.
pub fn evaluate(expr: &PhysicalExprRef, batch: &RecordBatch) -> Result<ArrayRef> {
    Ok(expr.evaluate(batch)?.into_array(batch.num_rows())?)
}

/// [`evaluate`] for each of several expressions.
pub fn evaluate_all(exprs: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    exprs.iter().map(|expr| evaluate(expr, batch)).collect()
}
