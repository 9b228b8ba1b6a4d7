use arrow::error::ArrowError;
use datafusion_common::{Column, DataFusionError, SchemaError};

use crate::suggest::closest_name;

/// Why a query could not be planned or run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The query or a setting is wrong.
    #[error("{0}")]
    Query(String),
    /// A file, a table or a value cannot be read or computed.
    #[error("{0}")]
    Data(String),
    /// An engine failed, or could not be reached.
    #[error("{0}")]
    Engine(String),
    /// A platform met a value for which it has no exact answer. Kelir then plans the query again without that
    /// risk, so this is seen only where no other plan exists, as under a pin.
    #[error("{0}")]
    Declined(String),
    /// The context lacks a plugin.
    #[error("{needed_by} needs the {plugin} plugin: add it with `Context::with_plugin`")]
    #[non_exhaustive]
    MissingPlugin {
        /// The plugin's name.
        plugin: String,
        /// The part of the query that needs it.
        needed_by: String,
    },
    /// The result was dropped before the work was done.
    #[error("the query was cancelled")]
    Cancelled,
}

/// The result of anything in Kelir that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// `needed_by` cannot do without `plugin`.
    pub fn missing_plugin(plugin: impl Into<String>, needed_by: impl Into<String>) -> Self {
        Error::MissingPlugin { plugin: plugin.into(), needed_by: needed_by.into() }
    }

    /// A broken promise between Kelir's own parts, or by a plugin.
    pub fn internal(what: impl std::fmt::Display) -> Self {
        Error::Engine(format!("internal error, please report it: {what}"))
    }

    /// The error for a panic that was caught in `who`, with the panic's message.
    pub fn from_panic(who: &str, payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| payload.downcast_ref::<&str>().copied());
        Error::Engine(format!("{who} panicked: {}", text.unwrap_or("no message")))
    }
}

fn unknown_column(wanted: &Column, known: &[Column]) -> Error {
    const MOST_LISTED: usize = 30;
    let closest = closest_name(&wanted.name, known.iter().map(Column::name));
    let alike = known.iter().filter(|column| Some(column.name()) == closest);
    let help = match alike.min_by_key(|column| column.relation != wanted.relation) {
        Some(column) if wanted.relation.is_some() => format!("; did you mean {}?", column.quoted_flat_name()),
        Some(column) => format!("; did you mean {}?", Column::from_name(column.name()).quoted_flat_name()),
        None if known.is_empty() => String::new(),
        None => {
            let listed: Vec<_> = known.iter().take(MOST_LISTED).map(Column::flat_name).collect();
            format!(
                "; the columns are {}{}",
                listed.join(", "),
                if known.len() > MOST_LISTED { ", …" } else { "" }
            )
        }
    };
    Error::Query(format!("there is no column {}{help}", wanted.flat_name()))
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
            DataFusionError::SQL(cause, _) => Error::Query(cause.to_string()),
            DataFusionError::SchemaError(cause, _)
                if let SchemaError::FieldNotFound { field, valid_fields } = &**cause =>
            {
                unknown_column(field, valid_fields)
            }
            DataFusionError::Plan(_) | DataFusionError::SchemaError(..) => {
                Error::Query(root.message().into_owned())
            }
            DataFusionError::ResourcesExhausted(cause) => Error::Engine(format!(
                "the query does not fit in the memory limit, even with spilling; raise the limit. {cause}"
            )),
            DataFusionError::NotImplemented(what) => Error::Query(format!("not supported: {what}")),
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
