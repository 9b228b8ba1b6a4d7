//! The chosen plan as a list of steps, grouped into stages.

use std::collections::HashMap;
use std::rc::Rc;

use petgraph::graph::NodeIndex;
use petgraph::unionfind::UnionFind;

use super::choose::Tree;
use crate::channel::{Channel, Conversion};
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

pub(crate) struct Step {
    /// The operator that it runs, or whose output it moves.
    pub node: NodeIndex,
    pub work: Work,
    pub estimated_ms: f64,
    pub reads: Vec<usize>,
    /// Equal for steps that are joined by a platform's own channels, and so run as one.
    pub stage: usize,
}

pub(super) fn flatten(root: &Rc<Tree>) -> Vec<Step> {
    let mut steps = Vec::new();
    append(root, &mut steps, &mut HashMap::new());
    let mut stages = UnionFind::new(steps.len());
    for (reader, step) in steps.iter().enumerate() {
        for &read in step.reads.iter().filter(|&&read| steps[read].work.output().platform.is_some()) {
            stages.union(reader, read);
        }
    }
    for (step, stage) in steps.iter_mut().zip(stages.into_labeling()) {
        step.stage = stage;
    }
    steps
}

fn append(tree: &Rc<Tree>, steps: &mut Vec<Step>, stored: &mut HashMap<*const Tree, usize>) -> usize {
    if let Some(&step) = stored.get(&Rc::as_ptr(tree)) {
        return step;
    }
    let reads = tree.reads.iter().map(|read| append(read, steps, stored)).collect();
    steps.push(Step { node: tree.node, work: tree.work.clone(), estimated_ms: tree.own_ms, reads, stage: 0 });
    if tree.stored {
        stored.insert(Rc::as_ptr(tree), steps.len() - 1);
    }
    steps.len() - 1
}
