//! Building a stored index.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kelir_core::plugin::BATCH_ROWS;
use kelir_core::{Error, Result};
use kelir_geometry::{Bounds, PackedTree};
use rayon::prelude::*;

use super::header::{BLOCK, Fingerprint, Header};
use super::path_for;
use crate::Format;
use crate::columns::{bounding_boxes, geometry_column};
use crate::input::Input;
use crate::parquet::{ParquetFile, ReadMode};
use crate::read::OpenContext;

/// Indexes a geometry `column` of a Parquet file, or its only one. Call it on the workers.
pub(crate) fn write(
    path: &Path,
    column: Option<&str>,
    node_size: usize,
    opening: &OpenContext,
) -> Result<PathBuf> {
    let input = Input::open(path, opening)?;
    if Format::of_contents(&input.read_some(0, 4)?) != Some(Format::Parquet) {
        return Err(input.error("only Parquet files are indexed; write it as one first"));
    }
    // Taken first, so that a change while it is read leaves the index stale and not wrong.
    let source = Fingerprint::of(path, &input)?;
    let file = Arc::new(ParquetFile::open(input, opening)?);
    let column = geometry_column(&file.schema, column).map_err(|cause| file.input.error(cause))?;
    check_rows(path, file.parts.iter().map(|part| part.rows).sum())?;
    let of_group = |group| -> Result<Vec<_>> {
        let batches = file.clone().row_group(group, vec![column], BATCH_ROWS, ReadMode::Lazy)?;
        Ok(batches.map(|batch| bounding_boxes(batch?.column(0))).collect::<Result<Vec<_>>>()?.concat())
    };
    let boxes = (0..file.parts.len()).into_par_iter().map(of_group).collect::<Result<Vec<_>>>()?.concat();
    save(path, source, column, &boxes, node_size)
}

fn check_rows(path: &Path, rows: f64) -> Result<()> {
    if rows > u32::MAX.into() {
        return Err(Error::Data(format!(
            "{}: an index holds at most {} rows; split the file",
            path.display(),
            u32::MAX
        )));
    }
    Ok(())
}

/// Writes the index of the file at `path`, whose `column` had these `boxes` when it was `source`.
pub(super) fn save(
    path: &Path,
    source: Fingerprint,
    column: usize,
    boxes: &[Bounds],
    node_size: usize,
) -> Result<PathBuf> {
    check_rows(path, boxes.len() as f64)?;
    let (tree, bytes) =
        PackedTree::build(boxes, node_size).map_err(|error| Error::Query(error.to_string()))?;
    let header = Header { column, tree, source };
    let sums: Vec<u8> = bytes
        .par_chunks(BLOCK)
        .enumerate()
        .flat_map_iter(|(block, bytes)| header.sum_of(block, bytes))
        .collect();

    let target = path_for(path);
    let save = || {
        let mut draft =
            tempfile::Builder::new().prefix(".kelir-").tempfile_in(target.parent().unwrap_or(path))?;
        [&header.to_bytes(), &bytes, &sums].into_iter().try_for_each(|part| draft.write_all(part))?;
        // Whoever may read the file may read where its rows lie.
        draft.as_file().set_permissions(path.metadata()?.permissions())?;
        Ok::<_, std::io::Error>(draft.persist(&target)?)
    };
    save().map_err(|error| Error::Data(format!("cannot write {}: {error}", target.display())))?;
    Ok(target)
}
