//! Columns out of folders that are named `KEY=VALUE`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema};
use kelir_core::plugin::batch_of;
use kelir_core::{Error, Result};
use percent_encoding::percent_decode_str;

use crate::input::Listing;
use crate::read::OpenContext;
use crate::text::{CellType, TypeCandidates};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

fn pairs(folders: &[String]) -> impl Iterator<Item = (String, String)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let all = folders.iter().filter_map(|folder| folder.split_once('='));
    all.filter(|(key, _)| !key.is_empty()).map(move |(key, value)| (decoded(key), decoded(value)))
}

/// A column for each key, and a row for each file.
pub(super) fn keys(listing: &Listing, opening: &OpenContext) -> Result<RecordBatch> {
    let mut fields = Vec::<Field>::new();
    let mut columns = Vec::new();
    for (key, _) in listing.files.iter().flat_map(|(_, folders)| pairs(folders)) {
        if fields.iter().any(|field| *field.name() == key) {
            continue;
        }
        let value_of =
            |folders| pairs(folders).find(|(own, value)| *own == key && !value.is_empty() && value != NULL);
        let values: Vec<_> =
            listing.files.iter().map(|(_, folders)| value_of(folders).map(|(_, value)| value)).collect();
        let mut fit =
            if opening.options.keeps_as_text(&key) { TypeCandidates::TEXT } else { TypeCandidates::PLAIN };
        values.iter().flatten().for_each(|value| fit.add(value.as_bytes()));
        let reading = CellType::plain(fit);
        let column = reading.column(values.iter().map(|value| value.as_deref().map(str::as_bytes)));
        columns
            .push(column.map_err(|(file, cause)| {
                Error::Data(format!("{}: {cause}", listing.files[file].0.name()))
            })?);
        opening.note("partitioned by", &key);
        fields.push(Field::new(key, reading.data_type(), true));
    }
    batch_of(&Arc::new(Schema::new(fields)), columns, listing.files.len())
}
