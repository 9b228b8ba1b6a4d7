//! Partial plans, and the tables that keep the cheapest of each kind. `choose` has a worked example.

use petgraph::graph::NodeIndex;

/// A table with more partial plans than this is cut down. Only many shared nodes at once lead to so many.
const BEAM_WIDTH: usize = 512;

/// What plans are compared by: first the operators that are on an unwanted platform, then the time.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) struct PlanCost {
    pub operators_off_platform: usize,
    pub millis: f64,
}

impl PlanCost {
    pub fn of_millis(millis: f64) -> Self {
        Self { operators_off_platform: 0, millis }
    }
}

impl std::ops::Add for PlanCost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            operators_off_platform: self.operators_off_platform + other.operators_off_platform,
            millis: self.millis + other.millis,
        }
    }
}

/// How a partial plan reads a shared node. All readers of that node must make the same choice.
#[derive(Clone, Copy)]
pub(super) struct SharedRead {
    pub node: NodeIndex,
    /// Choice 0 is to recompute the node if it is repeatable, and else its first materialized plan. The others are
    /// materialized plans. Plans that make only choice 0 survive the beam, so the readers can always agree.
    pub choice: usize,
    /// The cost of materializing the node, which is added once, when all its readers are in one partial plan.
    pub deferred_cost: PlanCost,
    /// The fraction of the node's readers that are in this partial plan.
    pub reader_fraction: f64,
}

/// All that the rest of the search needs to know of a partial plan, beside its output channel.
#[derive(Clone, Default)]
pub(super) struct State {
    pub cost: PlanCost,
    /// A bit for each platform that is used. Their start-up costs are added at the root.
    pub platforms: u64,
    /// The shared nodes that have further readers outside this partial plan, in the order of the nodes.
    pub pending: Vec<SharedRead>,
}

impl State {
    /// Whether any plan that extends one of the two could extend the other at the same further cost.
    fn is_interchangeable_with(&self, other: &State) -> bool {
        self.platforms == other.platforms && self.chooses_like(other)
    }

    fn chooses_like(&self, other: &State) -> bool {
        let choice = |read: &SharedRead| (read.node, read.choice);
        self.pending.iter().map(choice).eq(other.pending.iter().map(choice))
    }

    /// Whether it is the cheaper one even if it alone must pay to start the platforms that `other` does without.
    fn dominates(&self, other: &State, startups: &[f64]) -> bool {
        if self.cost >= other.cost || !self.chooses_like(other) {
            return false;
        }
        let further = self.platforms & !other.platforms;
        let startups = startups.iter().enumerate().filter(|(i, _)| further >> i & 1 == 1);
        self.cost + PlanCost::of_millis(startups.map(|(_, millis)| millis).sum()) < other.cost
    }

    /// The least that a whole plan with this part can cost.
    pub fn lower_bound(&self) -> PlanCost {
        self.pending.iter().fold(self.cost, |cost, read| cost + read.deferred_cost)
    }

    pub fn makes_only_default_choices(&self) -> bool {
        self.pending.iter().all(|read| read.choice == 0)
    }

    /// The cost with this plan's fraction of each deferred cost.
    fn expected_millis(&self) -> f64 {
        self.cost.millis
            + self.pending.iter().map(|read| read.deferred_cost.millis * read.reader_fraction).sum::<f64>()
    }

    /// The state of a plan that holds both, or `None` if they read a shared node in different ways.
    ///
    /// Deferred costs are added only at an operator that `runs_once`. One that is recomputed would pay them twice.
    pub fn merged(&self, other: &State, runs_once: bool) -> Option<State> {
        let mut merged = State {
            cost: self.cost + other.cost,
            platforms: self.platforms | other.platforms,
            pending: self.pending.clone(),
        };
        for read in &other.pending {
            match merged.pending.binary_search_by_key(&read.node, |known| known.node) {
                Ok(at) if merged.pending[at].choice != read.choice => return None,
                Ok(at) => merged.pending[at].reader_fraction += read.reader_fraction,
                Err(at) => merged.pending.insert(at, *read),
            }
        }
        if runs_once {
            for complete in merged.pending.extract_if(.., |read| read.reader_fraction > 1.0 - 1e-9) {
                merged.cost = merged.cost + complete.deferred_cost;
            }
        }
        Some(merged)
    }
}

/// The cheapest partial plan of each kind.
#[derive(Clone)]
pub(super) struct Table<T>(pub Vec<(State, T)>);

impl<T> Table<T> {
    /// Adds `plan` unless an interchangeable one with the `same_output` costs no more. Returns whether it was added.
    pub fn insert_if_cheaper(
        &mut self,
        state: State,
        same_output: impl Fn(&T) -> bool,
        plan: impl FnOnce() -> T,
    ) -> bool {
        match self.0.iter_mut().find(|(kept, plan)| kept.is_interchangeable_with(&state) && same_output(plan))
        {
            Some((kept, _)) if kept.cost <= state.cost => return false,
            Some(kept) => *kept = (state, plan()),
            None => self.0.push((state, plan())),
        }
        true
    }

    /// Drops each plan that another with the `same_output` beats, whichever platforms the rest of the query uses.
    /// `startups` has the milliseconds that each platform takes to start.
    pub fn drop_dominated(&mut self, startups: &[f64], same_output: impl Fn(&T, &T) -> bool) {
        let is_dominated = |(state, plan): &(State, T)| {
            self.0.iter().any(|(other, rival)| other.dominates(state, startups) && same_output(plan, rival))
        };
        let mut dominated = Vec::from_iter(self.0.iter().map(is_dominated)).into_iter();
        self.0.retain(|_| dominated.next() == Some(false));
    }

    /// Cuts an overfull table down to half the beam width, and the plans that make only default choices.
    ///
    /// This can drop a part of the cheapest whole plan.
    pub fn limit_to_beam(&mut self) {
        if self.0.len() <= BEAM_WIDTH {
            return;
        }
        self.0.sort_by(|(a, _), (b, _)| {
            let by_platform = a.cost.operators_off_platform.cmp(&b.cost.operators_off_platform);
            by_platform.then(a.expected_millis().total_cmp(&b.expected_millis()))
        });
        let mut rank = 0;
        self.0.retain(|(state, _)| {
            rank += 1;
            rank <= BEAM_WIDTH / 2 || state.makes_only_default_choices()
        });
    }
}
