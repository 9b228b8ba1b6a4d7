//! Running the statements of a script one at a time.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion_expr::LogicalPlan;
use kelir_sql::{Action, SqlStatement, Statement, sqlstate, table_key};

use super::changes::Changes;
use super::held;
use super::hooks::{StatementHandler, find_hook};
use super::statement::ScriptStatement;
use super::transaction::Transaction;
use crate::builder::Frame;
use crate::context::Context;
use crate::{Error, Result};

/// Runs statements one at a time, and keeps the transaction that they are in. Dropping it rolls that back.
///
/// Read each result before the next statement runs, since that may change the tables or end the transaction.
///
/// ```
/// use kelir_core::{Context, ScriptRunner, Wait};
///
/// let context = Context::new();
/// let mut runner = ScriptRunner::default();
/// for statement in context.parse_script("BEGIN; CREATE VIEW one AS SELECT 1; ROLLBACK")? {
///     runner.run(&context, &statement).wait()?;
/// }
/// runner.finish()?;
/// assert!(context.table_names().is_empty());
/// # Ok::<(), kelir_core::Error>(())
/// ```
#[derive(Default)]
pub struct ScriptRunner {
    state: State,
    is_dry_run: bool,
    /// In a dry run, the query of each table that would have been created, by its key.
    stand_ins: HashMap<String, LogicalPlan>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    InTransaction(Box<Transaction>),
    /// The transaction is rolled back. The statements up to its end must not run on their own.
    Failed,
}

impl ScriptRunner {
    /// A runner that writes nothing. A statement that would write the rows of a query returns them instead, and
    /// later statements read that query in place of the new table.
    pub fn dry_run() -> Self {
        Self { is_dry_run: true, ..Self::default() }
    }

    /// Carries out `statement`, and returns its rows if it has any. An error rolls back the transaction.
    pub async fn run(&mut self, context: &Context, statement: &ScriptStatement) -> Result<Option<Frame>> {
        // Boxed, since the futures of all kinds of statement would swell that of each caller.
        let outcome = Box::pin(self.step(context, statement)).await;
        outcome.map_err(|error| self.fail(statement, error))
    }

    /// Reports an error in reading the rows of `statement`. Rolls back the transaction, and returns the error with
    /// the statement's place in the script.
    pub fn fail(&mut self, statement: &ScriptStatement, error: Error) -> Error {
        statement.place.locate(self.abort(error))
    }

    /// Rolls back the transaction, if there is one, because of `error`, and returns an error that says so.
    pub fn abort(&mut self, error: Error) -> Error {
        if !matches!(self.state, State::InTransaction(_)) {
            return error;
        }
        self.state = State::Failed;
        rolled_back(error)
    }

    /// Ends the script. If a transaction is open, rolls it back and fails.
    pub fn finish(&mut self) -> Result<()> {
        match std::mem::take(&mut self.state) {
            State::InTransaction(_) => Err(rolled_back(
                Error::Query("the script ends without COMMIT".into())
                    .with_sqlstate(sqlstate::INVALID_TRANSACTION_STATE),
            )),
            State::Idle | State::Failed => Ok(()),
        }
    }

