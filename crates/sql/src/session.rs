//! What the front end asks of its caller.

use std::collections::HashMap;

use arrow::datatypes::SchemaRef;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::LogicalPlan;

use crate::{Dialect, Error, Parameter, Result};

/// The settings under which SQL is parsed and planned.
pub trait Session {
    /// The functions, operators, types and statements that SQL can use.
    fn dialect(&self) -> &Dialect;

    /// DataFusion's options, which start as [`default_options`].
    fn options(&self) -> &ConfigOptions;

    /// The value of each `$name`, by its name in lower case.
    fn parameters(&self) -> &HashMap<String, Parameter>;

    /// Whether the topmost operator of `plan` calls a volatile function, or scans a source that may call one.
    fn is_volatile(&self, plan: &LogicalPlan) -> bool;

    /// The names of the columns of the primary key of `table`, if it declares one.
    fn primary_key(&self, table: &LogicalPlan) -> Option<Vec<String>>;

    /// The plan that stands for the rows of the previous step in the recursive query `name`.
    fn work_table(&self, name: &str, schema: SchemaRef) -> Result<LogicalPlan>;

    /// The error for an unknown `function`, if a plugin that is not registered would have added it.
    fn missing_plugin_for(&self, function: &str) -> Option<Error>;
}

/// The options that the passes of this crate rely on.
pub fn default_options() -> ConfigOptions {
    let mut options = ConfigOptions::new();
    options.sql_parser.map_string_types_to_utf8view = false;
    // The analyzer drops a sort itself, once it knows that nothing depends on it.
    options.sql_parser.enable_subquery_sort_elimination = false;
    options.execution.time_zone = Some("+00:00".into());
    options
}
