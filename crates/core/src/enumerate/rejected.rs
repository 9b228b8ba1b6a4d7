//! What the whole plan would cost if one operator ran otherwise.

use petgraph::graph::NodeIndex;
use serde::Serialize;

use super::candidates::{Candidate, Candidates, NoPlan, Work};
use super::choose::{Search, Tree};
use crate::Result;
use crate::extension::Alternative;

/// An alternative or a variant that the optimizer did not choose.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rejected {
    /// Where the operator would have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    /// How it would have run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub algorithm: Option<&'static str>,
    /// The cost of the cheapest whole plan that goes this way.
    pub estimated_ms: f64,
}

/// Each rejected alternative takes another search, so a larger search than this lists none.
const MAX_PARTIAL_PLANS: usize = 5000;

fn alternative(candidate: &Candidate) -> Option<&Alternative> {
    match &candidate.work {
        Work::Operator(alternative) => Some(alternative),
        Work::Conversion(_) => None,
    }
}

fn alternative_in(tree: &Tree, node: NodeIndex) -> Option<&Alternative> {
    if tree.node == node
        && let Some(own) = alternative(&tree.candidate)
    {
        return Some(own);
    }
    // A node comes after all that it reads, so `node` cannot be below an earlier one.
    tree.reads.iter().filter(|read| read.node >= node).find_map(|read| alternative_in(read, node))
}

/// The best other way on each platform, cheapest first.
pub(super) fn rejected_alternatives(
    search: &Search<'_>,
    candidates: &Candidates,
    node: NodeIndex,
    chosen: &Candidate,
) -> Result<Vec<Rejected>> {
    if search.size() > MAX_PARTIAL_PLANS {
        return Ok(Vec::new());
    }
    let mut platforms: Vec<u64> =
        candidates.operators.iter().map(|candidate| candidate.platform_bit).collect();
    platforms.sort_unstable();
    platforms.dedup();
    let algorithm = |candidate: &Candidate| alternative(candidate).and_then(|way| way.algorithm);
    let mut all = Vec::new();
    for platform in platforms {
        let allowed = |candidate: &Candidate| {
            candidate.platform_bit == platform
                && (platform != chosen.platform_bit || algorithm(candidate) != algorithm(chosen))
        };
        let other = match search.restricted(node, &allowed).and_then(|search| search.cheapest()) {
            Err(NoPlan::NoPlatform(_)) => continue,
            outcome => outcome?,
        };
        all.extend(alternative_in(&other.tree, node).map(|way| Rejected {
            platform: Some(way.platform.to_string()),
            algorithm: way.algorithm,
            estimated_ms: other.cost.millis,
        }));
    }
    all.sort_by(|a, b| a.estimated_ms.total_cmp(&b.estimated_ms));
    Ok(all)
}
