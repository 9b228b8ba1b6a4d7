//! The server's errors as Kelir's.

use kelir_core::Error;
use tokio_postgres::error::{DbError, SqlState};

use super::Server;

/// Stands on both sides of the reason in the error by which a statement declines a value.
pub(crate) const DECLINED: &str = "<declined>";

/// The same for a value that is an error on every platform.
pub(crate) const REFUSED: &str = "<refused>";

/// How PostGIS, GEOS and PROJ fail on geometry that Kelir's kernels take. They give these no SQLSTATE.
const GEOMETRY_FAULTS: [&str; 8] = [
    "TopologyException",
    "IllegalArgumentException",
    "must have at least",
    "requires more points",
    "must have closed rings",
    "index returned tuples in wrong order",
    "transform: ",
    "Cannot find SRID",
];

impl Server {
    pub fn failed(&self, error: &tokio_postgres::Error) -> Error {
        let address = &self.address;
        let Some(refusal) = error.as_db_error() else {
            let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            return Error::Engine(format!("PostGIS at {address}: {}", causes.join(": ")));
        };
        if let Some(reason) = reason_to_decline(refusal) {
            return Error::Declined(format!("PostGIS at {address} {reason}"));
        }
        if let Some(reason) = refusal.message().split(REFUSED).nth(1) {
            return Error::Data(format!("PostGIS at {address}: {reason}"));
        }
        let parts = [Some(refusal.message()), refusal.detail(), refusal.hint()];
        let message =
            format!("PostGIS at {address}: {}", Vec::from_iter(parts.into_iter().flatten()).join("; "));
        let sqlstate = refusal.code().code();
        let error = if sqlstate.starts_with("22") { Error::Data(message) } else { Error::Engine(message) };
        error.with_sqlstate(sqlstate)
    }
}

/// Why the server cannot answer, if `refusal` is about a value that the other platforms take.
fn reason_to_decline(refusal: &DbError) -> Option<String> {
    let message = refusal.message();
    if let Some(reason) = message.split(DECLINED).nth(1) {
        return Some(reason.to_owned());
    }
    match *refusal.code() {
        // The routine's name is the same whatever language the server speaks.
        SqlState::NUMERIC_VALUE_OUT_OF_RANGE
            if refusal.routine().is_some_and(|name| name.starts_with("float_"))
                || message.starts_with("value out of range: ") =>
        {
            Some("cannot let a float overflow or underflow".into())
        }
        SqlState::CHARACTER_NOT_IN_REPERTOIRE if message.ends_with("0x00") => {
            Some("cannot hold a zero byte in its text".into())
        }
        SqlState::INDETERMINATE_COLLATION | SqlState::COLLATION_MISMATCH => {
            Some("cannot compare text of two collations".into())
        }
        SqlState::UNTRANSLATABLE_CHARACTER => {
            Some(format!("cannot hold some text in its encoding ({message})"))
        }
        _ if GEOMETRY_FAULTS.iter().any(|fault| message.contains(fault)) => {
            Some(format!("cannot take a geometry ({message})"))
        }
        _ => None,
    }
}
