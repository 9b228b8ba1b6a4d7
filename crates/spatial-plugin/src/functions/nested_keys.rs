//! Sort keys in place of the geometry in an array or a record, so that those sort as in PostGIS.

use std::str::Split;
use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, ListArray, StructArray};
use kelir_core::arrow::compute::cast;
use kelir_core::arrow::datatypes::DataType;
use kelir_core::plugin::common::Result;
use kelir_core::plugin::logical::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, lit,
};
use kelir_geometry::ops::ordering::sort_key;
use kelir_geometry::{Crs, GeometryType};

use crate::data_error;

const GEOGRAPHY: &str = "geography";
const BYTES: &str = "bytea";

/// `value` with a sort key for each geometry in it. `leaves` has an entry for each binary type in that of `value`,
/// depth first, which is `None` for plain bytes.
pub(crate) fn with_sort_keys(value: Expr, leaves: &[Option<GeometryType>]) -> Expr {
    let describe = |leaf: &Option<GeometryType>| match leaf {
        None => BYTES.to_owned(),
        Some(geometry) if geometry.is_geography => GEOGRAPHY.to_owned(),
        Some(geometry) => geometry.crs.as_ref().and_then(Crs::srid).unwrap_or(0).to_string(),
    };
    udf().call(vec![value, lit(Vec::from_iter(leaves.iter().map(describe)).join(","))])
}

pub(super) fn udf() -> Arc<ScalarUDF> {
    Arc::new(WithSortKeys(Signature::any(2, Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct WithSortKeys(Signature);

impl ScalarUDFImpl for WithSortKeys {
    fn name(&self) -> &str {
        "with_sort_keys"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, given: &[DataType]) -> Result<DataType> {
        Ok(given[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = call.args[0].to_array(call.number_rows)?;
        let leaves = cast(&call.args[1].to_array(1)?, &DataType::Utf8)?;
        let leaves = leaves.as_string::<i32>().iter().flatten().next().unwrap_or_default();
        Ok(ColumnarValue::Array(replace_all(&values, &mut leaves.split(','))?))
    }
}

fn replace_all(values: &ArrayRef, leaves: &mut Split<'_, char>) -> Result<ArrayRef> {
    match values.data_type() {
        DataType::List(field) => {
            let lists = values.as_list::<i32>();
            let items = replace_all(lists.values(), leaves)?;
            Ok(Arc::new(ListArray::try_new(
                field.clone(),
                lists.offsets().clone(),
                items,
                lists.nulls().cloned(),
            )?))
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let records = values.as_struct();
            let columns = records.columns().iter().map(|column| replace_all(column, leaves));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns, records.nulls().cloned())?))
        }
        binary if binary.is_binary() => match leaves.next() {
            None | Some(BYTES) => Ok(values.clone()),
            Some(leaf) => keys(values, leaf.parse().unwrap_or(0), leaf == GEOGRAPHY),
        },
        _ => Ok(values.clone()),
    }
}

fn keys(values: &ArrayRef, srid: i32, is_geography: bool) -> Result<ArrayRef> {
    let views = cast(values, &DataType::BinaryView)?;
    // The field of a NULL record can hold no bytes instead of NULL.
    let key = |wkb: &[u8]| if wkb.is_empty() { Ok(Vec::new()) } else { sort_key(wkb, srid, is_geography) };
    let keys = views.as_binary_view().iter().map(|wkb| wkb.map(key).transpose());
    let keys = keys.collect::<kelir_geometry::Result<BinaryViewArray>>().map_err(data_error)?;
    Ok(cast(&keys, values.data_type())?)
}
