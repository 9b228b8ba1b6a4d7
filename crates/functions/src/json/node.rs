//! Parses one level of a JSON value. Its children stay text, so numbers keep their digits.

use std::borrow::Cow;
use std::fmt;

use datafusion_common::{DataFusionError, Result};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{invalid_argument, value_error};

/// The most levels that a kernel descends into a value. It bounds the stack, and how often text is parsed again.
const MAX_DEPTH: usize = 256;

/// A key without its quotes and escapes, and the text of its value.
pub(super) type Member<'a> = (Cow<'a, str>, &'a str);

/// The top level of a JSON value.
pub(super) enum Node<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Vec<&'a str>),
    /// The members as they were written, with any duplicates.
    Object(Vec<Member<'a>>),
}

impl<'a> Node<'a> {
    /// Fails if `text` is invalid at any level.
    pub fn parse(text: &'a str) -> Result<Self> {
        match text.trim_ascii_start().bytes().next() {
            Some(b'[') => {
                let items: Vec<&RawValue> = deserialize(text)?;
                Ok(Node::Array(items.into_iter().map(RawValue::get).collect()))
            }
            Some(b'{') => {
                let RawMembers(members) = deserialize(text)?;
                let members = members.into_iter().map(|(key, value)| Ok((unquote(key.get())?, value.get())));
                Ok(Node::Object(members.collect::<Result<_>>()?))
            }
            _ => Ok(match validate(text)? {
                "null" => Node::Null,
                "true" => Node::Bool(true),
                "false" => Node::Bool(false),
                string if string.starts_with('"') => Node::String(unquote(string)?),
                number => Node::Number(number),
            }),
        }
    }

    /// The name that `json_typeof` gives.
    pub fn type_name(&self) -> &'static str {
        match self {
            Node::Null => "null",
            Node::Bool(_) => "boolean",
            Node::Number(_) => "number",
            Node::String(_) => "string",
            Node::Array(_) => "array",
            Node::Object(_) => "object",
        }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Node::Array(_) | Node::Object(_))
    }

    pub fn into_items(self) -> Result<Vec<&'a str>> {
        match self {
            Node::Array(items) => Ok(items),
            other => Err(other.mismatch("array")),
        }
    }

    pub fn into_members(self) -> Result<Vec<Member<'a>>> {
        match self {
            Node::Object(members) => Ok(members),
            other => Err(other.mismatch("object")),
        }
    }

    /// The error of a function that needs another kind of value.
    pub fn mismatch(&self, expected: &str) -> DataFusionError {
        invalid_argument(format!("expected a JSON {expected}, but found a JSON {}", self.type_name()))
    }
}

/// `text` without the white space around it, if it is valid JSON.
pub(super) fn validate(text: &str) -> Result<&str> {
    deserialize::<&RawValue>(text).map(RawValue::get)
}

pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(value_error("54001", format!("JSON is nested more than {MAX_DEPTH} levels deep")));
    }
    Ok(())
}

/// A valid value as `->>` gives it: a string without its quotes, and NULL for JSON's null.
pub(super) fn as_text(value: &str) -> Result<Option<String>> {
    Ok(match value {
        "null" => None,
        _ if value.starts_with('"') => Some(unquote(value)?.into_owned()),
        _ => Some(value.to_owned()),
    })
}

/// `text` as a JSON string. `serde_json` escapes the same characters as PostgreSQL, in the same way.
pub(super) fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The position of `index` among `length` items. A negative index counts from the end.
pub(super) fn position(index: i32, length: usize) -> Option<usize> {
    let distance = index.unsigned_abs() as usize;
    if index < 0 { length.checked_sub(distance) } else { (distance < length).then_some(distance) }
}

/// The index that a step of a path stands for in an array.
pub(super) fn parse_index(step: &str) -> Option<i32> {
    step.trim_ascii_start().parse().ok()
}

fn unquote(string: &str) -> Result<Cow<'_, str>> {
    if !string.contains('\\') {
        return deserialize::<&str>(string).map(Cow::Borrowed);
    }
    let text: String = deserialize(string)?;
    if text.contains('\0') {
        return Err(value_error("22P05", "the JSON escape \\u0000 cannot be converted to text"));
    }
    Ok(Cow::Owned(text))
}

fn deserialize<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| value_error("22P02", format!("\"{text:.200}\" is not valid JSON: {cause}")))
}

/// An object's members. A map would lose their order or their duplicates.
struct RawMembers<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for RawMembers<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RawMembers(Vec::new()))
    }
}

impl<'de> Visitor<'de> for RawMembers<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
