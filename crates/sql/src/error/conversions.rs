//! DataFusion's and Arrow's errors as Kelir's, and back.

use arrow::error::ArrowError;
use datafusion_common::{Column, DataFusionError, SchemaError};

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

impl From<DataFusionError> for Error {
    /// An error of ours that passed through DataFusion comes back as it was.
    fn from(error: DataFusionError) -> Self {
        let mut causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        if let Some(own) = causes.find_map(|cause| cause.downcast_ref::<Error>()) {
            return own.clone();
        }
        let root = error.find_root();
        match root {
            DataFusionError::SQL(cause, _) => {
                Error::Query(cause.to_string()).with_sqlstate(sqlstate::SYNTAX_ERROR)
            }
            DataFusionError::SchemaError(cause, _)
                if let SchemaError::FieldNotFound { field, valid_fields } = &**cause =>
            {
                unknown_column(field, valid_fields)
            }
            DataFusionError::SchemaError(cause, _)
                if matches!(**cause, SchemaError::AmbiguousReference { .. }) =>
            {
                Error::Query(root.message().into_owned()).with_sqlstate(sqlstate::AMBIGUOUS_COLUMN)
            }
            DataFusionError::Plan(_) | DataFusionError::SchemaError(..) => {
                Error::Query(root.message().into_owned())
            }
            DataFusionError::ResourcesExhausted(cause) => Error::Engine(format!(
                "the query does not fit in the memory limit, even with spilling; raise the limit. {cause}"
            ))
            .with_sqlstate(sqlstate::OUT_OF_MEMORY),
            DataFusionError::NotImplemented(what) => {
                Error::Query(format!("not supported: {what}")).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
            }
            DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::DivideByZero) => {
                Error::Data(root.message().into_owned()).with_sqlstate(sqlstate::DIVISION_BY_ZERO)
            }
            DataFusionError::ArrowError(..) | DataFusionError::Execution(_) => {
                Error::Data(root.message().into_owned())
            }
            _ => Error::Engine(root.strip_backtrace()),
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