    async fn step(&mut self, context: &Context, statement: &ScriptStatement) -> Result<Option<Frame>> {
        context.check_allowed(&statement.statement)?;
        match (std::mem::take(&mut self.state), statement.action()) {
            (State::Idle, Some(Action::Begin)) => {
                self.state = State::InTransaction(Box::new(Transaction::new(context)))
            }
            (State::Idle, Some(Action::Commit | Action::Rollback)) => {
                context.warn("there is no transaction in progress");
            }
            (State::Idle, _) => {
                let mut transaction = Transaction::for_one_statement(context);
                let rows = self.execute(context, &statement.statement, &mut transaction).await?;
                transaction.commit().await?;
                return Ok(rows);
            }
            (State::InTransaction(transaction), Some(Action::Commit)) => transaction.commit().await?,
            (State::InTransaction(transaction), Some(Action::Rollback)) => transaction.roll_back().await,
            (State::InTransaction(mut transaction), _) => {
                // If the statement fails or is cancelled, the transaction is dropped and this state stays.
                self.state = State::Failed;
                let rows = self
                    .execute(context, &statement.statement, &mut transaction)
                    .await
                    .map_err(rolled_back)?;
                self.state = State::InTransaction(transaction);
                return Ok(rows);
            }
            (State::Failed, Some(Action::Rollback)) => {}
            (State::Failed, Some(Action::Commit)) => {
                context.warn("nothing is committed: the transaction has failed")
            }
            (State::Failed, _) => {
                self.state = State::Failed;
                let message = "the transaction has failed, so no statement runs until ROLLBACK";
                return Err(Error::Query(message.into()).with_sqlstate(sqlstate::IN_FAILED_SQL_TRANSACTION));
            }
        }
        Ok(None)
    }

    async fn execute(
        &mut self,
        context: &Context,
        statement: &Statement,
        transaction: &mut Transaction,
    ) -> Result<Option<Frame>> {
        let statement = match statement {
            Statement::Sql(statement) => &**statement,
            Statement::Plugin(_) if self.is_dry_run => return Ok(None),
            Statement::Plugin(statement) => {
                let context = transaction.enter(context);
                let handler = find_hook::<dyn StatementHandler>(context.registry(), &statement.name)?;
                let outcome = handler.execute(&statement.arguments, &context).await;
                return outcome.map_err(|error| error.with_position(statement.position));
            }
        };
        let action = statement.action();
        if action.write_keywords().is_some() {
            if self.is_dry_run {
                return self.pretend(context, statement).await;
            }
            transaction.prepare_to_write(context, action.targets()).await?;
        }
        let context = transaction.enter(context);
        match action {
            Action::Query => Ok(Some(context.plan_query(statement, &self.stand_ins).await?)),
            Action::Explain { analyze, as_json } => {
                let rows = context.plan_query(statement, &self.stand_ins).await?;
                Ok(Some(if self.is_dry_run { rows } else { explain(&rows, *analyze, *as_json).await? }))
            }
            _ => {
                Changes { context: &context, transaction, statement, stand_ins: &self.stand_ins }
                    .apply()
                    .await?;
                if action.write_keywords().is_some() {
                    context.environment.observations.forget_all();
                }
                Ok(None)
            }
        }
    }

    /// A statement that writes, in a dry run.
    async fn pretend(&mut self, context: &Context, statement: &SqlStatement) -> Result<Option<Frame>> {
        match statement.action() {
            Action::CreateTable(table) => {
                let mut rows = context.plan_query(statement, &self.stand_ins).await?;
                if !table.has_rows {
                    rows = rows.limit(0)?;
                }
                self.stand_ins.insert(table_key(&table.name.reference), rows.plan().clone());
                Ok(table.has_rows.then_some(rows))
            }
            Action::Insert { .. } | Action::Copy { .. } => {
                Ok(Some(context.plan_query(statement, &self.stand_ins).await?))
            }
            Action::Drop { names, .. } => {
                for name in names {
                    self.stand_ins.remove(&table_key(&name.reference));
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }
}

fn rolled_back(error: Error) -> Error {
    error.map_message(|message| format!("{message}; the transaction is rolled back"))
}

/// The plan of `rows` as PostgreSQL gives one: a row for each line of text, or one row of JSON.
async fn explain(rows: &Frame, analyze: bool, as_json: bool) -> Result<Frame> {
    let plan = if analyze { rows.analyze().await? } else { rows.explain().await? };
    let lines = if as_json {
        StringArray::from(vec![plan.to_json()])
    } else {
        StringArray::from(plan.to_string().lines().collect::<Vec<_>>())
    };
    let batch = RecordBatch::try_from_iter([("QUERY PLAN", Arc::new(lines) as ArrayRef)])?;
    held::frame_of(batch, rows.context())
}
