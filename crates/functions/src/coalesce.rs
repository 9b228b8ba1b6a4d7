//! `coalesce`, without two faults of DataFusion's.
//!
//! DataFusion finds no common type for binary values. It also rewrites the call to a `CASE` that names each argument
//! twice, which evaluates a volatile argument twice.

use std::sync::Arc;

use arrow::array::new_null_array;
use arrow::compute::is_not_null;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::Result;
use datafusion_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

/// The corrected form of `original`, which is DataFusion's `coalesce`.
pub fn coalesce(original: Arc<ScalarUDF>) -> Arc<ScalarUDF> {
    Arc::new(Coalesce(original).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Coalesce(Arc<ScalarUDF>);

impl ScalarUDFImpl for Coalesce {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        let fits = |one: &DataType| one.is_binary() || one.is_null() || one.is_string();
        if given.iter().any(DataType::is_binary) && given.iter().all(fits) {
            Ok(vec![DataType::BinaryView; given.len()])
        } else {
            self.0.coerce_types(given)
        }
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        self.0.return_field_from_args(call)
    }

    fn simplify(&self, arguments: Vec<Expr>, context: &SimplifyContext) -> Result<ExprSimplifyResult> {
        if arguments.iter().rev().skip(1).any(Expr::is_volatile) {
            return Ok(ExprSimplifyResult::Original(arguments));
        }
        self.0.simplify(arguments, context)
    }

    fn short_circuits(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let mut chosen = new_null_array(call.return_type(), call.number_rows);
        for argument in &call.args {
            chosen = zip(&is_not_null(&chosen)?, &chosen, &argument.to_array(call.number_rows)?)?;
        }
        Ok(ColumnarValue::Array(chosen))
    }
}
