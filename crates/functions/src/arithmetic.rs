//! Integer arithmetic that fails on overflow, where DataFusion's wraps around.

use arrow::array::{ArrayRef, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked {
    op: Operator,
    signature: Signature,
}

/// `left op right` for two integers of one type. `op` is `+`, `-` or `*`.
pub fn checked_arithmetic(left: Expr, op: Operator, right: Expr) -> Expr {
    ScalarUDF::from(Checked { op, signature: Signature::any(2, Volatility::Immutable) })
        .call(vec![left, right])
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        match self.op {
            Operator::Plus => "add",
            Operator::Minus => "subtract",
            _ => "multiply",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        let datum = |value: &ColumnarValue| -> datafusion_common::Result<Box<dyn Datum>> {
            Ok(match value {
                ColumnarValue::Array(array) => Box::new(array.clone()),
                ColumnarValue::Scalar(scalar) => Box::new(scalar.to_scalar()?),
            })
        };
        let left = datum(&call.args[0])?;
        let right = datum(&call.args[1])?;
        let result: ArrayRef = match self.op {
            Operator::Plus => numeric::add(&*left, &*right)?,
            Operator::Minus => numeric::sub(&*left, &*right)?,
            _ => numeric::mul(&*left, &*right)?,
        };
        Ok(match call.args[..] {
            [ColumnarValue::Scalar(_), ColumnarValue::Scalar(_)] => {
                ScalarValue::try_from_array(&result, 0)?.into()
            }
            _ => result.into(),
        })
    }
}
