//! The functions that the joins made from correlated subqueries call.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, BooleanArray, Int64Array};
use arrow::compute::max;
use arrow::datatypes::{DataType, Int64Type};
use datafusion_common::Result;
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use crate::error::value_error;
use crate::unary::unary;

/// A `bigint` that differs for each row, in no particular order.
///
/// The numbers are unique within this process. The function is volatile, so no server or cluster is asked to run it.
pub static ROW_ID: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| Arc::new(RowId(Signature::nullary(Volatility::Volatile)).into()));

/// Whether a scalar subquery has a value, given the count of its rows. More than one row is an error.
pub static HAS_ONE_ROW: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| unary("has one row", Some(DataType::Boolean), has_one_row));

fn has_one_row(counts: &ArrayRef) -> Result<ArrayRef> {
    let counts = counts.as_primitive::<Int64Type>();
    if let Some(rows @ 2..) = max(counts) {
        let message = format!("a subquery that is used as a value gave {rows} rows, and may give only one");
        return Err(value_error("21000", message));
    }
    Ok(Arc::new(BooleanArray::from_unary(counts, |rows| rows == 1)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct RowId(Signature);

impl ScalarUDFImpl for RowId {
    fn name(&self) -> &str {
        "row id"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Int64)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        static NEXT: AtomicI64 = AtomicI64::new(0);
        let rows = call.number_rows as i64;
        let first = NEXT.fetch_add(rows, Relaxed);
        Ok(ColumnarValue::Array(Arc::new(Int64Array::from_iter_values(first..first + rows))))
    }
}
