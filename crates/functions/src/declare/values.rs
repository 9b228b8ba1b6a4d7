//! The Rust types in which kernels take and give dates, times and JSON.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveBuilder, StringArray, StringBuilder};
use arrow::datatypes::{
    Date32Type, IntervalMonthDayNano, IntervalMonthDayNanoType, Time64MicrosecondType,
    TimestampMicrosecondType,
};
use datafusion_common::Result;

use super::rows::{Argument, Output, primitive};
use crate::Type;
use crate::error::value_error;

/// Days since 1970. The largest and the smallest number stand for `infinity` and `-infinity`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Date(pub i32);

/// Microseconds since midnight.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub i64);

/// Microseconds since 1970 on a clock in no zone. Infinities are as in a [`Date`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timestamp(pub i64);

/// Microseconds since 1970 in UTC. Infinities are as in a [`Date`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimestampTz(pub i64);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Interval {
    pub months: i32,
    pub days: i32,
    pub microseconds: i64,
}

impl Interval {
    fn from_arrow(native: IntervalMonthDayNano) -> Self {
        Self { months: native.months, days: native.days, microseconds: native.nanoseconds / 1000 }
    }

    fn to_arrow(self) -> Result<IntervalMonthDayNano> {
        let nanoseconds = self.microseconds.checked_mul(1000).ok_or_else(|| {
            value_error("22008", "interval out of range: its hours, minutes and seconds exceed 292 years")
        })?;
        Ok(IntervalMonthDayNano::new(self.months, self.days, nanoseconds))
    }
}

primitive!(Date, Date32Type, Type::Date, Date, |Date(days)| Ok(days));
primitive!(Time, Time64MicrosecondType, Type::Time, Time, |Time(ticks)| Ok(ticks));
primitive!(Timestamp, TimestampMicrosecondType, Type::Timestamp, Timestamp, |Timestamp(ticks)| Ok(ticks));
primitive!(TimestampTz, TimestampMicrosecondType, Type::TimestampTz, TimestampTz, |TimestampTz(ticks)| Ok(
    ticks
));
primitive!(Interval, IntervalMonthDayNanoType, Type::Interval, Interval::from_arrow, Interval::to_arrow);

/// Valid JSON, as it was written.
#[derive(Debug, Clone)]
pub(crate) struct Json<'a>(pub Cow<'a, str>);

/// Valid JSON, in the form in which PostgreSQL shows `jsonb`.
#[derive(Debug, Clone)]
pub(crate) struct Jsonb<'a>(pub Cow<'a, str>);

macro_rules! held_as_text {
    ($rust:ident) => {
        impl<'a> Argument<'a> for $rust<'a> {
            type Column = &'a StringArray;

            fn sql_type() -> Type {
                Type::$rust
            }

            fn column(values: &'a dyn Array) -> Self::Column {
                values.as_string()
            }

            fn read(column: &Self::Column, row: usize) -> Result<Self> {
                Ok($rust(column.value(row).into()))
            }
        }

        impl Output for $rust<'_> {
            type Builder = StringBuilder;

            fn sql_type() -> Type {
                Type::$rust
            }

            fn builder(returns: &Type, rows: usize) -> Self::Builder {
                <&str>::builder(returns, rows)
            }

            fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
                <&str as Output>::append_to(&self.0, builder)
            }

            fn append_null_to(builder: &mut Self::Builder) {
                builder.append_null();
            }

            fn finish(builder: Self::Builder) -> Result<ArrayRef> {
                <&str>::finish(builder)
            }
        }
    };
}

held_as_text!(Json);
held_as_text!(Jsonb);
