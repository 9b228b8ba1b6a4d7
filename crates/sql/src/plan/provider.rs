//! What DataFusion's SQL planner asks about tables and functions.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, SchemaRef};
use datafusion_common::config::ConfigOptions;
use datafusion_common::{DataFusionError, Result, TableReference};
use datafusion_expr::planner::{ContextProvider, ExprPlanner, RelationPlanner, TypePlanner};
use datafusion_expr::{AggregateUDF, HigherOrderUDF, LogicalPlan, ScalarUDF, TableSource, WindowUDF};

use super::using_joins::UsingJoins;
use crate::volatile::{new_reference, pending_call};
use crate::{Dialect, Error, Session, did_you_mean, sqlstate};

/// The key of a table in the map that a statement is planned with. A bare name matches in any letter case.
pub fn table_key(reference: &TableReference) -> String {
    match reference {
        TableReference::Bare { table } => table.to_lowercase(),
        in_catalog => in_catalog.to_string(),
    }
}

/// The planner puts a view's plan in place of its scan.
struct View(LogicalPlan);

impl TableSource for View {
    fn schema(&self) -> SchemaRef {
        self.0.schema().inner().clone()
    }

    fn get_logical_plan(&self) -> Option<Cow<'_, LogicalPlan>> {
        Some(Cow::Borrowed(&self.0))
    }
}

pub(super) struct Provider<'a> {
    session: &'a dyn Session,
    dialect: &'a Dialect,
    tables: HashMap<String, LogicalPlan>,
    relation_planners: [Arc<dyn RelationPlanner>; 1],
    /// The last name that was looked up as a scalar function and not found.
    unknown_function: RefCell<String>,
}

impl<'a> Provider<'a> {
    pub fn new(
        session: &'a dyn Session,
        tables: HashMap<String, LogicalPlan>,
        joins: Arc<UsingJoins>,
    ) -> Self {
        Self {
            session,
            dialect: session.dialect(),
            tables,
            relation_planners: [joins],
            unknown_function: RefCell::default(),
        }
    }

    /// Converts the planner's error, with a better message for an unknown function.
    pub fn explain_failure(&self, error: DataFusionError) -> Error {
        let name = self.unknown_function.borrow();
        if let Some(missing) = self.session.missing_plugin_for(&name) {
            return missing;
        }
        match error.find_root() {
            DataFusionError::Plan(message) if message.starts_with("Invalid function") => {
                let known = self.dialect.function_names();
                let suggestion = did_you_mean(&name, known.iter().map(String::as_str));
                Error::Query(format!("there is no function {name}{suggestion}"))
                    .with_sqlstate(sqlstate::UNDEFINED_FUNCTION)
            }
            _ => error.into(),
        }
    }
}

impl ContextProvider for Provider<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        let found = self.tables.get(&table_key(&name));
        // A quoted table name is folded with the columns if one of them is spelt the same.
        let folded = || {
            self.tables
                .iter()
                .find(|(known, _)| known.to_lowercase() == table_key(&name).to_lowercase())
                .map(|(_, plan)| plan)
        };
        let plan = found.or_else(folded).ok_or_else(|| {
            Error::Query(format!("there is no table {name}")).with_sqlstate(sqlstate::UNDEFINED_TABLE)
        })?;
        let reference = new_reference(plan.clone(), &|operator| self.session.is_volatile(operator))?;
        Ok(Arc::new(View(reference)))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.dialect.expr_planners
    }

    fn get_relation_planners(&self) -> &[Arc<dyn RelationPlanner>] {
        &self.relation_planners
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(self.dialect.types.clone()))
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        let found = self.dialect.scalars.get(name).cloned();
        if found.is_none() {
            self.unknown_function.replace(name.to_owned());
        }
        found.map(pending_call)
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.dialect.higher_order.get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.dialect.aggregate_in_sql(name)
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.dialect.windows.get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        self.session.options()
    }

    fn udf_names(&self) -> Vec<String> {
        self.dialect.scalars.keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.dialect.higher_order.keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.dialect.aggregates.keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.dialect.windows.keys().cloned().collect()
    }
}
