//! The bytes of a file, wherever it is and however it is packed.

mod archive;
mod buffer;
mod buffered;
mod listing;
mod location;
mod remote;
mod spool;
mod stamp;

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use kelir_core::{Error, Result};

pub(crate) use self::buffer::filled;
pub(crate) use self::buffered::BufferedInput;
pub(crate) use self::listing::{Listing, Sources};
pub(crate) use self::location::Location;
use self::remote::Object;
pub(crate) use self::spool::Spool;
pub(crate) use self::stamp::FileStamp;
use crate::read::OpenContext;

#[derive(Clone)]
enum Contents {
    File(Arc<File>, Arc<Path>, FileStamp),
    /// A file that is opened for each read.
    Closed(Arc<Path>, FileStamp),
    /// In a scratch file, from this position on.
    Spooled(Arc<File>, u64),
    Memory(Bytes),
    /// A remote object, with the ranges that are already fetched and the offset of each.
    Remote(Arc<Object>, Arc<[(u64, Bytes)]>),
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
    pub fn open(path: &Path, opening: &OpenContext) -> Result<Self> {
        let name = path.display().to_string();
        let failed = |error: io::Error| Error::Data(format!("{name}: cannot open it: {error}"));
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        // A pipe cannot be read by range.
        if !metadata.is_file() {
            return opening.spool.keep(&name, file);
        }
        let stamp = FileStamp::of(&metadata);
        let contents = if opening.is_one_of_many {
            Contents::Closed(path.into(), stamp)
        } else {
            Contents::File(Arc::new(file), path.into(), stamp)
        };
        Ok(Self { name: name.into(), contents, len: metadata.len() })
    }

    pub fn in_memory(name: &str, contents: Bytes) -> Self {
        Self { name: name.into(), len: contents.len() as u64, contents: Contents::Memory(contents) }
    }

    /// The same bytes, ready for many small reads within `ranges`.
    pub fn ready_for(&self, ranges: &[Range<u64>]) -> Result<Self> {
        let contents = match &self.contents {
            Contents::Closed(path, stamp) => {
                let file =
                    File::open(path).map_err(|error| self.error(format!("cannot open it again: {error}")))?;
                Contents::File(Arc::new(file), path.clone(), *stamp)
            }
            Contents::Remote(object, _) => {
                let within = ranges.iter().map(|range| range.start..range.end.min(self.len));
                Contents::Remote(object.clone(), object.fetch_all(within.collect())?.into())
            }
            other => other.clone(),
        };
        let ready = Self { contents, ..self.clone() };
        ready.check_unchanged().map(|()| ready)
    }

    /// Fails if the file was written to or replaced. Success after a read proves that the read was consistent.
    pub fn check_unchanged(&self) -> Result<()> {
        let is_same = match &self.contents {
            // A file that was deleted can still be read whole through its handle.
            Contents::File(file, path, stamp) => {
                file.metadata().is_ok_and(|held| FileStamp::of(&held) == *stamp)
                    && path.metadata().ok().is_none_or(|named| FileStamp::of(&named) == *stamp)
            }
            Contents::Closed(path, stamp) => {
                path.metadata().is_ok_and(|named| FileStamp::of(&named) == *stamp)
            }
            _ => true,
        };
        if is_same { Ok(()) } else { Err(self.changed()) }
    }

    pub fn changed(&self) -> Error {
        self.error("it has changed since the table was opened; open it again")
    }

    /// The same bytes on this machine, for a reader that goes through all of them more than once.
    pub fn downloaded(self, opening: &OpenContext) -> Result<Self> {
        match &self.contents {
            Contents::Remote(..) => opening.spool.keep(&self.name, self.reader()),
            _ => Ok(self),
        }
    }

    /// The decompressed contents, if `head` starts with the magic bytes of gzip or zstd.
    pub fn decompressed(&self, head: &[u8], opening: &OpenContext) -> Result<Option<Self>> {
        let (method, plain): (_, Box<dyn Read>) = match head {
            [0x1f, 0x8b, ..] => ("gzip", Box::new(flate2::read::MultiGzDecoder::new(self.reader()))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                ("zstd", Box::new(zstd::Decoder::new(self.reader()).map_err(|error| self.error(error))?))
            }
            _ => return Ok(None),
        };
        opening.note("compression", method);
        opening.spool.keep(&self.name, plain).map(Some)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// The path, if the input is a local file of its own.
    pub fn path(&self) -> Option<Arc<Path>> {
        match &self.contents {
            Contents::File(_, path, _) | Contents::Closed(path, _) => Some(path.clone()),
            _ => None,
        }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.contents, Contents::Remote(..))
    }

    /// A reader from the first byte, for a library that takes a stream.
    pub fn reader(&self) -> BufferedInput {
        BufferedInput::new(self.clone(), BufferedInput::LONG)
    }

    /// An error about the whole file.
    pub fn error(&self, cause: impl Display) -> Error {
        Error::Data(format!("{}: {cause}", self.name))
    }

    /// An error about a `place` in the file, such as a row and a column.
    pub fn error_at(&self, place: impl Display, cause: impl Display) -> Error {
        Error::Data(format!("{}, {place}: {cause}", self.name))
    }

    /// The bytes in `range`, as far as the file reaches.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let start = range.start.min(self.len);
        let end = range.end.max(range.start).min(self.len);
        let from_file = |file: &File, offset: u64| {
            let bytes =
                filled((end - start) as usize, |at, share| read_at(file, share, offset + start + at as u64));
            self.check_unchanged()?;
            Ok(bytes.map_err(|error| self.error(format!("cannot read it: {error}")))?.into())
        };
        match &self.contents {
            _ if start == end => Ok(Bytes::new()),
            Contents::Closed(..) => self.ready_for(&[])?.read(range),
            Contents::Memory(all) => Ok(all.slice(start as usize..end as usize)),
            Contents::File(file, ..) => from_file(file, 0),
            Contents::Spooled(file, offset) => from_file(file, *offset),
            Contents::Remote(object, fetched) => {
                match fetched_from(fetched, start).filter(|rest| rest.len() as u64 >= end - start) {
                    Some(rest) => Ok(rest.slice(..(end - start) as usize)),
                    None => object.fetch(start..end),
                }
            }
        }
    }

    /// At most `length` bytes from `start` on; fewer where that saves a request.
    pub fn read_some(&self, start: u64, length: u64) -> Result<Bytes> {
        match &self.contents {
            Contents::Remote(_, fetched) if let Some(rest) = fetched_from(fetched, start) => Ok(rest),
            _ => self.read(start..start.saturating_add(length)),
        }
    }
}

fn fetched_from(fetched: &[(u64, Bytes)], position: u64) -> Option<Bytes> {
    let (start, bytes) =
        fetched.iter().find(|(start, bytes)| (*start..start + bytes.len() as u64).contains(&position))?;
    Some(bytes.slice((position - start) as usize..))
}

#[cfg(unix)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[done..], offset + done as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
