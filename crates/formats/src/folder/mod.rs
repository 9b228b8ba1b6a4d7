//! The files of a folder or a glob, as one table.

mod combined;
mod hive;

use std::collections::HashMap;
use std::sync::Arc;

use kelir_core::plugin::Source;
use kelir_core::{Error, Result};
use rayon::prelude::*;

use self::combined::Combined;
use crate::Format;
use crate::format::extension_of;
use crate::input::{Listing, Location};
use crate::parquet::ParquetTable;
use crate::read::OpenContext;
use crate::read::{PendingTable, start};
use crate::text::TypeCandidates;

/// The extensions of sidecar files, which are not tables of their own.
const COMPANIONS: [&str; 14] = [
    "kidx", "dbf", "shx", "prj", "cpg", "sbn", "sbx", "qix", "qpj", "qmd", "xml", "csvt", "gpkg-wal",
    "gpkg-shm",
];

/// The key by which files are grouped into tables. A `.txt` or `.json` beside other data is usually a note.
fn kind_of(file: &Location) -> Option<(bool, &'static str)> {
    let name = file.name();
    let extension = extension_of(&file.name());
    let kind = if extension == "zip" { "zip" } else { Format::of_source(&name)?.name() };
    Some((!matches!(extension.as_str(), "txt" | "json"), kind))
}

/// Keeps the files of the commonest format.
fn keep_tables(listing: &mut Listing, opening: &OpenContext) -> Result<()> {
    listing.files.retain(|(file, _)| !COMPANIONS.contains(&extension_of(&file.name()).as_str()));
    let mut counts = HashMap::new();
    listing
        .files
        .iter()
        .filter_map(|(file, _)| kind_of(file))
        .for_each(|kind| *counts.entry(kind).or_insert(0) += 1);
    let commonest = counts
        .into_iter()
        .max_by_key(|((is_data, name), count)| (*is_data, *count, *name))
        .map(|(kind, _)| kind);
    let is_table = |file: &Location| match opening.options.format {
        Some(format) => Format::of_source(&file.name()).is_none_or(|own| Some(own) == format.as_read()),
        None => commonest.is_some() && kind_of(file) == commonest,
    };
    let others: Vec<_> = listing.files.extract_if(.., |(file, _)| !is_table(file)).collect();
    if listing.files.is_empty() {
        return Err(Error::Data(format!("{}: there is no file there that Kelir reads", listing.name)));
    }
    if let Some((other, _)) = others.first() {
        let others = match (others.len(), other.name()) {
            (1, other) => format!("{other}, which has another format"),
            (count, other) => format!("{count} files of other formats, such as {other}"),
        };
        opening.warn(&listing.name, format_args!("left out {others}; a glob chooses among them"));
    }
    opening.note("files", listing.files.len());
    Ok(())
}

/// A column's type has to fit its values in all files.
fn share_types(files: &mut [PendingTable]) {
    let mut surveys: Vec<_> = files
        .iter_mut()
        .filter_map(|file| if let PendingTable::Text(survey) = file { Some(survey) } else { None })
        .collect();
    let mut shared = HashMap::new();
    for (name, fit) in surveys.iter_mut().flat_map(|survey| survey.fits()) {
        shared.entry(name.to_lowercase()).or_insert(TypeCandidates::ANY).merge(*fit);
    }
    for (name, fit) in surveys.iter_mut().flat_map(|survey| survey.fits()) {
        *fit = shared[&name.to_lowercase()];
    }
}

pub(crate) fn open(mut listing: Listing, opening: &OpenContext) -> Result<Arc<dyn Source>> {
    keep_tables(&mut listing, opening)?;
    // In order, so that the error reported is that of the first file.
    let started: Vec<_> = listing.files.par_iter().map(|(file, _)| start(file, opening)).collect();
    let mut files = started.into_iter().collect::<Result<Vec<_>>>()?;
    let keys = hive::keys(&listing, opening)?;
    if keys.num_columns() == 0 && files.iter().all(|file| matches!(file, PendingTable::Parquet(_))) {
        let files = files
            .into_iter()
            .filter_map(|file| if let PendingTable::Parquet(file) = file { Some(*file) } else { None });
        return Ok(Arc::new(ParquetTable::new(&listing.name, files.collect())?));
    }
    share_types(&mut files);
    let sources = files.into_iter().map(|file| file.finish(opening)).collect::<Result<_>>()?;
    Ok(Arc::new(Combined::new(listing.name, sources, &keys, opening)?))
}
