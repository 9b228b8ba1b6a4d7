//! Kelir's DataFusion platform, which runs all of SQL.

#[cfg(feature = "cluster")]
pub mod cluster;
mod inspect;
mod leaf;
mod mapping;
mod memory;
mod outer_join;
mod physical;
mod plain_keys;
mod plan;
mod start;

use std::sync::Arc;

pub use datafusion;
use kelir_core::plugin::{Channel, Conversion, Cost, Data, Metrics, Platform, Plugin, Registry};
use kelir_core::{PlatformId, Result};

pub use self::plan::Plan;

/// The plugin of the DataFusion platform.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct DataFusion;

impl DataFusion {
    /// The platform's name, for pins.
    pub const ID: PlatformId = PlatformId::new("datafusion");
    /// The platform's channel, whose data is a [`Plan`].
    pub const PLAN: Channel = Channel::new(Self::ID, "plan");
}

impl Platform for DataFusion {
    fn id(&self) -> PlatformId {
        Self::ID
    }

    fn startup(&self) -> Cost {
        Cost::of("datafusion.startup", 1.0)
    }

    fn measure(&self, _: &Channel, data: Data, metrics: Arc<Metrics>) -> Result<Data> {
        Ok(Data::new(data.into_inner::<Plan>()?.measured(metrics)))
    }
}

impl Plugin for DataFusion {
    fn register(self, registry: &mut Registry) {
        registry.add_platform(self);
        registry.add_weights(include_str!("weights.json"));
        registry.add_mapping(mapping::Relational);
        registry.add_conversion(
            Conversion::new(
                "feed",
                (Channel::STREAM, Self::PLAN),
                |node| Some(Cost::of("datafusion.handover.row", node.estimate().rows)),
                |mut task| async move { Ok(Data::new(Plan::from_stream(task.input()?, &task))) },
            )
            .pipelined(),
        );
        registry.add_conversion(Conversion::new(
            "run",
            (Self::PLAN, Channel::STREAM),
            |_| Some(Cost::of("datafusion.stage", 1.0).at_start()),
            |mut task| async move { task.input::<Plan>()?.into_stream(task.spill()).await.map(Data::new) },
        ).pipelined());
    }
}
