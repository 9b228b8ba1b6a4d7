//! The files that a path stands for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use kelir_core::{Error, Result};

use super::Location;
use super::remote::Address;
use crate::format::extension_of;

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(crate) enum Sources {
    One(Location),
    Many(Listing),
}

/// The files of a folder or a glob.
pub(crate) struct Listing {
    pub name: String,
    /// What the table is called: the last folder before any wildcard.
    pub stem: String,
    /// In the order of their names, each with the folders between the fixed part of the path and itself.
    pub files: Vec<(Location, Vec<String>)>,
}

/// Names that start with `.` or `_` are, by custom, a writer's own notes and drafts.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_']) && !name.contains('=')
}

fn names_in(path: &Path) -> Vec<String> {
    path.iter().filter(|name| *name != ".").map(|name| name.to_string_lossy().into_owned()).collect()
}

impl Sources {
    pub fn at(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy();
        match Address::parse(&name).transpose()? {
            Some(address) => Self::at_address(address),
            None if name == "-" => Ok(Sources::One(Location::StandardInput)),
            // A file that has `*` in its name is still that file.
            None if path.is_dir() || (!path.exists() && name.contains(WILDCARDS)) => Self::on_disk(path),
            None => Ok(Sources::One(Location::File(path.to_owned()))),
        }
    }

    fn on_disk(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut walk = Walk::default();
        let fixed: Vec<_> = names_in(path)
            .into_iter()
            .take_while(|name| path.is_dir() || !name.contains(WILDCARDS))
            .collect();
        if path.is_dir() {
            walk.add(path.to_owned())?;
        } else {
            let invalid = |cause: &dyn std::fmt::Display| Error::Data(format!("{name}: {cause}"));
            for matched in glob::glob(&name).map_err(|error| invalid(&error))? {
                let matched = matched.map_err(|error| invalid(&error))?;
                if !names_in(&matched).iter().skip(fixed.len()).any(|name| is_hidden(name)) {
                    walk.add(matched)?;
                }
            }
        }
        walk.files.sort();
        let files = walk.files.into_iter().map(|file| (names_in(&file), Location::File(file)));
        Ok(Self::many(name, &fixed, files))
    }

    /// A bucket has no folders, so a key with no extension is taken for one if there are files below it.
    fn at_address(address: Address) -> Result<Self> {
        let key = address.key();
        let is_plain = !key.contains(WILDCARDS);
        if !address.is_in_bucket()
            || (is_plain && !extension_of(key).is_empty() && !address.name.ends_with('/'))
        {
            return Ok(Sources::One(Location::Remote(address)));
        }
        let fixed: Vec<_> =
            names_in(Path::new(key)).into_iter().take_while(|name| !name.contains(WILDCARDS)).collect();
        let pattern =
            glob::Pattern::new(key).map_err(|error| Error::Data(format!("{}: {error}", address.name)))?;
        let by_folder = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let mut files = address.list(&fixed.join("/"))?;
        if is_plain && files.is_empty() && !key.is_empty() {
            return Ok(Sources::One(Location::Remote(address)));
        }
        files.retain(|file| {
            let path = Path::new(file.key());
            !names_in(path).iter().skip(fixed.len()).any(|name| is_hidden(name))
                && (is_plain || path.ancestors().any(|part| pattern.matches_path_with(part, by_folder)))
        });
        files.sort_by(|a, b| a.key().cmp(b.key()));
        let files = files.into_iter().map(|file| (names_in(Path::new(file.key())), Location::Remote(file)));
        Ok(Self::many(address.name.clone(), &fixed, files))
    }

    fn many(name: String, fixed: &[String], files: impl Iterator<Item = (Vec<String>, Location)>) -> Self {
        let stem = fixed.last().and_then(|name| Path::new(name).file_stem());
        let with_folders = |(mut names, file): (Vec<String>, _)| {
            names.pop();
            (file, names.into_iter().skip(fixed.len()).collect())
        };
        Sources::Many(Listing {
            name,
            stem: stem.map_or("files".into(), |stem| stem.to_string_lossy().into_owned()),
            files: files.map(with_folders).collect(),
        })
    }
}

/// Links and patterns can lead to one file in several ways, and it counts once.
#[derive(Default)]
struct Walk {
    files: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Walk {
    fn add(&mut self, path: PathBuf) -> Result<()> {
        let unreadable = |error| Error::Data(format!("{}: cannot read it: {error}", path.display()));
        if !self.seen.insert(path.canonicalize().map_err(unreadable)?) {
            return Ok(());
        }
        if !path.is_dir() {
            self.files.push(path);
            return Ok(());
        }
        for entry in path.read_dir().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if !is_hidden(&entry.file_name().to_string_lossy()) {
                self.add(entry.path())?;
            }
        }
        Ok(())
    }
}
