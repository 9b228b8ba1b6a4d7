//! The ways in which each query is run.

use std::hash::{DefaultHasher, Hash, Hasher};

use kelir::plugin::logical::LogicalPlan;
use kelir::plugin::{Alternative, Mapping, Node, Plugin, Registry};
use kelir::prelude::*;
use kelir::{Hints, IndexMode, Partitioner, PlatformId, Profile};

use crate::dice::Dice;
use crate::support::PLATFORMS;
use crate::tables::Tables;

#[derive(Clone)]
enum Strategy {
    Auto,
    Prefer(PlatformId),
    Mix,
}

#[derive(Clone)]
pub struct Placement {
    strategy: Strategy,
    /// Its own seed, so that it is the same whichever others run.
    seed: i32,
}

impl Placement {
    /// Each platform, a mixed plan, and the optimizer's choice.
    pub fn all(dice: &mut Dice) -> Vec<Self> {
        let strategies = PLATFORMS.map(Strategy::Prefer).into_iter().chain([Strategy::Mix, Strategy::Auto]);
        strategies.map(|strategy| Self { strategy, seed: dice.number(0..i32::MAX) }).collect()
    }

    /// Its name and its context. The tables lie in other places each time.
    pub fn prepare(&self, tables: &Tables) -> (String, Context) {
        let dice = &mut Dice::seeded(self.seed as u64);
        let homes = [(); 3].map(|()| dice.pick(&[0, 1, 2, 2]));
        let context = with_random_weights(tables.kept_in(homes), dice);
        let (name, context) = match self.strategy.clone() {
            Strategy::Auto => ("auto".to_owned(), context),
            Strategy::Prefer(platform) if platform == Local::ID => {
                (platform.to_string(), context.with_plugin(random_hints(dice)).with_platform(platform))
            }
            Strategy::Prefer(platform) => (platform.to_string(), context.with_platform(platform)),
            Strategy::Mix => ("a mix".to_owned(), context.with_plugin(Scatter(self.seed))),
        };
        (format!("{name} from {}", homes.map(|home| ["memory", "file", "pg"][home]).join("/")), context)
    }
}

/// Tables this small would otherwise always get the same algorithms and transfers.
fn with_random_weights(context: Context, dice: &mut Dice) -> Context {
    let scaled = context.profile().weights().fold(Profile::default(), |all, (quantity, weight)| {
        all.with_weight(quantity, weight * 10f64.powi(dice.number(-4..5)))
    });
    context.with_profile(scaled)
}

fn random_hints(dice: &mut Dice) -> Hints {
    match dice.number(0..6) {
        0 => Hints::default().with_index(IndexMode::None),
        1 => Hints::default().with_partitioner(Partitioner::Quadtree),
        2 => Hints::default().with_partitioner(Partitioner::ZOrder),
        _ => Hints::default(),
    }
}

/// Keeps each operator off some platforms by chance. DataFusion runs everything, and so is always left.
struct Scatter(i32);

impl Plugin for Scatter {
    fn register(self, registry: &mut Registry) {
        registry.add_mapping(self);
    }
}

impl Mapping for Scatter {
    fn alternatives(&self, _: &Node<'_>) -> Vec<Alternative> {
        Vec::new()
    }

    fn objection(&self, node: &Node<'_>, platform: &PlatformId) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        (self.0, node.plan().schema().field_names(), node.inputs().len(), platform).hash(&mut hasher);
        let is_free = *platform != DataFusion::ID && !matches!(node.plan(), LogicalPlan::TableScan(_));
        (is_free && hasher.finish().is_multiple_of(3)).then(|| "chance".to_owned())
    }
}
