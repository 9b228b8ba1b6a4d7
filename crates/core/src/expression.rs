//! Evaluating expressions in this process.

use std::sync::Arc;

use arrow::array::{ArrayRef, Datum, RecordBatch};
use arrow::compute::kernels::numeric;
use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::config::ConfigOptions;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::execution_props::ExecutionProps;
use datafusion_expr::{
    AggregateUDF, BinaryExpr, ColumnarValue, Expr, ExprSchemable, Operator, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility, WindowFunctionDefinition,
};
use datafusion_physical_expr::aggregate::{AggregateFunctionExpr, LoweredAggregateBuilder};
use datafusion_physical_expr::{PhysicalExprRef, create_physical_expr};

use crate::Result;
use crate::exact_sum::{EXACT_SUM, wraps_around};

/// Compiles logical expressions into ones that run on Arrow batches.
#[derive(Debug, Clone)]
pub struct Evaluator(Arc<ExecutionProps>);

impl Evaluator {
    pub(crate) fn new(options: Arc<ConfigOptions>) -> Self {
        let mut props = ExecutionProps::new();
        props.mark_start_execution(options);
        Self(Arc::new(props))
    }

    /// An expression over batches with the columns of `schema`.
    pub fn compile(&self, expr: &Expr, schema: &DFSchema) -> Result<PhysicalExprRef> {
        Ok(create_physical_expr(
            &checked_arithmetic(expr.clone(), schema)?,
            schema,
            &self.0,
            &Default::default(),
        )?)
    }

    /// Several expressions over the same columns.
    pub fn compile_all<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        schema: &DFSchema,
    ) -> Result<Vec<PhysicalExprRef>> {
        exprs.into_iter().map(|expr| self.compile(expr, schema)).collect()
    }

    /// A call of an aggregate function, and its `FILTER` if it has one.
    pub fn compile_aggregate(
        &self,
        expr: &Expr,
        schema: &DFSchema,
    ) -> Result<(Arc<AggregateFunctionExpr>, Option<PhysicalExprRef>)> {
        let (expr, context) = (checked_arithmetic(expr.clone(), schema)?, Default::default());
        let lowered =
            LoweredAggregateBuilder::new(&expr, schema, schema.as_arrow(), &self.0, &context).build()?;
        Ok((lowered.aggregate, lowered.filter))
    }
}

/// The value of a compiled expression for each row of a batch.
pub fn evaluate(expr: &PhysicalExprRef, batch: &RecordBatch) -> Result<ArrayRef> {
    Ok(expr.evaluate(batch)?.into_array(batch.num_rows())?)
}

/// [`evaluate`] for each of several expressions.
pub fn evaluate_all(exprs: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
    exprs.iter().map(|expr| evaluate(expr, batch)).collect()
}

/// Makes an overflow of integer `+`, `-`, `*` and `sum` an error, as it is in PostgreSQL. DataFusion
/// would wrap around in silence.
pub fn checked_arithmetic(expr: Expr, schema: &DFSchema) -> Result<Expr> {
    let is_wrapping_sum = |function: &AggregateUDF, operands: &[Expr]| matches!(operands, [one] if one.get_type(schema).is_ok_and(|given| wraps_around(function, &given)));
    let checked = expr.transform_up(|expr| match expr {
        Expr::AggregateFunction(mut call) if is_wrapping_sum(&call.func, &call.params.args) => {
            call.func = EXACT_SUM.clone();
            Ok(Transformed::yes(Expr::AggregateFunction(call)))
        }
        // DataFusion slides a window of distinct values only over 64 bits.
        Expr::WindowFunction(mut call)
            if let WindowFunctionDefinition::AggregateUDF(function) = &call.fun
                && is_wrapping_sum(function, &call.params.args)
                && (!call.params.distinct || call.params.window_frame.is_ever_expanding()) =>
        {
            call.fun = WindowFunctionDefinition::AggregateUDF(EXACT_SUM.clone());
            Ok(Transformed::yes(Expr::WindowFunction(call)))
        }
        Expr::Negative(operand) if operand.get_type(schema)?.is_signed_integer() => {
            let zero = Expr::Literal(ScalarValue::new_zero(&operand.get_type(schema)?)?, None);
            Ok(Transformed::yes(Checked::call(zero, Operator::Minus, *operand)))
        }
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
            right,
        }) if left.get_type(schema)?.is_integer() && right.get_type(schema)?.is_integer() => {
            Ok(Transformed::yes(Checked::call(*left, op, *right)))
        }
        Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Plus | Operator::Minus), right })
            if let Some(step) =
                right.as_literal().and_then(|step| as_duration(step, &left.get_type(schema).ok()?)) =>
        {
            Ok(Transformed::yes(Expr::BinaryExpr(BinaryExpr {
                left,
                op,
                right: Box::new(Expr::Literal(step, None)),
            })))
        }
        other => Ok(Transformed::no(other)),
    });
    Ok(checked?.data)
}

/// An interval of no days or months in the unit of a timestamp, to which it is then added without a calendar.
fn as_duration(interval: &ScalarValue, time: &DataType) -> Option<ScalarValue> {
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
struct Checked {
    op: Operator,
    signature: Signature,
}

impl Checked {
    fn call(left: Expr, op: Operator, right: Expr) -> Expr {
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
