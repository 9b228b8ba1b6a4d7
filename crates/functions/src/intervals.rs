//! The length of an interval, by which PostgreSQL compares intervals.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, IntervalMonthDayNanoType, IntervalUnit};
use datafusion_common::Result;
use datafusion_expr::ScalarUDF;

use crate::unary::unary;

const NANOSECONDS_PER_DAY: i128 = 86_400_000_000_000;
const NANOSECONDS: DataType = DataType::Decimal128(38, 0);

/// The nanoseconds in an interval, with a month of 30 days and a day of 24 hours.
pub static INTERVAL_LENGTH: LazyLock<Arc<ScalarUDF>> =
    LazyLock::new(|| unary("interval length", Some(NANOSECONDS), lengths));

pub(crate) fn lengths(intervals: &ArrayRef) -> Result<ArrayRef> {
    let intervals = cast(intervals, &DataType::Interval(IntervalUnit::MonthDayNano))?;
    let lengths = intervals.as_primitive::<IntervalMonthDayNanoType>().unary::<_, Decimal128Type>(|one| {
        (i128::from(one.months) * 30 + i128::from(one.days)) * NANOSECONDS_PER_DAY
            + i128::from(one.nanoseconds)
    });
    Ok(Arc::new(lengths.with_data_type(NANOSECONDS)))
}
