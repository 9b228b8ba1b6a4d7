//! Floats as SQL compares them: with one zero, and one NaN that is above all numbers.
//!
//! Arrow goes by their bits, in which `inf - inf` is a NaN below all numbers.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::{Expr, ExprSchemable, ScalarUDF};

use super::unary::unary;

pub(crate) static CANONICAL: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| unary("canonical float", None, |values| Ok(canonical(values))));

pub(super) fn canonical_value(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}

/// Values in which equal floats have equal bits.
pub(crate) fn canonical(values: &ArrayRef) -> ArrayRef {
    match values.data_type() {
        DataType::Float64 => {
            Arc::new(values.as_primitive::<Float64Type>().unary::<_, Float64Type>(canonical_value))
        }
        DataType::Float32 => {
            let single = |value: f32| if value.is_nan() { f32::NAN } else { value + 0.0 };
            Arc::new(values.as_primitive::<Float32Type>().unary::<_, Float32Type>(single))
        }
        _ => values.clone(),
    }
}

/// `expr` in a form that DataFusion compares, sorts and groups as SQL does.
pub fn comparable(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    Ok(match expr {
        Expr::GroupingSet(_) => expr,
        _ if !expr.get_type(schema)?.is_floating() => expr,
        // A list of constants is searched by a hash only as long as they stay constants.
        Expr::Literal(value, notes) => {
            Expr::Literal(ScalarValue::try_from_array(&canonical(&value.to_array()?), 0)?, notes)
        }
        _ => CANONICAL.call(vec![expr]),
    })
}
