//! The entry points of a context: its tables, and SQL.

mod hooks;
mod script;
mod tables;

pub use self::hooks::{StatementHandler, TableFunction};
