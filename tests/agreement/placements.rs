//! The ways in which each query is run.

use std::hash::{DefaultHasher, Hash, Hasher};

use kelir::plugin::logical::LogicalPlan;
use kelir::plugin::{Alternative, Mapping, Node, Plugin, Registry};
use kelir::prelude::*;
use kelir::{Hints, IndexMode, Partitioner, PlatformId, Profile};

use crate::dice::Dice;
use crate::support::PLATFORMS;
use crate::tables::Tables;

pub struct Placement {
    pub name: String,
    pub context: Context,
}

impl Placement {
    /// Each platform, and two mixed plans. The tables lie in other places each time.
    pub fn all(tables: &Tables, dice: &mut Dice) -> Vec<Self> {
        let place = |platform: Option<PlatformId>| {
            let homes = [(); 3].map(|()| dice.pick(&[0, 1, 2, 2]));
            let context = with_random_weights(tables.kept_in(homes), dice);
            let (name, context) = match platform {
                Some(platform) if platform == Local::ID => {
                    (platform.to_string(), context.with_plugin(random_hints(dice)).with_platform(platform))
                }
                Some(platform) => (platform.to_string(), context.with_platform(platform)),
                None => ("a mix".to_owned(), context.with_plugin(Scatter(dice.number(0..i32::MAX)))),
            };
            Self {
                name: format!("{name} from {}", homes.map(|home| ["memory", "file", "pg"][home]).join("/")),
                context,
            }
        };
        PLATFORMS.map(Some).into_iter().chain([None, None]).map(place).collect()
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
