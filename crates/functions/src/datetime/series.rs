//! `generate_series` of timestamps.

use arrow::array::ArrayRef;
use datafusion_common::{DataFusionError, Result};

use super::calendar::is_finite;
use super::intervals::length;
use super::operators::shift;
use crate::Type;
use crate::declare::{
    Call, Function, Interval, Kernel, Output, Pattern, Reader, Signature, Timestamp, TimestampTz,
};
use crate::error::{invalid_argument, value_error};

/// The most items of all series of one batch, which are in memory at once.
const MAX_ITEMS: usize = 100_000_000;

pub(super) fn functions() -> Vec<Function> {
    vec![
        declare(Type::TimestampTz, |call| generate(call, TimestampTz)),
        declare(Type::Timestamp, |call| generate(call, Timestamp)),
    ]
}

fn declare(item: Type, kernel: Kernel) -> Function {
    let parameters = [
        ("start", Pattern::Exact(item.clone())),
        ("stop", Pattern::Exact(item.clone())),
        ("step", Pattern::Exact(Type::Interval)),
    ];
    Function::new("generate_series", Signature::new(parameters, item.array()), kernel).returning_set()
}

fn too_long() -> DataFusionError {
    value_error("54000", "generate_series would give more than 100 million rows at once")
}

struct Series {
    start: i64,
    stop: i64,
    step: Interval,
}

impl Series {
    /// Exact unless the step has months.
    fn estimated_items(&self) -> Result<usize> {
        let step = length(self.step);
        if step == 0 {
            return Err(invalid_argument("the step of generate_series cannot be zero"));
        }
        let distance = i128::from(self.stop) - i128::from(self.start);
        if distance.signum() == -step.signum() {
            return Ok(0);
        }
        if !is_finite(self.start) || !is_finite(self.stop) {
            return Err(too_long());
        }
        usize::try_from(distance / step + 1).map_err(|_| too_long())
    }

    /// Each item is a step after the one before, so months from 31 January go on from the end of February.
    fn items<T>(&self, max_items: usize, wrap: fn(i64) -> T) -> Result<Vec<T>> {
        let is_ascending = length(self.step) > 0;
        let is_within = |item: i64| if is_ascending { item <= self.stop } else { item >= self.stop };
        let mut items = Vec::with_capacity(self.estimated_items()?);
        let mut item = self.start;
        while is_within(item) {
            // A step such as `1 month -29 days` may never arrive.
            if items.len() == max_items {
                return Err(too_long());
            }
            items.push(wrap(item));
            item = shift(item, self.step)?;
        }
        Ok(items)
    }
}

fn generate<T: Output>(call: &Call<'_>, wrap: fn(i64) -> T) -> Result<ArrayRef> {
    let starts = Reader::<Timestamp>::new(call, 0);
    let stops = Reader::<Timestamp>::new(call, 1);
    let steps = Reader::<Interval>::new(call, 2);
    let mut all_series = Vec::with_capacity(call.rows);
    let mut estimate = 0_usize;
    for row in 0..call.rows {
        let series = match (starts.get(row)?, stops.get(row)?, steps.get(row)?) {
            (Some(Timestamp(start)), Some(Timestamp(stop)), Some(step)) => Some(Series { start, stop, step }),
            _ => None,
        };
        estimate = estimate.saturating_add(series.as_ref().map_or(Ok(0), Series::estimated_items)?);
        all_series.push(series);
    }
    if estimate > MAX_ITEMS {
        return Err(too_long());
    }

    let mut results = <Vec<T>>::builder(call.returns, call.rows);
    let mut remaining = MAX_ITEMS;
    for series in all_series {
        let items = series.map(|series| series.items(remaining, wrap)).transpose()?;
        remaining -= items.as_ref().map_or(0, Vec::len);
        items.append_to(&mut results)?;
    }
    <Vec<T>>::finish(results)
}
