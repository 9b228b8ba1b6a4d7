//! What a cancelled stage rules out.
//!
//! A server does not tell which operator of a statement is slow, and it picks its own algorithms whatever Kelir
//! expects. So another spelling of a *suspect* operator would likely be as slow, and the suspects leave that server.
//! They are the joins of the stage. If it has none, they are all its operators that compute something.
//!
//! ```text
//! Aggregate       server                Aggregate       here
//!   Join          server, suspect         Join          here
//!     Filter      server                    Filter      server
//!       Scan a    server                      Scan a    server
//!     Scan b      server                    Scan b      server
//! ```
//!
//! A suspect is known by its kind and its sources, so that no variant of the plan brings it back.

use std::collections::BTreeSet;

use datafusion_expr::{Expr, LogicalPlan};
use serde::Serialize;

use super::fingerprint::source_fingerprints;
use crate::logical::operator_name;
use crate::platform::PlatformId;

/// A stage on a server that was cancelled, because it took far longer than its estimate.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CancelledStage {
    /// Where it ran.
    pub platform: String,
    /// The operators that may have been slow, and so run elsewhere now.
    pub suspects: Vec<String>,
    /// Its cost.
    pub estimated_ms: f64,
    /// How long it had waited for its server.
    pub actual_ms: f64,
    /// Whether it belongs to an earlier run of the same query.
    pub is_remembered: bool,
    #[serde(skip)]
    sources: BTreeSet<u64>,
    #[serde(skip)]
    has_join: bool,
}

impl CancelledStage {
    /// `None` if all of `operators` only pass rows on, so that no plan could do with less.
    pub(crate) fn new(
        platform: &PlatformId,
        operators: &[&LogicalPlan],
        estimated_ms: f64,
        actual_ms: f64,
    ) -> Option<Self> {
        let has_join = operators.iter().any(|operator| is_join(operator));
        let mut suspects = Vec::new();
        let mut sources = BTreeSet::new();
        for operator in operators.iter().filter(|operator| is_suspect(operator, has_join)) {
            suspects.push(operator_name(operator));
            sources.extend(source_fingerprints(operator));
        }
        if suspects.is_empty() {
            return None;
        }
        let platform = platform.to_string();
        Some(Self { platform, suspects, estimated_ms, actual_ms, is_remembered: false, sources, has_join })
    }

    /// Whether running the topmost operator of `plan` on `platform` could be slow for the same reason.
    pub(crate) fn rules_out(&self, plan: &LogicalPlan, platform: &PlatformId) -> bool {
        self.platform == platform.to_string()
            && is_suspect(plan, self.has_join)
            && source_fingerprints(plan).is_subset(&self.sources)
    }
}

fn is_join(plan: &LogicalPlan) -> bool {
    plan.inputs().len() > 1 && !matches!(plan, LogicalPlan::Union(_))
}

fn is_suspect(plan: &LogicalPlan, stage_has_join: bool) -> bool {
    match plan {
        _ if stage_has_join => is_join(plan),
        LogicalPlan::TableScan(_) | LogicalPlan::Limit(_) | LogicalPlan::Union(_) => false,
        LogicalPlan::Projection(projection) => {
            projection.expr.iter().any(|expr| !matches!(expr.clone().unalias(), Expr::Column(_)))
        }
        _ => true,
    }
}
