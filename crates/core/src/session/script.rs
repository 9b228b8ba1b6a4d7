//! Running a whole text of SQL in a context.

use std::collections::HashMap;

use arrow::datatypes::SchemaRef;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::LogicalPlan;
use kelir_sql::{Dialect, Session, Statement, sqlstate};

use super::held;
use super::runner::ScriptRunner;
use super::statement::ScriptStatement;
use crate::builder::Frame;
use crate::context::Context;
use crate::source::{is_volatile, primary_key, work_table};
use crate::{Error, Parameter, Result};

impl Context {
    /// Plans one query. Statements that give no rows, such as `CREATE VIEW`, may come with it, and are carried out.
    pub async fn sql(&self, text: &str) -> Result<Frame> {
        let wrong_count =
            |count: usize| Error::Query(format!("expected one query, but the SQL holds {count}"));
        let statements = self.parse_script(text)?;
        let queries = statements.iter().filter(|statement| statement.returns_rows()).count();
        if queries != 1 && statements.iter().all(|statement| statement.action().is_some()) {
            return Err(wrong_count(queries));
        }
        match <[Frame; 1]>::try_from(self.run_all(&statements).await?) {
            Ok([frame]) => Ok(frame),
            Err(frames) => Err(wrong_count(frames.len())),
        }
    }

    /// Carries out the statements in order, and returns a frame for each query.
    ///
    /// A query that comes before a statement which changes data is run in its turn, and its frame holds its rows. Any
    /// other runs when its frame is read. A [`ScriptRunner`] hands out each result before the next statement runs.
    pub async fn script(&self, text: &str) -> Result<Vec<Frame>> {
        self.run_all(&self.parse_script(text)?).await
    }

    async fn run_all(&self, statements: &[ScriptStatement]) -> Result<Vec<Frame>> {
        let last_change = statements.iter().rposition(ScriptStatement::changes_data);
        let mut runner = ScriptRunner::default();
        let mut frames = Vec::new();
        for (i, statement) in statements.iter().enumerate() {
            let Some(mut frame) = runner.run(self, statement).await? else { continue };
            if last_change.is_some_and(|last| i < last) {
                frame =
                    held::materialize(&frame, self).await.map_err(|error| runner.fail(statement, error))?;
            }
            frames.push(frame);
        }
        runner.finish()?;
        Ok(frames)
    }

    /// Parses all statements of `text`, and runs none. A [restricted](Context::restricted) context refuses those
    /// that write.
    pub fn parse_script(&self, text: &str) -> Result<Vec<ScriptStatement>> {
        let mut statements = Vec::new();
        for (statement, place) in kelir_sql::split(text, self)? {
            self.check_allowed(&statement).map_err(|error| place.locate(error))?;
            statements.push(ScriptStatement { statement, place });
        }
        Ok(statements)
    }

    /// The tables that some SQL reads or writes, each as the parts of its name, without opening any.
    ///
    /// Files, and what a table function or a plugin's statement reads, are not listed. [`Context::restricted`]
    /// refuses those.
    pub fn tables_named_in(&self, text: &str) -> Result<Vec<Vec<String>>> {
        let mut names = Vec::new();
        for (statement, _) in kelir_sql::split(text, self)? {
            if let Statement::Sql(statement) = statement {
                names.extend(statement.tables().map(|table| table.reference.to_vec()));
            }
        }
        Ok(names)
    }

    /// The names of all scalar, aggregate and window functions that SQL can call, in lower case.
    pub fn function_names(&self) -> Vec<String> {
        self.registry().dialect.function_names()
    }

    pub(super) fn check_allowed(&self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Plugin(statement) => self
                .check_unrestricted("statement", &statement.name)
                .map_err(|error| error.with_position(statement.position)),
            Statement::Sql(statement) => match statement.action().write_keywords() {
                Some(keywords) => self.check_unrestricted("statement", keywords),
                None => Ok(()),
            },
        }
    }

    pub(super) fn check_unrestricted(&self, what: &str, name: &str) -> Result<()> {
        if self.is_restricted {
            let message = format!("the {what} {name} is not allowed here: only the named tables can be read");
            return Err(Error::Query(message).with_sqlstate(sqlstate::INSUFFICIENT_PRIVILEGE));
        }
        Ok(())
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

    fn primary_key(&self, table: &LogicalPlan) -> Option<Vec<String>> {
        primary_key(table)
    }

    fn work_table(&self, name: &str, schema: SchemaRef) -> Result<LogicalPlan> {
        work_table(name, schema)
    }

    fn missing_plugin_for(&self, function: &str) -> Option<Error> {
        let plugin = self.registry().suggestions.for_function(function, &self.registry().dialect)?;
        Some(Error::missing_plugin(plugin, format!("the function {function}")))
    }
}
