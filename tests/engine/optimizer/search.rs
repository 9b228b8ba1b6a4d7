//! The optimizer's pruned search against trying every plan, on made-up platforms with random costs.

use std::collections::HashMap;

use kelir::plugin::{Alternative, Channel, Conversion, Cost, Mapping, Node, Platform, Plugin, Registry};
use kelir::prelude::*;
use kelir::{Error, PlatformId};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

const IDS: [PlatformId; 3] = [PlatformId::new("p0"), PlatformId::new("p1"), PlatformId::new("p2")];
const STREAM: usize = 3;
const MEMORY: usize = 4;

fn channel(i: usize) -> Channel {
    IDS.get(i).map_or_else(
        || [Channel::STREAM, Channel::MEMORY][i - STREAM].clone(),
        |id| Channel::new(id.clone(), "own"),
    )
}

#[derive(Clone)]
struct Way {
    platform: usize,
    input: usize,
    output: usize,
    cost: f64,
}

/// Each operator reads earlier ones, and the last gives the result.
#[derive(Clone)]
struct World {
    inputs: Vec<Vec<usize>>,
    ways: Vec<Vec<Way>>,
    /// From, to, and the cost for each operator.
    moves: Vec<(usize, usize, Vec<f64>)>,
    startup: [f64; 3],
}

impl World {
    fn random(random: &mut StdRng) -> Self {
        let operators = random.random_range(2..=5);
        let inputs = (0..operators).map(|i| match i {
            0 => Vec::new(),
            _ if random.random_bool(0.4) => vec![i - 1, random.random_range(0..i)],
            _ => vec![i - 1],
        });
        let inputs: Vec<_> = inputs.collect();
        let mut way = || {
            let platform = random.random_range(0..3);
            let mut side = || [platform, platform, STREAM, MEMORY][random.random_range(0..4)];
            Way { platform, input: side(), output: side(), cost: random.random_range(0.0..10.0) }
        };
        let ways = (0..operators).map(|_| vec![way(), way(), way()]).collect();
        let routes = (0..3).flat_map(|own| [(own, STREAM), (STREAM, own)]).chain([(0, 1), (MEMORY, 2)]);
        let moves = routes
            .map(|(from, to)| (from, to, (0..operators).map(|_| random.random_range(0.0..6.0)).collect()))
            .collect();
        Self { inputs, ways, moves, startup: [(); 3].map(|()| random.random_range(0.0..15.0)) }
    }

    /// The cost and the platforms of each path of moves that visits no channel twice.
    fn paths(&self, operator: usize, from: usize, to: usize, seen: u8) -> Vec<(f64, u8)> {
        if from == to {
            return vec![(0.0, 0)];
        }
        let own = self.moves.iter().map(|(from, to, costs)| (*from, *to, costs[operator]));
        let next = own
            .chain([(STREAM, MEMORY, 0.0), (MEMORY, STREAM, 0.0)])
            .filter(|(start, end, _)| *start == from && seen >> end & 1 == 0);
        let onwards = |(_, end, cost): (usize, usize, f64)| {
            self.paths(operator, end, to, seen | 1 << from)
                .into_iter()
                .map(move |(more, started)| (cost + more, started | (1 << end & 7)))
        };
        next.flat_map(onwards).collect()
    }

    /// The least cost of getting an operator's rows into `wanted`, with only the `allowed` platforms.
    /// Those that are `stored` are there for free. Every way and path is tried for every reader.
    fn least(&self, operator: usize, wanted: usize, allowed: u8, stored: u8) -> f64 {
        let moving = |from| {
            let paths = self
                .paths(operator, from, wanted, 0)
                .into_iter()
                .filter(|(_, started)| started & !allowed == 0);
            paths.map(|(cost, _)| cost).fold(f64::INFINITY, f64::min)
        };
        if stored >> operator & 1 == 1 {
            return moving(MEMORY);
        }
        let each = self.ways[operator].iter().filter(|way| allowed >> way.platform & 1 == 1).map(|way| {
            way.cost
                + moving(way.output)
                + self.inputs[operator]
                    .iter()
                    .map(|&input| self.least(input, way.input, allowed, stored))
                    .sum::<f64>()
        });
        each.fold(f64::INFINITY, f64::min)
    }

    /// Tries each set of platforms with each set of shared operators to store.
    fn exhaustive(&self) -> f64 {
        let operators = self.inputs.len();
        let is_shared = |i: usize| self.inputs.iter().flatten().filter(|&&input| input == i).count() > 1;
        let members = |set: u8| (0..8).filter(move |i| set >> i & 1 == 1);
        let storable = (0..1u8 << operators).filter(|&stored| members(stored).all(is_shared));
        let total = |(allowed, stored): (u8, u8)| {
            let storing: f64 =
                members(stored).map(|i| self.least(i, MEMORY, allowed, stored & !(1 << i))).sum();
            members(allowed).map(|platform| self.startup[platform]).sum::<f64>()
                + storing
                + self.least(operators - 1, STREAM, allowed, stored)
        };
        storable
            .flat_map(|stored| (1..8).map(move |allowed| (allowed, stored)))
            .map(total)
            .fold(f64::INFINITY, f64::min)
    }

