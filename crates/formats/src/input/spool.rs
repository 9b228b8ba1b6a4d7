//! Scratch space for what can be read only once and in order: pipes, compressed files, other encodings.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use kelir_core::{Error, Result};
use parking_lot::Mutex;

use super::{Contents, Input};

const MAX_IN_MEMORY: u64 = 1 << 18;

/// Scratch files. They are unnamed, so they vanish however the process ends. Each holds many inputs, so a folder of
/// any size needs only one for each thread.
#[derive(Default)]
pub(crate) struct Spool {
    idle: Mutex<Vec<Arc<File>>>,
}

impl Spool {
    /// Reads `stream` to its end, and returns the bytes as an input called `name`.
    pub fn keep(&self, name: &str, mut stream: impl Read) -> Result<Input> {
        let unreadable = |error: io::Error| match error.downcast::<Error>() {
            Ok(own) => own,
            Err(error) => Error::Data(format!("{name}: cannot read it; it is cut short or damaged: {error}")),
        };
        let mut next = || {
            let mut block = Vec::new();
            stream.by_ref().take(MAX_IN_MEMORY).read_to_end(&mut block).map_err(unreadable).map(|_| block)
        };
        let mut block = next()?;
        if (block.len() as u64) < MAX_IN_MEMORY {
            return Ok(Input::in_memory(name, block.into()));
        }
        let unwritable = |error: io::Error| {
            let folder = std::env::temp_dir();
            Error::Data(format!(
                "{name}: cannot keep a copy in {}: {error}; set TMPDIR to a folder with room",
                folder.display()
            ))
        };
        let idle = self.idle.lock().pop();
        let file = idle.map_or_else(|| tempfile::tempfile().map(Arc::new), Ok).map_err(unwritable)?;
        let start = (&*file).seek(SeekFrom::End(0)).map_err(unwritable)?;
        let mut len = 0;
        while !block.is_empty() {
            (&*file).write_all(&block).map_err(unwritable)?;
            len += block.len() as u64;
            block = next()?;
        }
        self.idle.lock().push(file.clone());
        Ok(Input { name: name.into(), contents: Contents::Spooled(file, start), len })
    }
}
