//! Calling the async API from a program with no async runtime.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};

use crate::{Error, Result};

/// Lives as long as the process, since connections stay tied to the runtime that opened them.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().enable_all().build());

/// The blocking form of every async call, for programs with no async runtime.
///
/// ```
/// use kelir_core::{Context, Wait};
///
/// let frame = Context::new().sql("SELECT 1 AS one").wait()?;
/// assert_eq!(frame.schema()?.field(0).name(), "one");
/// # Ok::<(), kelir_core::Error>(())
/// ```
pub trait Wait<T>: Future<Output = Result<T>> + Sized {
    /// Blocks until the result is ready. Fails inside an async runtime, where `.await` is needed.
    fn wait(self) -> Result<T> {
        if Handle::try_current().is_ok() {
            return Err(Error::Query("`wait` was called inside an async runtime: use `.await` there".into()));
        }
        let runtime =
            RUNTIME.as_ref().map_err(|error| Error::Engine(format!("cannot start a runtime: {error}")))?;
        runtime.block_on(self)
    }
}

impl<T, F: Future<Output = Result<T>>> Wait<T> for F {}
