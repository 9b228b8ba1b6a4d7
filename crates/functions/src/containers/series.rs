//! Series of numbers. Each row's series is a list, which the plan unnests.

use arrow::array::ArrayRef;
use datafusion_common::{DataFusionError, Result};

use super::dimensions::length;
use super::lists::{Lists, Shape, check_item_count};
use super::{ARRAY, parameter};
use crate::Type;
use crate::declare::{Argument, Call, Function, Kernel, Output, Reader, Signature};
use crate::error::invalid_argument;
use crate::numbers::Numeric;

pub(super) fn functions() -> Vec<Function> {
    let of_dimension = [ARRAY, parameter("dim", Type::Int4), parameter("reverse", Type::Bool)];
    vec![
        generate_series(Type::Int4, integers::<i32>),
        generate_series(Type::Int8, integers::<i64>),
        generate_series(Type::NUMERIC, numerics),
        Function::new("generate_subscripts", Signature::new(of_dimension, Type::Int4.array()), subscripts)
            .with_default("reverse", "false")
            .returning_set(),
        Function::new("ordinality", Signature::new([ARRAY], Type::Int8.array()), ordinality),
    ]
}

fn generate_series(number: Type, kernel: Kernel) -> Function {
    let parameters = ["start", "stop", "step"].map(|name| parameter(name, number.clone()));
    Function::new("generate_series", Signature::new(parameters, number.array()), kernel)
        .with_default("step", "1")
        .returning_set()
}

fn zero_step() -> DataFusionError {
    invalid_argument("step size cannot equal zero")
}

struct Series {
    start: i64,
    step: i64,
    length: usize,
}

impl Series {
    fn new(start: i64, stop: i64, step: i64) -> Result<Self> {
        if step == 0 {
            return Err(zero_step());
        }
        let distance = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
        let length = if distance < 0 { 0 } else { distance / i128::from(step).abs() + 1 };
        Ok(Self { start, step, length: usize::try_from(length).unwrap_or(usize::MAX) })
    }
}

/// The list of each series. Their total length is checked before any item is allocated.
fn expand<T: Output + TryFrom<i64>>(rows: &[Option<Series>]) -> Result<ArrayRef> {
    let mut shape = Shape::new();
    for series in rows {
        shape.push(series.as_ref().map(|series| series.length))?;
    }
    let mut items = T::builder(&T::sql_type(), shape.item_count());
    for series in rows.iter().flatten() {
        let mut value = series.start;
        for _ in 0..series.length {
            T::try_from(value).ok().append_to(&mut items)?;
            // Only the step past the last item can overflow.
            value = value.wrapping_add(series.step);
        }
    }
    shape.finish(T::finish(items)?)
}

/// The start, stop and step of each row, unless one of them is NULL.
fn arguments<'a, T: Argument<'a>>(call: &Call<'a>) -> Result<Vec<Option<[T; 3]>>> {
    let starts = Reader::<T>::new(call, 0);
    let stops = Reader::<T>::new(call, 1);
    let steps = Reader::<T>::new(call, 2);
    let mut rows = Vec::with_capacity(call.rows);
    for row in 0..call.rows {
        rows.push(match (starts.get(row)?, stops.get(row)?, steps.get(row)?) {
            (Some(start), Some(stop), Some(step)) => Some([start, stop, step]),
            _ => None,
        });
    }
    Ok(rows)
}

fn integers<T>(call: &Call<'_>) -> Result<ArrayRef>
where
    T: for<'a> Argument<'a> + Output + Into<i64> + TryFrom<i64>,
{
    let mut rows = Vec::with_capacity(call.rows);
    for row in arguments::<T>(call)? {
        let series = row.map(|[start, stop, step]| Series::new(start.into(), stop.into(), step.into()));
        rows.push(series.transpose()?);
    }
    expand::<T>(&rows)
}

fn subscripts(call: &Call<'_>) -> Result<ArrayRef> {
    let levels = Lists::levels(&call.arguments[0], &call.types[0]);
    let dimensions = Reader::<i32>::new(call, 1);
    let reversed = Reader::<bool>::new(call, 2);
    let mut rows = Vec::with_capacity(call.rows);
    for row in 0..call.rows {
        let last = dimensions.get(row)?.and_then(|dimension| length(&levels, row, dimension));
        rows.push(match (last, reversed.get(row)?) {
            (Some(last), Some(false)) => Some(Series::new(1, last.into(), 1)?),
            (Some(last), Some(true)) => Some(Series::new(last.into(), 1, -1)?),
            _ => None,
        });
    }
    expand::<i32>(&rows)
}

/// The numbers that `WITH ORDINALITY` gives the items of a list.
fn ordinality(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::of(&call.arguments[0]);
    let numbers = |row| lists.range(row).map(|range| Series { start: 1, step: 1, length: range.len() });
    expand::<i64>(&(0..call.rows).map(numbers).collect::<Vec<_>>())
}

fn numerics(call: &Call<'_>) -> Result<ArrayRef> {
    let rows = arguments::<Numeric>(call)?;
    let zero = Numeric::from(0_i64);
    let mut estimate: usize = 0;
    for row @ [_, _, step] in rows.iter().flatten() {
        if !row.iter().all(|number| number.is_finite()) {
            return Err(invalid_argument("the start, stop and step of a series cannot be NaN or infinite"));
        }
        if step.cmp(&zero).is_eq() {
            return Err(zero_step());
        }
        estimate = estimate.saturating_add(estimated_length(row));
    }
    check_item_count(estimate)?;

    let mut shape = Shape::new();
    let mut items = <Numeric as Output>::builder(&Type::NUMERIC, 0);
    for row in rows {
        let Some([mut value, stop, step]) = row else {
            shape.push(None)?;
            continue;
        };
        let past_the_end = step.cmp(&zero);
        let mut count = 0;
        while value.cmp(&stop) != past_the_end {
            count += 1;
            check_item_count(shape.item_count() + count)?;
            let next = value.checked_add(&step)?;
            value.append_to(&mut items)?;
            value = next;
        }
        shape.push(Some(count))?;
    }
    shape.finish(<Numeric as Output>::finish(items)?)
}

/// Close enough to refuse a series that is far too long before it is computed.
fn estimated_length(arguments: &[Numeric; 3]) -> usize {
    let [start, stop, step] =
        arguments.each_ref().map(|number| number.to_string().parse::<f64>().unwrap_or(f64::NAN));
    ((stop - start) / step) as usize
}
