//! The functions, operators, types and statements that SQL can use: the built-in ones, and those of plugins.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use arrow::datatypes::FieldRef;
use datafusion_expr::planner::TypePlanner;
use datafusion_expr::{AggregateUDF, Expr, HigherOrderUDF, ScalarUDF, WindowFunctionDefinition, WindowUDF};
use kelir_functions::comparison::ComparisonFunction;
use kelir_functions::{BoundFunction, CastFunction};
use sqlparser::ast;
use {
    datafusion_functions as scalar, datafusion_functions_aggregate as aggregate,
    datafusion_functions_nested as nested, datafusion_functions_window as window,
};

use crate::Result;
use crate::parse::{operators, plugin_statements};

/// The functions that the binder plans itself, since no signature describes them.
const SPECIAL_FORMS: [&str; 12] = [
    "array",
    "current_timestamp",
    "json_to_record",
    "json_to_recordset",
    "jsonb_to_record",
    "jsonb_to_recordset",
    "localtime",
    "localtimestamp",
    "pg_typeof",
    "statement_timestamp",
    "transaction_timestamp",
    "unnest",
];

/// Puts the named arguments of a plugin's functions in their places.
///
/// ```
/// use datafusion_expr::{Expr, col, lit};
/// use kelir_sql::{Error, NamedArguments, Result};
///
/// // Accepts `grow(size, factor => 2)`.
/// struct Grow;
///
/// impl NamedArguments for Grow {
///     fn arrange(
///         &self,
///         function: &str,
///         positional: Vec<Expr>,
///         named: Vec<(String, Expr)>,
///     ) -> Option<Result<Vec<Expr>>> {
///         if function != "grow" {
///             return None;
///         }
///         Some(match (positional.as_slice(), named.as_slice()) {
///             ([size], [(name, factor)]) if name == "factor" => Ok(vec![size.clone(), factor.clone()]),
///             _ => Err(Error::Query("grow takes a size and a factor".into())),
///         })
///     }
/// }
///
/// let arguments = Grow.arrange("grow", vec![col("size")], vec![("factor".into(), lit(2))]);
/// assert_eq!(arguments.transpose()?, Some(vec![col("size"), lit(2)]));
/// # Ok::<(), Error>(())
/// ```
pub trait NamedArguments: Send + Sync + 'static {
    /// The arguments of a call of `function` in the order of its parameters, or `None` for another plugin's function.
    ///
    /// All names are in lower case.
    fn arrange(
        &self,
        function: &str,
        positional: Vec<Expr>,
        named: Vec<(String, Expr)>,
    ) -> Option<Result<Vec<Expr>>>;
}

/// What SQL can name besides tables and the functions of `kelir-functions`. All names are in lower case.
#[derive(Clone, Default)]
pub struct Dialect {
    pub(crate) scalars: HashMap<String, Arc<ScalarUDF>>,
    pub(crate) set_returning: HashMap<String, Arc<ScalarUDF>>,
    pub(crate) aggregates: HashMap<String, Arc<AggregateUDF>>,
    pub(crate) windows: HashMap<String, Arc<WindowUDF>>,
    pub(crate) higher_order: HashMap<String, Arc<HigherOrderUDF>>,
    /// The names of the plugins' functions, which hide any others of the same name.
    plugin_functions: HashSet<String>,
    pub(crate) named_arguments: Vec<Arc<dyn NamedArguments>>,
    types: Vec<Arc<dyn TypePlanner>>,
    /// The function for each symbol that a plugin has added.
    pub(crate) operators: HashMap<String, Arc<ScalarUDF>>,
    pub(crate) table_functions: HashSet<String>,
    /// The leading keywords of each plugin's statement.
    pub(crate) statements: Vec<Vec<String>>,
}

static BUILT_IN: LazyLock<Dialect> = LazyLock::new(Dialect::built_in);

fn is_built_in_aggregate(function: &AggregateUDF) -> bool {
    BUILT_IN.aggregates.contains_key(function.name()) || kelir_functions::aggregates::is_own(function)
}

/// Whether `call` is of a function of Kelir or DataFusion, and not of a closure or a plugin's.
pub fn is_built_in(call: &Expr) -> bool {
    match call {
        Expr::ScalarFunction(call) => {
            BUILT_IN.scalars.contains_key(call.name())
                || BoundFunction::of(&call.func).is_some()
                || CastFunction::of(&call.func).is_some()
                || ComparisonFunction::of(&call.func).is_some()
        }
        Expr::AggregateFunction(call) => is_built_in_aggregate(&call.func),
        Expr::WindowFunction(call) => match &call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => is_built_in_aggregate(function),
            WindowFunctionDefinition::WindowUDF(function) => BUILT_IN.windows.contains_key(function.name()),
        },
        Expr::HigherOrderFunction(call) => BUILT_IN.higher_order.contains_key(call.func.name()),
        _ => false,
    }
}

/// Adds `function` under its name and its aliases, and returns those.
fn insert<T>(
    map: &mut HashMap<String, Arc<T>>,
    function: &Arc<T>,
    name: &str,
    aliases: &[String],
) -> Vec<String> {
    let names: Vec<_> = aliases.iter().map(String::as_str).chain([name]).map(str::to_lowercase).collect();
    map.extend(names.iter().map(|name| (name.clone(), function.clone())));
    names
}

impl Dialect {
    /// DataFusion's own functions, which SQL can call where PostgreSQL has none of that name and those types.
    pub fn built_in() -> Self {
        let mut all = Self::default();
        scalar::all_default_functions()
            .into_iter()
            .chain(nested::all_default_nested_functions())
            .for_each(|function| all.add_scalar(function));
        all.add_scalar(kelir_functions::coalesce(scalar::core::coalesce()));
        aggregate::all_default_aggregate_functions()
            .into_iter()
            .for_each(|function| all.add_aggregate(function));
        window::all_default_window_functions().into_iter().for_each(|function| all.add_window(function));
        for function in nested::all_default_higher_order_functions() {
            insert(&mut all.higher_order, &function, function.name(), function.aliases());
        }
        all.plugin_functions.clear();
        all
    }

