//! The sum of `bigint` values or decimals, as the widest decimal of their size.
//!
//! DataFusion's sum does the work. Integers are widened here, which is several times cheaper than Arrow's cast.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::{Result, plan_err};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::AggregateOrderSensitivity;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, ReversedUDAF, Signature, Volatility,
};
use datafusion_functions_aggregate::sum::sum_udaf;

use super::encoded::widening;
use crate::MAX_DECIMAL_DIGITS;

/// Rewrite rules and other platforms know a sum by this name.
pub(super) static PLANNED: LazyLock<Arc<AggregateUDF>> = LazyLock::new(|| named("sum"));
/// The same under a name that a serialized plan can tell from that of DataFusion's sum.
pub(super) static EXECUTED: LazyLock<Arc<AggregateUDF>> = LazyLock::new(|| named("decimal sum"));

fn named(name: &'static str) -> Arc<AggregateUDF> {
    Arc::new(DecimalSum { name, signature: Signature::user_defined(Volatility::Immutable) }.into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct DecimalSum {
    name: &'static str,
    signature: Signature,
}

/// The types in which values of this type are read, and summed.
fn operand_and_sum(given: &[DataType]) -> Result<(DataType, DataType)> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256, Dictionary, Int64, UInt64};
    Ok(match given {
        [Dictionary(_, values)] => return operand_and_sum(std::slice::from_ref(values.as_ref())),
        [UInt64] => (Decimal128(20, 0), Decimal128(38, 0)),
        [other] if other.is_integer() || other.is_null() => (Int64, Decimal128(38, 0)),
        [Decimal256(precision @ 39.., scale)] => {
            (Decimal256(*precision, *scale), Decimal256(MAX_DECIMAL_DIGITS, *scale))
        }
        [
            Decimal32(precision, scale)
            | Decimal64(precision, scale)
            | Decimal128(precision, scale)
            | Decimal256(precision, scale),
        ] => (Decimal128(*precision, *scale), Decimal128(38, *scale)),
        _ => return plan_err!("a decimal sum takes one integer or decimal"),
    })
}

fn sums_integers(call: &AccumulatorArgs) -> bool {
    call.expr_fields[0].data_type().is_integer()
}

impl AggregateUDFImpl for DecimalSum {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, given: &[DataType]) -> Result<Vec<DataType>> {
        Ok(vec![operand_and_sum(given)?.0])
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(operand_and_sum(given)?.1)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        sum_udaf().state_fields(call)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if sums_integers(&call) {
            return Ok(widening(sum_udaf().accumulator(call)?));
        }
        sum_udaf().accumulator(call)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if sums_integers(&call) {
            return Ok(widening(sum_udaf().create_sliding_accumulator(call)?));
        }
        sum_udaf().create_sliding_accumulator(call)
    }

    fn groups_accumulator_supported(&self, call: AccumulatorArgs) -> bool {
        !call.is_distinct
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        if sums_integers(&call) {
            return Ok(widening(sum_udaf().create_groups_accumulator(call)?));
        }
        sum_udaf().create_groups_accumulator(call)
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}
