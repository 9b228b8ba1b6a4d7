//! The chosen plan as a list of steps, grouped into stages.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;

use super::candidates::Candidate;
use super::choose::Tree;
use super::rejected::Rejected;
use crate::graph::{PlanGraph, PlanOperator};

/// An operator or a conversion of the chosen plan.
#[derive(Clone)]
pub(crate) struct Step {
    /// The operator that it runs, or whose output it moves.
    pub operator: Arc<PlanOperator>,
    pub node: NodeIndex,
    pub candidate: Arc<Candidate>,
    /// The positions of the steps that it reads: its inputs, then its scalar subqueries.
    pub reads: Vec<usize>,
    /// Filled in only for `explain`.
    pub rejected: Vec<Rejected>,
    /// Equal for steps that are joined by a platform's own channels, and so run as one.
    pub stage: usize,
}

/// Lists each step after those that it reads. A recomputed node appears once for each reader.
pub(super) fn flatten(root: &Rc<Tree>, graph: &PlanGraph) -> Vec<Step> {
    let mut steps = Vec::new();
    append(root, graph, &mut steps, &mut HashMap::new());
    let mut stages = UnionFind::new(steps.len());
    for (reader, step) in steps.iter().enumerate() {
        for &read in step.reads.iter().filter(|&&read| steps[read].candidate.work.output().platform.is_some())
        {
            stages.union(reader, read);
        }
    }
    for (step, stage) in steps.iter_mut().zip(stages.into_labeling()) {
        step.stage = stage;
    }
    steps
}

fn append(
    tree: &Rc<Tree>,
    graph: &PlanGraph,
    steps: &mut Vec<Step>,
    materialized: &mut HashMap<*const Tree, usize>,
) -> usize {
    if let Some(&step) = materialized.get(&Rc::as_ptr(tree)) {
        return step;
    }
    let reads = tree.reads.iter().map(|read| append(read, graph, steps, materialized)).collect();
    steps.push(Step {
        operator: graph.operators[tree.node].clone(),
        node: tree.node,
        candidate: tree.candidate.clone(),
        reads,
        rejected: Vec::new(),
        stage: 0,
    });
    if tree.is_materialized {
        materialized.insert(Rc::as_ptr(tree), steps.len() - 1);
    }
    steps.len() - 1
}
