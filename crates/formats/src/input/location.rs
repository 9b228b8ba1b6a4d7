//! Where one file is, and the files beside it.

use std::path::{Path, PathBuf};

use kelir_core::{Error, Result};

use super::Input;
use super::archive::Member;
use super::remote::Address;
use crate::format::without_compression;
use crate::read::OpenContext;

#[derive(Debug, Clone)]
pub(crate) enum Location {
    File(PathBuf),
    Remote(Address),
    Zipped(Member),
    Memory(Input),
    StandardInput,
}

impl Location {
    pub fn name(&self) -> String {
        match self {
            Location::File(path) => path.display().to_string(),
            Location::Remote(address) => address.name.clone(),
            Location::Zipped(member) => member.name(),
            Location::Memory(input) => input.name().to_owned(),
            Location::StandardInput => "stdin".into(),
        }
    }

    /// What its table is called.
    pub fn stem(&self) -> String {
        Path::new(without_compression(&self.name()))
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn open(&self, opening: &OpenContext) -> Result<Input> {
        match self {
            Location::File(path) => Input::open(path, opening),
            Location::Remote(address) => address
                .open(opening)?
                .ok_or_else(|| Error::Data(format!("{}: the server has no such file", address.name))),
            Location::Zipped(member) => member.open(opening),
            Location::Memory(input) => Ok(input.clone()),
            Location::StandardInput => opening.spool.keep(&self.name(), std::io::stdin().lock()),
        }
    }

    /// If `head` is that of a zip archive, the member to read in place of this file.
    pub fn member_to_read(&self, input: &Input, head: &[u8], opening: &OpenContext) -> Result<Option<Self>> {
        // Nested archives are not opened, since an archive can contain itself.
        let is_archive = matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
            && !matches!(self, Location::Zipped(_));
        is_archive.then(|| Member::chosen(input, opening).map(Location::Zipped)).transpose()
    }

    /// The file of the same name with another `extension`, in small letters or in capitals.
    pub fn open_sibling(&self, extension: &str, opening: &OpenContext) -> Result<Option<Input>> {
        for spelling in [extension.to_owned(), extension.to_ascii_uppercase()] {
            let found = match self {
                Location::File(path) => {
                    let path = path.with_extension(spelling);
                    path.exists().then(|| Input::open(&path, opening)).transpose()?
                }
                Location::Remote(address) => address.with_extension(&spelling)?.open(opening)?,
                Location::Zipped(member) => {
                    member.with_extension(&spelling).map(|member| member.open(opening)).transpose()?
                }
                Location::Memory(_) | Location::StandardInput => None,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
