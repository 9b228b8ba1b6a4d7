//! The error of a function that is given a value for which it has no result.

use std::fmt;

use datafusion_common::DataFusionError;

/// Why a function failed, with PostgreSQL's code for that failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ValueError {
    /// The five characters of the SQLSTATE.
    pub sqlstate: &'static str,
    /// What was wrong, with the value.
    pub message: String,
}

impl fmt::Display for ValueError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ValueError {}

pub(crate) fn value_error(sqlstate: &'static str, message: impl Into<String>) -> DataFusionError {
    DataFusionError::External(Box::new(ValueError { sqlstate, message: message.into() }))
}

/// `text` is not a value of the type `type_name`.
pub(crate) fn invalid_text(type_name: &str, text: &str) -> DataFusionError {
    value_error("22P02", format!("\"{text:.200}\" is not a valid {type_name}"))
}

pub(crate) fn out_of_range(type_name: &str) -> DataFusionError {
    value_error("22003", format!("{type_name} out of range"))
}

pub(crate) fn division_by_zero() -> DataFusionError {
    value_error("22012", "division by zero")
}

pub(crate) fn invalid_argument(message: impl Into<String>) -> DataFusionError {
    value_error("22023", message)
}

/// PostgreSQL has a result for this, and Kelir does not.
pub(crate) fn unsupported(message: impl Into<String>) -> DataFusionError {
    value_error("0A000", message)
}
