//! Columns of `numeric` with no declared scale, which a source gives as text so that each value is exact.
//!
//! The builder computes on Arrow's types, so a table's plan shows them as decimals. SQL's binder takes this projection
//! off again.
//!
//! ```text
//! Scan t [id, price]        Projection id, cast<numeric(76,24)>(price) AS price
//!                             Scan t [id, price]
//! ```

use arrow::datatypes::FieldRef;
use datafusion_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection};
use kelir_functions::{CastFunction, Type};

use crate::Result;

const BUILDER_DECIMAL: Type = Type::Decimal(76, 24);

fn is_numeric_text(field: &FieldRef) -> bool {
    Type::of_field(field) == Type::NUMERIC
}

fn columns_as_decimals(input: &LogicalPlan) -> Vec<Expr> {
    let mut columns = Vec::new();
    for (qualifier, field) in input.schema().iter() {
        let mut column = Expr::from((qualifier, field));
        if is_numeric_text(field) {
            let decimal = CastFunction::new(Type::NUMERIC, BUILDER_DECIMAL, false).call(column);
            column = decimal.alias_qualified(qualifier.cloned(), field.name());
        }
        columns.push(column);
    }
    columns
}

/// `scan` under the projection, if it has such columns.
pub(crate) fn with_numerics_as_decimals(scan: LogicalPlan) -> Result<LogicalPlan> {
    if !scan.schema().fields().iter().any(is_numeric_text) {
        return Ok(scan);
    }
    let columns = columns_as_decimals(&scan);
    Ok(LogicalPlanBuilder::from(scan).project(columns)?.build()?)
}

/// Whether `projection` does what that of [`with_numerics_as_decimals`] does, and no more.
pub(super) fn only_casts_numerics(projection: &Projection) -> bool {
    projection.expr == columns_as_decimals(&projection.input)
}
