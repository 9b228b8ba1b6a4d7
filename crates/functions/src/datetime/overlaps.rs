//! `(start, end) OVERLAPS (start, end)`. A period includes its start and not its end, and either end may be a length.

use std::cmp::Ordering;

use datafusion_common::Result;

use super::operators::PlusInterval;
use crate::declare::{Function, Interval, function};

pub(super) fn functions() -> Vec<Function> {
    for_types!(
        T = [TimestampTz, Timestamp, Time],
        [
            function!("overlaps", |a: Option<T>,
                                   a_end: Option<T>,
                                   b: Option<T>,
                                   b_end: Option<T>|
             -> Option<bool> { Ok(overlaps((a, a_end), (b, b_end))) }),
            function!("overlaps", |a: Option<T>,
                                   a_span: Option<Interval>,
                                   b: Option<T>,
                                   b_span: Option<Interval>|
             -> Option<bool> {
                Ok(overlaps(lasting(a, a_span)?, lasting(b, b_span)?))
            }),
            function!("overlaps", |a: Option<T>,
                                   a_end: Option<T>,
                                   b: Option<T>,
                                   b_span: Option<Interval>|
             -> Option<bool> {
                Ok(overlaps((a, a_end), lasting(b, b_span)?))
            }),
            function!("overlaps", |a: Option<T>,
                                   a_span: Option<Interval>,
                                   b: Option<T>,
                                   b_end: Option<T>|
             -> Option<bool> {
                Ok(overlaps(lasting(a, a_span)?, (b, b_end)))
            }),
        ]
    )
}

/// Two ends in either order.
type Period<T> = (Option<T>, Option<T>);

fn lasting<T: PlusInterval + Copy>(start: Option<T>, span: Option<Interval>) -> Result<Period<T>> {
    let end = start.zip(span).map(|(start, span)| start.plus(span)).transpose()?;
    Ok((start, end))
}

/// The start and the end. If only one is known, it counts as the start.
fn ordered<T: Ord + Copy>(period: Period<T>) -> Option<(T, Option<T>)> {
    match period {
        (Some(one), Some(other)) => Some((one.min(other), Some(one.max(other)))),
        (one, other) => Some((one.or(other)?, None)),
    }
}

fn overlaps<T: Ord + Copy>(a: Period<T>, b: Period<T>) -> Option<bool> {
    let a = ordered(a)?;
    let b = ordered(b)?;
    let ((_, earlier_end), (later_start, later_end)) = match a.0.cmp(&b.0) {
        Ordering::Less => (a, b),
        Ordering::Greater => (b, a),
        Ordering::Equal => return a.1.and(b.1).map(|_| true),
    };
    if later_start < earlier_end? { Some(true) } else { later_end.map(|_| false) }
}
