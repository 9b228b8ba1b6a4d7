//! Running SQL in a context: opening what a statement reads, and carrying out what `kelir-sql` has planned.

use std::collections::HashMap;

use datafusion_common::config::ConfigOptions;
use datafusion_expr::LogicalPlan;
use kelir_sql::{
    Dependencies, Dialect, Planned, PluginStatement, Session, Statement, TableCall, sqlstate, table_key,
};

use super::hooks::{StatementHandler, TableFunction, find_hook};
use crate::builder::Frame;
use crate::context::Context;
use crate::source::is_volatile;
use crate::{Error, Parameter, Result};

impl Context {
    /// Plans one query. `CREATE VIEW` statements may come before it.
    pub async fn sql(&self, text: &str) -> Result<Frame> {
        match <[Frame; 1]>::try_from(self.script(text).await?) {
            Ok([frame]) => Ok(frame),
            Err(frames) => {
                Err(Error::Query(format!("expected one query, but the SQL holds {}", frames.len())))
            }
        }
    }

    /// Carries out each `CREATE VIEW`, `DROP VIEW` and plugin's statement, and returns a frame for each query.
    pub async fn script(&self, text: &str) -> Result<Vec<Frame>> {
        let statements = kelir_sql::split(text, self)?;
        let mut frames = Vec::new();
        for statement in statements {
            let frame = match statement {
                Statement::Sql(statement) => {
                    let dependencies = statement.dependencies(self)?;
                    let tables = self.open_dependencies(dependencies).await?;
                    self.carry_out(statement.plan(tables, self)?)?
                }
                Statement::Plugin(statement) => self.run_plugin_statement(&statement).await?,
            };
            frames.extend(frame);
        }
        Ok(frames)
    }

    /// The tables that some SQL names, each as the parts of its name, without opening any.
    ///
    /// What a table function or a plugin's statement reads is not listed. [`Context::restricted`] refuses those.
    pub fn tables_named_in(&self, text: &str) -> Result<Vec<Vec<String>>> {
        let mut names = Vec::new();
        for statement in kelir_sql::split(text, self)? {
            if let Statement::Sql(statement) = statement {
                names.extend(
                    statement.dependencies(self)?.tables.iter().map(|table| table.reference.to_vec()),
                );
            }
        }
        Ok(names)
    }

    /// The names of all scalar, aggregate and window functions that SQL can call, in lower case.
    pub fn function_names(&self) -> Vec<String> {
        self.registry().dialect.function_names()
    }

    async fn open_dependencies(&self, dependencies: Dependencies) -> Result<HashMap<String, LogicalPlan>> {
        let mut plans = HashMap::new();
        for table in &dependencies.tables {
            if table.reference.schema().is_some() {
                self.check_unrestricted("table", &table.reference.to_string())
                    .map_err(|error| error.with_position(table.position))?;
            }
            let key = table_key(&table.reference);
            match self.resolve(&table.reference).await {
                Ok(plan) => {
                    plans.insert(key, plan);
                }
                Err(_) if dependencies.created_view.as_ref() == Some(&key) => {}
                Err(error) => return Err(error.with_position(table.position)),
            }
        }
        for call in &dependencies.calls {
            let frame =
                self.call_table_function(call).await.map_err(|error| error.with_position(call.position))?;
            plans.insert(call.key.clone(), frame.plan().clone());
        }
        Ok(plans)
    }

    async fn call_table_function(&self, call: &TableCall) -> Result<Frame> {
        self.check_unrestricted("table function", &call.function)?;
        let function = find_hook::<dyn TableFunction>(self.registry(), &call.function)?;
        function.call(&call.arguments, self).await
    }

    async fn run_plugin_statement(&self, statement: &PluginStatement) -> Result<Option<Frame>> {
        let located = |error: Error| error.with_position(statement.position);
        self.check_unrestricted("statement", &statement.name).map_err(located)?;
        let handler = find_hook::<dyn StatementHandler>(self.registry(), &statement.name)?;
        handler.execute(&statement.arguments, self).await.map_err(located)
    }

    fn check_unrestricted(&self, what: &str, name: &str) -> Result<()> {
        if self.is_restricted {
            let message = format!("the {what} {name} is not allowed here: only the named tables can be read");
            return Err(Error::Query(message).with_sqlstate(sqlstate::INSUFFICIENT_PRIVILEGE));
        }
        Ok(())
    }

    fn carry_out(&self, planned: Planned) -> Result<Option<Frame>> {
        match planned {
            Planned::Query(plan) => return Ok(Some(Frame::new(self, plan))),
            Planned::CreateView { name, plan, or_replace } => {
                if !or_replace && self.tables.read().contains_key(&name.to_lowercase()) {
                    let message = format!("there is a table {name} already: write CREATE OR REPLACE VIEW");
                    return Err(Error::Query(message).with_sqlstate(sqlstate::DUPLICATE_TABLE));
                }
                self.register(&name, Frame::new(self, plan));
            }
            Planned::DropView { name, if_exists } => {
                let dropped = self.tables.write().remove(&table_key(&name));
                if dropped.is_none() && !if_exists {
                    let message = format!("there is no view {name}");
                    return Err(Error::Query(message).with_sqlstate(sqlstate::UNDEFINED_TABLE));
                }
            }
        }
        Ok(None)
    }
}

#[doc(hidden)]
impl Session for Context {
    fn dialect(&self) -> &Dialect {
        &self.registry().dialect
    }

    fn options(&self) -> &ConfigOptions {
        &self.environment.options
    }

    fn parameters(&self) -> &HashMap<String, Parameter> {
        &self.parameters
    }

    fn is_volatile(&self, plan: &LogicalPlan) -> bool {
        is_volatile(plan)
    }

    fn missing_plugin_for(&self, function: &str) -> Option<Error> {
        let plugin = self.registry().suggestions.for_function(function, &self.registry().dialect)?;
        Some(Error::missing_plugin(plugin, format!("the function {function}")))
    }
}
