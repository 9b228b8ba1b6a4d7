//! The Parquet files of a folder or a glob, as one table.

use std::path::{Path, PathBuf};

use kelir_core::{Error, Result};
use rayon::prelude::*;

use crate::Warn;
use crate::input::Input;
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

pub(crate) fn open(path: &Path, warn: Warn<'_>) -> Result<ParquetTable> {
    let name = path.display().to_string();
    let mut found = Vec::new();
    if path.is_dir() {
        list(path, &mut found)?;
    } else {
        let invalid = |cause: &dyn std::fmt::Display| Error::Data(format!("{name}: {cause}"));
        for matched in glob::glob(&name).map_err(|error| invalid(&error))? {
            add(matched.map_err(|error| invalid(&error))?, &mut found)?;
        }
    }
    // A pattern with `**` names a file both by itself and through its folder.
    found.sort();
    found.dedup();
    let is_parquet = |file: &PathBuf| {
        file.extension()
            .is_some_and(|end| ["parquet", "geoparquet"].iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    let (files, others): (Vec<_>, Vec<_>) = found.into_iter().partition(is_parquet);
    if let Some(other) = others.first() {
        warn(&format!(
            "left out {} files that do not end in .parquet, such as {}",
            others.len(),
            other.display()
        ));
    }
    let opened = files.par_iter().enumerate().map(|(i, path)| {
        let mut file = ParquetFile::open(Input::open(path)?, if i == 0 { warn } else { &|_| () })?;
        file.input.close(path);
        Ok(file)
    });
    ParquetTable::new(&name, opened.collect::<Vec<Result<_>>>().into_iter().collect::<Result<_>>()?)
}

fn list(folder: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = |error| Error::Data(format!("{}: cannot list it: {error}", folder.display()));
    folder.read_dir().map_err(unreadable)?.try_for_each(|entry| add(entry.map_err(unreadable)?.path(), found))
}

/// Names that start with `.` or `_` are, by custom, a writer's own notes and drafts.
fn add(path: PathBuf, found: &mut Vec<PathBuf>) -> Result<()> {
    match path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(['.', '_'])) {
        true => {}
        false if path.is_dir() => list(&path, found)?,
        false => found.push(path),
    }
    Ok(())
}
