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

use super::{Functions, MergedKeys};
use crate::meaning::{new_reference, pending_call};
use crate::suggest::did_you_mean;
use crate::{Context, Error};

pub(super) fn key(reference: &TableReference) -> String {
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
    context: &'a Context,
    functions: &'a Functions,
    tables: HashMap<String, LogicalPlan>,
    relation_planners: [Arc<dyn RelationPlanner>; 1],
    unknown_function: RefCell<String>,
}

impl<'a> Provider<'a> {
    pub fn new(context: &'a Context, tables: HashMap<String, LogicalPlan>, keys: Arc<MergedKeys>) -> Self {
        Self {
            context,
            functions: &context.registry.functions,
            tables,
            relation_planners: [keys],
            unknown_function: RefCell::default(),
        }
    }

    /// An `ST_` function in a context that has none is a missing plugin, not a misspelling.
    pub fn explain_failure(&self, error: DataFusionError) -> Error {
        let (name, is_spatial) = (self.unknown_function.borrow(), |name: &String| name.starts_with("st_"));
        if is_spatial(&name) && !self.functions.scalars.keys().any(is_spatial) {
            return Error::missing_plugin("spatial", format!("the function {name}"));
        }
        match error.find_root() {
            DataFusionError::Plan(message) if message.starts_with("Invalid function") => {
                let known = self.context.function_names();
                let suggestion = did_you_mean(&name, known.iter().map(String::as_str));
                Error::Query(format!("there is no function {name}{suggestion}"))
            }
            _ => error.into(),
        }
    }
}

impl ContextProvider for Provider<'_> {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        let found = self.tables.get(&key(&name));
        // A quoted table name is folded with the columns if one of them is spelt the same.
        let folded = || {
            self.tables
                .iter()
                .find(|(known, _)| known.to_lowercase() == key(&name).to_lowercase())
                .map(|(_, plan)| plan)
        };
        let plan = found.or_else(folded).ok_or_else(|| Error::Query(format!("there is no table {name}")))?;
        Ok(Arc::new(View(new_reference(plan.clone())?)))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.functions.syntax
    }

    fn get_relation_planners(&self) -> &[Arc<dyn RelationPlanner>] {
        &self.relation_planners
    }

    fn get_type_planner(&self) -> Option<Arc<dyn TypePlanner>> {
        Some(Arc::new(self.functions.types.clone()))
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        let found = self.functions.scalars.get(name).cloned();
        if found.is_none() {
            self.unknown_function.replace(name.to_owned());
        }
        found.map(pending_call)
    }

    fn get_higher_order_meta(&self, name: &str) -> Option<Arc<HigherOrderUDF>> {
        self.functions.higher_order.get(name).cloned()
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.functions.aggregate(name)
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.functions.windows.get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        &self.context.options
    }

    fn udf_names(&self) -> Vec<String> {
        self.functions.scalars.keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        self.functions.higher_order.keys().cloned().collect()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.functions.aggregates.keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.functions.windows.keys().cloned().collect()
    }
}
