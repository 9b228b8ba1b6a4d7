//! Floats as SQL compares them: with one zero, and one NaN that is above all numbers.
//!
//! Arrow compares their bits, by which `inf - inf` is a NaN below all numbers.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion_expr::ScalarUDF;

use crate::unary::unary;

/// [`canonical_floats`] as a function that a plan can call.
pub static CANONICAL_FLOAT: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| unary("canonical float", None, |values| Ok(canonical_floats(values))));

pub(crate) fn canonical_value(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value + 0.0 }
}

/// `values` with one bit pattern for zero and one for NaN. Arrays of other types are returned as they are.
pub fn canonical_floats(values: &ArrayRef) -> ArrayRef {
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
