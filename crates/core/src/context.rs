//! The context and its settings. `session` adds the methods that make frames.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use parking_lot::{Mutex, RwLock};

use crate::extension::{Environment, Plugin, Registry, Run, Task};
use crate::logical::output_schema;
use crate::memory::Memory;
use crate::platform::{PlatformId, Profile};
use crate::recursion::RecursionMapping;
use crate::runtime::{Cancellation, Metrics, Workers};
use crate::{Error, Parameter, Result};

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
    pub(crate) environment: Environment,
    /// By name in lower case.
    pub(crate) tables: Arc<RwLock<HashMap<String, LogicalPlan>>>,
    /// In lower case.
    pub(crate) suggested_tables: Arc<BTreeSet<String>>,
    pub(crate) parameters: Arc<HashMap<String, Parameter>>,
    pub(crate) is_restricted: bool,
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
            environment: Environment::default(),
            tables: Arc::default(),
            suggested_tables: Arc::default(),
            parameters: Arc::default(),
            is_restricted: false,
        }
        .with_plugin(RecursionMapping)
    }

    /// Adds a plugin.
    pub fn with_plugin(mut self, plugin: impl Plugin) -> Self {
        plugin.register(Arc::make_mut(&mut self.environment.registry));
        self
    }

    /// Computes on a pool of this many threads, and not on rayon's global one.
    pub fn with_threads(mut self, threads: usize) -> Result<Self> {
        self.environment.workers = Workers::with_threads(threads)?;
        Ok(self)
    }

    /// Limits the memory of all its queries together. The default is 80% of what the machine or its container has.
    /// What does not fit spills to disk.
    pub fn with_memory_limit(mut self, bytes: usize) -> Result<Self> {
        if bytes < Memory::MIN_LIMIT {
            return Err(Error::Query(format!("a memory limit must be at least 1 MB, but is {bytes} bytes")));
        }
        self.environment.memory = self.environment.memory.limited_to(bytes);
        Ok(self)
    }

    /// Spills to this folder, not to the system's temporary one.
    pub fn with_spill_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.environment.memory.folder = Some(folder.as_ref().into());
        self
    }

    /// Puts on `platform` every operator that it can run, and places the rest by cost.
    pub fn with_platform(mut self, platform: PlatformId) -> Self {
        self.environment.preferred = Some(platform);
        self
    }

    /// Overrides the cost weights that `profile` names.
    pub fn with_profile(mut self, profile: Profile) -> Self {
        Arc::make_mut(&mut self.environment.registry).override_weights(profile);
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
    pub fn with_warnings(mut self, handler: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.environment.on_warning = Arc::new(handler);
        self
    }

    /// Limits SQL to the registered tables, for a program that runs the SQL of others. The tables of catalogs,
    /// files, table functions, plugins' statements and all statements that write are refused. Views are allowed.
    pub fn restricted(self) -> Self {
        Self { is_restricted: true, ..self }
    }

    /// A clone with its own copy of the tables. A table that one of the two registers later is not in the other.
    ///
    /// Rows that `INSERT` adds to a table that both have are seen by both.
    pub fn fork(&self) -> Self {
        Self { tables: Arc::new(RwLock::new(self.tables.read().clone())), ..self.clone() }
    }

    /// The cost weights in use on one platform. A server's may differ from the shared ones.
    pub fn profile_of(&self, platform: &PlatformId) -> &Profile {
        self.environment.registry.profile_of(Some(platform))
    }

    /// The shared cost weights in use.
    pub fn profile(&self) -> &Profile {
        &self.environment.registry.profile
    }

    /// What the plugins have declared.
    pub fn registry(&self) -> &Registry {
        &self.environment.registry
    }

    /// The threads that it computes on.
    pub fn workers(&self) -> &Workers {
        &self.environment.workers
    }

    /// The memory that its queries share.
    pub fn memory(&self) -> &Memory {
        &self.environment.memory
    }

    /// Passes a warning on to the user.
    pub fn warn(&self, message: &str) {
        (self.environment.on_warning)(message);
    }

    /// The function that receives warnings.
    ///
    /// A source that warns later should keep this, not the context. The context holds its tables, so a table that
    /// held the context would never be dropped.
    pub fn warning_handler(&self) -> Arc<dyn Fn(&str) + Send + Sync> {
        self.environment.on_warning.clone()
    }
}

impl Task {
    /// A task with no inputs, for an operator that another process has placed here.
    pub fn new(context: &Context, plan: LogicalPlan, metrics: Arc<Metrics>) -> Self {
        let schema = output_schema(&plan);
        let run = Run::new(&context.environment, Cancellation::default(), false);
        Self { plan, schema, ordered: false, rows: 0.0, inputs: Mutex::default(), metrics, run }
    }
}
