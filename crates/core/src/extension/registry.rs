//! Plugins, and everything that they have added to a context.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use datafusion_expr::planner::TypePlanner;
use datafusion_expr::{AggregateUDF, Expr, ScalarUDF, WindowUDF};
use kelir_sql::{Dialect, NamedArguments};

use super::adviser::Adviser;
use super::conversion::Conversion;
use super::estimator::Estimator;
use super::mapping::Mapping;
use super::rewrite::{Binder, Rewrite};
use super::suggestions::{Capability, Suggestions};
use crate::Error;
use crate::platform::{Platform, PlatformId, Profile, ServerProfiles};
use crate::runtime::Progress;
use crate::source::{Catalog, Region};

/// Adds platforms, operators or functions to a context. The order of plugins does not matter.
///
/// ```
/// use kelir_core::plugin::{Platform, Plugin, Registry};
/// use kelir_core::{Context, PlatformId};
///
/// struct Mine;
///
/// impl Platform for Mine {
///     fn id(&self) -> PlatformId {
///         PlatformId::new("mine")
///     }
/// }
///
/// impl Plugin for Mine {
///     fn register(self, registry: &mut Registry) {
///         registry.add_platform(self);
///         registry.add_weights(r#"{"version": 1, "weights": {"mine.row": 0.001}}"#);
///     }
/// }
///
/// assert_eq!(Context::new().with_plugin(Mine).profile().weight("mine.row"), Some(0.001));
/// ```
pub trait Plugin {
    /// Declares what the plugin adds.
    fn register(self, registry: &mut Registry);
}

/// What the plugins of a context have declared.
#[derive(Clone)]
pub struct Registry {
    pub(crate) platforms: Vec<Arc<dyn Platform>>,
    pub(crate) mappings: Vec<Arc<dyn Mapping>>,
    pub(crate) conversions: Vec<Conversion>,
    pub(crate) binders: Vec<Arc<dyn Binder>>,
    pub(crate) rewrites: Vec<Arc<dyn Rewrite>>,
    pub(crate) estimators: Vec<Arc<dyn Estimator>>,
    pub(crate) advisers: Vec<Arc<dyn Adviser>>,
    pub(crate) catalogs: HashMap<String, Arc<dyn Catalog>>,
    /// The keys of `catalogs`, in the order in which they were first added.
    pub(crate) catalog_order: Vec<String>,
    pub(crate) dialect: Dialect,

