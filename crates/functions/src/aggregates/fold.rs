//! Kelir's aggregates whose partial result is a row like those of their input, with the result as its first value.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, BooleanArray};
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};

use super::arithmetic::add_reals;
use super::picking::{Pick, Picking};
use super::reduction::Reduction;
use super::replay::replay;
use crate::Type;
use crate::datetime::add_intervals;
use crate::numbers::Numeric;

type Shared = LazyLock<Arc<AggregateUDF>>;

pub(super) static NUMERIC_SUM: Shared = LazyLock::new(|| {
    reducing("sum(numeric)", Type::NUMERIC, |_| {
        Reduction::boxed(|sum: Numeric, next: Numeric| sum.checked_add(&next))
    })
});
// Of two equal values with different scales, the later one is kept.
pub(super) static NUMERIC_MIN: Shared = LazyLock::new(|| {
    reducing("min(numeric)", Type::NUMERIC, |_| {
        Reduction::boxed(|min: Numeric, next: Numeric| Ok(next.min(min)))
    })
});
pub(super) static NUMERIC_MAX: Shared = LazyLock::new(|| {
    reducing("max(numeric)", Type::NUMERIC, |_| {
        Reduction::boxed(|max: Numeric, next: Numeric| Ok(max.max(next)))
    })
});
pub(super) static INTERVAL_SUM: Shared =
    LazyLock::new(|| reducing("sum(interval)", Type::Interval, |_| Reduction::boxed(add_intervals)));
pub(super) static REAL_SUM: Shared =
    LazyLock::new(|| reducing("sum(real)", Type::Float4, |_| Reduction::boxed(add_reals)));
pub(super) static MIN_BY_KEY: Shared =
    LazyLock::new(|| picking("min by key", |types| Picking::boxed(Pick::Min, types)));
pub(super) static MAX_BY_KEY: Shared =
    LazyLock::new(|| picking("max by key", |types| Picking::boxed(Pick::Max, types)));
pub(super) static SINGLE_VALUE: Shared =
    LazyLock::new(|| picking("single value", |types| Picking::boxed(Pick::Only, types)));

pub(super) fn all() -> [&'static Arc<AggregateUDF>; 8] {
    [
        &NUMERIC_SUM,
        &NUMERIC_MIN,
        &NUMERIC_MAX,
        &INTERVAL_SUM,
        &REAL_SUM,
        &MIN_BY_KEY,
        &MAX_BY_KEY,
        &SINGLE_VALUE,
    ]
    .map(LazyLock::force)
}

/// Makes an accumulator whose partial results have these types.
type Create = fn(&[DataType]) -> Box<dyn GroupsAccumulator + Sync>;

fn reducing(name: &'static str, returns: Type, create: Create) -> Arc<AggregateUDF> {
    let signature = Signature::any(1, Volatility::Immutable);
    Arc::new(Fold { name, signature, returns: Some(returns.data_type()), create }.into())
}

fn picking(name: &'static str, create: Create) -> Arc<AggregateUDF> {
    Arc::new(Fold { name, signature: Signature::any(2, Volatility::Immutable), returns: None, create }.into())
}

/// Whether the `FILTER` of a call lets a row pass.
pub(super) fn passes(filter: Option<&BooleanArray>, row: usize) -> bool {
    filter.is_none_or(|filter| filter.is_valid(row) && filter.value(row))
}

/// `values` with NULL in the rows that do not pass.
pub(super) fn masked(values: &ArrayRef, filter: Option<&BooleanArray>) -> Result<ArrayRef> {
    let fails: Vec<bool> = (0..values.len()).map(|row| !passes(filter, row)).collect();
    Ok(nullif(values, &BooleanArray::from(fails))?)
}

#[derive(Debug, Clone)]
struct Fold {
    name: &'static str,
    signature: Signature,
    /// Without it, the result has the type of the first argument.
    returns: Option<DataType>,
    create: Create,
}

impl PartialEq for Fold {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Fold {}

impl Hash for Fold {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

fn state_types(returns: &DataType, arguments: &[FieldRef]) -> Vec<DataType> {
    let others = arguments.iter().skip(1).map(|field| field.data_type());
    std::iter::once(returns).chain(others).cloned().collect()
}

impl AggregateUDFImpl for Fold {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(self.returns.as_ref().unwrap_or(&arguments[0]).clone())
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let types = state_types(call.return_type(), call.input_fields);
        let field = |(part, own): (&str, DataType)| {
            Arc::new(Field::new(format_state_name(call.name, part), own, true))
        };
        Ok(["value", "key"].into_iter().zip(types).map(field).collect())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        let types = state_types(call.return_type(), call.expr_fields);
        Ok(Box::new(OneGroup { groups: (self.create)(&types), types, is_empty: true }))
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(replay(Arc::new(self.clone().into()), &call))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok((self.create)(&state_types(call.return_type(), call.expr_fields)))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }
}

/// Puts all rows in one group.
struct OneGroup {
    groups: Box<dyn GroupsAccumulator + Sync>,
    types: Vec<DataType>,
    is_empty: bool,
}

impl fmt::Debug for OneGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OneGroup")
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.is_empty = false;
        self.groups.update_batch(values, &vec![0; values[0].len()], None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        if self.is_empty {
            return self.types.iter().map(ScalarValue::try_from).collect();
        }
        // A window goes on adding rows, so what is taken out is put back.
        let state = self.groups.state(EmitTo::All)?;
        self.update_batch(&state)?;
        state.iter().map(|values| ScalarValue::try_from_array(values, 0)).collect()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.state()?.swap_remove(0))
    }

    fn size(&self) -> usize {
        size_of_val(self) + self.groups.size()
    }
}
