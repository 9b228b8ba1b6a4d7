//! The functions, operators, types and statements that SQL can use: the built-in ones, and those of plugins.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use arrow::datatypes::FieldRef;
use datafusion_expr::planner::{ExprPlanner, TypePlanner};
use datafusion_expr::{AggregateUDF, Expr, HigherOrderUDF, ScalarUDF, WindowUDF};
use sqlparser::ast;
use {
    datafusion_functions as scalar, datafusion_functions_aggregate as aggregate,
    datafusion_functions_nested as nested, datafusion_functions_window as window,
};

use crate::Result;
use crate::parse::operators::{self, PluginOperator};
use crate::parse::plugin_statements;
use crate::rewrite::DateArithmetic;

const AGGREGATE_MARK: &str = " (aggregate)";

#[derive(Debug, Clone, Default)]
pub(crate) struct Types(Vec<Arc<dyn TypePlanner>>);

impl TypePlanner for Types {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> datafusion_common::Result<Option<FieldRef>> {
        self.0.iter().find_map(|types| types.plan_type_field(sql_type).transpose()).transpose()
    }
}

/// Everything that SQL can name, except tables. All names are in lower case.
#[derive(Clone, Default)]
pub struct Dialect {
    pub(crate) scalars: HashMap<String, Arc<ScalarUDF>>,
    pub(crate) aggregates: HashMap<String, Arc<AggregateUDF>>,
    pub(crate) windows: HashMap<String, Arc<WindowUDF>>,
    pub(crate) higher_order: HashMap<String, Arc<HigherOrderUDF>>,
    pub(crate) expr_planners: Vec<Arc<dyn ExprPlanner>>,
    pub(crate) types: Types,
    /// The symbols of the plugins' operators.
    pub(crate) operators: HashSet<String>,
    pub(crate) table_functions: HashSet<String>,
    /// The leading keywords of each plugin's statement.
    pub(crate) statements: Vec<Vec<String>>,
}

/// Whether `call` is of one of DataFusion's own functions, and not of a closure or a plugin's.
pub fn is_built_in(call: &Expr) -> bool {
    static BUILT_IN: LazyLock<Dialect> = LazyLock::new(Dialect::built_in);
    match call {
        Expr::ScalarFunction(call) => BUILT_IN.scalars.contains_key(call.name()),
        Expr::AggregateFunction(call) => BUILT_IN.aggregates.contains_key(call.func.name()),
        Expr::WindowFunction(call) => {
            BUILT_IN.windows.contains_key(call.fun.name())
                || BUILT_IN.aggregates.contains_key(call.fun.name())
        }
        Expr::HigherOrderFunction(call) => BUILT_IN.higher_order.contains_key(call.func.name()),
        _ => false,
    }
}

fn insert<T>(map: &mut HashMap<String, Arc<T>>, function: &Arc<T>, name: &str, aliases: &[String]) {
    for name in aliases.iter().map(String::as_str).chain([name]) {
        map.insert(name.to_lowercase(), function.clone());
    }
}

impl Dialect {
    /// DataFusion's own functions and syntax, with Kelir's corrections.
    pub fn built_in() -> Self {
        let expr_planners: Vec<Arc<dyn ExprPlanner>> = vec![
            Arc::new(DateArithmetic),
            Arc::new(scalar::core::planner::CoreFunctionPlanner::default()),
            Arc::new(nested::planner::NestedFunctionPlanner),
            Arc::new(nested::planner::FieldAccessPlanner),
            Arc::new(scalar::datetime::planner::DatetimeFunctionPlanner),
            Arc::new(scalar::unicode::planner::UnicodeFunctionPlanner),
            Arc::new(aggregate::planner::AggregateFunctionPlanner),
            Arc::new(window::planner::WindowFunctionPlanner),
        ];
        let mut all = Self { expr_planners, ..Self::default() };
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
        all
    }

    /// Adds a scalar function, under its name and its aliases.
    pub fn add_scalar(&mut self, function: Arc<ScalarUDF>) {
        insert(&mut self.scalars, &function, function.name(), function.aliases());
    }

    /// Adds an aggregate function.
    pub fn add_aggregate(&mut self, function: Arc<AggregateUDF>) {
        insert(&mut self.aggregates, &function, function.name(), function.aliases());
    }

    /// Adds a window function.
    pub fn add_window(&mut self, function: Arc<WindowUDF>) {
        insert(&mut self.windows, &function, function.name(), function.aliases());
    }

    /// Adds type names.
    pub fn add_types(&mut self, types: Arc<dyn TypePlanner>) {
        self.types.0.push(types);
    }

    /// Makes `a symbol b` a call of `function`, and adds that function. Fails for a symbol that cannot be function.
    pub fn add_operator(&mut self, symbol: &str, function: Arc<ScalarUDF>) -> Result<()> {
        operators::check_symbol(symbol)?;
        self.operators.insert(symbol.to_owned());
        self.add_scalar(function.clone());
        self.expr_planners.insert(0, Arc::new(PluginOperator { symbol: symbol.to_owned(), function }));
        Ok(())
    }

    /// Makes a call of `name` in `FROM` function of a statement's [dependencies](crate::Dependencies).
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

    /// The names of all scalar, aggregate and window functions, in order.
    pub fn function_names(&self) -> Vec<String> {
        let names: BTreeSet<_> =
            self.scalars.keys().chain(self.aggregates.keys()).chain(self.windows.keys()).collect();
        names.into_iter().cloned().collect()
    }

    /// The planner tries scalar functions first. Where an aggregate has the same name, a call with
    /// one argument means the aggregate, and is renamed so that only that can match.
    pub(crate) fn mark_aggregate_calls(&self, statement: &mut ast::Statement) {
        let _ = ast::visit_expressions_mut(statement, |expr| {
            if let ast::Expr::Function(call) = expr
                && matches!(&call.args, ast::FunctionArguments::List(list) if list.args.len() == 1)
                && let name = call.name.to_string().to_lowercase()
                && self.scalars.contains_key(&name)
                && self.aggregates.contains_key(&name)
            {
                call.name = ast::Ident::new(name + AGGREGATE_MARK).into();
            }
            std::ops::ControlFlow::<()>::Continue(())
        });
    }

    /// The aggregate that a call in SQL names, whether or not that call has been marked.
    pub(crate) fn aggregate_in_sql(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.aggregates.get(name.trim_end_matches(AGGREGATE_MARK)).cloned()
    }
}
