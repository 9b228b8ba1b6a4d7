//! Keeps DataFusion from taking a list of `IN` for constant when it is not.
//!
//! DataFusion evaluates the items on an empty batch, and hashes them once if all give scalars. There
//! `CASE WHEN flag THEN 5 ELSE x END` gives the scalar 5.

use arrow::datatypes::DataType;
use datafusion_common::Result;
use datafusion_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

/// Makes the first of `items` that can differ between rows give an array. One is enough.
pub(crate) fn mark_varying(items: &mut [Expr]) {
    if let Some(item) = items.iter_mut().find(|item| item.any_column_refs() || item.is_volatile()) {
        let per_row = ScalarUDF::new_from_impl(PerRow(Signature::any(1, Volatility::Immutable)));
        *item = per_row.call(vec![std::mem::take(item)]);
    }
}

/// Its argument, never as a scalar.
#[derive(Debug, PartialEq, Eq, Hash)]
struct PerRow(Signature);

impl ScalarUDFImpl for PerRow {
    fn name(&self) -> &str {
        "per row"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        call.args[0].to_array(call.number_rows).map(ColumnarValue::Array)
    }
}
