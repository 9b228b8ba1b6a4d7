//! The SQLSTATE codes that Kelir gives, under PostgreSQL's names. A server's error keeps the server's code.

/// Valid SQL that Kelir does not run.
pub const FEATURE_NOT_SUPPORTED: &str = "0A000";
/// The general code for a value or a file that cannot be read or computed.
pub const DATA_EXCEPTION: &str = "22000";
/// An integer or a decimal was divided by zero.
pub const DIVISION_BY_ZERO: &str = "22012";
/// The general code for a wrong query.
pub const SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION: &str = "42000";
/// A restricted context refused the statement.
pub const INSUFFICIENT_PRIVILEGE: &str = "42501";
/// The text cannot be parsed.
pub const SYNTAX_ERROR: &str = "42601";
/// Several columns have the name.
pub const AMBIGUOUS_COLUMN: &str = "42702";
/// No column has the name.
pub const UNDEFINED_COLUMN: &str = "42703";
/// No function has the name.
pub const UNDEFINED_FUNCTION: &str = "42883";
/// No table or view has the name.
pub const UNDEFINED_TABLE: &str = "42P01";
/// A `$name` has no value.
pub const UNDEFINED_PARAMETER: &str = "42P02";
/// A table or view has the name already.
pub const DUPLICATE_TABLE: &str = "42P07";
/// The query does not fit in the memory limit.
pub const OUT_OF_MEMORY: &str = "53200";
/// The query was cancelled.
pub const QUERY_CANCELED: &str = "57014";
/// The general code for an engine that failed or could not be reached.
pub const SYSTEM_ERROR: &str = "58000";
/// A bug in Kelir or in a plugin.
pub const INTERNAL_ERROR: &str = "XX000";