    /// Adds a scalar function, under its name and its aliases.
    pub fn add_scalar(&mut self, function: Arc<ScalarUDF>) {
        self.plugin_functions.extend(insert(
            &mut self.scalars,
            &function,
            function.name(),
            function.aliases(),
        ));
    }

    /// Adds a function that gives a list, each item of which is a row.
    pub fn add_set_returning(&mut self, function: Arc<ScalarUDF>) {
        self.plugin_functions.extend(insert(
            &mut self.set_returning,
            &function,
            function.name(),
            function.aliases(),
        ));
    }

    /// Lets some functions be called with named arguments.
    pub fn add_named_arguments(&mut self, hook: Arc<dyn NamedArguments>) {
        self.named_arguments.push(hook);
    }

    /// Adds an aggregate function.
    pub fn add_aggregate(&mut self, function: Arc<AggregateUDF>) {
        self.plugin_functions.extend(insert(
            &mut self.aggregates,
            &function,
            function.name(),
            function.aliases(),
        ));
    }

    /// Adds a window function.
    pub fn add_window(&mut self, function: Arc<WindowUDF>) {
        self.plugin_functions.extend(insert(
            &mut self.windows,
            &function,
            function.name(),
            function.aliases(),
        ));
    }

    /// Adds type names.
    pub fn add_types(&mut self, types: Arc<dyn TypePlanner>) {
        self.types.push(types);
    }

    /// Makes `a symbol b` a call of `function`, and adds that function. Fails for a symbol that SQL has already.
    pub fn add_operator(&mut self, symbol: &str, function: Arc<ScalarUDF>) -> Result<()> {
        operators::check_symbol(symbol)?;
        self.operators.insert(symbol.to_owned(), function.clone());
        self.add_scalar(function);
        Ok(())
    }

    /// Makes a call of `name` in `FROM` one of a statement's [dependencies](crate::Dependencies).
    pub fn add_table_function(&mut self, name: &str) {
        self.table_functions.insert(name.to_lowercase());
    }

    /// Makes a statement that starts with `keywords` a [`PluginStatement`](crate::PluginStatement), and returns
    /// the name that it will have. Fails if it could be taken for a built-in statement.
    pub fn add_statement(&mut self, keywords: &str) -> Result<String> {
        let keywords = plugin_statements::checked_keywords(keywords)?;
        let name = keywords.join(" ");
        self.statements.push(keywords);
        Ok(name)
    }

    /// The scalar function that SQL or a plan knows by this name.
    pub fn scalar(&self, name: &str) -> Option<&Arc<ScalarUDF>> {
        self.scalars.get(name).or_else(|| kelir_functions::internal_function(name))
    }

    /// The aggregate function that SQL or a plan knows by this name.
    pub fn aggregate(&self, name: &str) -> Option<&Arc<AggregateUDF>> {
        self.aggregates.get(name).or_else(|| kelir_functions::aggregates::by_name(name))
    }

    /// Whether the name of any scalar function starts with `prefix`.
    pub fn has_scalar_with_prefix(&self, prefix: &str) -> bool {
        self.scalars.keys().any(|name| name.starts_with(prefix))
    }

    /// The names of all functions, in order.
    pub fn function_names(&self) -> Vec<String> {
        let added = self
            .scalars
            .keys()
            .chain(self.set_returning.keys())
            .chain(self.aggregates.keys())
            .chain(self.windows.keys());
        let declared = kelir_functions::all_functions().map(|function| function.name);
        let aggregates = kelir_functions::aggregates::all().map(|aggregate| aggregate.name);
        let names = added.map(String::as_str).chain(declared).chain(aggregates).chain(SPECIAL_FORMS);
        let is_word = |name: &&str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        names.filter(is_word).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// Whether there is a function of any kind with this name.
    pub fn knows_function(&self, name: &str) -> bool {
        self.scalars.contains_key(name)
            || self.set_returning.contains_key(name)
            || self.windows.contains_key(name)
            || self.higher_order.contains_key(name)
            || self.is_aggregate(name, 1)
            || !kelir_functions::overloads(name).is_empty()
            || SPECIAL_FORMS.contains(&name)
    }

    /// Whether a call of `name` with so many arguments is of an aggregate. If a scalar function has that name too,
    /// only a call with one argument is.
    pub(crate) fn is_aggregate(&self, name: &str, arguments: usize) -> bool {
        let exists =
            self.aggregates.contains_key(name) || !kelir_functions::aggregates::overloads(name).is_empty();
        exists && (arguments == 1 || !self.scalars.contains_key(name))
    }

    /// A plugin's aggregate that shares its name with a scalar function. The types of the arguments tell them apart.
    pub(crate) fn overloaded_aggregate(&self, name: &str) -> Option<&Arc<AggregateUDF>> {
        self.aggregates.get(name).filter(|function| {
            self.is_from_plugin(name) && self.scalars.contains_key(name) && !is_built_in_aggregate(function)
        })
    }

    pub(crate) fn is_from_plugin(&self, function: &str) -> bool {
        self.plugin_functions.contains(function)
    }

    /// The field for a type that a plugin has added.
    pub(crate) fn plugin_type(&self, written: &ast::DataType) -> Result<Option<FieldRef>> {
        Ok(self.types.iter().find_map(|types| types.plan_type_field(written).transpose()).transpose()?)
    }
}
