//! The functions and types that SQL can name.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::FieldRef;
use datafusion_expr::planner::{ExprPlanner, TypePlanner};
use datafusion_expr::{AggregateUDF, Expr, HigherOrderUDF, ScalarUDF, WindowUDF};
use sqlparser::ast;
use {
    datafusion_functions as scalar, datafusion_functions_aggregate as aggregate,
    datafusion_functions_nested as nested, datafusion_functions_window as window,
};

use super::coalesce::Coalesce;

const AGGREGATE_MARK: &str = " (aggregate)";

#[derive(Debug, Clone, Default)]
pub(crate) struct Types(pub Vec<Arc<dyn TypePlanner>>);

impl TypePlanner for Types {
    fn plan_type_field(&self, sql_type: &ast::DataType) -> datafusion_common::Result<Option<FieldRef>> {
        self.0.iter().find_map(|types| types.plan_type_field(sql_type).transpose()).transpose()
    }
}

#[derive(Clone, Default)]
pub(crate) struct Functions {
    pub scalars: HashMap<String, Arc<ScalarUDF>>,
    pub aggregates: HashMap<String, Arc<AggregateUDF>>,
    pub windows: HashMap<String, Arc<WindowUDF>>,
    pub higher_order: HashMap<String, Arc<HigherOrderUDF>>,
    pub syntax: Vec<Arc<dyn ExprPlanner>>,
    pub types: Types,
}

/// Whether `call` is of one of DataFusion's own functions, and not of a closure or a plugin's.
pub fn is_built_in(call: &Expr) -> bool {
    static BUILT_IN: LazyLock<Functions> = LazyLock::new(Functions::built_in);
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

impl Functions {
    pub fn built_in() -> Self {
        let syntax: Vec<Arc<dyn ExprPlanner>> = vec![
            Arc::new(super::dialect::DateShifts),
            Arc::new(scalar::core::planner::CoreFunctionPlanner::default()),
            Arc::new(nested::planner::NestedFunctionPlanner),
            Arc::new(nested::planner::FieldAccessPlanner),
            Arc::new(scalar::datetime::planner::DatetimeFunctionPlanner),
            Arc::new(scalar::unicode::planner::UnicodeFunctionPlanner),
            Arc::new(aggregate::planner::AggregateFunctionPlanner),
            Arc::new(window::planner::WindowFunctionPlanner),
        ];
        let mut all = Self { syntax, ..Self::default() };
        scalar::all_default_functions()
            .into_iter()
            .chain(nested::all_default_nested_functions())
            .for_each(|one| all.add_scalar(one));
        all.add_scalar(Arc::new(Coalesce(scalar::core::coalesce()).into()));
        aggregate::all_default_aggregate_functions().into_iter().for_each(|one| all.add_aggregate(one));
        window::all_default_window_functions().into_iter().for_each(|one| all.add_window(one));
        for one in nested::all_default_higher_order_functions() {
            insert(&mut all.higher_order, &one, one.name(), one.aliases());
        }
        all
    }

    pub fn add_scalar(&mut self, function: Arc<ScalarUDF>) {
        insert(&mut self.scalars, &function, function.name(), function.aliases());
    }

    pub fn add_aggregate(&mut self, function: Arc<AggregateUDF>) {
        insert(&mut self.aggregates, &function, function.name(), function.aliases());
    }

    /// The planner tries scalar functions first. Where an aggregate has the same name, a call with
    /// one argument means the aggregate, and is renamed so that only that can match.
    pub fn mark_aggregate_calls(&self, statement: &mut ast::Statement) {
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

    pub fn aggregate(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.aggregates.get(name.trim_end_matches(AGGREGATE_MARK)).cloned()
    }

    pub fn add_window(&mut self, function: Arc<WindowUDF>) {
        insert(&mut self.windows, &function, function.name(), function.aliases());
    }
}
