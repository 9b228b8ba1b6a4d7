//! Casts to `json` and `jsonb`, and from a `jsonb` scalar.

use arrow::array::{ArrayRef, AsArray};
use datafusion_common::Result;

use super::format::to_jsonb;
use super::node::{Node, validate};
use crate::Type;
use crate::casts::cast_values;
use crate::declare::{Call, Function, Json, Jsonb, Pattern, Signature, function};

pub(crate) fn casts() -> Vec<Function> {
    let mut casts = vec![
        function!("json", |text: &str| -> Json<'_> {
            validate(text)?;
            Ok(Json(text.into()))
        }),
        function!("jsonb", |text: &str| -> Jsonb<'_> { to_jsonb(text) }),
        function!("jsonb", |value: Json<'_>| -> Jsonb<'_> { to_jsonb(&value.0) }),
        function!("bool", |value: Jsonb<'_>| -> bool {
            match Node::parse(&value.0)? {
                Node::Bool(truth) => Ok(truth),
                other => Err(other.mismatch("boolean")),
            }
        }),
    ];
    for number in [Type::Int2, Type::Int4, Type::Int8, Type::Float4, Type::Float8, Type::NUMERIC] {
        let signature = Signature::new([("value", Pattern::Exact(Type::Jsonb))], number);
        casts.push(Function::new("number", signature, to_number));
    }
    casts
}

/// A `jsonb` number has the text of a `numeric`, and is cast like one.
fn to_number(call: &Call<'_>) -> Result<ArrayRef> {
    let values = &call.arguments[0];
    for value in values.as_string::<i32>().iter().flatten() {
        let node = Node::parse(value)?;
        if !matches!(node, Node::Number(_)) {
            return Err(node.mismatch("number"));
        }
    }
    cast_values(values, &Type::NUMERIC, call.returns)
}