    /// The shared weights. A platform's own work is priced by [`Registry::profile_of`].
    pub(crate) profile: Profile,
    server_profiles: ServerProfiles,
    /// The first error in a declaration. Registering cannot fail, so each query reports it.
    pub(crate) declaration_error: Option<Error>,
    pub(crate) suggestions: Suggestions,
    extensions: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Registry {
    pub(crate) fn new() -> Self {
        let mut registry = Self {
            platforms: Vec::new(),
            mappings: Vec::new(),
            conversions: Conversion::built_in(),
            binders: Vec::new(),
            rewrites: Vec::new(),
            estimators: Vec::new(),
            advisers: Vec::new(),
            catalogs: HashMap::new(),
            catalog_order: Vec::new(),
            dialect: Dialect::built_in(),

            profile: Profile::default(),
            server_profiles: ServerProfiles::default(),
            declaration_error: None,
            suggestions: Suggestions::default(),
            extensions: Vec::new(),
        };
        registry.add_weights(include_str!("../weights.json"));
        registry
    }

    /// Adds a platform.
    pub fn add_platform(&mut self, platform: impl Platform) {
        if self.platforms.iter().any(|known| known.id() == platform.id()) {
            self.declaration_error
                .get_or_insert(Error::Query(format!("the platform {} was added twice", platform.id())));
        } else if self.platforms.len() == u64::BITS as usize {
            self.declaration_error
                .get_or_insert(Error::Query(format!("a context holds at most {} platforms", u64::BITS)));
        }
        self.platforms.push(Arc::new(platform));
    }

    /// Adds a mapping. Its alternatives count only where their platform is registered.
    pub fn add_mapping(&mut self, mapping: impl Mapping) {
        self.mappings.push(Arc::new(mapping));
    }

    /// Adds a conversion between two channels.
    pub fn add_conversion(&mut self, conversion: Conversion) {
        self.conversions.push(conversion);
    }

    /// Adds default weights, as the JSON of a [`Profile`]. A user's own weights win over them.
    pub fn add_weights(&mut self, json: &str) {
        match Profile::from_json(json) {
            Ok(defaults) => self.profile.fill_from(defaults),
            Err(error) => {
                self.declaration_error.get_or_insert(error);
            }
        }
        self.server_profiles.update(&self.profile);
    }

    /// Lets `platform` have weights of its own, which a [`Profile`] holds under one of `names`. An earlier name wins.
    ///
    /// On that platform the `estimated` weights replace the defaults, but none that the user gives.
    pub fn add_server_weights(&mut self, platform: PlatformId, names: Vec<String>, estimated: Profile) {
        self.server_profiles.add(platform, names, estimated, &self.profile);
    }

    pub(crate) fn override_weights(&mut self, given: Profile) {
        self.profile.override_with(given.clone());
        self.server_profiles.override_with(given, &self.profile);
    }

    /// The weights for work on `platform`, or the shared ones for work that belongs to none.
    pub(crate) fn profile_of(&self, platform: Option<&PlatformId>) -> &Profile {
        platform.and_then(|platform| self.server_profiles.of(platform)).unwrap_or(&self.profile)
    }

    /// Adds a binding pass.
    pub fn add_binder(&mut self, binder: impl Binder) {
        self.binders.push(Arc::new(binder));
    }

    /// Adds a rewrite rule. Rules of one phase run in the order that they were added.
    pub fn add_rewrite(&mut self, rewrite: impl Rewrite) {
        self.rewrites.push(Arc::new(rewrite));
    }

    /// Adds row estimates for a plugin's operators and predicates.
    pub fn add_estimator(&mut self, estimator: impl Estimator) {
        self.estimators.push(Arc::new(estimator));
    }

    /// Adds proposals for the advice of `explain`.
    pub fn add_adviser(&mut self, adviser: impl Adviser) {
        self.advisers.push(Arc::new(adviser));
    }

    /// Makes a catalog's tables reachable as `name.…`.
    pub fn add_catalog(&mut self, name: &str, catalog: impl Catalog) {
        let name = name.to_lowercase();
        if self.catalogs.insert(name.clone(), Arc::new(catalog)).is_none() {
            self.catalog_order.push(name);
        }
    }

    /// Adds a scalar function to SQL.
    pub fn add_function(&mut self, function: Arc<ScalarUDF>) {
        self.dialect.add_scalar(function);
    }

    /// Adds a set-returning function to SQL. It gives a list, and each item of that is a row. In `FROM`, the fields
    /// of a struct are the columns.
    pub fn add_set_returning_function(&mut self, function: Arc<ScalarUDF>) {
        self.dialect.add_set_returning(function);
    }

    /// Lets SQL call a plugin's functions with named arguments, as in `f(x, limit => 3)`.
    pub fn add_named_arguments(&mut self, hook: impl NamedArguments) {
        self.dialect.add_named_arguments(Arc::new(hook));
    }

    /// Adds an aggregate function to SQL. If a scalar one has the same name, a call means the
    /// aggregate if that takes arguments of those types.
    pub fn add_aggregate(&mut self, function: Arc<AggregateUDF>) {
        self.dialect.add_aggregate(function);
    }

    /// Adds a window function to SQL.
    pub fn add_window_function(&mut self, function: Arc<WindowUDF>) {
        self.dialect.add_window(function);
    }

    /// Adds type names to SQL.
    pub fn add_types(&mut self, types: impl TypePlanner + 'static) {
        self.dialect.add_types(Arc::new(types));
    }

    /// Adds a binary operator to SQL: `a symbol b` calls `function`, which SQL can also call by its name.
    ///
    /// As in PostgreSQL, the operator binds more tightly than a comparison and less tightly than `+`.
    pub fn add_operator(&mut self, symbol: &str, function: Arc<ScalarUDF>) {
        if let Err(error) = self.dialect.add_operator(symbol, function) {
            self.declaration_error.get_or_insert(error);
        }
    }

    /// Names the `plugin` that provides `capability`, for the error of a query that needs it where it is missing.
    pub fn suggest_plugin(&mut self, plugin: &'static str, capability: Capability) {
        self.suggestions.add(capability, plugin);
    }

    /// The platforms that have been added.
    pub fn platforms(&self) -> impl Iterator<Item = PlatformId> {
        self.platforms.iter().map(|platform| platform.id())
    }

    /// The scalar function that SQL or a plan knows by this name.
    pub fn function(&self, name: &str) -> Option<&Arc<ScalarUDF>> {
        self.dialect.scalar(name)
    }

    /// The aggregate function that SQL or a plan knows by this name.
    pub fn aggregate(&self, name: &str) -> Option<&Arc<AggregateUDF>> {
        self.dialect.aggregate(name)
    }

    /// Leaves a value for other plugins to find by its type.
    pub fn add_extension(&mut self, value: impl Any + Send + Sync) {
        self.extensions.push(Arc::new(value));
    }

    /// The values of one type that plugins have left.
    pub fn extensions<T: Any>(&self) -> impl Iterator<Item = &T> {
        self.extensions.iter().filter_map(|value| value.downcast_ref())
    }

    /// The region to which a plugin's predicate confines a column.
    pub(crate) fn region(&self, term: &Expr) -> Option<Region> {
        self.estimators.iter().find_map(|plugin| plugin.region(term))
    }

    /// Whether rows must leave this process to reach `platform`, or any of its instances.
    pub(crate) fn is_remote(&self, platform: &PlatformId) -> bool {
        let remote = self.conversions.iter().filter(|conversion| conversion.is_remote);
        remote.filter_map(|conversion| conversion.to.platform.as_ref()).any(|other| platform.includes(other))
    }

    pub(crate) fn platform_index(&self, id: &PlatformId) -> Option<usize> {
        self.platforms.iter().position(|platform| platform.id() == *id)
    }
}

impl Plugin for Progress {
    fn register(self, registry: &mut Registry) {
        registry.add_extension(self);
    }
}
