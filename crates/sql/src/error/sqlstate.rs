//! The SQLSTATE codes that Kelir gives, under PostgreSQL's names. A server's error keeps the server's code.

/// Valid SQL that Kelir does not run.
pub const FEATURE_NOT_SUPPORTED: &str = "0A000";
/// A subquery that is used as a value gave several rows.
pub const CARDINALITY_VIOLATION: &str = "21000";
/// The general code for a value or a file that cannot be read or computed.
pub const DATA_EXCEPTION: &str = "22000";
/// A number does not fit in its type.
pub const NUMERIC_VALUE_OUT_OF_RANGE: &str = "22003";
/// An integer or a decimal was divided by zero.
pub const DIVISION_BY_ZERO: &str = "22012";
/// A script ended inside a transaction, or a transaction was asked to do what it cannot.
pub const INVALID_TRANSACTION_STATE: &str = "25000";
/// An earlier statement of the transaction has failed.
pub const IN_FAILED_SQL_TRANSACTION: &str = "25P02";
/// A view reads the table that would be dropped.
pub const DEPENDENT_OBJECTS_STILL_EXIST: &str = "2BP01";
/// The general code for a wrong query.
pub const SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION: &str = "42000";
/// A restricted context refused the statement.
pub const INSUFFICIENT_PRIVILEGE: &str = "42501";
/// The text cannot be parsed.
pub const SYNTAX_ERROR: &str = "42601";
/// A column is named twice.
pub const DUPLICATE_COLUMN: &str = "42701";
/// Several columns have the name.
pub const AMBIGUOUS_COLUMN: &str = "42702";
/// No column has the name.
pub const UNDEFINED_COLUMN: &str = "42703";
/// No type, window or collation has the name.
pub const UNDEFINED_OBJECT: &str = "42704";
/// Two tables of one `FROM` or `WITH` have the same name.
pub const DUPLICATE_ALIAS: &str = "42712";
/// A column is neither grouped nor aggregated, or an aggregate is misplaced.
pub const GROUPING_ERROR: &str = "42803";
/// An expression has another type than its place needs.
pub const DATATYPE_MISMATCH: &str = "42804";
/// A statement for tables names a view, or the other way round.
pub const WRONG_OBJECT_TYPE: &str = "42809";
/// There is no cast between two types.
pub const CANNOT_COERCE: &str = "42846";
/// No function has the name.
pub const UNDEFINED_FUNCTION: &str = "42883";
/// No table or view has the name.
pub const UNDEFINED_TABLE: &str = "42P01";
/// A `$name` has no value.
pub const UNDEFINED_PARAMETER: &str = "42P02";
/// A table or view has the name already.
pub const DUPLICATE_TABLE: &str = "42P07";
/// A column cannot be used there, or a position is not in the select list.
pub const INVALID_COLUMN_REFERENCE: &str = "42P10";
/// A recursive CTE does not have the form that it must.
pub const INVALID_RECURSION: &str = "42P19";
/// A window is wrong, or a window function is misplaced.
pub const WINDOWING_ERROR: &str = "42P20";
/// The query does not fit in the memory limit.
pub const OUT_OF_MEMORY: &str = "53200";
/// The query was cancelled.
pub const QUERY_CANCELED: &str = "57014";
/// The general code for an engine that failed or could not be reached.
pub const SYSTEM_ERROR: &str = "58000";
/// A bug in Kelir or in a plugin.
pub const INTERNAL_ERROR: &str = "XX000";
