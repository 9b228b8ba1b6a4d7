/// Why a geometry could not be read or computed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GeometryError {
    /// The bytes or the text are not a geometry.
    #[error("{0}")]
    Malformed(String),
    /// An argument lies outside what the operation is defined for.
    #[error("{0}")]
    Argument(String),
    /// The named operation needs GEOS, which this build lacks.
    #[error("{0} needs GEOS: build Kelir with `--features geos`, or run the query on PostGIS")]
    NeedsGeos(String),
    /// GEOS refused the operation.
    #[error("GEOS failed: {0}")]
    Geos(String),
    /// The caller cancelled the operation.
    #[error("the operation was cancelled")]
    Cancelled,
}

/// The result of a geometry operation.
pub type Result<T, E = GeometryError> = std::result::Result<T, E>;

pub(crate) fn malformed<T>(cause: impl Into<String>) -> Result<T> {
    Err(GeometryError::Malformed(cause.into()))
}

/// Fails with [`GeometryError::Argument`].
pub(crate) fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(GeometryError::Argument(cause.into()))
}
