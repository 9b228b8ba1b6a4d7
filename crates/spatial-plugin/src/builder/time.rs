//! The time of an object, as ordinary comparisons that a join prunes by and any platform runs.

use std::time::Duration;

use kelir_core::arrow::datatypes::{DataType, IntervalMonthDayNano, TimeUnit};
use kelir_core::functions::expr_fn::coalesce;
use kelir_core::plugin::common::{DFSchema, ScalarValue};
use kelir_core::plugin::logical::{ExprSchemable, cast};
use kelir_core::{Error, Expr, Result, lit};
use kelir_geometry::Predicate;

/// When an object is: at an instant, during an interval closed at both ends, or at no time.
///
/// A NULL end leaves an interval open on that side. A row with no end at all has no time, and
/// matches only others that have none.
///
/// ```
/// use kelir_core::col;
/// use kelir_spatial_plugin::{Match, Predicate, Time};
///
/// // The zones that held a position at the time when it was reported.
/// let valid = Time::during(col("valid_from"), col("valid_until"));
/// let held = Match::predicate(Predicate::Intersects).in_time(valid, Time::at(col("reported")));
/// ```
#[derive(Debug, Clone)]
pub struct Time {
    start: Expr,
    end: Expr,
}

impl Time {
    /// An instant.
    pub fn at(instant: Expr) -> Self {
        Self::during(instant.clone(), instant)
    }

    /// An interval.
    pub fn during(start: Expr, end: Expr) -> Self {
        Self { start, end }
    }

    /// An interval with no end.
    pub fn since(start: Expr) -> Self {
        Self::during(start, lit(ScalarValue::Null))
    }

    /// An interval with no start.
    pub fn until(end: Expr) -> Self {
        Self::during(lit(ScalarValue::Null), end)
    }

    /// No time.
    pub fn none() -> Self {
        Self::at(lit(ScalarValue::Null))
    }

    pub(super) fn map(self, change: impl Fn(Expr) -> Result<Expr>) -> Result<Self> {
        Ok(Self { start: change(self.start)?, end: change(self.end)? })
    }

    /// The condition that `predicate` holds from this time to `other`. For `Intersects` they may be
    /// up to `gap` apart.
    pub(super) fn relate(
        self,
        other: Time,
        predicate: Predicate,
        gap: Duration,
        schema: &DFSchema,
    ) -> Result<Expr> {
        let types = [&self.start, &self.end, &other.start, &other.end].map(|end| end.get_type(schema));
        let has_nanoseconds =
            types.iter().any(|end| matches!(end, Ok(DataType::Timestamp(TimeUnit::Nanosecond, _))));
        let common = DataType::Timestamp(
            if has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond },
            Some("+00:00".into()),
        );
        let a = self.map(|end| Ok(cast(end, common.clone())))?;
        let b = other.map(|end| Ok(cast(end, common.clone())))?;

        let extreme = |ticks: i64| ScalarValue::from(ticks).cast_to(&common).map(lit);
        let earliest = extreme(i64::MIN)?;
        let latest = extreme(i64::MAX)?;
        let gap = i64::try_from(gap.as_nanos())
            .map_err(|_| Error::Query("a gap in time must be under 292 years".into()))?;
        let later = |end: &Expr| {
            if gap == 0 {
                end.clone()
            } else {
                end.clone()
                    + lit(ScalarValue::IntervalMonthDayNano(Some(IntervalMonthDayNano::new(0, 0, gap))))
            }
        };
        let start = |time: &Time| coalesce(vec![time.start.clone(), earliest.clone()]);
        let end = |time: &Time| coalesce(vec![later(&time.end), latest.clone()]);
        // With no time both ends are open, so between two such rows each of these holds.
        let in_time = match predicate {
            Predicate::Intersects => start(&a).lt_eq(end(&b)).and(start(&b).lt_eq(end(&a))),
            Predicate::Contains | Predicate::Covers if gap == 0 => {
                start(&a).lt_eq(start(&b)).and(end(&b).lt_eq(end(&a)))
            }
            Predicate::Within | Predicate::CoveredBy if gap == 0 => {
                start(&b).lt_eq(start(&a)).and(end(&a).lt_eq(end(&b)))
            }
            _ => {
                return Err(Error::Query(format!(
                    "{predicate:?} has no meaning in time here: use intersects or a distance, or without a gap contains or within"
                )));
            }
        };
        let has_time = |time: &Time| time.start.clone().is_not_null().or(time.end.clone().is_not_null());
        Ok(has_time(&a).eq(has_time(&b)).and(in_time))
    }
}
