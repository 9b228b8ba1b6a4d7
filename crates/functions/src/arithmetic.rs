//! Integer arithmetic that fails where DataFusion's would wrap around, and times moved without a calendar.

use arrow::array::{ArrayRef, Datum};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::ScalarValue;
use datafusion_expr::{
    ColumnarValue, Expr, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

/// An interval of no days or months in the unit of a timestamp, to which it is then added without a calendar.
pub(super) fn as_duration(interval: &ScalarValue, time: &DataType) -> Option<ScalarValue> {
    let (ScalarValue::IntervalMonthDayNano(Some(length)), DataType::Timestamp(unit, _)) = (interval, time)
    else {
        return None;
    };
    let (tick, duration): (i64, fn(Option<i64>) -> ScalarValue) = match unit {
        TimeUnit::Second => (1_000_000_000, ScalarValue::DurationSecond),
        TimeUnit::Millisecond => (1_000_000, ScalarValue::DurationMillisecond),
        TimeUnit::Microsecond => (1000, ScalarValue::DurationMicrosecond),
        TimeUnit::Nanosecond => (1, ScalarValue::DurationNanosecond),
    };
    (length.months == 0 && length.days == 0 && length.nanoseconds % tick == 0)
        .then(|| duration(Some(length.nanoseconds / tick)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Checked {
    op: Operator,
    signature: Signature,
}

impl Checked {
    pub fn call(left: Expr, op: Operator, right: Expr) -> Expr {
        ScalarUDF::from(Self { op, signature: Signature::any(2, Volatility::Immutable) })
            .call(vec![left, right])
    }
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
        let (left, right) = (datum(&call.args[0])?, datum(&call.args[1])?);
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
