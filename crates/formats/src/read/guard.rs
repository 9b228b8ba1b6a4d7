//! Calls into the `parquet` and `arrow` crates, whose decoders panic on some damaged files.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// For a panic hook: whether the panic on this thread comes from decoding a damaged Parquet or Arrow file.
///
/// Kelir catches such a panic and returns it as an error that names the file. Rust still prints it first,
/// unless the program's hook skips it. Kelir sets no hook itself.
///
/// ```
/// let print = std::panic::take_hook();
/// std::panic::set_hook(Box::new(move |panic| {
///     if !kelir_formats::is_decoder_panic() {
///         print(panic);
///     }
/// }));
/// ```
pub fn is_decoder_panic() -> bool {
    IS_GUARDED.get()
}

/// Runs `call`, and returns its panic as an error. After a panic, the state that `call` used must be dropped.
pub(crate) fn catch_decoder_panic<T, E: Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    match outcome {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
            let line = text.and_then(|text| text.lines().next()).unwrap_or("no cause is given");
            Err(format!("its parts do not agree ({line:.200})"))
        }
    }
}

/// Iterates over the results of `next`, and ends after the first error.
pub(crate) fn until_error<T, E>(
    mut next: impl FnMut() -> Result<Option<T>, E>,
) -> impl Iterator<Item = Result<T, E>> {
    let mut has_ended = false;
    std::iter::from_fn(move || {
        let item = if has_ended { None } else { next().transpose() };
        has_ended = !matches!(item, Some(Ok(_)));
        item
    })
}
