//! Ranges of numbers, dates and times.

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};
use datafusion_common::ScalarValue;
use datafusion_expr::{BinaryExpr, Expr, Operator};

/// The minimum and maximum of some values. Dates and times count in seconds since 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Range {
    /// The minimum.
    pub min: f64,
    /// The maximum.
    pub max: f64,
}

impl Range {
    /// The distance between its ends.
    pub fn width(&self) -> f64 {
        self.max - self.min
    }

    /// The smallest range that holds both.
    pub fn union(self, other: Range) -> Range {
        Range { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Whether they share a value.
    pub fn meets(&self, other: &Range) -> bool {
        self.min <= other.max && other.min <= self.max
    }

    /// The range of one number, date or time.
    pub fn of(value: &ScalarValue) -> Option<Range> {
        let value = value.to_array().ok()?;
        Self::between(&value, &value)?[0]
    }

    /// The range from each of `lows` to each of `highs`, if they are numbers, dates or times.
    pub fn between(lows: &dyn Array, highs: &dyn Array) -> Option<Vec<Option<Range>>> {
        let seconds_each = match lows.data_type() {
            DataType::Date32 => 86_400.0,
            DataType::Timestamp(TimeUnit::Second, _) => 1.0,
            DataType::Timestamp(TimeUnit::Millisecond, _) | DataType::Date64 => 1e-3,
            DataType::Timestamp(TimeUnit::Microsecond, _) => 1e-6,
            DataType::Timestamp(TimeUnit::Nanosecond, _) => 1e-9,
            number if number.is_numeric() => 1.0,
            _ => return None,
        };
        let floats = |values: &dyn Array| {
            if values.data_type().is_temporal() {
                cast(&cast(values, &DataType::Int64).ok()?, &DataType::Float64).ok()
            } else {
                cast(values, &DataType::Float64).ok()
            }
        };
        let lows = floats(lows)?;
        let highs = floats(highs)?;
        let range = |(min, max): (Option<f64>, Option<f64>)| {
            Some(Range { min: min? * seconds_each, max: max? * seconds_each })
                .filter(|range| range.width().is_finite())
        };
        Some(
            lows.as_primitive::<Float64Type>()
                .iter()
                .zip(highs.as_primitive::<Float64Type>())
                .map(range)
                .collect(),
        )
    }
}

/// A comparison with a constant, with its sides swapped if need be, so that the constant is on the right.
pub(crate) fn comparison(term: &Expr) -> Option<(&Expr, Operator, &ScalarValue)> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = term else {
        return None;
    };
    match (&**left, &**right) {
        (compared, Expr::Literal(constant, _)) => Some((compared, *op, constant)),
        (Expr::Literal(constant, _), compared) => Some((compared, op.swap()?, constant)),
        _ => None,
    }
}
