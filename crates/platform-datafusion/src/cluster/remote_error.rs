//! Carries an error from an executor to the client intact. Ballista wraps it in `Debug` output several times.

use std::fmt::Write;

use datafusion::common::DataFusionError;
use kelir_core::{Error, ErrorKind};

const PREFIX: &str = "kelir-error-";

/// Encodes `error` in hexadecimal, which survives any escaping.
pub(super) fn encode(error: Error) -> DataFusionError {
    let kind = match error.kind() {
        ErrorKind::Query => 'q',
        ErrorKind::Data => 'd',
        _ => 'e',
    };
    let mut text = format!("{PREFIX}{kind}");
    error.to_string().bytes().for_each(|byte| _ = write!(text, "{byte:02x}"));
    DataFusionError::Execution(text + ".")
}

pub(super) fn decode(text: &str) -> Option<Error> {
    let (kind, rest) = text.split_once(PREFIX)?.1.split_at_checked(1)?;
    let pairs = rest.split_once('.')?.0.as_bytes().chunks(2);
    let bytes =
        pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect::<Option<_>>()?;
    let message = String::from_utf8(bytes).ok()?;
    Some(match kind {
        "q" => Error::Query(message),
        "d" => Error::Data(message),
        _ => Error::Engine(format!("on the cluster: {message}")),
    })
}

/// Whether a job that failed with `text` would fail again. Ballista reports a lost connection between
/// executors as such only before the first row; a later break looks like an error of the task.
pub(super) fn is_permanent(text: &str) -> bool {
    let of_a_transfer = ["IpcError", "Tonic", "Grpc", "FetchFailed", "h2 protocol error", "transport error"];
    text.contains("runtime execution error") && !of_a_transfer.iter().any(|sign| text.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transfer_that_breaks_off_is_worth_another_attempt() {
        let failed = |cause| format!("Task failed due to runtime execution error: DataFusionError({cause})");
        assert!(is_permanent(&failed("ArrowError(DivideByZero, None)")));
        assert!(!is_permanent(&failed(r#"Shared(External(ArrowError(IpcError("error reading a body"))))"#)));
    }
}
