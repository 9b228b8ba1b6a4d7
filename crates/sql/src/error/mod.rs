//! The error of every Kelir crate.

mod conversions;
mod messages;
pub mod sqlstate;
mod suggest;

use sqlparser::tokenizer::Location;

pub use self::suggest::{closest_name, did_you_mean};

/// Why a query could not be planned or run.
///
/// Build an error from a variant, and tell errors apart by [`Error::kind`]: one with a SQLSTATE or a position of
/// its own is [`Error::Detailed`], whatever its kind.
///
/// ```
/// use kelir_sql::{Error, ErrorKind, sqlstate};
///
/// let error = Error::Query("there is no layer roads".into()).with_sqlstate(sqlstate::UNDEFINED_TABLE);
/// assert_eq!(error.kind(), ErrorKind::Query);
/// assert_eq!(error.sqlstate(), "42P01");
/// assert_eq!(error.to_string(), "there is no layer roads");
/// ```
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
    /// An error of the query, the data or an engine, with a SQLSTATE or a position of its own.
    #[error("{0}")]
    Detailed(Box<ErrorDetails>),
}

/// The contents of [`Error::Detailed`], which the methods of [`Error`] read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ErrorDetails {
    kind: ErrorKind,
    message: String,
    sqlstate: String,
    position: Option<Position>,
}

/// The class of an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The query or a setting is wrong.
    Query,
    /// A file, a table or a value cannot be read or computed.
    Data,
    /// An engine failed, or could not be reached.
    Engine,
    /// See [`Error::Declined`].
    Declined,
    /// The context lacks a plugin.
    MissingPlugin,
    /// The result was dropped before the work was done.
    Cancelled,
}

/// A place in the text of some SQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1, from the start of the whole text.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
}

impl Position {
    /// `None` for line 0, which sqlparser gives to what is not in the text.
    pub(crate) fn new(line: u64, column: u64) -> Option<Self> {
        (line > 0).then_some(Self { line: line as usize, column: column as usize })
    }

    pub(crate) fn of(location: Location) -> Option<Self> {
        Self::new(location.line, location.column)
    }
}

/// The result of anything in Kelir that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Error::Query(_) => ErrorKind::Query,
            Error::Data(_) => ErrorKind::Data,
            Error::Engine(_) => ErrorKind::Engine,
            Error::Declined(_) => ErrorKind::Declined,
            Error::MissingPlugin { .. } => ErrorKind::MissingPlugin,
            Error::Cancelled => ErrorKind::Cancelled,
            Error::Detailed(details) => details.kind,
        }
    }

    /// PostgreSQL's five-character code for the error. Where no specific code is known, this is the general one
    /// of its kind.
    pub fn sqlstate(&self) -> &str {
        match self {
            Error::Query(_) => sqlstate::SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION,
            Error::Data(_) => sqlstate::DATA_EXCEPTION,
            Error::Engine(_) => sqlstate::SYSTEM_ERROR,
            Error::Declined(_) | Error::MissingPlugin { .. } => sqlstate::FEATURE_NOT_SUPPORTED,
            Error::Cancelled => sqlstate::QUERY_CANCELED,
            Error::Detailed(details) => &details.sqlstate,
        }
    }

    /// Where in the SQL the error is, if that is known.
    pub fn position(&self) -> Option<Position> {
        match self {
            Error::Detailed(details) => details.position,
            _ => None,
        }
    }

    /// The same error with a specific [SQLSTATE](sqlstate).
    ///
    /// `Declined`, `MissingPlugin` and `Cancelled` are returned as they are, since callers match on them.
    pub fn with_sqlstate(self, sqlstate: &str) -> Self {
        self.with_details(|details| details.sqlstate = sqlstate.to_owned())
    }

    /// The same error at `position`, if there is one. The exceptions are those of [`Error::with_sqlstate`].
    pub fn with_position(self, position: Option<Position>) -> Self {
        if position.is_none() {
            return self;
        }
        self.with_details(|details| details.position = position)
    }

    /// The same error at `position`, unless it has a position already.
    pub fn or_position(self, position: Option<Position>) -> Self {
        if self.position().is_some() { self } else { self.with_position(position) }
    }

    /// The same error with another message. The exceptions are those of [`Error::with_sqlstate`].
    pub fn map_message(self, change: impl FnOnce(&str) -> String) -> Self {
        self.with_details(|details| details.message = change(&details.message))
    }

    fn with_details(self, change: impl FnOnce(&mut ErrorDetails)) -> Self {
        let kind = self.kind();
        let sqlstate = self.sqlstate().to_owned();
        let mut details = match self {
            Error::Detailed(details) => details,
            Error::Query(message) | Error::Data(message) | Error::Engine(message) => {
                Box::new(ErrorDetails { kind, message, sqlstate, position: None })
            }
            other => return other,
        };
        change(&mut details);
        Error::Detailed(details)
    }

    /// `needed_by` cannot do without `plugin`.
    pub fn missing_plugin(plugin: impl Into<String>, needed_by: impl Into<String>) -> Self {
        Error::MissingPlugin { plugin: plugin.into(), needed_by: needed_by.into() }
    }

    /// A bug: one of Kelir's own parts, or a plugin, has broken an invariant.
    pub fn internal(what: impl std::fmt::Display) -> Self {
        Error::Engine(format!("internal error, please report it: {what}"))
            .with_sqlstate(sqlstate::INTERNAL_ERROR)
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
