//! Makes a date plus hours a timestamp. In DataFusion the sum stays a date, and loses the hours.
//!
//! ```text
//! day + INTERVAL '2 hours'    =>    CAST(day AS timestamp) + INTERVAL '2 hours'
//! ```
//!
//! `day + INTERVAL '2 days'` stays a date.

use std::mem::take;

use arrow::datatypes::{DataType, TimeUnit};
use datafusion_common::{DFSchema, Result};
use datafusion_expr::cast;
use datafusion_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use sqlparser::ast::BinaryOperator;

use crate::analyzer::needs_timestamp;

#[derive(Debug)]
pub(crate) struct DateArithmetic;

impl ExprPlanner for DateArithmetic {
    fn plan_binary_op(
        &self,
        mut sum: RawBinaryExpr,
        columns: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        let date = match sum.op {
            BinaryOperator::Plus | BinaryOperator::Minus
                if needs_timestamp(&sum.left, &sum.right, columns) =>
            {
                &mut sum.left
            }
            BinaryOperator::Plus if needs_timestamp(&sum.right, &sum.left, columns) => &mut sum.right,
            _ => return Ok(PlannerResult::Original(sum)),
        };
        *date = cast(take(date), DataType::Timestamp(TimeUnit::Microsecond, None));
        Ok(PlannerResult::Original(sum))
    }
}
