//! The chosen plan as a list of steps, grouped into stages.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;

use super::choose::Tree;
use super::graph::{Operator, PlanGraph};
use super::offers::Offer;
use crate::channel::{Channel, Conversion};
use crate::explain::Rejected;
use crate::mapping::{Alternative, Runner};

#[derive(Clone)]
pub(crate) enum Work {
    Operator(Alternative),
    Conversion(Conversion),
}

impl Work {
    pub fn output(&self) -> &Channel {
        match self {
            Work::Operator(alternative) => &alternative.output,
            Work::Conversion(conversion) => &conversion.to,
        }
    }

    pub fn runner(&self) -> &Runner {
        match self {
            Work::Operator(alternative) => &alternative.run,
            Work::Conversion(conversion) => &conversion.run,
        }
    }

    /// How many of the steps that it reads are inputs. The rest are scalar subqueries.
    pub fn arity(&self) -> usize {
        match self {
            Work::Operator(alternative) => alternative.inputs.len(),
            Work::Conversion(_) => 1,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Step {
    /// The operator that it runs, or whose output it moves.
    pub operator: Arc<Operator>,
    pub node: NodeIndex,
    pub offer: Arc<Offer>,
    pub reads: Vec<usize>,
    /// Filled in only for `explain`.
    pub rejected: Vec<Rejected>,
    /// Equal for steps that are joined by a platform's own channels, and so run as one.
    pub stage: usize,
}

pub(super) fn flatten(root: &Rc<Tree>, graph: &PlanGraph) -> Vec<Step> {
    let mut steps = Vec::new();
    append(root, graph, &mut steps, &mut HashMap::new());
    let mut stages = UnionFind::new(steps.len());
    for (reader, step) in steps.iter().enumerate() {
        for &read in step.reads.iter().filter(|&&read| steps[read].offer.work.output().platform.is_some()) {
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
    stored: &mut HashMap<*const Tree, usize>,
) -> usize {
    if let Some(&step) = stored.get(&Rc::as_ptr(tree)) {
        return step;
    }
    let reads = tree.reads.iter().map(|read| append(read, graph, steps, stored)).collect();
    steps.push(Step {
        operator: graph.operators[tree.node].clone(),
        node: tree.node,
        offer: tree.offer.clone(),
        reads,
        rejected: Vec::new(),
        stage: 0,
    });
    if tree.stored {
        stored.insert(Rc::as_ptr(tree), steps.len() - 1);
    }
    steps.len() - 1
}
