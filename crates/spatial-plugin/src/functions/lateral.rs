//! The call that carries a lateral kNN join's condition through a plan. Only the optimizer writes it, and
//! nothing evaluates it.

use std::sync::Arc;

use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::Result;
use kelir_core::plugin::logical::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use kelir_core::{Error, Expr};

pub(crate) fn lateral_knn() -> Arc<ScalarUDF> {
    Arc::new(LateralKnn(Signature::variadic_any(Volatility::Immutable)).into())
}

/// The arguments, if `expr` is a call of [`lateral_knn`].
pub(crate) fn lateral_knn_arguments(expr: &Expr) -> Option<&[Expr]> {
    match expr {
        Expr::ScalarFunction(call) if call.func.inner().is::<LateralKnn>() => Some(&call.args),
        _ => None,
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct LateralKnn(Signature);

impl ScalarUDFImpl for LateralKnn {
    fn name(&self) -> &str {
        "lateral_knn"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Boolean)
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Err(Error::internal("the condition of a kNN join was evaluated row by row").into())
    }
}
