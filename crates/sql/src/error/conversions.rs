//! DataFusion's and Arrow's errors as Kelir's, and back.

use arrow::error::ArrowError;
use datafusion_common::{Column, DataFusionError, SchemaError};
use kelir_functions::ValueError;

use super::messages::{clean, unmatched_call, with_sql_types};
use super::{Error, closest_name, sqlstate};

fn unknown_column(wanted: &Column, known: &[Column]) -> Error {
    const MAX_LISTED: usize = 30;
    let closest = closest_name(&wanted.name, known.iter().map(Column::name));
    let alike = known.iter().filter(|column| Some(column.name()) == closest);
    let help = match alike.min_by_key(|column| column.relation != wanted.relation) {
        Some(column) if wanted.relation.is_some() => format!("; did you mean {}?", column.quoted_flat_name()),
        Some(column) => format!("; did you mean {}?", Column::from_name(column.name()).quoted_flat_name()),
        None if known.is_empty() => String::new(),
        None => {
            let listed: Vec<_> = known.iter().take(MAX_LISTED).map(Column::flat_name).collect();
            format!(
                "; the columns are {}{}",
                listed.join(", "),
                if known.len() > MAX_LISTED { ", …" } else { "" }
            )
        }
    };
    Error::Query(format!("there is no column {}{help}", wanted.flat_name()))
        .with_sqlstate(sqlstate::UNDEFINED_COLUMN)
}