    fn frame(&self, context: &Context) -> Frame {
        let mut frames: Vec<Frame> = Vec::new();
        for (i, inputs) in self.inputs.iter().enumerate() {
            let inputs = inputs.iter().map(|&input| frames[input].plan().clone()).collect();
            frames.push(Frame::new(context, made_up::plan(i, inputs)));
        }
        frames.pop().unwrap()
    }
}

mod made_up {
    use std::sync::Arc;

    use kelir::Expr;
    use kelir::plugin::common::{DFSchema, DFSchemaRef, Result};
    use kelir::plugin::logical::{Extension, LogicalPlan, UserDefinedLogicalNodeCore};

    #[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
    pub struct Operator(pub usize, Vec<LogicalPlan>);

    pub fn plan(number: usize, inputs: Vec<LogicalPlan>) -> LogicalPlan {
        LogicalPlan::Extension(Extension { node: Arc::new(Operator(number, inputs)) })
    }

    impl UserDefinedLogicalNodeCore for Operator {
        fn name(&self) -> &str {
            "MadeUp"
        }

        fn inputs(&self) -> Vec<&LogicalPlan> {
            self.1.iter().collect()
        }

        fn schema(&self) -> &DFSchemaRef {
            DFSchema::empty_ref()
        }

        fn expressions(&self) -> Vec<Expr> {
            Vec::new()
        }

        fn fmt_for_explain(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "MadeUp: {}", self.0)
        }

        fn with_exprs_and_inputs(&self, _: Vec<Expr>, inputs: Vec<LogicalPlan>) -> Result<Self> {
            Ok(Self(self.0, inputs))
        }
    }
}

fn number(node: &Node<'_>) -> usize {
    node.operator::<made_up::Operator>().unwrap().0
}

struct MadeUpPlatform(usize, f64);

impl Platform for MadeUpPlatform {
    fn id(&self) -> PlatformId {
        IDS[self.0].clone()
    }

    fn startup(&self) -> Cost {
        Cost::of("ms", self.1)
    }
}

struct ManyPlatforms(usize);

struct Numbered(usize);

impl Platform for Numbered {
    fn id(&self) -> PlatformId {
        IDS[0].instance(&self.0.to_string())
    }
}

impl Plugin for ManyPlatforms {
    fn register(self, registry: &mut Registry) {
        (0..self.0).for_each(|number| registry.add_platform(Numbered(number)));
    }
}

#[tokio::test]
async fn a_context_holds_64_platforms() {
    let with = async |added| {
        crate::support::query(&kelir::context().with_plugin(ManyPlatforms(added)), "SELECT 1").await
    };
    assert_eq!(with(62).await.unwrap(), [["1"]]);
    crate::support::assert_fails(with(63).await, &["at most 64 platforms"]);
}

impl Mapping for World {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let alternative = |way: &Way| {
            let channels = (vec![channel(way.input); node.inputs().len()], channel(way.output));
            Alternative::new(IDS[way.platform].clone(), channels, Cost::of("ms", way.cost), |_| async {
                Err(Error::Cancelled)
            })
        };
        self.ways[number(node)].iter().map(alternative).collect()
    }
}

impl Plugin for World {
    fn register(self, registry: &mut Registry) {
        registry.add_weights(r#"{"version": 1, "weights": {"ms": 1}}"#);
        (0..3).for_each(|i| registry.add_platform(MadeUpPlatform(i, self.startup[i])));
        for (from, to, costs) in self.moves.clone() {
            let cost = move |node: &Node<'_>| Some(Cost::of("ms", costs[number(node)]));
            registry.add_conversion(Conversion::new("move", (channel(from), channel(to)), cost, |_| async {
                Err(Error::Cancelled)
            }));
        }
        registry.add_mapping(self);
    }
}

#[tokio::test]
async fn pruning_finds_the_cost_that_trying_every_plan_does() {
    let mut random = StdRng::seed_from_u64(4);
    let mut kinds = HashMap::new();
    let blank = Context::new();
    for round in 0..300 {
        let world = World::random(&mut random);
        let plan = world.frame(&blank.clone().with_plugin(world.clone())).explain().await.unwrap();
        assert!(
            (plan.estimated_ms - world.exhaustive()).abs() < 1e-9,
            "round {round}: {} beside\n{plan}",
            world.exhaustive()
        );
        let mut others = plan.operators.iter().flat_map(|operator| &operator.rejected);
        assert!(others.all(|other| other.estimated_ms >= plan.estimated_ms - 1e-9), "{plan}");
        let is_mixed = plan.operators.iter().any(|operator| operator.platform != plan.operators[0].platform);
        *kinds.entry((is_mixed, plan.operators.len() > world.inputs.len())).or_insert(0) += 1;
    }
    assert_eq!(
        kinds.len(),
        4,
        "plans on one platform and on several, with and without an operator run twice: {kinds:?}"
    );
}
