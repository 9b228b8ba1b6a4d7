//! The sum of 64-bit integers, which is an error where it does not fit. DataFusion's own wraps around.
//!
//! It adds in 128 bits, so that whether it fails does not depend on the order of the rows.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Decimal128Type, FieldRef, Int64Type, UInt64Type};
use datafusion_common::{Result, ScalarValue, exec_datafusion_err};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
};
use datafusion_functions_aggregate::sum::Sum;

const WIDE: DataType = DataType::Decimal128(38, 0);

pub(crate) static EXACT_SUM: LazyLock<Arc<AggregateUDF>> =
    LazyLock::new(|| Arc::new(ExactSum(Sum::new()).into()));

/// Whether `function` of that type is a sum that would wrap around.
pub(crate) fn wraps_around(function: &AggregateUDF, operand: &DataType) -> bool {
    function.inner().is::<Sum>() && matches!(operand, DataType::Int64 | DataType::UInt64)
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct ExactSum(Sum);

fn wide_field(field: &FieldRef) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(WIDE))
}

fn widened<T>(
    call: AccumulatorArgs,
    create: impl Fn(AccumulatorArgs) -> Result<T>,
) -> Result<Box<Widened<T>>> {
    let narrow = call.return_type().clone();
    let wide = create(AccumulatorArgs { return_field: wide_field(&call.return_field), ..call })?;
    Ok(Box::new(Widened { wide, narrow }))
}

impl AggregateUDFImpl for ExactSum {
    fn name(&self) -> &str {
        "exact sum"
    }

    fn signature(&self) -> &Signature {
        self.0.signature()
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.0.return_type(given)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        self.0.state_fields(StateFieldsArgs { return_field: wide_field(&call.return_field), ..call })
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(widened(call, |call| self.0.accumulator(call))?)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(widened(call, |call| self.0.create_sliding_accumulator(call))?)
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        self.0.groups_accumulator_supported(call)
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(widened(call, |call| self.0.create_groups_accumulator(call))?)
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        self.0.reverse_expr()
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        self.0.order_sensitivity()
    }
}

/// An accumulator of wide values, which takes and gives narrow ones.
#[derive(Debug)]
struct Widened<T> {
    wide: T,
    narrow: DataType,
}

fn widen(values: &[ArrayRef]) -> [ArrayRef; 1] {
    let wide = match values[0].as_primitive_opt::<UInt64Type>() {
        Some(unsigned) => unsigned.unary::<_, Decimal128Type>(i128::from),
        None => values[0].as_primitive::<Int64Type>().unary(i128::from),
    };
    [Arc::new(wide.with_data_type(WIDE))]
}

fn narrow(sums: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    cast_with_options(sums, to, &CastOptions { safe: false, ..Default::default() })
        .map_err(|_| exec_datafusion_err!("a sum overflows 64 bits: cast what is added to decimal(38, 0)"))
}

impl Accumulator for Widened<Box<dyn Accumulator>> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.wide.update_batch(&widen(values))
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.wide.retract_batch(&widen(values))
    }

    fn supports_retract_batch(&self) -> bool {
        self.wide.supports_retract_batch()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&narrow(&self.wide.evaluate()?.to_array()?, &self.narrow)?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.wide.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.wide.merge_batch(states)
    }

    fn size(&self) -> usize {
        self.wide.size()
    }
}

impl GroupsAccumulator for Widened<Box<dyn GroupsAccumulator>> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.wide.update_batch(&widen(values), groups, filter, group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        self.wide.convert_to_state(&widen(values), filter)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        narrow(&self.wide.evaluate(emit_to)?, &self.narrow)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.wide.state(emit_to)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.wide.merge_batch(states, groups, group_count)
    }

    fn size(&self) -> usize {
        self.wide.size()
    }
}
