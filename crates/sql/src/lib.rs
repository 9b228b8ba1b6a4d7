//! Kelir's SQL: from text to a DataFusion logical plan, and the passes that correct DataFusion on that plan.
//!
//! This crate knows no source, platform or geometry. Its caller, a [`Session`], takes a query through these steps:
//!
//! | Step | Gives |
//! |---|---|
//! | [`split`] | the statements of a text |
//! | [`SqlStatement::dependencies`] | the tables and table functions that the caller must open |
//! | [`SqlStatement::plan`] | the logical plan of its query, on whose rows the caller carries out its [`Action`] |
//! | [`analyzer`] | coerced types, and the order of sorted subqueries as explicit keys |
//! | [`decorrelate`] | joins in place of subqueries |
//! | [`optimizer`] | the plan after DataFusion's logical rules |
//! | [`lowering`] | expressions that DataFusion evaluates as PostgreSQL would |
//!
//! No public function is async, and none that touches a syntax tree is generic. So sqlparser's large visitors are
//! compiled only here, at a low optimization level.

pub mod analyzer;
mod bind;
pub mod decorrelate;
mod dialect;
mod error;
mod limits;
pub mod lowering;
pub mod optimizer;
mod parse;
mod per_row;
mod session;
pub mod stack;
mod statement;
pub mod tree;
pub mod volatile;

pub use self::bind::{Routine, table_key, with_exact_numerics};
pub use self::dialect::{Dialect, NamedArguments, is_built_in};
pub use self::error::{
    Error, ErrorDetails, ErrorKind, Position, Result, closest_name, did_you_mean, sqlstate,
};
pub use self::parse::{Parameter, PluginStatement, StatementToken};
pub use self::session::{Session, default_options};
pub use self::statement::{
    Action, ColumnDefinition, ConflictKey, ConflictUpdate, CopyOptions, Dependencies, FunctionName,
    IndexDefinition, NewTable, OnConflict, SqlStatement, Statement, StatementPlace, TableCall, TableName,
    split,
};
