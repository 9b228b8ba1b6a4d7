//! Reads a file's footer, after checking the counts that the `parquet` crate would trust.

use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaData, ParquetMetaDataReader};

use super::thrift;
use crate::input::Input;
use crate::read::guard::catch_decoder_panic;

/// The `parquet` crate reads a schema recursively, so a deeper one could overflow the stack.
const MAX_NESTING: usize = 64;

const COLUMN_NAME: &[i16] = &[2, 4];
const COLUMN_CHILDREN: &[i16] = &[2, 5];

/// The footer, or why it cannot be used.
pub(super) fn read(input: &Input) -> kelir_core::Result<ParquetMetaData> {
    let end =
        input.len().checked_sub(FOOTER_SIZE as u64).ok_or_else(|| unreadable(input, "it has no footer"))?;
    let tail = FooterTail::try_from(&input.read(end..input.len())?[..]);
    let tail = tail.map_err(|error: ParquetError| unreadable(input, error))?;
    if tail.is_encrypted_footer() {
        return Err(input.error("it is encrypted; decrypt it first"));
    }
    let start = end.checked_sub(tail.metadata_length() as u64);
    let bytes =
        input.read(start.ok_or_else(|| unreadable(input, "its footer is longer than itself"))?..end)?;
    check_schema(&bytes)
        .and_then(|()| catch_decoder_panic(|| ParquetMetaDataReader::decode_metadata(&bytes)))
        .and_then(|footer| check_rows(&footer).map(|()| footer))
        .map_err(|cause| unreadable(input, cause))
}

pub(super) fn unreadable(input: &Input, cause: impl std::fmt::Display) -> kelir_core::Error {
    input.error(format!("it is not Parquet, or is cut short or damaged: {cause}"))
}

fn check_schema(footer: &[u8]) -> Result<(), String> {
    // For each group around the present column, how many of its children are still to come.
    let mut open = Vec::<i64>::new();
    let mut depth = 0;
    let mut max_children = 0;
    let length = thrift::walk(footer, |path, number| match path {
        COLUMN_NAME => {
            while open.pop_if(|left| *left == 0).is_some() {}
            if let Some(left) = open.last_mut() {
                *left -= 1;
            }
        }
        COLUMN_CHILDREN if number != 0 => {
            open.push(number.max(1));
            depth = depth.max(open.len());
            max_children = max_children.max(number as u64);
        }
        _ => {}
    });
    match length {
        Some(_) if depth > MAX_NESTING => Err(format!("its columns are nested more than {MAX_NESTING} deep")),
        Some(length) if max_children <= length as u64 => Ok(()),
        _ => Err("its footer is too short for what it counts".into()),
    }
}

/// A query that needs no column takes these counts for the rows.
fn check_rows(footer: &ParquetMetaData) -> Result<(), String> {
    let mut all = 0;
    for (i, group) in footer.row_groups().iter().enumerate() {
        let rows = group.num_rows();
        if rows < 0 || group.columns().iter().any(|chunk| chunk.num_values() < rows) {
            return Err(format!("row group {} counts {rows} rows, which its columns do not hold", i + 1));
        }
        all += i128::from(rows);
    }
    match footer.file_metadata().num_rows() {
        stated if i128::from(stated) == all => Ok(()),
        stated => Err(format!("its footer counts {stated} rows, and its row groups {all}")),
    }
}
