//! Reads a part of a value by a key, an index or a path, or tells its type or length.

use arrow::array::ArrayRef;
use datafusion_common::Result;

use super::node::{Node, as_text, check_depth, parse_index, position, validate};
use crate::Type;
use crate::declare::{Call, Function, Json, Jsonb, Output, Pattern, Reader, Signature, function};

/// The four operators for a left operand of the type `$operand`, whose parts have the type `$part`.
macro_rules! operators {
    ($operand:ty, $part:ident, $item:ident) => {
        vec![
            function!("->", |from_json: $operand, key: &str| -> Option<$part<'_>> {
                Ok(member(from_json.json(), key)?.map(|part| $part(part.into())))
            }),
            function!("->", |from_json: $operand, index: i32| -> Option<$part<'_>> {
                Ok($item(from_json.json(), index)?.map(|part| $part(part.into())))
            }),
            function!("#>", |from_json: $operand, path: Vec<Option<&str>>| -> Option<$part<'_>> {
                Ok(at_path(from_json.json(), &path)?.map(|part| $part(part.into())))
            }),
            function!("->>", |from_json: $operand, key: &str| -> Option<String> {
                member(from_json.json(), key)?.map_or(Ok(None), as_text)
            }),
            function!("->>", |from_json: $operand, index: i32| -> Option<String> {
                $item(from_json.json(), index)?.map_or(Ok(None), as_text)
            }),
            function!("#>>", |from_json: $operand, path: Vec<Option<&str>>| -> Option<String> {
                at_path(from_json.json(), &path)?.map_or(Ok(None), as_text)
            }),
        ]
    };
}

/// The left operand of an operator.
trait Operand {
    fn json(&self) -> &str;
}

impl Operand for Json<'_> {
    fn json(&self) -> &str {
        &self.0
    }
}

impl Operand for Jsonb<'_> {
    fn json(&self) -> &str {
        &self.0
    }
}

impl Operand for str {
    fn json(&self) -> &str {
        self
    }
}

pub(super) fn functions() -> Vec<Function> {
    let by_path = |name: &'static str, operand: Type, returns: Type| {
        let parameters = [("from_json", Pattern::Exact(operand)), ("path_elems", Pattern::Exact(Type::Text))];
        Function::new(name, Signature::new(parameters, returns).variadic(), extract_path)
    };
    let named = vec![
        by_path("json_extract_path", Type::Json, Type::Json),
        by_path("jsonb_extract_path", Type::Jsonb, Type::Jsonb),
        by_path("json_extract_path_text", Type::Json, Type::Text),
        by_path("jsonb_extract_path_text", Type::Jsonb, Type::Text),
        function!("json_typeof", |value: Json<'_>| -> &str { Ok(Node::parse(&value.0)?.type_name()) }),
        function!("jsonb_typeof", |value: Jsonb<'_>| -> &str { Ok(Node::parse(&value.0)?.type_name()) }),
        function!("json_array_length", |value: Json<'_>| -> i32 { array_length(&value.0) }),
        function!("jsonb_array_length", |value: Jsonb<'_>| -> i32 { array_length(&value.0) }),
    ];
    let groups = [
        operators!(Json<'_>, Json, json_item),
        operators!(Jsonb<'_>, Jsonb, jsonb_item),
        // PostgreSQL lacks these. Most files hold JSON as plain text.
        operators!(&str, Json, json_item),
        named,
    ];
    groups.into_iter().flatten().collect()
}

fn array_length(json: &str) -> Result<i32> {
    // A text has fewer than 2^31 bytes.
    Ok(Node::parse(json)?.into_items()?.len() as i32)
}

/// The last value of `key`.
fn member<'a>(json: &'a str, key: &str) -> Result<Option<&'a str>> {
    let Node::Object(members) = Node::parse(json)? else { return Ok(None) };
    Ok(members.iter().rfind(|(own, _)| own == key).map(|(_, value)| *value))
}

fn item_at<'a>(items: &[&'a str], index: i32) -> Option<&'a str> {
    position(index, items.len()).map(|position| items[position])
}

fn json_item(json: &str, index: i32) -> Result<Option<&str>> {
    let Node::Array(items) = Node::parse(json)? else { return Ok(None) };
    Ok(item_at(&items, index))
}

/// In PostgreSQL, a `jsonb` scalar answers to an index as an array of one item does.
fn jsonb_item(jsonb: &str, index: i32) -> Result<Option<&str>> {
    Ok(match Node::parse(jsonb)? {
        Node::Array(items) => item_at(&items, index),
        Node::Object(_) => None,
        _ => item_at(&[validate(jsonb)?], index),
    })
}

/// The last value at `path`. With duplicate keys, a `json` value can have several.
fn at_path<'a>(json: &'a str, path: &[Option<&str>]) -> Result<Option<&'a str>> {
    if path.is_empty() {
        return validate(json).map(Some);
    }
    let mut matches = vec![json];
    for (depth, step) in path.iter().enumerate() {
        let Some(step) = *step else { return Ok(None) };
        for parent in std::mem::take(&mut matches) {
            check_depth(depth)?;
            match Node::parse(parent)? {
                Node::Array(items) => {
                    matches.extend(parse_index(step).and_then(|index| item_at(&items, index)))
                }
                Node::Object(members) => {
                    matches.extend(members.iter().filter(|(key, _)| key == step).map(|(_, value)| *value));
                }
                _ => {}
            }
        }
    }
    Ok(matches.pop())
}

fn extract_path(call: &Call<'_>) -> Result<ArrayRef> {
    let documents = Reader::<&str>::new(call, 0);
    let steps: Vec<_> =
        (1..call.arguments.len()).map(|argument| Reader::<&str>::new(call, argument)).collect();
    let mut results = <String as Output>::builder(call.returns, call.rows);
    for row in 0..call.rows {
        let path = steps.iter().map(|step| step.get(row)).collect::<Result<Vec<_>>>()?;
        let part = documents.get(row)?.map_or(Ok(None), |json| at_path(json, &path))?;
        if *call.returns == Type::Text {
            part.map_or(Ok(None), as_text)?.append_to(&mut results)?;
        } else {
            part.append_to(&mut results)?;
        }
    }
    <String as Output>::finish(results)
}
