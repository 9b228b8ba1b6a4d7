//! DataFusion's aggregates over values in another form, where its own give wrong answers.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, Decimal128Type, FieldRef, Float64Type, Int64Type, UInt64Type};
use datafusion_common::{Result, ScalarValue, exec_datafusion_err};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF, Signature,
};
use datafusion_functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion_functions_aggregate::sum::sum_udaf;

use super::floats::canonical_value;

static ALL: LazyLock<[Arc<AggregateUDF>; 3]> = LazyLock::new(|| {
    [
        ("exact sum", sum_udaf(), Code::Wide),
        ("float min", min_udaf(), Code::Rank),
        ("float max", max_udaf(), Code::Rank),
    ]
    .map(|(name, own, code)| Arc::new(Recoded { name, own, code }.into()))
});

/// What stands in for `function` of that type, if anything must.
pub(super) fn stand_in(function: &AggregateUDF, operand: &DataType) -> Option<Arc<AggregateUDF>> {
    let fits = |one: &Recoded| *one.own == *function && one.code.takes(operand);
    ALL.iter().find(|one| one.inner().downcast_ref().is_some_and(fits)).cloned()
}

/// A stand-in, by the name under which it travels to a cluster.
pub(crate) fn aggregate_named(name: &str) -> Option<&'static Arc<AggregateUDF>> {
    ALL.iter().find(|one| one.name() == name).or_else(|| super::sliding::named(name))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Code {
    /// Integers in 128 bits. Their sum would wrap around in 64, and this one fails whatever the order of the rows.
    Wide,
    /// Floats as integers in the same order. A NaN would make DataFusion forget the extreme of its group.
    Rank,
}

/// Turns the bits of a float into a rank, and back.
fn flipped(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Code {
    fn takes(self, operand: &DataType) -> bool {
        match self {
            Code::Wide => matches!(operand, DataType::Int64 | DataType::UInt64),
            Code::Rank => operand.is_floating(),
        }
    }

    fn data_type(self) -> DataType {
        match self {
            Code::Wide => DataType::Decimal128(38, 0),
            Code::Rank => DataType::Int64,
        }
    }

    fn field(self, plain: &FieldRef) -> FieldRef {
        Arc::new(plain.as_ref().clone().with_data_type(self.data_type()))
    }

    fn encode(self, values: &[ArrayRef]) -> Result<[ArrayRef; 1]> {
        let wide = match (self, values[0].as_primitive_opt::<UInt64Type>()) {
            (Code::Rank, _) => {
                let (floats, rank) = (cast(&values[0], &DataType::Float64)?, |value| {
                    flipped(canonical_value(value).to_bits() as i64)
                });
                return Ok([Arc::new(floats.as_primitive::<Float64Type>().unary::<_, Int64Type>(rank))]);
            }
            (Code::Wide, Some(unsigned)) => unsigned.unary::<_, Decimal128Type>(i128::from),
            (Code::Wide, None) => values[0].as_primitive::<Int64Type>().unary(i128::from),
        };
        Ok([Arc::new(wide.with_data_type(self.data_type()))])
    }

    fn decode(self, coded: &ArrayRef, plain: &DataType) -> Result<ArrayRef> {
        match self {
            Code::Wide => cast_with_options(coded, plain, &CastOptions { safe: false, ..Default::default() })
                .map_err(|_| {
                    exec_datafusion_err!("a sum overflows 64 bits: cast what is added to decimal(38, 0)")
                }),
            Code::Rank => {
                let float = |rank| f64::from_bits(flipped(rank) as u64);
                Ok(cast(&coded.as_primitive::<Int64Type>().unary::<_, Float64Type>(float), plain)?)
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Recoded {
    name: &'static str,
    own: Arc<AggregateUDF>,
    code: Code,
}

impl Recoded {
    fn around<T>(
        &self,
        call: AccumulatorArgs,
        create: fn(&AggregateUDF, AccumulatorArgs) -> Result<T>,
    ) -> Result<Box<Coded<T>>> {
        let plain = call.return_type().clone();
        let inner =
            create(&self.own, AccumulatorArgs { return_field: self.code.field(&call.return_field), ..call })?;
        Ok(Box::new(Coded { inner, code: self.code, plain }))
    }
}

impl AggregateUDFImpl for Recoded {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        self.own.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.own.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.own.return_type(given)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        // The extreme of the distinct values is that of all.
        let is_distinct = call.is_distinct && self.code == Code::Wide;
        self.own.state_fields(StateFieldsArgs {
            return_field: self.code.field(&call.return_field),
            is_distinct,
            ..call
        })
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(self.around(call, AggregateUDF::accumulator)?)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(self.around(call, AggregateUDF::create_sliding_accumulator)?)
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        self.own.groups_accumulator_supported(call)
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.around(call, AggregateUDF::create_groups_accumulator)?)
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        self.own.inner().reverse_expr()
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        self.own.order_sensitivity()
    }
}

/// An accumulator of coded values, which takes and gives plain ones.
#[derive(Debug)]
struct Coded<T> {
    inner: T,
    code: Code,
    plain: DataType,
}

impl Accumulator for Coded<Box<dyn Accumulator>> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.inner.update_batch(&self.code.encode(values)?)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.inner.retract_batch(&self.code.encode(values)?)
    }

    fn supports_retract_batch(&self) -> bool {
        self.inner.supports_retract_batch()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.code.decode(&self.inner.evaluate()?.to_array()?, &self.plain)?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.inner.state()
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.inner.merge_batch(states)
    }

    fn size(&self) -> usize {
        self.inner.size()
    }
}

impl GroupsAccumulator for Coded<Box<dyn GroupsAccumulator>> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.inner.update_batch(&self.code.encode(values)?, groups, filter, group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        self.inner.convert_to_state(&self.code.encode(values)?, filter)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.code.decode(&self.inner.evaluate(emit_to)?, &self.plain)
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.inner.state(emit_to)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], group_count: usize) -> Result<()> {
        self.inner.merge_batch(states, groups, group_count)
    }

    fn size(&self) -> usize {
        self.inner.size()
    }
}
