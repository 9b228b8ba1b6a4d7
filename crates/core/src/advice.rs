//! Finding out which changes to its sources would make a query much cheaper.
//!
//! Plugins [propose](crate::plugin::Adviser) the changes. For each, the bound plan gets the hypothetical source in
//! place of the real one, and is planned again with the samples that were already drawn. No source is asked anything.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_expr::LogicalPlan;
use kelir_sql::stack;
use serde::Serialize;

use crate::Result;
use crate::enumerate::choose_plan;
use crate::extension::{Environment, Planner, Proposal};
use crate::platform::Cost;
use crate::query::Query;
use crate::rewrite::{rewrite_after_sampling, rewrite_before_sampling};
use crate::source::{SourceTable, with_tables};

/// Estimates are too rough for a smaller gain to be worth a user's trouble.
const MIN_SPEEDUP: f64 = 5.0;

/// Each candidate takes a whole planning, so only so many are tried.
const MAX_CANDIDATES: usize = 12;

/// A change to a source that is expected to make a query at least five times cheaper.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// What the change is, such as "a GiST index on pg.public.trees".
    pub description: String,
    /// What makes the change: SQL for a server, or a line for a POSIX shell.
    pub command: String,
    /// The cost of the best plan after the change.
    pub estimated_ms: f64,
    /// How many times cheaper the query would be, counting the overhead that no plan avoids.
    pub speedup: f64,
}

/// The proposals that have one command. There are several if a query opens a table more than once.
struct Candidate {
    first: Proposal,
    /// The hypothetical tables, by the addresses of the sources that they replace.
    tables: HashMap<usize, Arc<SourceTable>>,
}

/// The best advice for each source of `query`, the greatest gain first.
pub(crate) fn advise(query: &Query<'_>) -> Vec<Advice> {
    let Some(bound) = &query.bound else { return Vec::new() };
    stack::with(stack::needed_for(bound), || best_advice(query, bound)).unwrap_or_else(|error| {
        tracing::debug!("no advice: {error}");
        Vec::new()
    })
}

fn best_advice(query: &Query<'_>, bound: &LogicalPlan) -> Result<Vec<Advice>> {
    let candidates = candidates(&query.plan, &query.planner)?;
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    // Starting, connecting and planning are in no plan's cost, and take as long after any change.
    let overhead = Cost::of("query.overhead", 1.0);
    let overhead_ms = query.planner.registry().profile_of(None).milliseconds(&overhead)?;
    // The plan that ran may have been chosen again, with a part of its work already done.
    let present_ms = overhead_ms + cost_with(&HashMap::new(), bound, &query.planner)?;
    if present_ms < MIN_SPEEDUP * overhead_ms {
        return Ok(Vec::new());
    }

    let mut found = Vec::new();
    for Candidate { first, tables } in candidates {
        // A change can leave a pinned query without a plan.
        let Ok(estimated_ms) = cost_with(&tables, bound, &query.planner) else { continue };
        let speedup = present_ms / (overhead_ms + estimated_ms);
        if speedup >= MIN_SPEEDUP {
            let Proposal { description, command, source, .. } = first;
            found.push((source.name(), Advice { description, command, estimated_ms, speedup }));
        }
    }
    found.sort_by(|(_, a), (_, b)| b.speedup.total_cmp(&a.speedup));
    let mut advised = HashSet::new();
    found.retain(|(source, _)| advised.insert(source.clone()));
    Ok(found.into_iter().map(|(_, advice)| advice).collect())
}

/// What the plugins propose for `plan`, for the largest sources first.
fn candidates(plan: &LogicalPlan, planner: &Planner<'_>) -> Result<Vec<Candidate>> {
    let mut proposals = Vec::new();
    plan.apply_with_subqueries(|operator| {
        for adviser in &planner.registry().advisers {
            proposals.extend(adviser.proposals(operator, planner));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    let mut candidates: Vec<Candidate> = Vec::new();
    // From the sources up, since a filter beside its scan is the likeliest to gain.
    for proposal in proposals.into_iter().rev() {
        let address = Arc::as_ptr(&proposal.source).addr();
        let table = SourceTable::new(proposal.hypothetical.clone());
        match candidates.iter_mut().find(|known| known.first.command == proposal.command) {
            Some(known) => {
                known.tables.insert(address, table);
            }
            None => candidates.push(Candidate { first: proposal, tables: HashMap::from([(address, table)]) }),
        }
    }
    let rows = |candidate: &Candidate| candidate.first.source.estimate().rows;
    candidates.sort_by(|a, b| rows(b).total_cmp(&rows(a)));
    candidates.truncate(MAX_CANDIDATES);
    Ok(candidates)
}

/// The cost of the best plan for `bound`, if it read `tables` in place of some of its sources.
fn cost_with(
    tables: &HashMap<usize, Arc<SourceTable>>,
    bound: &LogicalPlan,
    original: &Planner<'_>,
) -> Result<f64> {
    // The real planning has given any warning already.
    let environment = Environment { on_warning: Arc::new(|_| ()), ..original.environment.clone() };
    let mut planner = Planner::new(&environment, original.was_declined())?;
    let plan = rewrite_before_sampling(with_tables(bound.clone(), tables)?, &planner)?;
    for (address, sampled) in &original.statistics.sampled {
        let address = tables.get(address).map_or(*address, |table| table.address());
        planner.statistics.sampled.insert(address, sampled.clone());
    }
    let plan = rewrite_after_sampling(plan, &planner)?;
    let chosen = stack::with(stack::needed_for(&plan), || choose_plan(&plan, &planner, false))?;
    Ok(chosen.estimated_ms)
}
