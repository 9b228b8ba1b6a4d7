//! Runtime filters: the large side of a join is filtered at its source by a summary of the small side.
//! This is also known as semi-join reduction.
//!
//! Scalar subqueries compute the summary: a *covering*, which is a few boxes that hold all its geometries,
//! and the range of its times. A server can search its indexes by these, and a file can skip its parts. The
//! result is a variant of the plan, which runs only if it is the cheaper one.
//!
//! ```text
//! SpatialJoin: ST_Covers(p.g, t.g)   =>   SpatialJoin: ST_Covers(p.g, t.g)
//!   Scan: p                                 Scan: p
//!   Scan: pg.t                              Filter: meets_covering(t.g, (SELECT covering(p.g) FROM p))
//!                                             Scan: pg.t
//! ```
//!
//! The rule must not filter a side whose unmatched rows are output, as in an outer, anti or mark join, nor
//! either side of a kNN join, whose neighbours can lie at any distance.

use kelir_core::aggregates::{max, min};
use kelir_core::arrow::compute::{SortOptions, sort_limit};
use kelir_core::arrow::datatypes::{DataType, TimeUnit};
use kelir_core::plugin::common::ScalarValue;
use kelir_core::plugin::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use kelir_core::plugin::logical::{
    self, BinaryExpr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr,
};
use kelir_core::plugin::{Estimate, Planner, Variant, can_skip, scanned_source};
use kelir_core::{Expr, JoinType, Result, lit};
use kelir_geometry::{Bounds, Covering, Metric};

use super::filters::filtered;
use super::key_filter::with_keys;
use crate::bind::constant_number;
use crate::functions::{SpatialFunction, covering_of, covering_test, meets_covering, named};
use crate::operators::{
    JoinSide, SpatialFilter, SpatialJoin, SpatialRelation, TestedColumn, into_plan, operator,
};
use crate::wkb_column::layer;

/// Reading a smaller source whole takes less time than planning a variant.
const MIN_SOURCE_ROWS: f64 = 5000.0;

