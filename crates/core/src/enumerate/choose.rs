//! Choosing a platform, an algorithm and the channels for each operator.
//!
//! Dynamic programming from the sources up. Of the partial plans for one operator that end in the
//! same channel, have started the same platforms and agree on their shared operators, only the
//! cheapest is kept. That loses nothing, because costs add up.

use std::rc::Rc;
use std::sync::Arc;

use petgraph::graph::NodeIndex;

use super::graph::{PlanGraph, Role};
use super::offers::{Offer, Offers};
use super::{Planner, Work};
use crate::channel::Channel;
use crate::explain::operator_name;
use crate::{Error, Result};

/// Only many shared operators at once lead to more partial plans than this.
const BEAM: usize = 512;

/// An input that is held whole anyway is stored first if it is no larger than this, so that the
/// rest can be planned again once its size is known.
const CHECKED_BYTES: f64 = 64e6;

/// Why a logical plan got no price.
pub(super) enum NoPlan {
    /// The platforms of this context cannot run it. They may still run another variant.
    NoPlatform(Error),
    /// Any other fault, which fails the query.
    Failed(Error),
}

impl From<Error> for NoPlan {
    fn from(error: Error) -> Self {
        NoPlan::Failed(error)
    }
}

impl From<NoPlan> for Error {
    fn from(reason: NoPlan) -> Self {
        let (NoPlan::NoPlatform(error) | NoPlan::Failed(error)) = reason;
        error
    }
}

/// A step with all that it reads.
pub(super) struct Tree {
    pub node: NodeIndex,
    pub offer: Arc<Offer>,
    pub reads: Vec<Rc<Tree>>,
    /// Whether it runs once for several readers.
    pub stored: bool,
}

/// Compared first by the operators that are off the preferred platform, then by time.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) struct Price(usize, pub f64);

impl std::ops::Add for Price {
    type Output = Price;

    fn add(self, other: Price) -> Price {
        Price(self.0 + other.0, self.1 + other.1)
    }
}

/// How all readers of a shared operator get its rows.
#[derive(Clone, Copy)]
struct Agreement {
    node: NodeIndex,
    /// Names the choice. Choice 0 always survives the beam, so the readers can always agree.
    choice: usize,
    /// What storing it costs, paid once when all readers have met. Reading it again costs each.
    price: Price,
    /// The part of its readers that this partial plan holds.
    share: f64,
}

#[derive(Clone, Default)]
struct State {
    price: Price,
    /// A bit for each platform.
    started: u64,
    open: Vec<Agreement>,
}

impl State {
    fn competes_with(&self, other: &State) -> bool {
        let choice = |agreement: &Agreement| (agreement.node, agreement.choice);
        self.started == other.started && self.open.iter().map(choice).eq(other.open.iter().map(choice))
    }

    /// Only an operator that `runs_once` can settle what its stored inputs cost.
    fn merged(&self, other: &State, runs_once: bool) -> Option<State> {
        let mut merged = State {
            price: self.price + other.price,
            started: self.started | other.started,
            open: self.open.clone(),
        };
        for agreement in &other.open {
            match merged.open.binary_search_by_key(&agreement.node, |open| open.node) {
                Ok(at) if merged.open[at].choice != agreement.choice => return None,
                Ok(at) => merged.open[at].share += agreement.share,
                Err(at) => merged.open.insert(at, *agreement),
            }
        }
        for closed in merged.open.extract_if(.., |open| runs_once && open.share > 1.0 - 1e-9) {
            merged.price = merged.price + closed.price;
        }
        Some(merged)
    }
}

/// The cheapest partial plan for each state.
#[derive(Clone)]
struct Table<T>(Vec<(State, T)>);

impl<T> Table<T> {
    /// Returns whether the plan was kept.
    fn offer(&mut self, state: State, same: impl Fn(&T) -> bool, plan: impl FnOnce() -> T) -> bool {
        match self.0.iter_mut().find(|(kept, plan)| same(plan) && kept.competes_with(&state)) {
            Some((kept, _)) if kept.price <= state.price => return false,
            Some(kept) => *kept = (state, plan()),
            None => self.0.push((state, plan())),
        }
        true
    }

