//! Plugins, and everything that they have added to a context.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

use datafusion_expr::planner::TypePlanner;
use datafusion_expr::{AggregateUDF, ScalarUDF, WindowUDF};
use kelir_sql::Dialect;

use crate::channel::Conversion;
use crate::estimate::Estimator;
use crate::mapping::Mapping;
use crate::optimize::{Binder, Rewrite};
use crate::platform::Platform;
use crate::script::{StatementHandler, TableFunction};
use crate::source::Catalog;
use crate::{Error, PlatformId, Profile};

/// Adds platforms, operators or functions to a context. The order of plugins does not matter.
pub trait Plugin {
    /// Declares what it brings.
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
    pub(crate) catalogs: HashMap<String, Arc<dyn Catalog>>,
    pub(crate) dialect: Dialect,
    /// Has an entry for each table function of the dialect.
    pub(crate) table_functions: HashMap<String, Arc<dyn TableFunction>>,
    /// Has an entry for each statement of the dialect.
    pub(crate) statements: HashMap<String, Arc<dyn StatementHandler>>,
    pub(crate) profile: Profile,
    /// The first fault in a declaration, which each query reports.
    pub(crate) fault: Option<Error>,
    pub(crate) is_cautious: bool,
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
            catalogs: HashMap::new(),
            dialect: Dialect::built_in(),
            table_functions: HashMap::new(),
            statements: HashMap::new(),
            profile: Profile::default(),
            fault: None,
            is_cautious: false,
            extensions: Vec::new(),
        };
        registry.add_weights(include_str!("weights.json"));
        registry
    }

    /// Adds a platform.
    pub fn add_platform(&mut self, platform: impl Platform) {
        if self.platforms.iter().any(|known| known.id() == platform.id()) {
            self.fault.get_or_insert(Error::Query(format!("the platform {} was added twice", platform.id())));
        } else if self.platforms.len() == u64::BITS as usize {
            self.fault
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
            Err(error) => drop(self.fault.get_or_insert(error)),
        }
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

    /// Makes a catalog's tables reachable as `name.…`.
    pub fn add_catalog(&mut self, name: &str, catalog: impl Catalog) {
        self.catalogs.insert(name.to_lowercase(), Arc::new(catalog));
    }

    /// Adds a scalar function to SQL.
    pub fn add_function(&mut self, function: Arc<ScalarUDF>) {
        self.dialect.add_scalar(function);
    }

    /// Adds an aggregate function to SQL. If a scalar one has the same name, a call with one
    /// argument means the aggregate.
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
            self.fault.get_or_insert(error);
        }
    }

    /// Adds a function that SQL can call in `FROM`, with constant arguments.
    pub fn add_table_function(&mut self, name: &str, function: impl TableFunction) {
        self.dialect.add_table_function(name);
        self.table_functions.insert(name.to_lowercase(), Arc::new(function));
    }

    /// Adds a statement to SQL, which starts with `keywords`, such as `"SHOW LAYERS"`.
    pub fn add_statement(&mut self, keywords: &str, handler: impl StatementHandler) {
        match self.dialect.add_statement(keywords) {
            Ok(name) => {
                self.statements.insert(name, Arc::new(handler));
            }
            Err(error) => {
                self.fault.get_or_insert(error);
            }
        }
    }

    /// Whether a platform has [declined](Error::Declined) this query. Then none may offer what it could
    /// decline again.
    pub fn is_cautious(&self) -> bool {
        self.is_cautious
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

    pub(crate) fn platform_index(&self, id: &PlatformId) -> Option<usize> {
        self.platforms.iter().position(|platform| platform.id() == *id)
    }
}
