//! Choosing a platform, an algorithm and the channels for each operator.
//!
//! Dynamic programming from the sources up. Of the partial plans for one operator that end in the
//! same channel, have started the same platforms and agree on their shared operators, only the
//! cheapest is kept. That loses nothing, because costs add up.

use std::rc::Rc;

use petgraph::graph::NodeIndex;

use super::graph::{Node, PlanGraph, Role};
use super::{Planner, Work};
use crate::channel::Channel;
use crate::explain::{operator_detail, operator_name};
use crate::mapping::Alternative;
use crate::{Error, PlatformId, Result};

/// Only many shared operators at once lead to more partial plans than this.
const BEAM: usize = 512;

/// A step with all that it reads.
pub(super) struct Tree {
    pub node: NodeIndex,
    pub work: Work,
    pub own_ms: f64,
    pub reads: Vec<Rc<Tree>>,
    /// Whether it runs once for several readers.
    pub stored: bool,
}

/// Compared first by the operators that are off the preferred platform, then by time.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
struct Price(usize, f64);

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

    fn merged(&self, other: &State) -> Option<State> {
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
        for closed in merged.open.extract_if(.., |open| open.share > 1.0 - 1e-9) {
            merged.price = merged.price + closed.price;
        }
        Some(merged)
    }
}

/// The cheapest partial plan for each state.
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

/// The cheapest whole plan, which ends in a stream, and its milliseconds.
pub(super) fn cheapest(
    graph: &PlanGraph,
    planner: &Planner<'_>,
    preferred: Option<&PlatformId>,
) -> Result<(Rc<Tree>, f64)> {
    let mut search = Search { planner, preferred, tables: Vec::new() };
    preferred.map(|platform| search.require(platform, "the chosen platform")).transpose()?;
    for id in graph.operators.node_indices() {
        let plans = search.plans_for(&Node { graph, planner, id })?;
        search.tables.push(plans);
    }
    let mut best: Option<(Price, &Rc<Tree>)> = None;
    for (state, tree) in search.ending_in(graph.root, &Channel::STREAM) {
        let mut price = state.price;
        for (_, platform) in
            planner.registry.platforms.iter().enumerate().filter(|(i, _)| state.started >> i & 1 == 1)
        {
            price.1 += planner.registry.profile.milliseconds(&platform.startup())?;
        }
        best = best.filter(|(least, _)| *least <= price).or(Some((price, tree)));
    }
    let (price, tree) = best
        .ok_or_else(|| Error::Query("the result cannot be fetched from the platform that makes it".into()))?;
    Ok((tree.clone(), price.1))
}

struct Search<'a> {
    planner: &'a Planner<'a>,
    preferred: Option<&'a PlatformId>,
    tables: Vec<Plans>,
}

