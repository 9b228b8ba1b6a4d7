//! The entry points of a context: its tables, and SQL.

mod assignment;
mod changes;
mod dependencies;
mod held;
mod hooks;
mod runner;
mod script;
mod statement;
mod tables;
mod transaction;

pub use self::hooks::{CatalogTransaction, CatalogWriter, FileWriter, StatementHandler, TableFunction};
pub use self::runner::ScriptRunner;
pub use self::statement::ScriptStatement;
