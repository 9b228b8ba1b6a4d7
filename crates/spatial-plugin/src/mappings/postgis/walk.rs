//! How many rows a search for nearest neighbours *walks*: takes from a table's index, until enough pass the filters.
//!
//! ```text
//!   probe . . . . . . . . . . x x x        x passes the filter
//! ```
//!
//! If the filters do not depend on place, that is `k` over their selectivity. If they do, it is every row that is
//! nearer than those that pass, which can be most of the table. The samples tell the two cases apart.

use kelir_core::Expr;
use kelir_core::JoinType;
use kelir_core::plugin::common::DFSchema;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::conjunction;
use kelir_core::plugin::{Estimate, Node, Sample};
use kelir_geometry::join::Condition;
use kelir_geometry::{Bounds, Metric};
use kelir_platform_postgis::TableAccess;

use crate::estimate::METRES_PER_DEGREE;
use crate::operators::{JoinSide, SpatialCondition, SpatialJoin, SpatialRelation};
use crate::wkb_column::layer;

/// Each probe is measured against the whole sample of the table, so only so many are.
const MAX_PROBES: usize = 32;

/// A filter that keeps less than this share, and of which the sample shows no rows, may well depend on place.
const MAX_RARE_SHARE: f64 = 0.01;

/// If no sampled row passes in this share of the table, that part is taken to hold none that does.
const MIN_CERTAIN_GAP: f64 = 0.2;

/// Whether `node` is a table under filters that drop some of its rows.
pub(super) fn is_filtered_table(node: &Node<'_>) -> bool {
    TableAccess::of(node).is_some_and(|table| node.estimate().rows < table.rows())
}

/// A search in the table under `input`, which has `schema`.
pub(super) struct Walk<'a> {
    pub input: Node<'a>,
    pub schema: &'a DFSchema,
    pub geometry: &'a Expr,
    pub probes: Option<Sample>,
    /// The rows of `input` that each probe needs.
    pub wanted: f64,
    /// The distance at which a search ends, in the units of the coordinates.
    pub reach: f64,
}

impl Walk<'_> {
    /// The mean rows for one probe.
    pub fn rows(&self) -> f64 {
        let passing = self.input.estimate().rows.max(1.0);
        let all = TableAccess::of(&self.input).map_or(passing, |table| table.rows());
        let if_independent = (self.wanted * all / passing).min(all);
        if passing >= all {
            return if_independent;
        }
        match self.share_in_the_way(all) {
            Some(share) => (if_independent + share * all).min(all),
            // Between the best case and the worst.
            None if passing < MAX_RARE_SHARE * all && self.reach.is_infinite() => {
                (if_independent * all).sqrt()
            }
            None => if_independent,
        }
    }

    /// The share of the table that is nearer to a probe than any row that passes. `None` if no sample tells.
    fn share_in_the_way(&self, table_rows: f64) -> Option<f64> {
        let column = position_read_by(self.geometry, self.schema)?;
        let passing = self.input.estimate().columns.get(column)?.sample.as_ref()?;
        let all = unfiltered_sample(self.input, column)?;
        if passing.draw() == all.draw() {
            return None;
        }
        let probes = boxes(self.probes.as_ref().unwrap_or(all))?;
        let probes = Vec::from_iter(probes.iter().step_by(probes.len().div_ceil(MAX_PROBES)));
        let passing = boxes(passing)?;
        let all = boxes(all)?;
        let nearer = |probe: &Bounds| {
            let nearest = passing.iter().map(|row| probe.distance(row)).fold(self.reach, f64::min);
            all.iter().filter(|row| probe.distance(row) < nearest).count() as f64 / all.len() as f64
        };
        let shares = Vec::from_iter(probes.iter().copied().map(nearer));
        let share = shares.iter().sum::<f64>() / probes.len() as f64;
        // A sample of n rows has gaps of about 1/n of the table wherever they lie, and fewer probes vary more.
        let by_chance = (2.0 + 4.0 / (probes.len() as f64).sqrt()) / passing.len() as f64;
        if share <= by_chance {
            return Some(0.0);
        }
        // Where the sample shows no row that passes, such rows may only be rare. The walk then meets one after as
        // many rows as the sample shows there. The wider the gap, the likelier it is that there are really none.
        let sampled_share = (all.len() as f64 / table_rows).min(1.0);
        let walked = |gap: &f64| gap * sampled_share.powf(1.0 - (gap / MIN_CERTAIN_GAP).min(1.0));
        Some(shares.iter().map(walked).sum::<f64>() / probes.len() as f64)
    }
}

/// The rows that all probes of a kNN join walk, in the table on the side `inner`. `None` for any other join.
pub(super) fn rows_of_join(
    node: &Node<'_>,
    join: &SpatialJoin,
    condition: &SpatialCondition,
    inner: JoinSide,
) -> Option<f64> {
    let Condition::Nearest { metric, k, limit } = condition.relation.condition() else {
        return None;
    };
    let inputs = node.inputs();
    let outer = inputs[inner.other() as usize].estimate();
    let outer_schema = join.input(inner.other()).schema();
    // A limit on the distance ends the search, however few pairs pass.
    let passing = if limit.is_finite() { 1.0 } else { share_of_pairs(node, join, condition).unwrap_or(1.0) };
    let walk = Walk {
        input: inputs[inner as usize],
        schema: join.input(inner).schema(),
        geometry: &condition.b,
        probes: node.planner().estimate_column(&condition.a, outer_schema, outer).sample,
        wanted: k as f64 / passing.max(f64::EPSILON),
        reach: if metric == Metric::Planar { limit } else { limit / METRES_PER_DEGREE },
    };
    Some(outer.rows * walk.rows())
}

/// The share of pairs that pass the terms which apply before the neighbours are counted, if there are any.
fn share_of_pairs(node: &Node<'_>, join: &SpatialJoin, condition: &SpatialCondition) -> Option<f64> {
    let mut terms =
        Vec::from_iter(join.residual().iter().filter(|term| join.equality(term).is_some()).cloned());
    if let SpatialRelation::LateralNearest(lateral) = &condition.relation {
        terms.extend(lateral.filter.clone());
    }
    let terms = conjunction(terms)?;
    let [left, right] = JoinSide::BOTH.map(|side| node.inputs()[side as usize].estimate());
    let pairs = Estimate::joined(JoinType::Inner, left, right, left.rows * right.rows);
    Some(node.planner().selectivity(&terms, &join.both_schemas().ok()?, &pairs))
}

/// The position of the column that `expr` reads, if it reads only one.
fn position_read_by(expr: &Expr, schema: &DFSchema) -> Option<usize> {
    let columns = Vec::from_iter(expr.column_refs());
    let [column] = columns[..] else { return None };
    schema.maybe_index_of_column(column)
}

/// The sample that a column of `node` has in the scan below its filters and projections.
fn unfiltered_sample(node: Node<'_>, column: usize) -> Option<&Sample> {
    let Some(&input) = node.inputs().first() else {
        return node.estimate().columns.get(column)?.sample.as_ref();
    };
    let below = match node.plan() {
        LogicalPlan::Projection(projection) => {
            position_read_by(projection.expr.get(column)?, projection.input.schema())?
        }
        _ => column,
    };
    unfiltered_sample(input, below)
}

/// The boxes of the sampled geometries, of which there is at least one.
fn boxes(sample: &Sample) -> Option<Vec<Bounds>> {
    let mut boxes = layer(sample.values()).ok()?.bounds().to_vec();
    boxes.retain(|bounds| !bounds.is_empty());
    (!boxes.is_empty()).then_some(boxes)
}
