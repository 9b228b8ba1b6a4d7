//! The password file, with lines of `host:port:database:user:password`.

use std::io;
use std::path::Path;

#[derive(Default)]
pub(crate) struct PasswordFile(Vec<u8>);

impl PasswordFile {
    /// A file that is not there is empty. The error says why one that is there is not used.
    pub fn read(file: &Path) -> io::Result<Self> {
        if !file.exists() {
            return Ok(Self::default());
        }
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
            return Err(io::Error::other("others have access to it, which `chmod 600` ends"));
        }
        std::fs::read(file).map(Self)
    }

    /// The password of the first line that matches the host, the port, the database and the user.
    pub fn find(&self, wanted: [&str; 4]) -> Option<Vec<u8>> {
        let password = self.0.split(|byte| *byte == b'\n').find_map(|line| password_in(line, wanted))?;
        if password.is_empty() { None } else { Some(password) }
    }
}

fn password_in(line: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    let mut rest = line.strip_suffix(b"\r").unwrap_or(line);
    for value in wanted {
        let (field, after) = split_field(rest);
        if !rest.starts_with(b"*:") && field != value.as_bytes() {
            return None;
        }
        rest = after?;
    }
    Some(split_field(rest).0)
}

/// The first field without its escapes, and what follows its colon if it has one.
fn split_field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let mut field = Vec::new();
    let mut bytes = line.iter();
    while let Some(&byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(bytes.next().copied().unwrap_or(byte)),
            _ => field.push(byte),
        }
    }
    (field, None)
}
