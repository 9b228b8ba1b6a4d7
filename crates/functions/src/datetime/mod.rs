//! Dates, times, timestamps and intervals.
//!
//! The session's time zone is UTC, its `DateStyle` is `ISO, MDY` and its `IntervalStyle` is `postgres`. A
//! `timestamptz` therefore has the same fields as the `timestamp` with the same number, and most kernels serve both.

/// Declares an array of functions once for each of several types, which they call by an alias.
macro_rules! for_types {
    ($alias:ident = [$($type:ident),+], $functions:expr) => {{
        let mut all = Vec::new();
        $({
            use $crate::declare::$type as $alias;
            all.extend($functions);
        })+
        all
    }};
}

mod arguments;
mod calendar;
mod casts;
mod constructors;
mod cursor;
mod display;
mod extract;
mod from_char;
mod intervals;
mod operators;
mod overlaps;
mod parse;
mod parse_interval;
mod series;
mod steps;
mod strftime;
mod template;
mod to_char;
mod truncate;
mod unit;
mod zone;

pub(crate) use self::casts::casts;
pub(crate) use self::display::{json_date, json_timestamp, json_timestamptz};
pub(crate) use self::intervals::{
    add_intervals, length as interval_length, multiply_interval, subtract_intervals,
};
pub use self::steps::StepFunction;
use crate::declare::Function;

pub(crate) fn functions() -> Vec<Function> {
    let groups = [
        constructors::functions(),
        extract::functions(),
        from_char::functions(),
        intervals::functions(),
        operators::functions(),
        overlaps::functions(),
        series::functions(),
        to_char::functions(),
        truncate::functions(),
        zone::functions(),
    ];
    groups.into_iter().flatten().collect()
}
