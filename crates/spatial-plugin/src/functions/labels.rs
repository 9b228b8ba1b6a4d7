//! Geometry that carries its own CRS, for a column in which that differs by row.
//!
//! A *label* is text that `Crs::parse` reads: `SRID:32632`, a definition, or nothing for no CRS. A *labelled*
//! geometry is a marker byte, the label's length, the label and then WKB. No WKB begins with the marker, so code
//! that does not know of labels fails instead of losing the CRS.

use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::arrow::array::{
    Array, ArrayRef, AsArray, BinaryViewArray, ListArray, StringArray, StructArray, UInt32Array,
};
use kelir_core::arrow::compute::{cast, take};
use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::Result;
use kelir_core::plugin::logical::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use kelir_geometry::{Crs, GeometryError};

/// The largest that PostGIS stores.
pub(crate) const MAX_SRID: i32 = 999_999;

const MARKER: u8 = 0xFF;

pub(crate) fn label_of(crs: Option<&Crs>) -> String {
    crs.map(|crs| crs.srid().map_or_else(|| crs.definition(), label_of_srid)).unwrap_or_default()
}

pub(crate) fn label_of_srid(srid: i32) -> String {
    if srid > 0 { format!("SRID:{srid}") } else { String::new() }
}

pub(super) fn srid_of_label(label: &str) -> i32 {
    label.strip_prefix("SRID:").and_then(|srid| srid.parse().ok()).unwrap_or(0)
}

fn join(label: &str, wkb: &[u8]) -> Vec<u8> {
    let length = (label.len() as u32).to_le_bytes();
    let parts: [&[u8]; 4] = [&[MARKER], &length, label.as_bytes(), wkb];
    parts.concat()
}

/// The label and the WKB.
pub(super) fn split(labelled: &[u8]) -> kelir_geometry::Result<(&str, &[u8])> {
    try_split(labelled).ok_or_else(|| {
        GeometryError::Argument(
            "geometry with a different CRS in each row was stored, or united with other geometry: \
             transform it to one CRS with ST_Transform first"
                .into(),
        )
    })
}

fn try_split(labelled: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = labelled.strip_prefix(&[MARKER])?.split_first_chunk::<4>()?;
    let (label, wkb) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    Some((std::str::from_utf8(label).ok()?, wkb))
}

/// `value` with `label` on each geometry in it, at any depth of lists and structs.
pub(crate) fn with_label(value: Expr, label: Expr) -> Expr {
    udf().call(vec![value, label])
}

/// The value and the label, if `expr` is a call of [`with_label`].
pub(crate) fn label_call(expr: &Expr) -> Option<(&Expr, &Expr)> {
    match expr {
        Expr::ScalarFunction(call) if call.func.inner().is::<WithLabel>() => {
            Some((&call.args[0], &call.args[1]))
        }
        _ => None,
    }
}

pub(super) fn udf() -> Arc<ScalarUDF> {
    Arc::new(WithLabel(Signature::any(2, Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct WithLabel(Signature);

impl ScalarUDFImpl for WithLabel {
    fn name(&self) -> &str {
        "with_crs"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(given[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = call.args[0].to_array(call.number_rows)?;
        let labels = cast(&call.args[1].to_array(call.number_rows)?, &DataType::Utf8)?;
        Ok(ColumnarValue::Array(label_all(&values, labels.as_string::<i32>())?))
    }
}

fn label_all(values: &ArrayRef, labels: &StringArray) -> Result<ArrayRef> {
    match values.data_type() {
        DataType::BinaryView => {
            let rows = values.as_binary_view().iter().zip(labels);
            let labelled: BinaryViewArray = rows.map(|(wkb, label)| Some(join(label?, wkb?))).collect();
            Ok(Arc::new(labelled))
        }
        DataType::List(field) => {
            let lists = values.as_list::<i32>();
            let mut row_of_item = vec![0_u32; lists.values().len()];
            for (row, ends) in lists.value_offsets().windows(2).enumerate() {
                row_of_item[ends[0] as usize..ends[1] as usize].fill(row as u32);
            }
            let labels = take(labels, &UInt32Array::from(row_of_item), None)?;
            let items = label_all(lists.values(), labels.as_string::<i32>())?;
            Ok(Arc::new(ListArray::try_new(
                field.clone(),
                lists.offsets().clone(),
                items,
                lists.nulls().cloned(),
            )?))
        }
        DataType::Struct(fields) => {
            let records = values.as_struct();
            let columns = records.columns().iter().map(|column| label_all(column, labels));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns, records.nulls().cloned())?))
        }
        _ => Ok(values.clone()),
    }
}