    fn narrow(&mut self) {
        if self.0.len() > BEAM {
            let expected = |state: &State| {
                state.price.1 + state.open.iter().map(|open| open.price.1 * open.share).sum::<f64>()
            };
            self.0.sort_by(|(a, _), (b, _)| {
                a.price.0.cmp(&b.price.0).then(expected(a).total_cmp(&expected(b)))
            });
            let mut rank = 0..;
            self.0.retain(|(state, _)| {
                rank.next() < Some(BEAM / 2) || state.open.iter().all(|open| open.choice == 0)
            });
        }
    }
}

type Plans = Table<Rc<Tree>>;

impl Plans {
    fn ending_in<'a>(&'a self, channel: &'a Channel) -> impl Iterator<Item = &'a (State, Rc<Tree>)> {
        self.0.iter().filter(move |(_, tree)| tree.offer.work.output() == channel)
    }
}

/// A whole plan, which ends in a stream.
pub(super) struct Choice {
    pub tree: Rc<Tree>,
    pub price: Price,
    pub started: u64,
}

#[derive(Clone)]
pub(super) struct Search<'a> {
    graph: &'a PlanGraph,
    planner: &'a Planner<'a>,
    offers: &'a [Offers],
    tables: Vec<Rc<Plans>>,
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a PlanGraph, planner: &'a Planner<'a>, offers: &'a [Offers]) -> Result<Self, NoPlan> {
        let mut search = Self { graph, planner, offers, tables: Vec::new() };
        for id in graph.operators.node_indices() {
            search.tables.push(search.plans_for(id, &|_| true)?);
        }
        Ok(search)
    }

    /// How many partial plans it holds, which is about what another search costs.
    pub fn size(&self) -> usize {
        self.tables.iter().map(|plans| plans.0.len()).sum()
    }

    /// The same search with only the `allowed` ways to run one operator.
    pub fn restricted(&self, node: NodeIndex, allowed: &dyn Fn(&Offer) -> bool) -> Result<Self, NoPlan> {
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

    pub fn cheapest(&self) -> Result<Choice, NoPlan> {
        let mut best: Option<Choice> = None;
        for (state, tree) in self.tables[self.graph.root.index()].ending_in(&Channel::STREAM) {
            let startup = self.planner.registry.profile.milliseconds(&self.planner.startup(state.started))?;
            let price = state.price + Price(0, startup);
            if best.as_ref().is_none_or(|best| price < best.price) {
                best = Some(Choice { tree: tree.clone(), price, started: state.started });
            }
        }
        best.ok_or_else(|| {
            NoPlan::NoPlatform(Error::Query(
                "the result cannot be fetched from the platform that makes it".into(),
            ))
        })
    }

    fn plans_for(&self, node: NodeIndex, allowed: &dyn Fn(&Offer) -> bool) -> Result<Rc<Plans>, NoPlan> {
        let mut plans = Table(Vec::new());
        for offer in self.offers[node.index()].operators.iter().filter(|offer| allowed(offer)) {
            self.extend(node, offer, &mut plans)?;
        }
        if plans.0.is_empty() {
            let name = operator_name(&self.graph.operators[node].plan);
            return Err(NoPlan::NoPlatform(Error::Query(format!(
                "the input of this {name} cannot be moved to a platform that may run it"
            ))));
        }
        self.convert(node, &mut plans);
        if self.graph.readers(node) > 1 {
            plans = share(self.graph, node, plans);
            self.convert(node, &mut plans);
        }
        plans.narrow();
        Ok(Rc::new(plans))
    }

    /// The plans for an input that its reader holds whole.
    fn held(&self, node: NodeIndex) -> Rc<Plans> {
        let (estimate, plans) = (&self.graph.operators[node].estimate, &self.tables[node.index()]);
        let most = CHECKED_BYTES.min(self.planner.context.memory.limit() as f64 / 16.0);
        if estimate.exact || estimate.bytes() > most {
            return plans.clone();
        }
        let mut through_memory = Table(plans.ending_in(&Channel::MEMORY).cloned().collect());
        self.convert(node, &mut through_memory);
        Rc::new(through_memory)
    }

    fn extend(&self, node: NodeIndex, offer: &Arc<Offer>, plans: &mut Plans) -> Result<()> {
        let Work::Operator(alternative) = &offer.work else {
            return Err(Error::internal("a conversion was offered as an operator"));
        };
        let alone = State {
            price: Price(offer.is_astray.into(), offer.ms),
            started: offer.platform,
            open: Vec::new(),
        };
        let runs_once = self.graph.has_one_way_to_root(node);
        let mut partial: Table<Vec<Rc<Tree>>> = Table(vec![(alone, Vec::new())]);
        for (role, read) in self.graph.reads(node) {
            let channel = match role {
                Role::Input(i) => alternative
                    .inputs
                    .get(i)
                    .ok_or_else(|| Error::internal("an alternative lacks an input channel"))?,
                Role::Scalar(_) => &Channel::MEMORY,
            };
            let is_held = alternative.held.map(Role::Input) == Some(role);
            let inputs = if is_held { self.held(read) } else { self.tables[read.index()].clone() };
            let mut longer = Table(Vec::new());
            for (state, trees) in &partial.0 {
                for (merged, tree) in inputs
                    .ending_in(channel)
                    .filter_map(|(next, tree)| Some((state.merged(next, runs_once)?, tree)))
                {
                    longer.offer(merged, |_| true, || trees.iter().chain([tree]).cloned().collect());
                }
            }
            longer.narrow();
            partial = longer;
        }
        for (state, reads) in partial.0 {
            let tree = || Rc::new(Tree { node, offer: offer.clone(), reads, stored: false });
            plans.offer(state, |kept| *kept.offer.work.output() == alternative.output, tree);
        }
        Ok(())
    }

    /// Adds the cheapest way to each channel that conversions lead to.
    fn convert(&self, node: NodeIndex, plans: &mut Plans) {
        let mut open = plans.0.clone();
        while let Some((state, tree)) = open.pop() {
            for offer in &self.offers[node.index()].conversions {
                if !matches!(&offer.work, Work::Conversion(conversion) if conversion.from == *tree.offer.work.output())
                {
                    continue;
                }
                let state = State {
                    price: state.price + Price(0, offer.ms),
                    started: state.started | offer.platform,
                    open: state.open.clone(),
                };
                let moved =
                    Rc::new(Tree { node, offer: offer.clone(), reads: vec![tree.clone()], stored: false });
                if plans.offer(
                    state.clone(),
                    |kept| kept.offer.work.output() == offer.work.output(),
                    || moved.clone(),
                ) {
                    open.push((state, moved));
                }
            }
        }
    }
}

