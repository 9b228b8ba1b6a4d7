use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::TableReference;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::LogicalPlan;
use parking_lot::RwLock;

use crate::registry::{Plugin, Registry};
use crate::source::{MemorySource, Source, scan};
use crate::workers::Workers;
use crate::{Error, Frame, PlatformId, Profile, Result};

/// Plugins, settings and named tables. Clones are cheap and share their tables.
#[derive(Clone)]
pub struct Context {
    pub(crate) registry: Arc<Registry>,
    pub(crate) workers: Workers,
    pub(crate) options: Arc<ConfigOptions>,
    pub(crate) preferred: Option<PlatformId>,
    /// By name in lower case.
    pub(crate) tables: Arc<RwLock<HashMap<String, LogicalPlan>>>,
    on_warning: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// A context with no plugins. It needs at least one platform to run a query.
    pub fn new() -> Self {
        let mut options = ConfigOptions::new();
        options.sql_parser.map_string_types_to_utf8view = false;
        options.execution.time_zone = Some("+00:00".into());
        Self {
            registry: Arc::new(Registry::new()),
            workers: Workers::default(),
            options: Arc::new(options),
            preferred: None,
            tables: Arc::default(),
            on_warning: Arc::new(|message| tracing::warn!("{message}")),
        }
    }

    /// Adds a plugin.
    pub fn with_plugin(mut self, plugin: impl Plugin) -> Self {
        plugin.register(Arc::make_mut(&mut self.registry));
        self
    }

    /// Computes on a pool of its own with so many threads, not on rayon's global one.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { workers: Workers::with_threads(threads)?, ..self })
    }

    /// Puts on `platform` every operator that it can run, and places the rest by cost.
    pub fn with_platform(self, platform: PlatformId) -> Self {
        Self { preferred: Some(platform), ..self }
    }

    /// Overrides the cost weights that `profile` names.
    pub fn with_profile(mut self, profile: Profile) -> Self {
        Arc::make_mut(&mut self.registry).profile.override_with(profile);
        self
    }

    /// Sends warnings to `handler`, not to `tracing`.
    pub fn with_warnings(self, handler: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_warning: Arc::new(handler), ..self }
    }

    /// The cost weights in use.
    pub fn profile(&self) -> &Profile {
        &self.registry.profile
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// The threads that it computes on.
    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    /// Passes a warning on to the user.
    pub fn warn(&self, message: &str) {
        (self.on_warning)(message);
    }

    /// All rows of a source, with its columns qualified by `name`.
    pub fn source(&self, name: &str, source: Arc<dyn Source>) -> Result<Frame> {
        Frame::new(self, scan(source)?).alias(name)
    }

    /// Arrow batches in memory, all with the same columns. Pass an empty batch for an empty table.
    pub fn batches(&self, name: &str, batches: Vec<RecordBatch>) -> Result<Frame> {
        let first = batches
            .first()
            .ok_or_else(|| Error::Data(format!("{name} has no batch to take its columns from")))?;
        self.source(name, Arc::new(MemorySource::new(name, first.schema(), batches)?))
    }

    /// Names a frame for SQL and [`Context::table`], in place of any other of that name.
    pub fn register(&self, name: &str, frame: Frame) {
        self.tables.write().insert(name.to_lowercase(), frame.plan().clone());
    }

    /// A registered table, or one of a catalog such as `pg.parks` or `pg.public."Parks"`.
    pub async fn table(&self, name: &str) -> Result<Frame> {
        let reference = TableReference::parse_str(name);
        Frame::new(self, self.resolve(&reference).await?).alias(reference.table())
    }

    pub(crate) async fn resolve(&self, reference: &TableReference) -> Result<LogicalPlan> {
        let names: Vec<&str> = [reference.catalog(), reference.schema(), Some(reference.table())]
            .into_iter()
            .flatten()
            .collect();
        let (first, rest) = (names[0].to_lowercase(), &names[1..]);
        if rest.is_empty() {
            let tables = self.tables.read();
            return tables.get(&first).cloned().ok_or_else(|| {
                let mut known: Vec<_> = tables.keys().map(String::as_str).collect();
                known.sort_unstable();
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                Error::Query(format!("there is no table {reference}; the named tables are: {known}"))
            });
        }
        match self.registry.catalogs.get(&first) {
            Some(catalog) => scan(catalog.open(rest).await?),
            None if first == "pg" => Err(Error::missing_plugin("postgis", format!("the table {reference}"))),
            None => Err(Error::Query(format!("there is no table {reference}: no server is named {first}"))),
        }
    }
}
