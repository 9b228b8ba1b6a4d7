//! Functions that sort the gathered values of each group: percentiles, the mode and the distinct values.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray};
use arrow::compute::take;
use arrow::datatypes::Field;
use datafusion_common::Result;

use crate::comparison::SortKeys;
use crate::containers::Lists;
use crate::datetime::{add_intervals, interval_length, multiply_interval, subtract_intervals};
use crate::declare::{Call, Function, Interval, Output, Reader, function};
use crate::error::value_error;
use crate::floats::canonical_value;
use crate::{Pattern, Signature, Type};

/// Declares `percentile_cont` of one type, for a fraction and for an array of them.
macro_rules! continuous {
    ($item:ty) => {
        [
            function!("percentile_cont result", |items: Option<Vec<Option<$item>>>,
                                                 is_descending: bool,
                                                 fraction: f64|
             -> Option<$item> {
                interpolate(&sorted(items, is_descending), fraction)
            }),
            function!("percentile_cont result", |items: Option<Vec<Option<$item>>>,
                                                 is_descending: bool,
                                                 fractions: Vec<Option<f64>>|
             -> Option<Vec<Option<$item>>> {
                let items = sorted(items, is_descending);
                at_each(&fractions, items.len(), |fraction| interpolate(&items, fraction))
            }),
        ]
    };
}

pub(super) fn functions() -> Vec<Function> {
    let signature = |last: Option<(&'static str, Type)>, returns: Pattern| {
        let first = [("items", Pattern::Array), ("is_descending", Type::Bool.into())];
        Signature::new(first.into_iter().chain(last.map(|(name, exact)| (name, exact.into()))), returns)
    };
    let fraction = Some(("fraction", Type::Float8));
    let fractions = Some(("fractions", Type::Float8.array()));
    let mut functions = vec![
        Function::new(
            "distinct items",
            signature(Some(("nulls_first", Type::Bool)), Pattern::Array),
            distinct,
        ),
        Function::new("mode result", signature(None, Pattern::Element), mode),
        Function::new("percentile_disc result", signature(fraction, Pattern::Element), discrete),
        Function::new("percentile_disc result", signature(fractions, Pattern::Array), discrete_at_each),
    ];
    functions.extend(continuous!(f64));
    functions.extend(continuous!(Interval));
    functions
}

/// A type that has values between any two.
trait Continuous: Copy {
    fn compare(&self, other: &Self) -> Ordering;

    /// The value that lies at `share` of the way to `other`.
    fn toward(self, other: Self, share: f64) -> Result<Self>;
}

impl Continuous for f64 {
    fn compare(&self, other: &Self) -> Ordering {
        canonical_value(*self).total_cmp(&canonical_value(*other))
    }

    fn toward(self, other: Self, share: f64) -> Result<Self> {
        Ok(self + share * (other - self))
    }
}

impl Continuous for Interval {
    fn compare(&self, other: &Self) -> Ordering {
        interval_length(*self).cmp(&interval_length(*other))
    }

    fn toward(self, other: Self, share: f64) -> Result<Self> {
        add_intervals(self, multiply_interval(subtract_intervals(other, self)?, share)?)
    }
}

fn sorted<T: Continuous>(items: Option<Vec<Option<T>>>, is_descending: bool) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().flatten().flatten().collect();
    items.sort_unstable_by(T::compare);
    if is_descending {
        items.reverse();
    }
    items
}

fn check_fraction(fraction: f64) -> Result<()> {
    if (0.0..=1.0).contains(&fraction) {
        return Ok(());
    }
    Err(value_error("22003", format!("percentile value {fraction} is not between 0 and 1")))
}

fn interpolate<T: Continuous>(sorted: &[T], fraction: f64) -> Result<Option<T>> {
    check_fraction(fraction)?;
    let Some(last) = sorted.len().checked_sub(1) else { return Ok(None) };
    let position = fraction * last as f64;
    let below = sorted[position as usize];
    if position.fract() == 0.0 {
        return Ok(Some(below));
    }
    below.toward(sorted[position.ceil() as usize], position.fract()).map(Some)
}

/// The first of the `sorted` positions that has at least this fraction of them at or before it.
fn pick(sorted: &[usize], fraction: f64) -> Result<Option<i64>> {
    check_fraction(fraction)?;
    let rank = (fraction * sorted.len() as f64).ceil() as usize;
    Ok(sorted.get(rank.saturating_sub(1)).map(|&position| position as i64))
}