/// The error that a cause is, if it is one of Kelir's own.
fn own_error(cause: &(dyn std::error::Error + 'static)) -> Option<Error> {
    if let Some(error) = cause.downcast_ref::<Error>() {
        return Some(error.clone());
    }
    let ValueError { sqlstate: code, message } = cause.downcast_ref::<ValueError>()?.clone();
    let error =
        if code == sqlstate::FEATURE_NOT_SUPPORTED { Error::Query(message) } else { Error::Data(message) };
    Some(error.with_sqlstate(code))
}

fn not_supported(what: &str) -> Error {
    Error::Query(format!("not supported: {}", clean(what))).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
}

fn from_arrow(error: &ArrowError) -> Error {
    match error {
        ArrowError::DivideByZero => {
            Error::Data("division by zero".into()).with_sqlstate(sqlstate::DIVISION_BY_ZERO)
        }
        ArrowError::ArithmeticOverflow(cause) => {
            let operation = cause.trim_start_matches("Overflow happened on: ");
            Error::Data(format!("integer out of range: {}", clean(operation)))
                .with_sqlstate(sqlstate::NUMERIC_VALUE_OUT_OF_RANGE)
        }
        ArrowError::CastError(cause)
            if let Some(rest) = cause.strip_prefix("Can't cast value ")
                && let Some((value, target)) = rest.rsplit_once(" to type ") =>
        {
            Error::Data(format!("{} out of range: {value}", with_sql_types(target)))
                .with_sqlstate(sqlstate::NUMERIC_VALUE_OUT_OF_RANGE)
        }
        ArrowError::NotYetImplemented(what) => not_supported(what),
        _ => Error::Data(clean(&error.to_string())),
    }
}

impl From<DataFusionError> for Error {
    /// An error of ours that passed through DataFusion comes back as it was.
    fn from(error: DataFusionError) -> Self {
        let mut causes = std::iter::successors(Some(&error as &(dyn std::error::Error + 'static)), |cause| {
            (*cause).source()
        });
        if let Some(own) = causes.find_map(own_error) {
            return own;
        }
        let root = error.find_root();
        if let Some(call) = unmatched_call(&root.message()) {
            return Error::Query(format!("function {call} does not exist: an argument may need a cast"))
                .with_sqlstate(sqlstate::UNDEFINED_FUNCTION);
        }
        match root {
            DataFusionError::SQL(cause, _) => {
                let message = cause.to_string().replace("sql parser error", "syntax error");
                Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR)
            }
            DataFusionError::SchemaError(cause, _)
                if let SchemaError::FieldNotFound { field, valid_fields } = &**cause =>
            {
                unknown_column(field, valid_fields)
            }
            DataFusionError::SchemaError(cause, _)
                if matches!(**cause, SchemaError::AmbiguousReference { .. }) =>
            {
                Error::Query(clean(&root.message())).with_sqlstate(sqlstate::AMBIGUOUS_COLUMN)
            }
            // DataFusion's check of its own physical plan, whose message prints that plan.
            DataFusionError::Plan(cause) if cause.starts_with("Plan: [") => Error::Engine(
                "Kelir cannot run this query: a step's input is not sorted or partitioned as it needs".into(),
            )
            .with_sqlstate(sqlstate::INTERNAL_ERROR),
            DataFusionError::Plan(_) | DataFusionError::SchemaError(..) => {
                Error::Query(clean(&root.message()))
            }
            DataFusionError::ResourcesExhausted(cause) => Error::Engine(format!(
                "the query does not fit in the memory limit, even with spilling; raise the limit. {cause}"
            ))
            .with_sqlstate(sqlstate::OUT_OF_MEMORY),
            DataFusionError::NotImplemented(what) => not_supported(what),
            DataFusionError::ArrowError(cause, _) => from_arrow(cause),
            DataFusionError::Execution(cause) => Error::Data(clean(cause)),
            DataFusionError::Internal(cause) => {
                Error::Engine(format!("Kelir cannot run this query: {}", clean(cause)))
                    .with_sqlstate(sqlstate::INTERNAL_ERROR)
            }
            _ => Error::Engine(clean(&root.strip_backtrace())),
        }
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        DataFusionError::External(Box::new(error))
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, Position};

    fn value_error(sqlstate: &'static str) -> DataFusionError {
        DataFusionError::External(Box::new(ValueError { sqlstate, message: "no such value".into() }))
    }

    #[test]
    fn a_function_s_error_keeps_its_sqlstate() {
        let wrapped = ArrowError::ExternalError(Box::new(value_error("22P02").context("while folding")));
        let error = Error::from(wrapped);
        assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::Data, "22P02"));
        assert_eq!(error.to_string(), "no such value");
        assert_eq!(Error::from(value_error("0A000")).kind(), ErrorKind::Query);
    }

    #[test]
    fn messages_show_nothing_of_the_libraries() {
        let no_match = "Internal error: Function 'abs' failed. No function matches the given name and argument \
                        types 'abs(Utf8, Int64)'. You might need to add explicit type casts.\n\
                        \tCandidate functions:\n\tabs(Numeric(1))";
        let quoted_bug = DataFusionError::Internal("no partition".into()).to_string();
        let cases: [(DataFusionError, &str, &str); 8] = [
            (ArrowError::DivideByZero.into(), "22012", "division by zero"),
            (
                ArrowError::ArithmeticOverflow("Overflow happened on: 2147483647 + 1".into()).into(),
                "22003",
                "integer out of range: 2147483647 + 1",
            ),
            (
                ArrowError::CastError("Can't cast value 40000 to type Int16".into()).into(),
                "22003",
                "smallint out of range: 40000",
            ),
            (
                DataFusionError::Plan(no_match.into()),
                "42883",
                "function abs(text, bigint) does not exist: an argument may need a cast",
            ),
            (
                DataFusionError::Internal("cannot sort by: List(Field { name: \"item\" })".into()),
                "XX000",
                "Kelir cannot run this query: cannot sort by",
            ),
            (
                DataFusionError::Plan("Plan: [\"SortExec\"] does not satisfy order requirements".into())
                    .context("SanityCheckPlan"),
                "XX000",
                "Kelir cannot run this query: a step's input is not sorted or partitioned as it needs",
            ),
            (DataFusionError::Plan(quoted_bug), "42000", "no partition"),
            (DataFusionError::Execution("Arrow error: Compute error: too long".into()), "22000", "too long"),
        ];
        for (cause, code, message) in cases {
            let error = Error::from(cause);
            assert_eq!(error.to_string(), message);
            assert_eq!(error.sqlstate(), code, "{message}");
        }
    }

    #[test]
    fn the_first_position_stays() {
        let inner = Position::new(2, 5);
        let error = Error::from(value_error("22P02")).or_position(inner).or_position(Position::new(1, 1));
        assert_eq!(error.position(), inner);
    }
}
