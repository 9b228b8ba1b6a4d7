//! Kelir's spatial plugin: `ST_` functions, spatial operators, and their mappings to each platform.
//!
//! The plugin is not a platform. A query passes through its modules in this order: `bind` types the geometry,
//! `rewrite` puts `operators` into the plan, `estimate` gives their cardinalities, `mappings` offer ways to
//! run them on each platform, and `execution` runs them on Arrow batches.

mod bind;
mod builder;
mod estimate;
#[cfg(any(feature = "local", feature = "datafusion"))]
mod execution;
mod functions;
mod hints;
mod mappings;
mod operators;
mod rewrite;
mod wkb_column;

use kelir_core::plugin::{Plugin, Registry};
use kelir_core::{Error, PlatformId};
pub use kelir_geometry::join::IndexMode;
pub use kelir_geometry::partition::Partitioner;
pub use kelir_geometry::{Crs, GeometryType, Metric, Predicate, geo};

pub use self::bind::constant_number;
pub use self::builder::{Geo, GeometryTables, Match, SpatialFrame, Time, geometry, st};
#[doc(hidden)]
pub use self::functions::{Comparison, Declaration, Form, Inputs, Oracle, declarations};
pub use self::functions::{FunctionId, SpatialCall, function_reference};
pub use self::hints::Hints;
pub use self::operators::{
    ColumnSource, Dbscan, JoinSide, LateralNearest, NearestSearch, SearchOperands, SpatialCondition,
    SpatialFilter, SpatialJoin, SpatialRelation, constant_wkb,
};

/// The spatial plugin. By default its operators can run on every platform.
#[derive(Debug, Clone, Default)]
pub struct Spatial {
    only: Option<PlatformId>,
}

impl Spatial {
    /// The plugin with its operators mapped to one platform alone.
    pub fn on(platform: PlatformId) -> Self {
        Self { only: Some(platform) }
    }
}

impl Plugin for Spatial {
    fn register(self, registry: &mut Registry) {
        // A second registration only adds its platform.
        if registry.extensions::<Spatial>().next().is_none() {
            functions::register(registry);
            registry.add_types(bind::SpatialTypes);
            registry.add_binder(bind::GeometryBinder);
            registry.add_rewrite(rewrite::BeforeOptimizing);
            registry.add_rewrite(rewrite::BeforeSampling);
            registry.add_rewrite(rewrite::AfterOptimizing);
            registry.add_estimator(estimate::SpatialEstimator);
            registry.add_weights(include_str!("weights.json"));
        }
        mappings::register(registry, self.only.as_ref());
        registry.add_extension(self);
    }
}

fn data_error(error: kelir_geometry::GeometryError) -> Error {
    match error {
        kelir_geometry::GeometryError::Cancelled => Error::Cancelled,
        other => Error::Data(other.to_string()),
    }
}
