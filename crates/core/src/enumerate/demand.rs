//! The *demand* for a node: the share of its output that is read before a limit stops the query.
//!
//! ```text
//! Limit 10
//!   Join, 2,000 rows         1%, or all
//!     Scan a                 1% as the probe side, or all as the build side
//!     Scan b                 the same
//! ```
//!
//! The demand depends on the algorithms above, which are chosen later. So a pass from the root down lists the shares
//! that each node may be asked for, and the search keeps the cheapest partial plan for each.

use datafusion_expr::{FetchType, LogicalPlan, SkipType};
use petgraph::graph::NodeIndex;

use crate::graph::{PlanGraph, Role};
use crate::runtime::BATCH_ROWS;

/// The demand for every row.
pub(super) const ALL_ROWS: f64 = 1.0;

/// Each share multiplies the partial plans of a node. One that is left out is served by the next larger one.
const MAX_SHARES: usize = 4;

/// A limit is taken to read this many times its share, since the rows that pass are seldom spread evenly.
const UNEVENNESS: f64 = 2.0;

/// The shares that each node may be asked for, by the node's index. Each list ascends, and ends in [`ALL_ROWS`].
pub(super) fn demands(graph: &PlanGraph) -> Vec<Vec<f64>> {
    let mut demands = vec![vec![ALL_ROWS]; graph.operators.node_count()];
    for reader in graph.operators.node_indices().rev() {
        for (role, read) in graph.reads(reader) {
            // A shared node may be materialized, which reads all of it.
            if !matches!(role, Role::Input(_)) || graph.readers(read) > 1 {
                continue;
            }
            let asked = demands[reader.index()].iter().map(|&share| input_demand(graph, reader, share));
            let mut shares: Vec<f64> = asked.collect();
            shares.extend([first_batch(graph, read).max(shares[0]), ALL_ROWS]);
            shares.sort_by(f64::total_cmp);
            shares.dedup();
            while shares.len() > MAX_SHARES {
                shares.remove(1);
            }
            demands[read.index()] = shares;
        }
    }
    demands
}

/// The share of a pipelined input that `node` reads to give `share` of its own output.
pub(super) fn input_demand(graph: &PlanGraph, node: NodeIndex, share: f64) -> f64 {
    if let LogicalPlan::Limit(limit) = &graph.operators[node].expected
        && let Ok(SkipType::Literal(skip)) = limit.get_skip_type()
        && let Some(&(_, input)) = graph.reads(node).first()
    {
        let rows = graph.operators[input].estimate.rows.max(1.0);
        let fetch = match limit.get_fetch_type() {
            Ok(FetchType::Literal(Some(fetch))) => fetch as f64,
            _ => rows,
        };
        return (UNEVENNESS * (skip as f64 + share * fetch) / rows).min(ALL_ROWS);
    }
    share
}

/// The share of the output of `node` that fills one batch, which is the least that a stream carries.
pub(super) fn first_batch(graph: &PlanGraph, node: NodeIndex) -> f64 {
    (BATCH_ROWS as f64 / graph.operators[node].estimate.rows.max(1.0)).min(ALL_ROWS)
}
