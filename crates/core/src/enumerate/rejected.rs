//! What the whole plan would cost if one operator ran otherwise.

use petgraph::graph::NodeIndex;

use super::Work;
use super::choose::{NoPlan, Search, Tree};
use super::offers::{Offer, Offers};
use crate::Result;
use crate::explain::Rejected;
use crate::mapping::Alternative;

/// Each answer takes another search, which beyond this size would make `explain` slow.
const MOST_PARTIAL_PLANS: usize = 5000;

fn alternative(offer: &Offer) -> Option<&Alternative> {
    match &offer.work {
        Work::Operator(alternative) => Some(alternative),
        Work::Conversion(_) => None,
    }
}

fn way_of(tree: &Tree, node: NodeIndex) -> Option<&Alternative> {
    let own = alternative(&tree.offer).filter(|_| tree.node == node);
    // A node comes after all that it reads.
    own.or_else(|| tree.reads.iter().filter(|read| read.node >= node).find_map(|read| way_of(read, node)))
}

/// The best other way on each platform, cheapest first.
pub(super) fn rejected(
    search: &Search<'_>,
    offers: &Offers,
    node: NodeIndex,
    chosen: &Offer,
) -> Result<Vec<Rejected>> {
    if search.size() > MOST_PARTIAL_PLANS {
        return Ok(Vec::new());
    }
    let mut platforms: Vec<u64> = offers.operators.iter().map(|offer| offer.platform).collect();
    platforms.sort_unstable();
    platforms.dedup();
    let algorithm = |offer: &Offer| alternative(offer).and_then(|way| way.algorithm);
    let mut all = Vec::new();
    for platform in platforms {
        let allowed = |offer: &Offer| {
            offer.platform == platform
                && (platform != chosen.platform || algorithm(offer) != algorithm(chosen))
        };
        let other = match search.restricted(node, &allowed).and_then(|search| search.cheapest()) {
            Err(NoPlan::NoPlatform(_)) => continue,
            outcome => outcome?,
        };
        all.extend(way_of(&other.tree, node).map(|way| Rejected {
            platform: Some(way.platform.to_string()),
            algorithm: way.algorithm,
            estimated_ms: other.price.1,
        }));
    }
    all.sort_by(|a, b| a.estimated_ms.total_cmp(&b.estimated_ms));
    Ok(all)
}
