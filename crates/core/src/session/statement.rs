//! One parsed statement of a script.

use kelir_sql::{Action, Statement, StatementPlace};

/// A statement whose syntax is valid, for a [`ScriptRunner`](crate::ScriptRunner).
pub struct ScriptStatement {
    pub(super) statement: Statement,
    pub(super) place: StatementPlace,
}

impl ScriptStatement {
    /// `None` for a plugin's statement.
    pub(super) fn action(&self) -> Option<&Action> {
        match &self.statement {
            Statement::Sql(statement) => Some(statement.action()),
            Statement::Plugin(_) => None,
        }
    }

    /// Whether it is a query or an `EXPLAIN`. A plugin's statement may give rows too.
    pub fn returns_rows(&self) -> bool {
        matches!(self.action(), Some(Action::Query | Action::Explain { .. }))
    }

    /// Whether it is an `EXPLAIN`, whose rows are lines of text.
    pub fn is_explain(&self) -> bool {
        matches!(self.action(), Some(Action::Explain { .. }))
    }

    /// Whether it may change what a table or a file holds.
    pub fn changes_data(&self) -> bool {
        self.action().is_none_or(|action| {
            action.write_keywords().is_some() || matches!(action, Action::Commit | Action::Rollback)
        })
    }
}
