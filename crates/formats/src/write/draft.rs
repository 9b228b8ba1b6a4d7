//! A file that appears whole or not at all.

use std::fs::File;
use std::path::{Path, PathBuf};

use kelir_core::{Error, Result};
use tempfile::NamedTempFile;

/// A file that appears whole or not at all. The draft is written beside its target, and renamed by
/// [`Draft::publish`]. Dropping the draft removes it.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    name: String,
}

impl Draft {
    /// An empty draft of the file at `path`. A link is followed, and stays a link.
    pub fn of(path: &Path) -> Result<Self> {
        super::check_is_no_address(path)?;
        let name = path.display().to_string();
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if target.metadata().is_ok_and(|old| !old.is_file()) {
            return Err(super::unwritable(name, "it is not a plain file on this machine"));
        }
        let mut builder = tempfile::Builder::new();
        // As for any new file, the umask then decides.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let file = builder.prefix(".kelir-").tempfile_in(target.parent().unwrap_or(&target));
        let file =
            file.map_err(|error| super::unwritable(&name, format_args!("its folder: {}", error.kind())))?;
        Ok(Self { file, target, name })
    }

    /// A handle for writing to the draft.
    pub fn file(&self) -> Result<File> {
        self.file.as_file().try_clone().map_err(|error| self.fault(error))
    }

    /// The error for a failure to write it.
    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        super::unwritable(&self.name, cause)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The path of the draft, and that of its target.
    pub(super) fn paths(&self) -> (&Path, &Path) {
        (self.file.path(), &self.target)
    }

    /// Moves it into place, with the permissions of any file that it replaces.
    pub fn publish(self) -> Result<()> {
        let Self { file, target, name } = self;
        let permitted =
            target.metadata().map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()));
        let moved =
            permitted.and_then(|()| file.as_file().sync_all()).and_then(|()| Ok(file.persist(&target)?));
        moved.map(drop).map_err(|error| super::unwritable(name, error))
    }
}
