//! The data of the platform's channel.

use std::sync::Arc;

use tempfile::TempPath;

/// A `SELECT` that has not run yet. Each operator wraps the statements of its inputs in its own.
///
/// The columns are named `c0`, `c1`, … by position, so no name needs quoting. One more column, [`FILLER`], comes
/// last.
#[derive(Clone)]
pub(crate) struct Statement {
    pub sql: String,
    /// The tables that `sql` reads.
    pub tables: Vec<Arc<Table>>,
}

/// Rows that were sent to SedonaDB.
pub(crate) struct Table {
    pub name: String,
    /// The rows as an Arrow IPC stream. The file is removed when this is dropped.
    pub file: TempPath,
}

/// A column that is always true. The input of `count(*)` has rows but no columns, which SQL cannot select.
pub(crate) const FILLER: &str = "filler";

pub(crate) fn column_name(index: usize) -> String {
    format!("c{index}")
}

/// The select list of a statement with these columns.
pub(crate) fn select_list(columns: impl IntoIterator<Item = String>) -> String {
    let mut list = String::new();
    for (index, column) in columns.into_iter().enumerate() {
        list += &format!("{column} AS {}, ", column_name(index));
    }
    format!("{list}true AS {FILLER}")
}
