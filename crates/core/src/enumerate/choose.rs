//! Choosing a platform, an algorithm and the channels for each operator, by dynamic programming.
//!
//! A *partial plan* runs one node and everything below it. Each node gets a table of them, from the sources up:
//! every candidate of the node is combined with the tables of its inputs, and conversions then extend the results
//! to other channels. Two partial plans are *interchangeable* if they end in the same channel, meet the same
//! [demand](super::demand), use the same platforms and read shared nodes in the same way. Costs add up, so only the
//! cheaper of the two is kept. A plan that uses other platforms is dropped too, if starting those could not make up
//! the difference. So is one that already costs more than the best variant of the query so far.
//!
//! That finds the cheapest combination of candidates while no table exceeds the beam width of 512. A larger table is
//! cut down by cost, and the result is then a valid plan that may not be the cheapest.
//!
//! # A shared node
//!
//! ```text
//!        Join (10 ms)
//!        /          \
//!   Filter A (1)   Filter B (2)
//!        \          /
//!       S: an aggregate over a scan (40 ms, and 5 ms more to store its output)
//! ```
//!
//! Both filters read S. Either each recomputes it, or S is *materialized*: run once and stored. Charging the 45 ms
//! for that to each reader would count them twice. So they are *deferred*, and each partial plan records which
//! choice it has made and what fraction of the readers of S it holds:
//!
//! | Table of | Choice for S | Cost | Deferred | Readers of S |
//! |---|---|---|---|---|
//! | S | recompute | 40 | 0 | 1/2 |
//! | S | materialize | 0 | 45 | 1/2 |
//! | Filter A | recompute | 41 | 0 | 1/2 |
//! | Filter A | materialize | 1 | 45 | 1/2 |
//! | Filter B | recompute | 42 | 0 | 1/2 |
//! | Filter B | materialize | 2 | 45 | 1/2 |
//!
//! The join combines only plans that have made the same choice. Their fractions add up to 1 there, so the deferred
//! cost is paid and the choice is forgotten. Recomputing costs 41 + 42 + 10 = 93, and materializing costs
//! 1 + 2 + 10 + 45 = 58. The two plans are now interchangeable, and the second is kept. If storing took 50 ms, it
//! would cost 103 and lose.
//!
//! If S is not repeatable, as with `random()`, recomputing is no choice: its readers must see the same rows.

use std::rc::Rc;
use std::sync::Arc;

use petgraph::graph::NodeIndex;

use super::candidates::{Candidate, Candidates, NoPlan, Work, startup_millis};
use super::demand::{ALL_ROWS, input_demand};
use super::partial::{PlanCost, SharedRead, State, Table};
use crate::extension::Planner;
use crate::graph::{PlanGraph, Role};
use crate::logical::operator_name;
use crate::platform::Channel;
use crate::{Error, Result};

/// A build side up to this size is materialized before its operator starts, so that the rest of the query can be
/// planned again once its cardinality is known.
const MAX_CHECKED_BYTES: f64 = 64e6;

/// A partial plan: one step, with the partial plans that it reads.
pub(super) struct Tree {
    pub node: NodeIndex,
    pub candidate: Arc<Candidate>,
    pub reads: Vec<Rc<Tree>>,
    /// Whether it runs once, and several readers read its stored output.
    pub is_materialized: bool,
}

type Plans = Table<Rc<Tree>>;

impl Plans {
    fn ending_in<'a>(&'a self, channel: &'a Channel) -> impl Iterator<Item = &'a (State, Rc<Tree>)> {
        self.0.iter().filter(move |(_, tree)| tree.candidate.work.output() == channel)
    }
}

/// A whole plan, which ends in a stream.
pub(super) struct WholePlan {
    pub tree: Rc<Tree>,
    pub cost: PlanCost,
    pub platforms: u64,
}

/// The table of partial plans for each node of a graph.
#[derive(Clone)]
pub(super) struct Search<'a> {
    graph: &'a PlanGraph,
    planner: &'a Planner<'a>,
    candidates: &'a [Candidates],
    /// The milliseconds that each platform takes to start.
    startups: Vec<f64>,
    /// Only plans that cost less are wanted.
    bound: Option<PlanCost>,
    tables: Vec<Rc<Plans>>,
}

impl<'a> Search<'a> {
    pub fn new(
        graph: &'a PlanGraph,
        planner: &'a Planner<'a>,
        candidates: &'a [Candidates],
        bound: Option<PlanCost>,
    ) -> Result<Self, NoPlan> {
        let registry = planner.registry();
        let startups = (0..registry.platforms.len()).map(|i| startup_millis(registry, 1 << i));
        let startups = startups.collect::<Result<_>>()?;
        let mut search = Self { graph, planner, candidates, startups, bound, tables: Vec::new() };
        for id in graph.operators.node_indices() {
            search.tables.push(search.plans_for(id, &|_| true)?);
        }
        Ok(search)
    }

