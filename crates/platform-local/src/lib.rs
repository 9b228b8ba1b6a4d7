//! Kelir's in-process platform: fused pipelines of Arrow batches on rayon.
//!
//! This platform has no start-up cost, and keeps a batch on one core from the file to the aggregate. Sorts,
//! windows and hash joins are left to DataFusion, which takes the batches without a copy.

mod aggregate;
mod driver;
mod mapping;
mod pipeline;
mod stealing;

use std::sync::Arc;

use kelir_core::plugin::{Channel, Conversion, Cost, Data, Metrics, Platform, Plugin, Registry};
use kelir_core::{PlatformId, Result};

pub use self::pipeline::Pipeline;

/// The plugin of the local platform.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Local;

impl Local {
    /// The platform's name, for pins.
    pub const ID: PlatformId = PlatformId::new("local");
    /// The platform's channel, whose data is a [`Pipeline`].
    pub const PIPELINE: Channel = Channel::new(Self::ID, "pipeline");
}

impl Platform for Local {
    fn id(&self) -> PlatformId {
        Self::ID
    }

    fn measure(&self, _: &Channel, data: Data, metrics: Arc<Metrics>) -> Result<Data> {
        metrics.rows().add(0);
        Ok(Data::new(data.into_inner::<Pipeline>()?.map_morsels(move |mut morsel| {
            let metrics = metrics.clone();
            Box::new(std::iter::from_fn(move || {
                let batch = metrics.time(|| morsel.next())?;
                Some(batch.inspect(|batch| metrics.rows().add(batch.num_rows())))
            }))
        })))
    }
}

impl Plugin for Local {
    fn register(self, registry: &mut Registry) {
        registry.add_platform(self);
        registry.add_weights(include_str!("weights.json"));
        registry.add_mapping(mapping::Relational);
        registry.add_conversion(
            Conversion::new(
                "feed",
                (Channel::STREAM, Self::PIPELINE),
                |node| Some(Cost::of("local.handover.row", node.estimate().rows)),
                |mut task| async move { Ok(Data::new(Pipeline::from_stream(task.input()?, &task))) },
            )
            .pipelined(),
        );
        registry.add_conversion(
            Conversion::new(
                "run",
                (Self::PIPELINE, Channel::STREAM),
                |node| Some(Cost::of("local.handover.row", node.estimate().rows)),
                |mut task| async move { Ok(Data::new(task.input::<Pipeline>()?.into_stream())) },
            )
            .pipelined(),
        );
    }
}
