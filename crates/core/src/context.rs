use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion_common::TableReference;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::LogicalPlan;
use kelir_sql::volatile::new_reference;
use kelir_sql::{closest_name, default_options, sqlstate};
use parking_lot::RwLock;

use crate::memory::Memory;
use crate::registry::{Plugin, Registry};
use crate::source::{MemorySource, Source, is_volatile, scan};
use crate::workers::Workers;
use crate::{Error, Frame, Parameter, PlatformId, Profile, Result};

/// Plugins, settings and named tables. Clones are cheap and share their tables.
///
/// ```
/// use kelir_core::{Context, Wait};
///
/// let context = Context::new().with_parameter("n", 3);
/// context.script("CREATE VIEW three AS SELECT $n AS n").wait()?;
/// assert_eq!(context.table_names(), ["three"]);
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    pub(crate) registry: Arc<Registry>,
    pub(crate) workers: Workers,
    pub(crate) memory: Memory,
    pub(crate) options: Arc<ConfigOptions>,
    pub(crate) preferred: Option<PlatformId>,
    /// By name in lower case.
    pub(crate) tables: Arc<RwLock<HashMap<String, LogicalPlan>>>,
    /// In lower case.
    suggested_tables: Arc<BTreeSet<String>>,
    pub(crate) parameters: Arc<HashMap<String, Parameter>>,
    pub(crate) is_restricted: bool,
    on_warning: Arc<dyn Fn(&str) + Send + Sync>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// A context with no plugins. Running a query needs at least one platform.
    pub fn new() -> Self {
        Self {
            registry: Arc::new(Registry::new()),
            workers: Workers::default(),
            memory: Memory::default(),
            options: Arc::new(default_options()),
            preferred: None,
            tables: Arc::default(),
            suggested_tables: Arc::default(),
            parameters: Arc::default(),
            is_restricted: false,
            on_warning: Arc::new(|message| tracing::warn!("{message}")),
        }
    }

    /// Adds a plugin.
    pub fn with_plugin(mut self, plugin: impl Plugin) -> Self {
        plugin.register(Arc::make_mut(&mut self.registry));
        self
    }

    /// Computes on a pool of this many threads, and not on rayon's global one.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { workers: Workers::with_threads(threads)?, ..self })
    }

    /// Limits the memory of all its queries together. The default is 80% of what the machine or its container has.
    /// What does not fit spills to disk.
    pub fn with_memory_limit(self, bytes: usize) -> Result<Self> {
        if bytes < Memory::MIN_LIMIT {
            return Err(Error::Query(format!("a memory limit must be at least 1 MB, but is {bytes} bytes")));
        }
        Ok(Self { memory: self.memory.limited_to(bytes), ..self })
    }

    /// Spills to this folder, not to the system's temporary one.
    pub fn with_spill_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.memory.folder = Some(folder.as_ref().into());
        self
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

    /// Gives `$name` in SQL a value.
    pub fn with_parameter(mut self, name: &str, value: impl Into<Parameter>) -> Self {
        Arc::make_mut(&mut self.parameters).insert(name.to_lowercase(), value.into());
        self
    }

    /// Adds names that the error for an unknown table may suggest, for a program that
    /// registers a table only once [a query names it](Context::tables_named_in).
    pub fn with_suggested_tables(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_lowercase());
        Self { suggested_tables: Arc::new(names.collect()), ..self }
    }

    /// Sends warnings to `handler`, not to `tracing`.
    pub fn with_warnings(self, handler: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_warning: Arc::new(handler), ..self }
    }

    /// Limits SQL to the registered tables, for a program that runs the SQL of others. The tables of catalogs,
    /// table functions and plugins' statements are refused.
    pub fn restricted(self) -> Self {
        Self { is_restricted: true, ..self }
    }

    /// A clone with its own copy of the tables. A table that one of the two registers later is not in the other.
    pub fn fork(&self) -> Self {
        Self { tables: Arc::new(RwLock::new(self.tables.read().clone())), ..self.clone() }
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

    /// The memory that its queries share.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Passes a warning on to the user.
    pub fn warn(&self, message: &str) {
        (self.on_warning)(message);
    }

    /// The function that receives warnings. A source that warns later should keep this and not the context:
    /// the context holds its tables, so they would never be dropped.
    pub fn warning_handler(&self) -> Arc<dyn Fn(&str) + Send + Sync> {
        self.on_warning.clone()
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

    /// The names of the registered tables and views, in lower case and in order.
    pub fn table_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.tables.read().keys().cloned().collect();
        names.sort_unstable();
        names
    }

    /// A registered table, or one of a catalog such as `pg.parks` or `pg.public."Parks"`.
    pub async fn table(&self, name: &str) -> Result<Frame> {
        let reference = TableReference::parse_str(name);
        let plan = self.resolve(&reference).await?;
        Frame::new(self, new_reference(plan, &is_volatile)?).alias(reference.table())
    }

    pub(crate) async fn resolve(&self, reference: &TableReference) -> Result<LogicalPlan> {
        let names: Vec<&str> = [reference.catalog(), reference.schema(), Some(reference.table())]
            .into_iter()
            .flatten()
            .collect();
        let first = names[0].to_lowercase();
        let rest = &names[1..];
        if rest.is_empty() {
            let found = self.tables.read().get(&first).cloned();
            return found.ok_or_else(|| self.unknown_table(reference));
        }
        match self.registry.catalogs.get(&first) {
            Some(catalog) => scan(catalog.open(rest).await?),
            None if first == "pg" => Err(Error::missing_plugin("postgis", format!("the table {reference}"))),
            None => Err(Error::Query(format!(
                "there is no table {reference}: no server is named {first}, and a file needs a name of its own as a table"
            ))
            .with_sqlstate(sqlstate::UNDEFINED_TABLE)),
        }
    }

    fn unknown_table(&self, reference: &TableReference) -> Error {
        let name = reference.table().to_lowercase();
        let mut known = self.table_names();
        known.extend(self.suggested_tables.iter().filter(|other| **other != name).cloned());
        known.sort_unstable();
        known.dedup();
        let help = match closest_name(&name, known.iter().map(String::as_str)) {
            Some(closest) => format!("did you mean {closest}?"),
            None if known.is_empty() => "the named tables are: none".into(),
            None => format!("the named tables are: {}", known.join(", ")),
        };
        Error::Query(format!("there is no table {reference}; {help}"))
            .with_sqlstate(sqlstate::UNDEFINED_TABLE)
    }
}
