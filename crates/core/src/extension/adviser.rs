//! Proposing changes to a query's sources, such as an index, which `explain` then prices.

use std::sync::Arc;

use datafusion_expr::LogicalPlan;

use super::planner::Planner;
use crate::source::Source;

/// Proposes changes to the sources of a query. Only `explain` asks, and it reports those that gain much.
pub trait Adviser: Send + Sync + 'static {
    /// What might make the topmost operator of `plan` cheaper. Called for each operator, so it must be quick.
    fn proposals(&self, plan: &LogicalPlan, planner: &Planner<'_>) -> Vec<Proposal>;
}

/// A change that a user could make to a source.
#[derive(Debug, Clone)]
pub struct Proposal {
    /// What the user would gain, as the subject of a sentence: "a B-tree index on pg.public.trees".
    pub description: String,
    /// What makes the change, ready to be pasted. Never a secret.
    pub command: String,
    /// The source that the plan scans.
    pub source: Arc<dyn Source>,
    /// That source after the change, with the same rows and columns. It is neither read nor sampled.
    pub hypothetical: Arc<dyn Source>,
}