    /// The number of partial plans, a measure of what repeating the search would cost.
    pub fn size(&self) -> usize {
        self.tables.iter().map(|plans| plans.0.len()).sum()
    }

    /// The same search with only the `allowed` ways to run one operator.
    pub fn restricted(&self, node: NodeIndex, allowed: &dyn Fn(&Candidate) -> bool) -> Result<Self, NoPlan> {
        let mut search = self.clone();
        search.tables[node.index()] = search.plans_for(node, allowed)?;
        for id in self.graph.operators.node_indices().skip(node.index() + 1) {
            let has_changed =
                |read: NodeIndex| !Rc::ptr_eq(&search.tables[read.index()], &self.tables[read.index()]);
            if self.graph.reads(id).iter().any(|(_, read)| has_changed(*read)) {
                search.tables[id.index()] = search.plans_for(id, &|_| true)?;
            }
        }
        Ok(search)
    }

    /// The cheapest whole plan, with the start-up costs of its platforms.
    pub fn cheapest(&self) -> Result<WholePlan, NoPlan> {
        let registry = self.planner.registry();
        let mut best: Option<WholePlan> = None;
        for (state, tree) in self.tables[self.graph.root.index()].ending_in(&Channel::STREAM) {
            let startup = startup_millis(registry, state.platforms)?;
            let cost = state.cost + PlanCost::of_millis(startup);
            if best.as_ref().is_none_or(|best| cost < best.cost) {
                best = Some(WholePlan { tree: tree.clone(), cost, platforms: state.platforms });
            }
        }
        best.ok_or_else(|| {
            NoPlan::NoPlatform(Error::Query(
                "the result cannot be fetched from the platform that makes it".into(),
            ))
        })
    }

    fn plans_for(&self, node: NodeIndex, allowed: &dyn Fn(&Candidate) -> bool) -> Result<Rc<Plans>, NoPlan> {
        let mut plans = Table(Vec::new());
        for candidate in self.candidates[node.index()].operators.iter().filter(|candidate| allowed(candidate))
        {
            self.extend(node, candidate, &mut plans)?;
        }
        if plans.0.is_empty() {
            let name = operator_name(&self.graph.operators[node].plan);
            return Err(NoPlan::NoPlatform(Error::Query(format!(
                "the input of this {name} cannot be moved to a platform that may run it"
            ))));
        }
        self.prune(&mut plans);
        self.convert(node, &mut plans);
        self.prune(&mut plans);
        if self.graph.readers(node) > 1 {
            plans = with_sharing_choices(self.graph, node, plans);
            self.convert(node, &mut plans);
        }
        plans.limit_to_beam();
        Ok(Rc::new(plans))
    }

    fn prune(&self, plans: &mut Plans) {
        if let Some(bound) = self.bound {
            plans.0.retain(|(state, _)| state.lower_bound() < bound);
        }
        plans.drop_dominated(&self.startups, |a, b| a.candidate.has_output_of(&b.candidate));
    }

    /// The plans for a build side. A small one of uncertain cardinality must pass through memory, where it is counted.
    fn build_side_plans(&self, node: NodeIndex) -> Rc<Plans> {
        let estimate = &self.graph.operators[node].estimate;
        let plans = &self.tables[node.index()];
        let max_bytes = MAX_CHECKED_BYTES.min(self.planner.environment.memory.limit() as f64 / 16.0);
        if estimate.exact || estimate.bytes() > max_bytes {
            return plans.clone();
        }
        let mut through_memory = Table(plans.ending_in(&Channel::MEMORY).cloned().collect());
        self.convert(node, &mut through_memory);
        Rc::new(through_memory)
    }

