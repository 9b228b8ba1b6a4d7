//! Putting the values of scalar subqueries into the operators that read them.

use arrow::datatypes::SchemaRef;
use datafusion_common::ScalarValue;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::{Expr, LogicalPlan};
use kelir_sql::sqlstate;

use crate::graph::scalar_name;
use crate::memory::Stored;
use crate::runtime::conform;
use crate::{Error, Result};

pub(super) fn single_value(stored: &Stored, schema: &SchemaRef) -> Result<ScalarValue> {
    let rows = stored.rows();
    match stored.chunks().iter().find(|chunk| chunk.rows() > 0) {
        _ if rows > 1 => Err(Error::Data(format!(
            "a subquery that is used as a value gave {rows} rows, and may give only one"
        ))
        .with_sqlstate(sqlstate::CARDINALITY_VIOLATION)),
        Some(chunk) => Ok(ScalarValue::try_from_array(conform(chunk.read()?, schema)?.column(0), 0)?),
        None => Ok(ScalarValue::try_new_null(schema.field(0).data_type())?),
    }
}

pub(super) fn with_scalars(plan: LogicalPlan, values: &[ScalarValue]) -> Result<LogicalPlan> {
    if values.is_empty() {
        return Ok(plan);
    }
    let fill = |expr: Expr| {
        let is_it =
            |i: &usize| matches!(&expr, Expr::Placeholder(placeholder) if placeholder.id == scalar_name(*i));
        let value = (0..values.len()).find(is_it).map(|i| Expr::Literal(values[i].clone(), None));
        Ok(value.map_or(Transformed::no(expr), Transformed::yes))
    };
    Ok(plan.map_expressions(|expr| expr.transform_up(fill))?.data)
}
