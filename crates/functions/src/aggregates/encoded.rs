//! DataFusion's `sum`, `min` and `max`, run on encoded values.
//!
//! Its sum of integers wraps around, and a NaN makes its `min` and `max` forget the extreme of a group. Each value is
//! encoded as a type that has no such fault, and the result is decoded.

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

use crate::floats::canonical_value;

static ALL: LazyLock<[Arc<AggregateUDF>; 3]> = LazyLock::new(|| {
    [
        ("exact sum", sum_udaf(), Encoding::Wide),
        ("float min", min_udaf(), Encoding::Rank),
        ("float max", max_udaf(), Encoding::Rank),
    ]
    .map(|(name, original, encoding)| Arc::new(EncodedAggregate { name, original, encoding }.into()))
});

/// The aggregate to run in place of `function` for an operand of this type, if it needs one.
pub(super) fn replacement(function: &AggregateUDF, operand: &DataType) -> Option<Arc<AggregateUDF>> {
    let fits = |candidate: &EncodedAggregate| {
        *candidate.original == *function && candidate.encoding.applies_to(operand)
    };
    ALL.iter().find(|candidate| candidate.inner().downcast_ref().is_some_and(fits)).cloned()
}

pub(super) fn by_name(name: &str) -> Option<&'static Arc<AggregateUDF>> {
    ALL.iter().find(|candidate| candidate.name() == name)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Encoding {
    /// Integers in 128 bits. A sum fails only if its final value exceeds 64 bits, in any order of the rows.
    Wide,
    /// Floats as integers that sort the same way, with NaN above all numbers.
    Rank,
}

/// Turns the bits of a float into a rank, and back.
fn flipped(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Encoding {
    fn applies_to(self, operand: &DataType) -> bool {
        match self {
            Encoding::Wide => matches!(operand, DataType::Int64 | DataType::UInt64),
            Encoding::Rank => operand.is_floating(),
        }
    }

    fn data_type(self) -> DataType {
        match self {
            Encoding::Wide => DataType::Decimal128(38, 0),
            Encoding::Rank => DataType::Int64,
        }
    }

    fn field(self, plain: &FieldRef) -> FieldRef {
        Arc::new(plain.as_ref().clone().with_data_type(self.data_type()))
    }

    fn encode(self, values: &[ArrayRef]) -> Result<[ArrayRef; 1]> {
        let wide = match (self, values[0].as_primitive_opt::<UInt64Type>()) {
            (Encoding::Rank, _) => {
                let floats = cast(&values[0], &DataType::Float64)?;
                let rank = |value| flipped(canonical_value(value).to_bits() as i64);
                return Ok([Arc::new(floats.as_primitive::<Float64Type>().unary::<_, Int64Type>(rank))]);
            }
            (Encoding::Wide, Some(unsigned)) => unsigned.unary::<_, Decimal128Type>(i128::from),
            (Encoding::Wide, None) => values[0].as_primitive::<Int64Type>().unary(i128::from),
        };
        Ok([Arc::new(wide.with_data_type(self.data_type()))])
    }

    fn decode(self, encoded: &ArrayRef, plain: &DataType) -> Result<ArrayRef> {
        match self {
            Encoding::Wide => {
                cast_with_options(encoded, plain, &CastOptions { safe: false, ..Default::default() }).map_err(
                    |_| exec_datafusion_err!("a sum overflows 64 bits: cast what is added to decimal(38, 0)"),
                )
            }
            Encoding::Rank => {
                let float = |rank| f64::from_bits(flipped(rank) as u64);
                Ok(cast(&encoded.as_primitive::<Int64Type>().unary::<_, Float64Type>(float), plain)?)
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct EncodedAggregate {
    name: &'static str,
    original: Arc<AggregateUDF>,
    encoding: Encoding,
}

impl EncodedAggregate {
    fn wrap<T>(
        &self,
        call: AccumulatorArgs,
        create: fn(&AggregateUDF, AccumulatorArgs) -> Result<T>,
    ) -> Result<Box<EncodedAccumulator<T>>> {
        let plain = call.return_type().clone();
        let inner = create(
            &self.original,
            AccumulatorArgs { return_field: self.encoding.field(&call.return_field), ..call },
        )?;
        Ok(Box::new(EncodedAccumulator { inner, encoding: self.encoding, plain }))
    }
}

impl AggregateUDFImpl for EncodedAggregate {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        self.original.signature()
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        self.original.coerce_types(given)
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        self.original.return_type(given)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        // The extreme of the distinct values is that of all.
        let is_distinct = call.is_distinct && self.encoding == Encoding::Wide;
        self.original.state_fields(StateFieldsArgs {
            return_field: self.encoding.field(&call.return_field),
            is_distinct,
            ..call
        })
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(self.wrap(call, AggregateUDF::accumulator)?)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(self.wrap(call, AggregateUDF::create_sliding_accumulator)?)
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        self.original.groups_accumulator_supported(call)
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(self.wrap(call, AggregateUDF::create_groups_accumulator)?)
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        self.original.inner().reverse_expr()
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        self.original.order_sensitivity()
    }
}

/// Encodes the input of `inner`, and decodes its result to the type `plain`.
#[derive(Debug)]
pub(super) struct EncodedAccumulator<T> {
    inner: T,
    encoding: Encoding,
    plain: DataType,
}

/// Gives integers to `inner`, which sums decimals of 38 digits, and leaves its result as it is.
pub(super) fn widening<T>(inner: T) -> Box<EncodedAccumulator<T>> {
    Box::new(EncodedAccumulator { inner, encoding: Encoding::Wide, plain: Encoding::Wide.data_type() })
}

impl Accumulator for EncodedAccumulator<Box<dyn Accumulator>> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.inner.update_batch(&self.encoding.encode(values)?)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.inner.retract_batch(&self.encoding.encode(values)?)
    }

    fn supports_retract_batch(&self) -> bool {
        self.inner.supports_retract_batch()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(
            &self.encoding.decode(&self.inner.evaluate()?.to_array()?, &self.plain)?,
            0,
        )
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

impl GroupsAccumulator for EncodedAccumulator<Box<dyn GroupsAccumulator>> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.inner.update_batch(&self.encoding.encode(values)?, groups, filter, group_count)
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        self.inner.convert_to_state(&self.encoding.encode(values)?, filter)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.encoding.decode(&self.inner.evaluate(emit_to)?, &self.plain)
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
