//! The Parquet files of a folder or a glob, as one table.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use kelir_core::{Context, Error, Result};
use rayon::prelude::*;

use crate::Warn;

use crate::parquet::{ParquetFile, ParquetTable};

/// Whether `path` stands for several files. A file that has `*` in its name is still that file.
pub(crate) fn is_many(path: &Path) -> bool {
    path.is_dir() || (!path.exists() && path.to_string_lossy().contains(['*', '?', '[']))
}

/// What the table is called: the last folder before any wildcard.
pub(crate) fn stem(path: &Path) -> String {
    let names = path.iter().map(|name| name.to_string_lossy());
    let plain = names.take_while(|name| path.is_dir() || !name.contains(['*', '?', '['])).last();
    let stem = plain.as_deref().and_then(|name| Path::new(name).file_stem());
    stem.map_or("files".into(), |stem| stem.to_string_lossy().into_owned())
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

pub(crate) fn is_parquet(path: &Path) -> bool {
    ends_in(path, "parquet") || ends_in(path, "geoparquet")
}

pub(crate) fn open(path: &Path, context: &Context, warn: Warn<'_>) -> Result<ParquetTable> {
    let (name, mut listing) = (path.display().to_string(), Listing::default());
    if path.is_dir() {
        listing.add(path.to_owned())?;
    } else {
        let invalid = |cause: &dyn std::fmt::Display| Error::Data(format!("{name}: {cause}"));
        let fixed = path
            .iter()
            .take_while(|name| !name.to_string_lossy().contains(['*', '?', '[']))
            .filter(|name| *name != ".")
            .count();
        for matched in glob::glob(&name).map_err(|error| invalid(&error))? {
            let matched = matched.map_err(|error| invalid(&error))?;
            if !matched.iter().filter(|name| *name != ".").skip(fixed).any(is_hidden) {
                listing.add(matched)?;
            }
        }
    }
    listing.files.sort();
    let (files, others): (Vec<_>, Vec<_>) =
        listing.files.into_iter().filter(|file| !ends_in(file, "kidx")).partition(|file| is_parquet(file));
    if let Some(other) = others.first() {
        warn(&format!(
            "left out {} files that do not end in .parquet, such as {}",
            others.len(),
            other.display()
        ));
    }
    let opened = files.par_iter().enumerate().map(|(i, path)| {
        let mut file = ParquetFile::open_with_index(path, context, if i == 0 { warn } else { &|_| () })?;
        file.input.close(path);
        Ok(file)
    });
    ParquetTable::new(&name, opened.collect::<Vec<Result<_>>>().into_iter().collect::<Result<_>>()?)
}

/// Names that start with `.` or `_` are, by custom, a writer's own notes and drafts.
fn is_hidden(name: &OsStr) -> bool {
    name.to_string_lossy().starts_with(['.', '_'])
}

/// Links and patterns can lead to one file in several ways, and it counts once.
#[derive(Default)]
struct Listing {
    files: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
}

impl Listing {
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
            if !is_hidden(&entry.file_name()) {
                self.add(entry.path())?;
            }
        }
        Ok(())
    }
}
