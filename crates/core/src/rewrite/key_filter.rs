//! Runtime filters by keys: the large side of an equijoin is filtered at its source by the keys of the small side.
//! This is also known as semi-join reduction.
//!
//! A scalar subquery gathers the distinct keys into one array. Where they are too many, two subqueries find their
//! range. A server can search a B-tree by these, and a file can skip its parts. The result is a variant of the plan,
//! which runs only if it is the cheaper one.
//!
//! ```text
//! Join c.id = e.customer    =>    Join c.id = e.customer
//!   Scan c                          Scan c
//!   Scan e                          Filter e.customer = ANY (SELECT array_agg(DISTINCT id) FROM c)
//!                                     Scan e
//! ```
//!
//! For a semi join on one key, the array is the whole condition, so the join is dropped. The operators above can then
//! use the table's indexes.
//!
//! The rule must not filter a side whose unmatched rows are output, as in an outer, anti or mark join, nor a join in
//! which NULL matches.

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{SortOptions, sort_limit, take};
use arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{NullEquality, ScalarValue};
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Expr, ExprSchemable, Join, JoinType, LogicalPlan, LogicalPlanBuilder, cast};
use datafusion_functions_aggregate::expr_fn::{array_agg, max, min};
use kelir_functions::{Membership, Type};
use kelir_sql::tree::any_operator;

use crate::Result;
use crate::extension::{Planner, Variant};
use crate::source::{can_skip, scanned_source};
use crate::statistics::Estimate;

/// Reading a smaller source whole takes less time than planning a variant.
const MIN_SOURCE_ROWS: f64 = 5000.0;

/// If more keys are expected, only their range is used.
const MAX_KEYS: f64 = 10_000.0;

/// An array holds all keys, however wrong their estimate was. So they must not come from a larger source.
const MAX_KEY_SOURCE_ROWS: f64 = 1e6;