    /// Adds to `plans` each way to run `candidate` on top of the partial plans of what it reads.
    fn extend(&self, node: NodeIndex, candidate: &Arc<Candidate>, plans: &mut Plans) -> Result<()> {
        let Work::Operator(alternative) = &candidate.work else {
            return Err(Error::internal("a conversion was offered as an operator"));
        };
        let alone = State {
            cost: PlanCost {
                operators_off_platform: candidate.is_off_platform.into(),
                millis: candidate.millis,
            },
            platforms: candidate.platform_bit,
            pending: Vec::new(),
        };
        let runs_once = self.graph.has_single_path_to_root(node);
        let mut partial: Table<Vec<Rc<Tree>>> = Table(vec![(alone, Vec::new())]);
        for (role, read) in self.graph.reads(node) {
            let channel = match role {
                Role::Input(i) => alternative
                    .inputs
                    .get(i)
                    .ok_or_else(|| Error::internal("an alternative lacks an input channel"))?,
                Role::Scalar(_) => &Channel::MEMORY,
            };
            let is_build_side = alternative.build_side.map(Role::Input) == Some(role);
            let inputs =
                if is_build_side { self.build_side_plans(read) } else { self.tables[read.index()].clone() };
            let demand = match role {
                Role::Input(i) if alternative.pipelining.includes(i) => {
                    input_demand(self.graph, node, candidate.share)
                }
                _ => ALL_ROWS,
            };
            let mut longer = Table(Vec::new());
            for (state, trees) in &partial.0 {
                for (merged, tree) in inputs
                    .ending_in(channel)
                    .filter(|(_, tree)| tree.candidate.share >= demand)
                    .filter_map(|(next, tree)| Some((state.merged(next, runs_once)?, tree)))
                {
                    longer.insert_if_cheaper(
                        merged,
                        |_| true,
                        || trees.iter().chain([tree]).cloned().collect(),
                    );
                }
            }
            longer.limit_to_beam();
            partial = longer;
        }
        for (state, reads) in partial.0 {
            let tree = || Rc::new(Tree { node, candidate: candidate.clone(), reads, is_materialized: false });
            plans.insert_if_cheaper(state, |kept| kept.candidate.has_output_of(candidate), tree);
        }
        Ok(())
    }

    /// Adds the cheapest way to each channel that conversions lead to.
    fn convert(&self, node: NodeIndex, plans: &mut Plans) {
        let mut unexplored = plans.0.clone();
        while let Some((state, tree)) = unexplored.pop() {
            for candidate in &self.candidates[node.index()].conversions {
                let Work::Conversion(conversion) = &candidate.work else { continue };
                if conversion.from != *tree.candidate.work.output() || tree.candidate.share < candidate.share
                {
                    continue;
                }
                let state = State {
                    cost: state.cost + PlanCost::of_millis(candidate.millis),
                    platforms: state.platforms | candidate.platform_bit,
                    pending: state.pending.clone(),
                };
                let moved = Rc::new(Tree {
                    node,
                    candidate: candidate.clone(),
                    reads: vec![tree.clone()],
                    is_materialized: false,
                });
                if plans.insert_if_cheaper(
                    state.clone(),
                    |kept| kept.candidate.has_output_of(candidate),
                    || moved.clone(),
                ) {
                    unexplored.push((state, moved));
                }
            }
        }
    }
}

/// The plans that each reader of a shared node chooses from: to recompute it, or to read one materialized copy.
///
/// Two readers cannot share a stream. One may wait for the other, as a join's probe side waits for its build side,
/// and back-pressure would then deadlock both.
fn with_sharing_choices(graph: &PlanGraph, node: NodeIndex, mut plans: Plans) -> Plans {
    let reader_fraction = 1.0 / graph.readers(node) as f64;
    let is_repeatable = graph.operators[node].repeatable;
    let pending = |state: &State, choice: usize, deferred_cost: PlanCost| -> Vec<SharedRead> {
        let below = state
            .pending
            .iter()
            .map(|read| SharedRead { reader_fraction: read.reader_fraction * reader_fraction, ..*read });
        below.chain([SharedRead { node, choice, deferred_cost, reader_fraction }]).collect()
    };
    // Choice 0 of an unrepeatable node must itself make only default choices, so those plans come first.
    plans.0.sort_by(|(a, _), (b, _)| {
        let by_choices = b.makes_only_default_choices().cmp(&a.makes_only_default_choices());
        by_choices.then(a.cost.millis.total_cmp(&b.cost.millis))
    });
    let mut choices = Vec::new();
    let mut next_choice = usize::from(is_repeatable);
    for (state, tree) in plans.0 {
        if *tree.candidate.work.output() == Channel::MEMORY {
            let materialized = Tree {
                node,
                candidate: tree.candidate.clone(),
                reads: tree.reads.clone(),
                is_materialized: true,
            };
            let deferred = State {
                cost: PlanCost::default(),
                platforms: state.platforms,
                pending: pending(&state, next_choice, state.cost),
            };
            choices.push((deferred, Rc::new(materialized)));
            next_choice += 1;
        }
        if is_repeatable {
            choices.push((State { pending: pending(&state, 0, PlanCost::default()), ..state }, tree));
        }
    }
    Table(choices)
}
