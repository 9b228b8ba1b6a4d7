//! `width_bucket`: the number of the bar of a histogram that a value falls in.
//!
//! Bars are numbered from 1 and include their start. Before the first is 0, and after the last is `count + 1`.

use datafusion_common::Result;

use super::casts::numeric_to_integer;
use super::integers::narrowed;
use super::numeric::{Numeric, Rounding};
use crate::declare::{Function, function};
use crate::error::value_error;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("width_bucket", |x: f64, start: f64, end: f64, count: i32| -> i32 {
            float_bucket(x, start, end, count)
        }),
        function!("width_bucket", |x: Numeric, start: Numeric, end: Numeric, count: i32| -> i32 {
            numeric_bucket(&x, &start, &end, count)
        }),
        function!("width_bucket", |x: f64, starts: Vec<Option<f64>>| -> i32 {
            bucket_among(starts, |start| x.is_nan() || *start <= x)
        }),
        function!("width_bucket", |x: Numeric, starts: Vec<Option<Numeric>>| -> i32 {
            bucket_among(starts, |start| *start <= x)
        }),
    ]
}

/// Checks the arguments, and gives the bucket of a value that is outside the histogram.
fn outer_bucket<T: PartialOrd>(
    x: &T,
    start: &T,
    end: &T,
    count: i32,
    are_numbers: bool,
) -> Result<Option<i32>> {
    if count <= 0 {
        return Err(value_error("2201G", "the count of width_bucket must be greater than zero"));
    }
    if !are_numbers {
        return Err(value_error("2201G", "width_bucket takes finite bounds, and no NaN"));
    }
    if start == end {
        return Err(value_error("2201G", "the bounds of width_bucket must differ"));
    }
    let is_before = if start < end { x < start } else { x > start };
    let is_after = if start < end { x >= end } else { x <= end };
    if is_after {
        return narrowed(i128::from(count) + 1).map(Some);
    }
    Ok(is_before.then_some(0))
}

fn float_bucket(x: f64, start: f64, end: f64, count: i32) -> Result<i32> {
    let are_numbers = !x.is_nan() && start.is_finite() && end.is_finite();
    if let Some(bucket) = outer_bucket(&x, &start, &end, count, are_numbers)? {
        return Ok(bucket);
    }
    let scaled_offset = f64::from(count) * (x - start);
    let position = if scaled_offset.is_finite() && (end - start).is_finite() {
        scaled_offset / (end - start)
    } else {
        f64::from(count) * ((x / 2.0 - start / 2.0) / (end / 2.0 - start / 2.0))
    };
    Ok((position + 1.0) as i32)
}

fn numeric_bucket(x: &Numeric, start: &Numeric, end: &Numeric, count: i32) -> Result<i32> {
    let are_numbers = !x.is_nan() && start.is_finite() && end.is_finite();
    if let Some(bucket) = outer_bucket(x, start, end, count, are_numbers)? {
        return Ok(bucket);
    }
    let scaled_offset = x.checked_sub(start)?.checked_mul(&Numeric::new(count.into(), 0))?;
    let position = scaled_offset.divide_to(&end.checked_sub(start)?, 0, Rounding::Floor)?;
    Ok(numeric_to_integer::<i32>(&position)? + 1)
}

/// The number of sorted `starts` that a value has reached.
fn bucket_among<T>(starts: Vec<Option<T>>, is_reached: impl Fn(&T) -> bool) -> Result<i32> {
    let Some(starts) = starts.into_iter().collect::<Option<Vec<T>>>() else {
        return Err(value_error("22004", "the thresholds of width_bucket must not contain NULL"));
    };
    narrowed(starts.partition_point(is_reached) as i128)
}