/// What each of several readers is offered: to read it again, or to read one stored copy. A
/// stream with two readers would deadlock.
fn share(graph: &PlanGraph, node: NodeIndex, mut plans: Plans) -> Plans {
    let (share, is_repeatable) = (1.0 / graph.readers(node) as f64, graph.operators[node].repeatable);
    let agreed = |state: &State, choice, price| {
        let inner = state.open.iter().map(|open| Agreement { share: open.share * share, ..*open });
        inner.chain([Agreement { node, choice, price, share }]).collect()
    };
    let unusual = |state: &State| state.open.iter().any(|open| open.choice != 0);
    plans.0.sort_by(|(a, _), (b, _)| unusual(a).cmp(&unusual(b)).then(a.price.1.total_cmp(&b.price.1)));
    let mut offered = Vec::new();
    let mut choices = usize::from(is_repeatable)..;
    for (state, tree) in plans.0 {
        if let Some(choice) = (*tree.offer.work.output() == Channel::MEMORY).then(|| choices.next()).flatten()
        {
            let stored =
                Rc::new(Tree { node, offer: tree.offer.clone(), reads: tree.reads.clone(), stored: true });
            offered.push((
                State {
                    price: Price::default(),
                    started: state.started,
                    open: agreed(&state, choice, state.price),
                },
                stored,
            ));
        }
        if is_repeatable {
            offered.push((State { open: agreed(&state, 0, Price::default()), ..state }, tree));
        }
    }
    Table(offered)
}
