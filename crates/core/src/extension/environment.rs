//! The part of a context that planning and running need.

use std::sync::Arc;

use datafusion_common::config::ConfigOptions;
use kelir_sql::default_options;

use super::registry::Registry;
use crate::estimate::Observations;
use crate::memory::Memory;
use crate::platform::PlatformId;
use crate::runtime::Workers;

/// Plugins and settings. Unlike a context, this has no tables and knows nothing of frames or SQL text.
#[derive(Clone)]
pub(crate) struct Environment {
    pub registry: Arc<Registry>,
    pub workers: Workers,
    pub memory: Memory,
    pub options: Arc<ConfigOptions>,
    /// The platform that gets every operator that it can run.
    pub preferred: Option<PlatformId>,
    pub observations: Arc<Observations>,
    pub on_warning: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            registry: Arc::new(Registry::new()),
            workers: Workers::default(),
            memory: Memory::default(),
            options: Arc::new(default_options()),
            preferred: None,
            observations: Arc::default(),
            on_warning: Arc::new(|message| tracing::warn!("{message}")),
        }
    }
}
