//! Getting an error back from an executor as it was. Ballista wraps it in debug output several times.

use std::fmt::Write;

use datafusion::common::DataFusionError;
use kelir_core::Error;

const MARK: &str = "kelir-error-";

/// `error` in letters and digits alone, which no wrapping changes.
pub(super) fn packed(error: Error) -> DataFusionError {
    let kind = match error {
        Error::Query(_) => 'q',
        Error::Data(_) => 'd',
        _ => 'e',
    };
    let mut text = format!("{MARK}{kind}");
    error.to_string().bytes().for_each(|byte| _ = write!(text, "{byte:02x}"));
    DataFusionError::Execution(text + ".")
}

pub(super) fn unpacked(text: &str) -> Option<Error> {
    let (kind, rest) = text.split_once(MARK)?.1.split_at_checked(1)?;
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

/// Whether a job that Ballista failed with `text` would fail again. Ballista takes a connection to another executor
/// for lost only before the first rows; one that breaks later looks like an error of the task.
pub(super) fn would_recur(text: &str) -> bool {
    let of_a_transfer = ["IpcError", "Tonic", "Grpc", "FetchFailed", "h2 protocol error", "transport error"];
    text.contains("runtime execution error") && !of_a_transfer.iter().any(|sign| text.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transfer_that_breaks_off_is_worth_another_attempt() {
        let failed = |cause| format!("Task failed due to runtime execution error: DataFusionError({cause})");
        assert!(would_recur(&failed("ArrowError(DivideByZero, None)")));
        assert!(!would_recur(&failed(r#"Shared(External(ArrowError(IpcError("error reading a body"))))"#)));
    }
}