/// One variant for each side of a join that may be worth filtering, the largest side first.
pub(crate) fn key_filter_variants(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Vec<Variant>> {
    let mut found = Vec::new();
    plan.apply(|node| {
        if let LogicalPlan::Join(join) = node {
            found.extend(filtered_joins(join, planner)?.into_iter().map(|(rows, new)| (rows, node, new)));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let variant = |(_, original, rewritten): (f64, &LogicalPlan, LogicalPlan)| {
        Ok(Variant::new("runtime filter by keys", replaced(plan, original, &rewritten)?))
    };
    found.into_iter().map(variant).collect()
}

/// `plan` with `rewritten` for every copy of `original`, so that a shared subplan stays shared.
pub(super) fn replaced(
    plan: &LogicalPlan,
    original: &LogicalPlan,
    rewritten: &LogicalPlan,
) -> Result<LogicalPlan> {
    let replaced = plan.clone().transform_down_with_subqueries(|node| {
        if node == *original {
            Ok(Transformed::new(rewritten.clone(), true, TreeNodeRecursion::Jump))
        } else {
            Ok(Transformed::no(node))
        }
    });
    Ok(replaced?.data)
}

/// `join` with a filter on one side, for each side that can have one, and the rows of that side without it.
fn filtered_joins(join: &Join, planner: &Planner<'_>) -> Result<Vec<(f64, LogicalPlan)>> {
    use JoinType::*;
    let mut found = Vec::new();
    if join.null_aware || join.null_equality == NullEquality::NullEqualsNull {
        return Ok(found);
    }
    let needs_only_matches = matches!(join.join_type, Inner | LeftSemi | RightSemi);
    if needs_only_matches || matches!(join.join_type, Right | RightAnti | RightMark) {
        let keys: Vec<_> = join.on.iter().map(|(left, right)| [left, right]).collect();
        let is_only_test = join.join_type == LeftSemi && join.filter.is_none();
        if let Some(left) = key_filter(&join.left, &join.right, &keys, planner)? {
            let filtered = if is_only_test && left.is_exact {
                left.plan
            } else {
                LogicalPlan::Join(Join { left: left.plan.into(), ..join.clone() })
            };
            found.push((planner.estimate(&join.left).rows, filtered));
        }
    }
    if needs_only_matches || matches!(join.join_type, Left | LeftAnti | LeftMark) {
        let keys: Vec<_> = join.on.iter().map(|(left, right)| [right, left]).collect();
        let is_only_test = join.join_type == RightSemi && join.filter.is_none();
        if let Some(right) = key_filter(&join.right, &join.left, &keys, planner)? {
            let filtered = if is_only_test && right.is_exact {
                right.plan
            } else {
                LogicalPlan::Join(Join { right: right.plan.into(), ..join.clone() })
            };
            found.push((planner.estimate(&join.right).rows, filtered));
        }
    }
    Ok(found)
}

/// `large` with a filter on its source that keeps at least the rows whose keys occur in `small`, for a variant of
/// a join. Each of `keys` is an expression over `large` and one over `small`.
///
/// `None` unless the filter is expected to spare at least half of the source's rows.
pub fn with_key_filter(
    large: &LogicalPlan,
    small: &LogicalPlan,
    keys: &[[&Expr; 2]],
    planner: &Planner<'_>,
) -> Result<Option<LogicalPlan>> {
    Ok(key_filter(large, small, keys, planner)?.map(|filtered| filtered.plan))
}

/// The large side of a join, with its filter.
struct FilteredSide {
    plan: LogicalPlan,
    /// Whether it has only the rows whose keys occur in the small side.
    is_exact: bool,
}

fn key_filter(
    large: &LogicalPlan,
    small: &LogicalPlan,
    keys: &[[&Expr; 2]],
    planner: &Planner<'_>,
) -> Result<Option<FilteredSide>> {
    let Some(scan) = scan_under(large, planner) else { return Ok(None) };
    let Some((source, _)) = scanned_source(scan) else { return Ok(None) };
    if keys.is_empty() || (source.is_readable() && !can_skip(source.as_ref())) {
        return Ok(None);
    }
    let whole = planner.estimate(scan);
    if whole.rows < MIN_SOURCE_ROWS {
        return Ok(None);
    }
    let side = SmallSide { plan: small, estimate: planner.estimate(small), planner };
    if side.estimate.rows * 2.0 > whole.rows {
        return Ok(None);
    }
    let mut terms = Vec::new();
    for [own, other] in keys {
        if let Some(own) = at_scan(own, large) {
            terms.extend(side.condition(own, other, scan)?);
        }
    }
    // A range is two comparisons, and an array is one call.
    let is_exact = match (keys, &terms[..]) {
        ([[_, key]], [Expr::ScalarFunction(_)]) => fits_array(&key.get_type(small.schema())?),
        _ => false,
    };
    let Some(predicate) = conjunction(terms) else { return Ok(None) };
    let skipping = planner.skipping(scan.clone(), &predicate);
    let filtered = LogicalPlan::Filter(datafusion_expr::Filter::try_new(predicate, skipping.clone().into())?);
    // For a file, only skipped parts save time: the join drops a row as quickly as a filter would.
    if planner.estimate(if source.is_readable() { &skipping } else { &filtered }).rows * 2.0 > whole.rows {
        return Ok(None);
    }
    let replace = |node: LogicalPlan| {
        Ok(if node.inputs().is_empty() { Transformed::yes(filtered.clone()) } else { Transformed::no(node) })
    };
    Ok(Some(FilteredSide { plan: large.clone().transform_up(replace)?.data, is_exact }))
}

/// Whether keys of this type become the items of an array without rounding.
fn fits_array(key: &DataType) -> bool {
    key.is_string() || Type::of_field(&Field::new("", key.clone(), true)).data_type() == *key
}

/// Whether `plan` is a filter by a subquery that a rewrite has added.
pub(super) fn is_added_filter(plan: &LogicalPlan, planner: &Planner<'_>) -> bool {
    let is_added = |part: &Expr| {
        Ok(
            matches!(part, Expr::ScalarSubquery(scalar) if planner.statistics.has_expected_value(&scalar.subquery)),
        )
    };
    matches!(plan, LogicalPlan::Filter(filter) if filter.predicate.exists(is_added).unwrap_or(true))
}

/// The scan under `plan`, if nothing but projections and the query's own filters lie between.
fn scan_under<'a>(plan: &'a LogicalPlan, planner: &Planner<'_>) -> Option<&'a LogicalPlan> {
    match plan {
        LogicalPlan::TableScan(_) => Some(plan),
        _ if is_added_filter(plan, planner) => None,
        LogicalPlan::Filter(_) | LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => {
            scan_under(plan.inputs()[0], planner)
        }
        _ => None,
    }
}

/// `key`, which is over the output of `plan`, as an expression over the scan under it.
///
/// It must be a column, perhaps cast to a wider integer. Anything else could fail for a row that a filter drops.
fn at_scan(key: &Expr, plan: &LogicalPlan) -> Option<Expr> {
    match key {
        Expr::Alias(alias) => at_scan(&alias.expr, plan),
        Expr::Cast(widening) => {
            let from = widening.expr.get_type(plan.schema()).ok()?;
            let to = widening.field.data_type();
            let is_wider =
                from.is_integer() && to.is_signed_integer() && from.primitive_width() < to.primitive_width();
            if !is_wider {
                return None;
            }
            Some(cast(at_scan(&widening.expr, plan)?, to.clone()))
        }
        Expr::Column(column) => {
            let Some(&input) = plan.inputs().first() else { return Some(key.clone()) };
            let i = plan.schema().maybe_index_of_column(column)?;
            match plan {
                LogicalPlan::Projection(projection) => at_scan(&projection.expr[i], input),
                _ => at_scan(&Expr::Column(input.schema().qualified_field(i).into()), input),
            }
        }
        _ => None,
    }
}

/// The small side of a join, which gives subqueries with their expected values.
struct SmallSide<'a> {
    plan: &'a LogicalPlan,
    estimate: Estimate,
    planner: &'a Planner<'a>,
}

impl SmallSide<'_> {
    /// A condition on `own`, an expression over `scan`, that holds wherever it equals `key` for some row of this side.
    fn condition(&self, own: Expr, key: &Expr, scan: &LogicalPlan) -> Result<Option<Expr>> {
        let schema = self.plan.schema();
        let data_type = key.get_type(schema)?;
        let key_type = Type::of_field(&Field::new("", data_type.clone(), true));
        let is_supported = Membership::supports(&key_type) && !key_type.is_float();
        if !is_supported || key.is_volatile() || own.get_type(scan.schema())? != data_type {
            return Ok(None);
        }
        // A side without a sample, such as `VALUES`, is taken to have some of the source's keys.
        let sample = self.planner.sample(key, schema, &self.estimate);
        let sample =
            sample.or_else(|| self.planner.sample(&own, scan.schema(), &self.planner.estimate(scan)));
        let Some(sample) = sample.filter(|sample| !sample.values().is_empty()) else { return Ok(None) };
        let distinct = self.estimate.column(key, schema).and_then(|column| column.distinct);
        let keys = distinct.unwrap_or(f64::INFINITY).min(self.estimate.rows).ceil().max(1.0);
        if keys <= MAX_KEYS && self.is_bounded() {
            let expected = expected_keys(sample.values(), sample.is_complete(), keys as usize)?;
            let array = self.array_of(key, &key_type, &expected)?;
            return Ok(Membership::call(own, array, &key_type));
        }
        // Parts have no ranges of text, and a server has no nanoseconds.
        if key_type == Type::Text || matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _)) {
            return Ok(None);
        }
        let low = self.extreme(min(key.clone()), sample.values(), false)?;
        let high = self.extreme(max(key.clone()), sample.values(), true)?;
        Ok(Some(own.clone().gt_eq(low).and(own.lt_eq(high))))
    }

    fn is_bounded(&self) -> bool {
        let may_be_large = |operator: &LogicalPlan| match scanned_source(operator) {
            Some((source, _)) => source.estimate().rows > MAX_KEY_SOURCE_ROWS,
            None => matches!(operator, LogicalPlan::Unnest(_)),
        };
        self.estimate.exact || !any_operator(self.plan, may_be_large)
    }

    fn array_of(&self, key: &Expr, key_type: &Type, expected: &ArrayRef) -> Result<Expr> {
        let item_type = key_type.data_type();
        let is_held_so = *expected.data_type() == item_type;
        let key = if is_held_so { key.clone() } else { cast(key.clone(), item_type.clone()) };
        let distinct = LogicalPlanBuilder::from(self.plan.clone())
            .project([key.alias("__key")])?
            .aggregate([datafusion_expr::col("__key")], Vec::<Expr>::new())?;
        let array = distinct.aggregate(Vec::<Expr>::new(), [array_agg(datafusion_expr::col("__key"))])?;
        let expected = arrow::compute::cast(expected, &item_type)?;
        Ok(self.planner.subquery(array.build()?, Membership::array(expected)))
    }

    fn extreme(&self, aggregate: Expr, sample: &ArrayRef, is_greatest: bool) -> Result<Expr> {
        let order = SortOptions { descending: is_greatest, nulls_first: false };
        let expected = ScalarValue::try_from_array(&sort_limit(sample, Some(order), Some(1))?, 0)?;
        let plan = LogicalPlanBuilder::from(self.plan.clone()).aggregate(Vec::<Expr>::new(), [aggregate])?;
        Ok(self.planner.subquery(plan.build()?, expected))
    }
}

/// As many values of `sample` as there are `keys`, so that the array's length gives its selectivity.
fn expected_keys(sample: &ArrayRef, is_complete: bool, keys: usize) -> Result<ArrayRef> {
    if is_complete && sample.len() <= keys {
        return Ok(sample.clone());
    }
    let positions = UInt32Array::from_iter_values((0..keys).map(|i| (i * sample.len() / keys) as u32));
    Ok(take(sample, &positions, None)?)
}
