//! Placeholder.

use arrow::array::ArrayRef;
use datafusion_common::Result;

use crate::Type;
use crate::declare::{Function, function};

pub(crate) fn functions() -> Vec<Function> {
    use crate::declare::*;
    vec![
        function!("a", |text: &str, n: Option<i32>| -> &str { Ok(&text[n.unwrap_or(0) as usize..]) }),
        function!("b", |text: Vec<Option<&str>>, j: Jsonb<'_>| -> Vec<Option<Json<'_>>> {
            Ok(vec![Some(Json(j.0))])
        }),
        function!("c", |d: Date| -> Option<Interval> { Ok(None) }),
    ]
}

pub(crate) fn can_cast(_: &Type, _: &Type) -> bool {
    false
}

pub(crate) fn cast(values: &ArrayRef, _: &Type, _: &Type) -> Result<ArrayRef> {
    Ok(values.clone())
}
