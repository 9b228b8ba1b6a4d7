//! Text to standard output or to a file.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kelir::Draft;

use crate::{Failure, progress};

/// Standard output. Records a broken pipe, so that it is not reported as an error.
#[derive(Clone, Default)]
pub struct StandardOutput {
    is_closed: Arc<AtomicBool>,
}

impl StandardOutput {
    pub fn checked<T>(&self, outcome: Result<T, impl Into<Failure>>) -> Result<T, Failure> {
        outcome.map_err(|error| if self.is_closed.load(Relaxed) { Failure::PipeClosed } else { error.into() })
    }
}

impl Write for StandardOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut out = io::stdout().lock();
        if out.is_terminal() {
            progress::hide();
        }
        let written = out.write_all(bytes).and_then(|()| out.flush());
        self.is_closed.fetch_or(
            written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe),
            Relaxed,
        );
        written.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = StandardOutput::default();
    let written = out.write_all(text.as_bytes());
    out.checked(written.map_err(|error| Failure::Query(format!("cannot write standard output: {error}"))))
}

pub fn save(draft: Draft, text: &str) -> Result<(), Failure> {
    draft.file()?.write_all(text.as_bytes()).map_err(|error| draft.fault(error))?;
    Ok(draft.publish()?)
}

pub fn print_or_save(file: Option<&Path>, text: &str) -> Result<(), Failure> {
    file.map_or_else(|| print(text), |file| save(Draft::of(file)?, text))
}
