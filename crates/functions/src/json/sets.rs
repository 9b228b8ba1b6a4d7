//! Expands an array or an object into rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, StructArray};
use arrow::datatypes::{DataType, Field};
use datafusion_common::Result;

use super::node::{Node, as_text};
use crate::Type;
use crate::containers::Lists;
use crate::declare::{Call, Function, Output, Pattern, Reader, Signature};

pub(super) fn functions() -> Vec<Function> {
    let set = |name: &'static str, operand: Type, row: Type, kernel: fn(&Call<'_>) -> Result<ArrayRef>| {
        let signature = Signature::new([("from_json", Pattern::Exact(operand))], row.array());
        Function::new(name, signature, kernel).returning_set()
    };
    let member =
        |value: Type| Type::Record(Arc::from([("key".to_owned(), Type::Text), ("value".to_owned(), value)]));
    vec![
        set("json_array_elements", Type::Json, Type::Json, |call| elements(call, as_json)),
        set("jsonb_array_elements", Type::Jsonb, Type::Jsonb, |call| elements(call, as_json)),
        set("json_array_elements_text", Type::Json, Type::Text, |call| elements(call, as_text)),
        set("jsonb_array_elements_text", Type::Jsonb, Type::Text, |call| elements(call, as_text)),
        set("json_object_keys", Type::Json, Type::Text, keys),
        set("jsonb_object_keys", Type::Jsonb, Type::Text, keys),
        set("json_each", Type::Json, member(Type::Json), |call| each(call, as_json)),
        set("jsonb_each", Type::Jsonb, member(Type::Jsonb), |call| each(call, as_json)),
        set("json_each_text", Type::Json, member(Type::Text), |call| each(call, as_text)),
        set("jsonb_each_text", Type::Jsonb, member(Type::Text), |call| each(call, as_text)),
    ]
}

/// Turns the JSON of a part into the value of a row.
type Convert = fn(&str) -> Result<Option<String>>;

fn as_json(value: &str) -> Result<Option<String>> {
    Ok(Some(value.to_owned()))
}

/// A list of texts for each value of the argument.
fn lists(call: &Call<'_>, expand: impl Fn(Node<'_>) -> Result<Vec<Option<String>>>) -> Result<ArrayRef> {
    let documents = Reader::<&str>::new(call, 0);
    let mut results = <Vec<String> as Output>::builder(&Type::Text.array(), call.rows);
    for row in 0..call.rows {
        let texts = documents.get(row)?.map(|json| expand(Node::parse(json)?)).transpose()?;
        texts.append_to(&mut results)?;
    }
    <Vec<String> as Output>::finish(results)
}

fn elements(call: &Call<'_>, convert: Convert) -> Result<ArrayRef> {
    lists(call, |node| node.into_items()?.into_iter().map(convert).collect())
}

fn keys(call: &Call<'_>) -> Result<ArrayRef> {
    lists(call, |node| Ok(node.into_members()?.into_iter().map(|(key, _)| Some(key.into_owned())).collect()))
}

fn each(call: &Call<'_>, convert: Convert) -> Result<ArrayRef> {
    let names = Lists::of(&keys(call)?);
    let values =
        lists(call, |node| node.into_members()?.into_iter().map(|(_, value)| convert(value)).collect())?;
    let fields = vec![Field::new("key", DataType::Utf8, true), Field::new("value", DataType::Utf8, true)];
    let columns = vec![names.items().clone(), Lists::of(&values).items().clone()];
    names.with_items(Arc::new(StructArray::try_new(fields.into(), columns, None)?))
}
