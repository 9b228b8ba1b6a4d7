use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use kelir_core::{Error, Result};

#[derive(Clone)]
enum Contents {
    File(Arc<File>),
    Memory(Bytes),
    /// A folder can hold more files than a process may have open.
    Closed(Arc<Path>),
}

/// The bytes of a file, which any number of threads can read by range.
#[derive(Clone)]
pub(crate) struct Input {
    name: Arc<str>,
    contents: Contents,
    len: u64,
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let failed = |error: io::Error| Error::Data(format!("{name}: cannot open it: {error}"));
        let mut file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_file() {
            return Ok(Self {
                name: name.into(),
                contents: Contents::File(Arc::new(file)),
                len: metadata.len(),
            });
        }
        // A pipe has no ranges.
        let mut contents = Vec::new();
        file.read_to_end(&mut contents).map_err(failed)?;
        Ok(Self::in_memory(&name, contents.into()))
    }

    /// Lets go of the file at `path` until it is [reopened](Input::reopened).
    pub fn close(&mut self, path: &Path) {
        self.contents = Contents::Closed(path.into());
    }

    pub fn reopened(&self) -> Result<Self> {
        let Contents::Closed(path) = &self.contents else {
            return Ok(self.clone());
        };
        let again = Self::open(path)?;
        if again.len == self.len {
            Ok(again)
        } else {
            Err(self.fault("it has changed since the table was opened"))
        }
    }

    pub fn in_memory(name: &str, contents: Bytes) -> Self {
        Self { name: name.into(), len: contents.len() as u64, contents: Contents::Memory(contents) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// An error about the whole file.
    pub fn fault(&self, cause: impl Display) -> Error {
        Error::Data(format!("{}: {cause}", self.name))
    }

    /// An error about a `place` in the file, such as a row and a column.
    pub fn fault_at(&self, place: impl Display, cause: impl Display) -> Error {
        Error::Data(format!("{}, {place}: {cause}", self.name))
    }

    /// The bytes in `range`, as far as the file reaches.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let (start, end) = (range.start.min(self.len), range.end.min(self.len));
        match &self.contents {
            Contents::Closed(_) => self.reopened()?.read(range),
            Contents::Memory(all) => Ok(all.slice(start as usize..end as usize)),
            Contents::File(file) => {
                let mut bytes = vec![0; (end - start) as usize];
                read_at(file, &mut bytes, start)
                    .map_err(|error| self.fault(format!("cannot read it; has it changed? {error}")))?;
                Ok(bytes.into())
            }
        }
    }

    /// Text in UTF-16 is converted. Any other is left as it is.
    pub fn into_utf8(self) -> Result<Self> {
        let head = self.read(0..4)?;
        let encoding = match (Encoding::for_bom(&head), &head[..]) {
            (Some((marked, _)), _) => marked,
            (None, [1..=255, 0, _, 0]) => UTF_16LE,
            (None, [0, 1..=255, 0, _]) => UTF_16BE,
            _ => UTF_8,
        };
        if encoding == UTF_8 {
            return Ok(self);
        }
        match encoding.decode(&self.read(0..self.len)?) {
            (_, _, true) => {
                Err(self.fault(format!("it begins as {} but does not go on so", encoding.name())))
            }
            (text, ..) => Ok(Self::in_memory(&self.name, text.into_owned().into())),
        }
    }

    /// Where the text starts, after any byte order mark.
    pub fn text_start(&self) -> Result<u64> {
        Ok(Encoding::for_bom(&self.read(0..3)?).map_or(0, |(_, length)| length as u64))
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
