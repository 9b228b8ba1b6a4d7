//! Running SQL one statement at a time, and showing where in it an error is.

use kelir::{ErrorKind, Frame, Position, ScriptRunner, ScriptStatement};

use crate::Failure;
use crate::session::Workspace;
use crate::table::one_line;

/// An excerpt shows at most this many characters on each side of the position.
const MAX_CONTEXT: usize = 60;

/// One text of SQL as it runs.
pub struct Run<'a> {
    pub sql: &'a str,
    pub runner: &'a mut ScriptRunner,
}

impl Run<'_> {
    /// All statements, or the first syntax error.
    pub async fn parse(&mut self, workspace: &mut Workspace) -> Result<Vec<ScriptStatement>, Failure> {
        workspace.statements(self.sql).await.map_err(|error| located(self.runner.abort(error), self.sql))
    }

    /// Carries out a statement, and returns its rows if it has any.
    pub async fn start(
        &mut self,
        statement: &ScriptStatement,
        workspace: &Workspace,
    ) -> Result<Option<Frame>, Failure> {
        self.runner.run(&workspace.context, statement).await.map_err(|error| located(error, self.sql))
    }

    /// A `failure` in reading or writing the rows of `statement`.
    pub fn failed(&mut self, statement: &ScriptStatement, failure: Failure) -> Failure {
        match failure {
            Failure::Library(error) => located(self.runner.fail(statement, error), self.sql),
            other => other,
        }
    }
}

/// The failure with the error's line and column. For a fault of the SQL itself, it also shows that line.
fn located(error: kelir::Error, sql: &str) -> Failure {
    let Some(position) = error.position() else { return error.into() };
    let mut message = format!("{error} (line {}, column {})", position.line, position.column);
    if error.kind() == ErrorKind::Query {
        message += &excerpt(sql, position).unwrap_or_default();
    }
    Failure::Query(message)
}

/// The line of `position` with a caret below. A line with an address is not shown, since that may hold a password.
fn excerpt(sql: &str, position: Position) -> Option<String> {
    let line = sql.lines().nth(position.line.checked_sub(1)?)?;
    if line.contains("://") || line.to_lowercase().contains("password") {
        return None;
    }
    let offset = position.column.saturating_sub(1);
    let skipped = offset.saturating_sub(MAX_CONTEXT);
    let rest: String = line.chars().skip(skipped).collect();
    let indent = console::measure_text_width(&one_line(&rest, offset - skipped));
    Some(format!("\n  {}\n  {}^", one_line(&rest, offset - skipped + MAX_CONTEXT), " ".repeat(indent)))
}
