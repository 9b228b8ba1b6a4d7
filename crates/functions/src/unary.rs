//! A function of one argument that only Kelir's own rewrites call.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

type Kernel = fn(&ArrayRef) -> Result<ArrayRef>;

/// Without a `result_type`, the result has the type of the argument.
pub(crate) fn unary(name: &'static str, result_type: Option<DataType>, kernel: Kernel) -> Arc<ScalarUDF> {
    Arc::new(Unary { name, signature: Signature::any(1, Volatility::Immutable), result_type, kernel }.into())
}

#[derive(Debug)]
struct Unary {
    name: &'static str,
    signature: Signature,
    result_type: Option<DataType>,
    kernel: Kernel,
}

impl PartialEq for Unary {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Unary {}

impl Hash for Unary {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Unary {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(self.result_type.as_ref().unwrap_or(&given[0]).clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(match &call.args[0] {
            ColumnarValue::Array(values) => (self.kernel)(values)?.into(),
            ColumnarValue::Scalar(value) => {
                ScalarValue::try_from_array(&(self.kernel)(&value.to_array()?)?, 0)?.into()
            }
        })
    }
}
