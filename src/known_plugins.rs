//! The names of Kelir's own plugins, for the error of a query that lacks one.

use kelir_core::plugin::{Capability, Plugin, Registry};

/// Makes [`Error::MissingPlugin`](crate::Error::MissingPlugin) name the plugin of Kelir's that a query lacks.
///
/// [`context`](crate::context) adds it. Without it, such an error may only say that some plugin is needed.
///
/// ```
/// use kelir::prelude::*;
///
/// let bare = Context::new().with_plugin(kelir::KnownPlugins);
/// let error = bare.sql("SELECT ST_Point(1, 2)").wait().unwrap_err();
/// assert!(error.to_string().contains("needs the spatial plugin"));
/// ```
#[derive(Debug, Clone, Copy)]
pub struct KnownPlugins;

impl Plugin for KnownPlugins {
    fn register(self, registry: &mut Registry) {
        registry.suggest_plugin("postgis", Capability::Catalog("pg"));
        registry.suggest_plugin("spatial", Capability::FunctionPrefix("st_"));
        registry.suggest_plugin("datafusion", Capability::RelationalOperators);
    }
}