/// One variant for each side of a join that may be worth filtering, the largest source first.
pub(super) fn variants(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Vec<Variant>> {
    let mut found = Vec::new();
    plan.apply(|node| {
        for (join, large) in
            operator::<SpatialJoin>(node).into_iter().flat_map(|join| JoinSide::BOTH.map(|side| (join, side)))
        {
            found.extend(
                with_runtime_filter(join, large, planner)?.map(|(rows, rewritten)| (rows, node, rewritten)),
            );
            found.extend(with_keys(join, large, planner)?.map(|(rows, rewritten)| (rows, node, rewritten)));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let variant = |(_, original, rewritten): (f64, &LogicalPlan, LogicalPlan)| {
        let replaced = plan.clone().transform_down_with_subqueries(|node| {
            if node == *original {
                Ok(Transformed::new(rewritten.clone(), true, TreeNodeRecursion::Jump))
            } else {
                Ok(Transformed::no(node))
            }
        });
        Ok(Variant::new("runtime filter by boxes", replaced?.data))
    };
    found.into_iter().map(variant).collect()
}

/// The scan under `plan`, if nothing but filters and projections lie between.
pub(super) fn scan_under(plan: &LogicalPlan) -> Option<&LogicalPlan> {
    match plan {
        LogicalPlan::TableScan(_) => Some(plan),
        LogicalPlan::Filter(filter)
            if filter.predicate.is_volatile() || is_runtime_filter(&filter.predicate) =>
        {
            None
        }
        LogicalPlan::Filter(_) | LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => {
            scan_under(plan.inputs()[0])
        }
        _ => scan_under(&operator::<SpatialFilter>(plan)?.input),
    }
}

fn is_runtime_filter(predicate: &Expr) -> bool {
    covering_test(predicate).is_some()
}

/// `expr`, which is over the output of `plan`, as an expression over the scan under it. There is none if it
/// reads a computed column.
fn at_scan(expr: &Expr, plan: &LogicalPlan) -> Result<Option<Expr>> {
    let Some(&input) = plan.inputs().first() else {
        return Ok(Some(expr.clone()));
    };
    let mut is_computed = false;
    let below = expr.clone().transform_up(|part| {
        let Expr::Column(column) = &part else { return Ok(Transformed::no(part)) };
        let i = plan.schema().index_of_column(column)?;
        let origin = match plan {
            LogicalPlan::Projection(projection) => projection.expr[i].clone().unalias(),
            _ => Expr::Column(input.schema().qualified_field(i).into()),
        };
        is_computed |= origin.try_as_col().is_none();
        Ok(Transformed::yes(origin))
    })?;
    if is_computed { Ok(None) } else { at_scan(&below.data, input) }
}

/// The small side of a join, as subqueries with their expected values.
struct Summary<'a> {
    plan: &'a LogicalPlan,
    estimate: Estimate,
    planner: &'a Planner<'a>,
}

impl Summary<'_> {
    fn subquery(&self, aggregate: Expr, expected: ScalarValue) -> Result<Expr> {
        let plan = LogicalPlanBuilder::from(self.plan.clone()).aggregate(Vec::<Expr>::new(), [aggregate])?;
        Ok(self.planner.subquery(plan.build()?, expected))
    }

    fn covering(&self, geometry: &Expr, reach: Expr, metric: Metric) -> Result<Option<Expr>> {
        let Some(expected) = self.expected_covering(geometry, &reach, metric) else { return Ok(None) };
        self.subquery(
            covering_of(geometry.clone(), logical::cast(reach, DataType::Float64), metric),
            expected,
        )
        .map(Some)
    }

    fn expected_covering(&self, geometry: &Expr, reach: &Expr, metric: Metric) -> Option<ScalarValue> {
        let schema = self.plan.schema();
        let sample = self.planner.estimate_column(geometry, schema, &self.estimate).sample?;
        let usual = constant_number(reach).or_else(|| constant_number(&lit(self.end_of(reach, true)?)))?;
        let rows = if sample.is_complete() {
            self.estimate.rows.min(sample.values().len() as f64)
        } else {
            self.estimate.rows
        };
        let sampled = layer(sample.values()).ok()?;
        let covering = if metric == Metric::Planar {
            Covering::expected(sampled.bounds(), usual, rows)
        } else {
            let window = |bounds: &Bounds| metric.windows(&bounds.on_globe(), usual).0;
            Covering::expected(&Vec::from_iter(sampled.bounds().iter().map(window)), 0.0, rows)
        };
        Some(ScalarValue::BinaryView(Some(covering.to_wkb())))
    }

    fn end_of(&self, value: &Expr, is_greatest: bool) -> Option<ScalarValue> {
        let sample = self.planner.sample(value, self.plan.schema(), &self.estimate)?;
        let order = SortOptions { descending: is_greatest, nulls_first: false };
        let first =
            sort_limit(sample.values(), Some(order), Some(1)).ok().filter(|first| !first.is_empty())?;
        ScalarValue::try_from_array(&first, 0).ok()
    }

    /// From `own op other`, a limit on `own` that holds for every row that has a match.
    fn limit(&self, own: Expr, op: Operator, other: &Expr) -> Result<Option<Expr>> {
        let is_upper = match op {
            Operator::Lt | Operator::LtEq => true,
            Operator::Gt | Operator::GtEq => false,
            _ => return Ok(None),
        };
        let other = &match other.get_type(self.plan.schema())? {
            // A server has no nanoseconds, so the limit is rounded outwards.
            time @ DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                let microseconds = logical::cast(other.clone(), DataType::Int64) / lit(1000i64);
                logical::cast((microseconds + lit(if is_upper { 1i64 } else { -1 })) * lit(1000i64), time)
            }
            _ => other.clone(),
        };
        let end = if is_upper { max(other.clone()) } else { min(other.clone()) };
        let Some(expected) = self.end_of(other, is_upper) else { return Ok(None) };
        Ok(Some(binary_expr(own, op, self.subquery(end, expected)?)))
    }
}

/// The rows of the source under the `large` side, and the join with a runtime filter on that side.
fn with_runtime_filter(
    join: &SpatialJoin,
    large: JoinSide,
    planner: &Planner<'_>,
) -> Result<Option<(f64, LogicalPlan)>> {
    let side = &join.inputs[large as usize];
    let small = &join.inputs[large.other() as usize];
    let is_semi = matches!(join.join_type, JoinType::LeftSemi | JoinType::RightSemi);
    let needs_all = join.preserves(large) || (join.kept_side() == Some(large) && !is_semi);
    let condition = join.condition_towards(large)?;
    let scan = scan_under(side);
    let can_be_filtered = |scan: &&LogicalPlan| {
        scanned_source(scan).is_some_and(|(source, _)| !source.is_readable() || can_skip(source.as_ref()))
    };
    if needs_all || condition.is_nearest() {
        return Ok(None);
    }
    let Some(scan) = scan.filter(can_be_filtered) else {
        return Ok(None);
    };
    let whole = planner.estimate(scan);
    if whole.rows < MIN_SOURCE_ROWS {
        return Ok(None);
    }
    let summary = Summary { plan: small, estimate: planner.estimate(small), planner };
    if summary.estimate.rows * 2.0 > whole.rows {
        return Ok(None);
    }

    let mut times = Vec::new();
    for term in join.residual() {
        let Expr::BinaryExpr(BinaryExpr { left, op, right }) = term else { continue };
        let (own, op, other) = if join.side_of(left) == Some(large) {
            (left, Some(*op), right)
        } else {
            (right, op.swap(), left)
        };
        if let Some(op) = op
            && join.across(own, other).is_some()
            && own.get_type(side.schema())?.is_temporal()
            && let Some(own) = at_scan(own, side)?
        {
            times.extend(summary.limit(own, op, other)?);
        }
    }
    let reach = match &condition.relation {
        _ if !condition.needs_intersecting_boxes() => None,
        SpatialRelation::Predicate(_) | SpatialRelation::Boxes(_) => Some(lit(0.0)),
        SpatialRelation::WithinDistance { limit, .. } => Some(limit.clone())
            .filter(|limit| limit.as_literal().is_some() || join.side_of(limit) == Some(large.other())),
        _ => None,
    };
    let window = match condition.relation {
        SpatialRelation::Boxes(_) => {
            SpatialFunction::bound(named("ST_Envelope(window)")?, vec![condition.a.clone()])
        }
        _ => condition.a.clone(),
    };
    let column = at_scan(&condition.b, side)?;
    let can_be_searched = |geometry: &Expr| {
        let (source, _) = scanned_source(scan)?;
        let i = source.schema().index_of(&TestedColumn::of(geometry)?.column.name).ok()?;
        Some(source.has_index(i) || source.parts().iter().any(|part| !part.ranges[i].is_empty()))
    };
    let column = column.filter(|geometry| can_be_searched(geometry) == Some(true));
    let place = match column.zip(reach) {
        Some((geometry, reach)) => {
            let metric = condition.metric();
            summary.covering(&window, reach, metric)?.map(|boxes| meets_covering(geometry, boxes, metric))
        }
        None => None,
    };

    let skipping = times.iter().chain(&place).fold(scan.clone(), |scan, term| planner.skipping(scan, term));
    let source = filtered(filtered(skipping.clone(), times)?, Vec::from_iter(place))?;
    // For a file, only skipped parts save time: the join drops a row as quickly as a filter would.
    let is_file = scanned_source(scan).is_some_and(|(source, _)| source.is_readable());
    if planner.estimate(if is_file { &skipping } else { &source }).rows * 2.0 > whole.rows {
        return Ok(None);
    }
    let replace = |node: LogicalPlan| {
        Ok(if node.inputs().is_empty() { Transformed::yes(source.clone()) } else { Transformed::no(node) })
    };
    let mut join = join.clone();
    join.inputs[large as usize] = side.clone().transform_up(replace)?.data;
    Ok(Some((whole.rows, into_plan(join))))
}
