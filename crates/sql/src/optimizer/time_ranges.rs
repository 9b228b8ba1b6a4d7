//! Turns a comparison of a rounded time into a range of the time itself, which an index can search and by which
//! partitions, row groups and folders are skipped.
//!
//! ```text
//! Filter ts::date = '2026-01-10'              =>    Filter ts >= '2026-01-10' AND ts < '2026-01-11'
//! Filter date_trunc('month', ts) > '2026-01-10'     Filter ts >= '2026-02-01'
//! Filter extract(year FROM day) <= 2025             Filter day < '2026-01-01'
//! ```
//!
//! The range is NULL exactly where the comparison is, so it may stand under `NOT`. The rule must not fire for
//! `extract(month FROM ts) = 1`, which holds in a range of each year.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_common::{DFSchema, Result, ScalarValue};
use datafusion_expr::expr::InList;
use datafusion_expr::utils::disjunction;
use datafusion_expr::{BinaryExpr, Expr, ExprSchemable, LogicalPlan, Operator, lit};
use datafusion_optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use kelir_functions::StepFunction;

/// Each range costs two comparisons for a row, where a list costs one look into a hash table.
const MAX_RANGES: usize = 32;

/// It must run before common subexpressions are shared, which would hide the function in a `BETWEEN`.
#[derive(Debug)]
pub(super) struct TimeRanges;

impl OptimizerRule for TimeRanges {
    fn name(&self) -> &str {
        "time_ranges"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::Filter(filter) = &plan else { return Ok(Transformed::no(plan)) };
        let schema = filter.input.schema().clone();
        let rewrite = |term: Expr| {
            Ok(match as_range(&term, &schema) {
                Some(range) => Transformed::yes(range),
                None => Transformed::no(term),
            })
        };
        plan.map_expressions(|predicate| predicate.transform_up(rewrite))
    }
}

fn as_range(term: &Expr, schema: &DFSchema) -> Option<Expr> {
    match term {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match (left.as_literal(), right.as_literal()) {
            (None, Some(constant)) => RoundedTime::of(left, schema)?.compared(*op, constant),
            (Some(constant), None) => RoundedTime::of(right, schema)?.compared(op.swap()?, constant),
            _ => None,
        },
        Expr::InList(list) => RoundedTime::of(&list.expr, schema)?.among(list),
        _ => None,
    }
}

/// Step functions around a date or a timestamp.
struct RoundedTime<'a> {
    /// The outermost first.
    steps: Vec<StepFunction>,
    time: &'a Expr,
    data_type: DataType,
}

impl<'a> RoundedTime<'a> {
    fn of(expr: &'a Expr, schema: &DFSchema) -> Option<Self> {
        let mut steps = Vec::new();
        let mut time = expr;
        while let Some((step, argument)) = StepFunction::of(time) {
            steps.push(step);
            time = argument;
        }
        // A range reads the time twice.
        if steps.is_empty() || time.is_volatile() {
            return None;
        }
        Some(Self { steps, time, data_type: time.get_type(schema).ok()? })
    }

    /// The least time that rounds to `result` or more, as a constant of the time's own type.
    fn least_time(&self, result: i64) -> Option<Expr> {
        let least = self.steps.iter().try_fold(result, |result, step| step.least_argument(result))?;
        let in_ticks = |microseconds: i64| Some((least - 1).div_euclid(microseconds) + 1);
        Some(lit(match self.data_type.clone() {
            DataType::Date32 => ScalarValue::Date32(Some(least.try_into().ok()?)),
            DataType::Timestamp(TimeUnit::Second, zone) => {
                ScalarValue::TimestampSecond(in_ticks(1_000_000), zone)
            }
            DataType::Timestamp(TimeUnit::Millisecond, zone) => {
                ScalarValue::TimestampMillisecond(in_ticks(1000), zone)
            }
            DataType::Timestamp(TimeUnit::Microsecond, zone) => {
                ScalarValue::TimestampMicrosecond(Some(least), zone)
            }
            // Nanoseconds are cut off towards 1970, which rounds down only after it.
            DataType::Timestamp(TimeUnit::Nanosecond, zone) if least > 0 => {
                ScalarValue::TimestampNanosecond(Some(least.checked_mul(1000)?), zone)
            }
            _ => return None,
        }))
    }

    fn compared(&self, op: Operator, constant: &ScalarValue) -> Option<Expr> {
        let result = whole_number(constant)?;
        let start = self.least_time(result)?;
        let end = self.least_time(result + 1)?;
        let time = || self.time.clone();
        Some(match op {
            Operator::Lt => time().lt(start),
            Operator::LtEq => time().lt(end),
            Operator::Gt => time().gt_eq(end),
            Operator::GtEq => time().gt_eq(start),
            Operator::Eq => time().gt_eq(start).and(time().lt(end)),
            Operator::NotEq => time().lt(start).or(time().gt_eq(end)),
            _ => return None,
        })
    }

    fn among(&self, list: &InList) -> Option<Expr> {
        let results = list.list.iter().map(|item| whole_number(item.as_literal()?));
        let mut results = results.collect::<Option<Vec<_>>>()?;
        results.sort_unstable();
        results.dedup();
        let mut ranges: Vec<(Expr, Expr)> = Vec::new();
        for result in results {
            let start = self.least_time(result)?;
            let end = self.least_time(result + 1)?;
            match ranges.last_mut() {
                Some((_, last_end)) if *last_end == start => *last_end = end,
                _ => ranges.push((start, end)),
            }
        }
        if ranges.len() > MAX_RANGES {
            return None;
        }
        let within =
            |(start, end): (Expr, Expr)| self.time.clone().gt_eq(start).and(self.time.clone().lt(end));
        let any = disjunction(ranges.into_iter().map(within))?;
        Some(if list.negated { !any } else { any })
    }
}

/// A date, a timestamp or a year, as [`StepFunction`] counts it.
fn whole_number(constant: &ScalarValue) -> Option<i64> {
    match constant {
        ScalarValue::Date32(days) => days.map(i64::from),
        ScalarValue::TimestampMicrosecond(microseconds, _) => *microseconds,
        ScalarValue::Decimal128(Some(year), _, 0) => i64::try_from(*year).ok(),
        ScalarValue::Float64(Some(year)) if year.fract() == 0.0 => Some(*year as i64),
        _ => None,
    }
}