/// The percentile at each fraction, or NULL for a group without values.
fn at_each<T>(
    fractions: &[Option<f64>],
    value_count: usize,
    percentile: impl Fn(f64) -> Result<Option<T>>,
) -> Result<Option<Vec<Option<T>>>> {
    if value_count == 0 {
        return Ok(None);
    }
    fractions.iter().map(|fraction| fraction.map_or(Ok(None), &percentile)).collect::<Result<_>>().map(Some)
}

/// The arrays that are the first argument of a call, whose second says how they are sorted.
struct Groups<'a> {
    lists: Lists,
    keys: SortKeys,
    is_descending: Reader<'a, bool>,
}

impl<'a> Groups<'a> {
    fn of(call: &Call<'a>) -> Result<Self> {
        let lists = Lists::compacted(&call.arguments[0])?;
        let keys = SortKeys::of(lists.items(), call.types[0].item().unwrap_or(&Type::Unknown))?;
        Ok(Self { lists, keys, is_descending: Reader::new(call, 1) })
    }

    /// The positions of a row's items that are not NULL, in their order.
    fn sorted(&self, row: usize) -> Result<Vec<usize>> {
        let items = self.lists.range(row).unwrap_or_default();
        let mut positions: Vec<usize> = items.filter(|&item| self.keys.get(item).is_some()).collect();
        let is_descending = self.is_descending.get(row)? == Some(true);
        positions.sort_by(|&left, &right| {
            let order = self.keys.get(left).cmp(&self.keys.get(right));
            if is_descending { order.reverse() } else { order }
        });
        Ok(positions)
    }

    /// For each row, the items that `choose` gives the positions of: one, or an array.
    fn select<T: Output>(&self, rows: usize, choose: impl Fn(usize) -> Result<T>) -> Result<ArrayRef> {
        let mut positions = T::builder(&T::sql_type(), rows);
        for row in 0..rows {
            choose(row)?.append_to(&mut positions)?;
        }
        let positions = T::finish(positions)?;
        let Some(lists) = positions.as_list_opt::<i32>() else {
            return Ok(take(self.lists.items(), &positions, None)?);
        };
        let items = take(self.lists.items(), lists.values(), None)?;
        let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        Ok(Arc::new(ListArray::try_new(field, lists.offsets().clone(), items, lists.nulls().cloned())?))
    }
}

fn distinct(call: &Call<'_>) -> Result<ArrayRef> {
    let groups = Groups::of(call)?;
    let nulls_first = Reader::<bool>::new(call, 2);
    groups.select(call.rows, |row| {
        let Some(mut items) = groups.lists.range(row) else { return Ok(None) };
        let mut positions = groups.sorted(row)?;
        positions.dedup_by_key(|position| groups.keys.get(*position));
        if let Some(null) = items.find(|&item| groups.keys.get(item).is_none()) {
            let place = if nulls_first.get(row)? == Some(true) { 0 } else { positions.len() };
            positions.insert(place, null);
        }
        Ok(Some(positions.into_iter().map(|position| position as i64).collect::<Vec<_>>()))
    })
}

fn mode(call: &Call<'_>) -> Result<ArrayRef> {
    let groups = Groups::of(call)?;
    groups.select(call.rows, |row| {
        let positions = groups.sorted(row)?;
        let runs = positions.chunk_by(|&left, &right| groups.keys.get(left) == groups.keys.get(right));
        // The first of several longest runs wins.
        Ok(runs.rev().max_by_key(|run| run.len()).map(|run| run[0] as i64))
    })
}

fn discrete(call: &Call<'_>) -> Result<ArrayRef> {
    let groups = Groups::of(call)?;
    let fractions = Reader::<f64>::new(call, 2);
    groups.select(call.rows, |row| match fractions.get(row)? {
        Some(fraction) => pick(&groups.sorted(row)?, fraction),
        None => Ok(None),
    })
}

fn discrete_at_each(call: &Call<'_>) -> Result<ArrayRef> {
    let groups = Groups::of(call)?;
    let fractions = Reader::<Vec<Option<f64>>>::new(call, 2);
    groups.select(call.rows, |row| {
        let Some(fractions) = fractions.get(row)? else { return Ok(None) };
        let positions = groups.sorted(row)?;
        at_each(&fractions, positions.len(), |fraction| pick(&positions, fraction))
    })
}
