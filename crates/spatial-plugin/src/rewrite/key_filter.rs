//! Filters the large side of a spatial join by the small side's keys, where the join also has equalities.
//!
//! ```text
//! SpatialJoin: ST_Covers(p.g, t.g), p.id = t.park   =>   SpatialJoin: ST_Covers(p.g, t.g), p.id = t.park
//!   Scan: p                                                Scan: p
//!   Scan: pg.t                                             Filter: t.park = ANY (SELECT array_agg(id) FROM p)
//!                                                            Scan: pg.t
//! ```
//!
//! The rule must not filter a side whose unmatched rows are output, nor either side of a kNN join.

use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::{Planner, with_key_filter};
use kelir_core::{JoinType, Result};

use crate::operators::{JoinSide, SpatialJoin, into_plan};

/// The rows of the `large` side, and the join with a filter on that side.
pub(super) fn with_keys(
    join: &SpatialJoin,
    large: JoinSide,
    planner: &Planner<'_>,
) -> Result<Option<(f64, LogicalPlan)>> {
    let is_semi = matches!(join.join_type, JoinType::LeftSemi | JoinType::RightSemi);
    let needs_all = join.preserves(large) || (join.kept_side() == Some(large) && !is_semi);
    if needs_all || join.neighbour_side().is_some() {
        return Ok(None);
    }
    let equalities = join.residual().iter().filter_map(|term| join.equality(term));
    let keys: Vec<_> =
        equalities.map(|sides| [sides[large as usize], sides[large.other() as usize]]).collect();
    let Some(filtered) = with_key_filter(join.input(large), join.input(large.other()), &keys, planner)?
    else {
        return Ok(None);
    };
    let rows = planner.estimate(join.input(large)).rows;
    let mut join = join.clone();
    join.inputs[large as usize] = filtered;
    Ok(Some((rows, into_plan(join))))
}
