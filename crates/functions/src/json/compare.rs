//! The order of `jsonb` values, containment, and tests for keys.

use std::borrow::Cow;

use datafusion_common::Result;

use super::node::{Node, check_depth};
use crate::declare::{Function, Jsonb, function};
use crate::numbers::Numeric;

pub(super) fn functions() -> Vec<Function> {
    let mut functions = vec![
        function!("@>", |outer: Jsonb<'_>, inner: Jsonb<'_>| -> bool { contains(&outer.0, &inner.0) }),
        function!("<@", |inner: Jsonb<'_>, outer: Jsonb<'_>| -> bool { contains(&outer.0, &inner.0) }),
    ];
    for [one, any, all] in [["?", "?|", "?&"], ["jsonb_exists", "jsonb_exists_any", "jsonb_exists_all"]] {
        functions.extend([
            function!(one, |value: Jsonb<'_>, key: &str| -> bool {
                Ok(keys_of(&value.0)?.contains(&Cow::Borrowed(key)))
            }),
            function!(any, |value: Jsonb<'_>, keys: Vec<Option<&str>>| -> bool {
                let present = keys_of(&value.0)?;
                Ok(keys.iter().flatten().any(|&key| present.contains(&Cow::Borrowed(key))))
            }),
            function!(all, |value: Jsonb<'_>, keys: Vec<Option<&str>>| -> bool {
                let present = keys_of(&value.0)?;
                Ok(keys.iter().flatten().all(|&key| present.contains(&Cow::Borrowed(key))))
            }),
        ]);
    }
    functions
}

/// What `?` searches: an object's keys, an array's strings, or the string that the value is.
fn keys_of(jsonb: &str) -> Result<Vec<Cow<'_, str>>> {
    let mut keys = Vec::new();
    match Node::parse(jsonb)? {
        Node::Object(members) => keys.extend(members.into_iter().map(|(key, _)| key)),
        Node::Array(items) => {
            for item in items {
                if let Node::String(text) = Node::parse(item)? {
                    keys.push(text);
                }
            }
        }
        Node::String(text) => keys.push(text),
        _ => {}
    }
    Ok(keys)
}

fn contains(outer: &str, inner: &str) -> Result<bool> {
    let outer = Node::parse(outer)?;
    let node = Node::parse(inner)?;
    // Only at the top level does an array contain a bare scalar.
    if matches!(outer, Node::Array(_)) && node.is_scalar() {
        return node_contains(&outer, &Node::Array(vec![inner]), 0);
    }
    node_contains(&outer, &node, 0)
}

fn node_contains(outer: &Node<'_>, inner: &Node<'_>, depth: usize) -> Result<bool> {
    check_depth(depth)?;
    match (outer, inner) {
        (Node::Object(members), Node::Object(wanted)) => {
            for (key, value) in wanted {
                let Some((_, own)) = members.iter().find(|(own, _)| own == key) else { return Ok(false) };
                if !node_contains(&Node::parse(own)?, &Node::parse(value)?, depth + 1)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Node::Array(items), Node::Array(wanted)) => {
            let items = items.iter().copied().map(Node::parse).collect::<Result<Vec<_>>>()?;
            for item in wanted {
                if !any_contains(&items, &Node::parse(item)?, depth + 1)? {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        (Node::Number(left), Node::Number(right)) => Ok(Numeric::parse(left)? == Numeric::parse(right)?),
        (Node::String(left), Node::String(right)) => Ok(left == right),
        (Node::Bool(left), Node::Bool(right)) => Ok(left == right),
        (Node::Null, Node::Null) => Ok(true),
        _ => Ok(false),
    }
}

fn any_contains(items: &[Node<'_>], inner: &Node<'_>, depth: usize) -> Result<bool> {
    for item in items {
        if node_contains(item, inner, depth)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The first byte of a value's sort key.
enum Rank {
    /// PostgreSQL sorts an empty array before all scalars, but only at the top level.
    EmptyTopArray,
    Null,
    String,
    Number,
    Bool,
    Array,
    Object,
}

/// Appends bytes that compare as PostgreSQL compares `jsonb`. No key is a prefix of another.
pub(crate) fn write_sort_key(jsonb: &str, out: &mut Vec<u8>) -> Result<()> {
    write_value_key(jsonb, 0, out)
}

fn write_value_key(jsonb: &str, depth: usize, out: &mut Vec<u8>) -> Result<()> {
    check_depth(depth)?;
    match Node::parse(jsonb)? {
        Node::Null => out.push(Rank::Null as u8),
        Node::String(text) => write_string_key(&text, out),
        Node::Number(digits) => {
            out.push(Rank::Number as u8);
            Numeric::parse(digits)?.write_sort_key(out);
        }
        Node::Bool(truth) => out.extend([Rank::Bool as u8, u8::from(truth)]),
        Node::Array(items) if items.is_empty() && depth == 0 => out.push(Rank::EmptyTopArray as u8),
        Node::Array(items) => {
            out.push(Rank::Array as u8);
            out.extend((items.len() as u32).to_be_bytes());
            for item in items {
                write_value_key(item, depth + 1, out)?;
            }
        }
        Node::Object(members) => {
            out.push(Rank::Object as u8);
            out.extend((members.len() as u32).to_be_bytes());
            for (key, value) in members {
                write_string_key(&key, out);
                write_value_key(value, depth + 1, out)?;
            }
        }
    }
    Ok(())
}

/// A zero can end the key, because parsing refuses a string that has one.
fn write_string_key(text: &str, out: &mut Vec<u8>) {
    out.push(Rank::String as u8);
    out.extend_from_slice(text.as_bytes());
    out.push(0);
}
