//! Splitting a recursive query into what runs once and what runs at each step.
//!
//! The largest subplans of the recursive term that do not read its work table become inputs, and are stored:
//!
//! ```text
//! RecursiveQuery net                     Recursion net
//!   Filter id = 1                          step: Join ST_Intersects(r.geom, net.geom)
//!     Scan rivers                                  Scan input 1
//!   Join ST_Intersects(r.geom, net.geom)           Scan net
//!     Filter r.width > 5                   Filter id = 1
//!       Scan rivers                          Scan rivers
//!     Scan net                             Filter r.width > 5
//!                                            Scan rivers
//! ```
//!
//! A subplan stays in the step if it is too large for memory, or if a server can search it by an index.
//!
//! This runs after DataFusion's rules, which optimize both terms and push nothing through a `RecursiveQuery`.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_common::Result;
use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_expr::{Extension, LogicalPlan, RecursiveQuery};
use kelir_sql::stack;
use kelir_sql::tree::any_operator;

use super::cutouts::renamed;
use crate::extension::Planner;
use crate::logical::{Recursion, is_shared, output_schema, with_unique_names};
use crate::source::{WorkTable, scan, scanned_source};

/// A stored input may take the memory limit divided by this.
const MEMORY_DIVISOR: f64 = 4.0;

/// Up to this size, fetching a server's rows once is quicker than a statement for each step.
const MAX_FETCHED_BYTES: f64 = 16e6;

/// Replaces each `RecursiveQuery` with a [`Recursion`].
pub(super) fn split_recursions(plan: LogicalPlan, planner: &Planner<'_>) -> Result<LogicalPlan> {
    if !any_operator(&plan, |operator| matches!(operator, LogicalPlan::RecursiveQuery(_))) {
        return Ok(plan);
    }
    // The copies of one query must stay equal, to run as one.
    let mut known: HashMap<LogicalPlan, LogicalPlan> = HashMap::new();
    let replace = |operator: LogicalPlan| {
        let LogicalPlan::RecursiveQuery(query) = &operator else { return Ok(Transformed::no(operator)) };
        if let Some(recursion) = known.get(&operator) {
            return Ok(Transformed::yes(recursion.clone()));
        }
        let recursion = split(query, planner)?;
        known.insert(operator, recursion.clone());
        Ok(Transformed::yes(recursion))
    };
    Ok(stack::with(stack::needed_for(&plan), || plan.transform_up_with_subqueries(replace))?.data)
}

fn split(query: &RecursiveQuery, planner: &Planner<'_>) -> Result<LogicalPlan> {
    let is_own_table =
        |plan: &LogicalPlan| WorkTable::scanned_by(plan).is_some_and(|table| table.name == query.name);
    let mut inputs = vec![query.static_term.as_ref().clone()];
    let mut scans: HashMap<LogicalPlan, LogicalPlan> = HashMap::new();
    let step = query.recursive_term.as_ref().clone().transform_down_with_subqueries(|part| {
        if any_operator(&part, is_own_table) || !is_stored(&part, planner) {
            return Ok(Transformed::no(part));
        }
        // The copies of a shared subplan must stay equal, and no two scans are.
        if let Some(stored) = scans.get(&part) {
            return Ok(Transformed::new(stored.clone(), true, TreeNodeRecursion::Jump));
        }
        let position = inputs.len();
        let schema = with_unique_names(&output_schema(&part));
        let stored = scan(Arc::new(WorkTable::new(format!("input {position}"), position, schema)))?;
        let stored = renamed(stored.schema().columns(), stored, part.schema())?;
        scans.insert(part.clone(), stored.clone());
        inputs.push(part);
        Ok(Transformed::new(stored, true, TreeNodeRecursion::Jump))
    })?;
    let recursion = Recursion {
        name: query.name.clone(),
        inputs,
        step: step.data,
        is_distinct: query.is_distinct,
        schema: query.schema.clone(),
    };
    Ok(LogicalPlan::Extension(Extension { node: Arc::new(recursion) }))
}

/// Whether to compute `part` once, given that it does not read the work table.
fn is_stored(part: &LogicalPlan, planner: &Planner<'_>) -> bool {
    match part {
        LogicalPlan::Subquery(_) => return false,
        // All steps must see the same rows.
        _ if is_shared(part) || !planner.estimate_context().is_repeatable(part) => return true,
        // The work table of an enclosing recursion, which fills only those that it can see.
        _ if WorkTable::scanned_by(part).is_some() => return true,
        _ if any_operator(part, is_cross_join) => return false,
        _ => {}
    }
    let environment = planner.environment;
    let bytes = planner.estimate(part).bytes();
    let is_on_server =
        any_operator(part, |scan| scanned_source(scan).is_some_and(|(source, _)| !source.is_readable()));
    let prefers_server = match &environment.preferred {
        Some(platform) => planner.registry().is_remote(platform),
        None => bytes > MAX_FETCHED_BYTES,
    };
    !(is_on_server && prefers_server) && bytes <= environment.memory.limit() as f64 / MEMORY_DIVISOR
}

/// The work table may be what links the two sides.
fn is_cross_join(plan: &LogicalPlan) -> bool {
    matches!(plan, LogicalPlan::Join(join) if join.on.is_empty() && join.filter.is_none())
}