impl Search<'_> {
    fn ending_in<'a>(
        &'a self,
        node: NodeIndex,
        channel: &'a Channel,
    ) -> impl Iterator<Item = &'a (State, Rc<Tree>)> {
        self.tables[node.index()].0.iter().filter(move |(_, tree)| tree.work.output() == channel)
    }

    fn bit(&self, platform: Option<&PlatformId>) -> u64 {
        platform.and_then(|id| self.planner.registry.platform_index(id)).map_or(0, |index| 1 << index)
    }

    fn require(&self, platform: &PlatformId, needed_by: &str) -> Result<()> {
        match self.planner.registry.platforms.iter().any(|known| platform.includes(&known.id())) {
            true => Ok(()),
            false => Err(Error::missing_plugin(platform.to_string(), needed_by)),
        }
    }

    fn alternatives(&self, node: &Node<'_>) -> Result<Vec<Alternative>> {
        let name = operator_name(node.plan());
        let mut offered: Vec<_> =
            self.planner.registry.mappings.iter().flat_map(|mapping| mapping.alternatives(node)).collect();
        offered.retain(|alternative| self.bit(Some(&alternative.platform)) != 0);
        let mut objection = None;
        offered.retain(|alternative| {
            let raised = self
                .planner
                .registry
                .mappings
                .iter()
                .find_map(|mapping| mapping.objection(node, &alternative.platform));
            raised.map(|reason| objection = Some(reason)).is_none()
        });
        if let Some(reason) = objection.filter(|_| offered.is_empty()) {
            return Err(Error::Query(reason));
        }
        if let Some(pin) = &node.weight().pin {
            self.require(pin, &format!("the pinned {name}"))?;
            offered.retain(|alternative| pin.includes(&alternative.platform));
            if offered.is_empty() {
                return Err(Error::Query(format!(
                    "this {name} is pinned to {pin}, which cannot run it: {}",
                    operator_detail(node.plan())
                )));
            }
        }
        if offered.is_empty() {
            // DataFusion runs all of SQL, so it is what is missing unless the operator is a plugin's.
            return Err(match node.plan() {
                datafusion_expr::LogicalPlan::Extension(_) => Error::Query(format!(
                    "no platform can run this {name}: add a platform's plugin, and the {name}'s plugin for that platform"
                )),
                _ => Error::missing_plugin("datafusion", format!("this {name}")),
            });
        }
        Ok(offered)
    }

    fn plans_for(&self, node: &Node<'_>) -> Result<Plans> {
        let mut plans = Table(Vec::new());
        for alternative in self.alternatives(node)? {
            self.offer_alternative(node, alternative, &mut plans)?;
        }
        if plans.0.is_empty() {
            let name = operator_name(node.plan());
            return Err(Error::Query(format!(
                "the input of this {name} cannot be moved to a platform that may run it"
            )));
        }
        self.convert(node, &mut plans)?;
        if node.graph.readers(node.id) > 1 {
            plans = share(node, plans);
            self.convert(node, &mut plans)?;
        }
        plans.narrow();
        Ok(plans)
    }

    fn offer_alternative(&self, node: &Node<'_>, alternative: Alternative, plans: &mut Plans) -> Result<()> {
        let own_ms = self.planner.registry.profile.milliseconds(&alternative.cost)?;
        let astray = self.preferred.is_some_and(|preferred| !preferred.includes(&alternative.platform));
        let alone = State {
            price: Price(astray.into(), own_ms),
            started: self.bit(Some(&alternative.platform)),
            open: Vec::new(),
        };
        let mut partial: Table<Vec<Rc<Tree>>> = Table(vec![(alone, Vec::new())]);
        for (role, read) in node.graph.reads(node.id) {
            let channel = match role {
                Role::Input(i) => alternative
                    .inputs
                    .get(i)
                    .ok_or_else(|| Error::internal("an alternative lacks an input channel"))?,
                Role::Scalar(_) => &Channel::MEMORY,
            };
            let mut longer = Table(Vec::new());
            for (state, trees) in &partial.0 {
                for (merged, tree) in
                    self.ending_in(read, channel).filter_map(|(next, tree)| Some((state.merged(next)?, tree)))
                {
                    longer.offer(merged, |_| true, || trees.iter().chain([tree]).cloned().collect());
                }
            }
            longer.narrow();
            partial = longer;
        }
        for (state, reads) in partial.0 {
            let tree = || {
                Rc::new(Tree {
                    node: node.id,
                    work: Work::Operator(alternative.clone()),
                    own_ms,
                    reads,
                    stored: false,
                })
            };
            plans.offer(state, |kept| *kept.work.output() == alternative.output, tree);
        }
        Ok(())
    }

    /// Adds the cheapest way to each channel that conversions lead to.
    fn convert(&self, node: &Node<'_>, plans: &mut Plans) -> Result<()> {
        let registry = self.planner.registry;
        let mut usable = Vec::new();
        for conversion in
            registry.conversions.iter().filter(|conversion| conversion.keeps_order || !node.weight().ordered)
        {
            if let Some(cost) = (conversion.cost)(node) {
                usable.push((
                    conversion,
                    registry.profile.milliseconds(&cost)?,
                    self.bit(conversion.to.platform.as_ref()),
                ));
            }
        }
        let mut open = plans.0.clone();
        while let Some((state, tree)) = open.pop() {
            for &(conversion, own_ms, platform) in
                usable.iter().filter(|(conversion, ..)| conversion.from == *tree.work.output())
            {
                let state = State {
                    price: state.price + Price(0, own_ms),
                    started: state.started | platform,
                    open: state.open.clone(),
                };
                let work = Work::Conversion(conversion.clone());
                let moved =
                    Rc::new(Tree { node: node.id, work, own_ms, reads: vec![tree.clone()], stored: false });
                if plans.offer(state.clone(), |kept| *kept.work.output() == conversion.to, || moved.clone()) {
                    open.push((state, moved));
                }
            }
        }
        Ok(())
    }
}

/// What each of several readers is offered: to read it again, or to read one stored copy. A
/// stream with two readers would deadlock.
fn share(node: &Node<'_>, mut plans: Plans) -> Plans {
    let share = 1.0 / node.graph.readers(node.id) as f64;
    let agreed = |state: &State, choice, price| {
        let inner = state.open.iter().map(|open| Agreement { share: open.share * share, ..*open });
        inner.chain([Agreement { node: node.id, choice, price, share }]).collect()
    };
    let unusual = |state: &State| state.open.iter().any(|open| open.choice != 0);
    plans.0.sort_by(|(a, _), (b, _)| unusual(a).cmp(&unusual(b)).then(a.price.1.total_cmp(&b.price.1)));
    let mut offered = Vec::new();
    let mut choices = usize::from(node.is_repeatable())..;
    for (state, tree) in plans.0 {
        if let Some(choice) = (*tree.work.output() == Channel::MEMORY).then(|| choices.next()).flatten() {
            let stored =
                Rc::new(Tree { work: tree.work.clone(), reads: tree.reads.clone(), stored: true, ..*tree });
            offered.push((
                State {
                    price: Price::default(),
                    started: state.started,
                    open: agreed(&state, choice, state.price),
                },
                stored,
            ));
        }
        if node.is_repeatable() {
            offered.push((State { open: agreed(&state, 0, Price::default()), ..state }, tree));
        }
    }
    Table(offered)
}
