//! Joins `jsonb` values, and sets, inserts or deletes their parts.

use std::borrow::Cow;

use datafusion_common::Result;

use super::format::{jsonb_array, jsonb_object};
use super::node::{Member, Node, check_depth, parse_index, position};
use crate::declare::{Function, Jsonb, function};
use crate::error::{invalid_argument, value_error};

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("||", |left: Jsonb<'_>, right: Jsonb<'_>| -> Jsonb<'_> {
            Ok(Jsonb(concatenate(&left.0, &right.0)?.into()))
        }),
        function!("-", |target: Jsonb<'_>, key: &str| -> Jsonb<'_> {
            Ok(Jsonb(delete_keys(&target.0, &[Some(key)])?.into()))
        }),
        function!("-", |target: Jsonb<'_>, keys: Vec<Option<&str>>| -> Jsonb<'_> {
            Ok(Jsonb(delete_keys(&target.0, &keys)?.into()))
        }),
        function!("-", |target: Jsonb<'_>, index: i32| -> Jsonb<'_> {
            let mut items = Node::parse(&target.0)?.into_items()?;
            Edit::Delete.change_item(&mut items, index);
            Ok(Jsonb(jsonb_array(&items).into()))
        }),
        function!("#-", |target: Jsonb<'_>, path: Vec<Option<&str>>| -> Jsonb<'_> {
            Ok(Jsonb(Edit::Delete.apply(&target.0, &path)?.into()))
        }),
        function!("jsonb_set", |jsonb_in: Jsonb<'_>,
                                path: Vec<Option<&str>>,
                                replacement: Jsonb<'_>,
                                create_if_missing: bool|
         -> Jsonb<'_> {
            let edit = Edit::Set { value: &replacement.0, creates: create_if_missing };
            Ok(Jsonb(edit.apply(&jsonb_in.0, &path)?.into()))
        })
        .with_default("create_if_missing", "true"),
        function!("jsonb_insert", |jsonb_in: Jsonb<'_>,
                                   path: Vec<Option<&str>>,
                                   replacement: Jsonb<'_>,
                                   insert_after: bool|
         -> Jsonb<'_> {
            let edit = Edit::Insert { value: &replacement.0, is_after: insert_after };
            Ok(Jsonb(edit.apply(&jsonb_in.0, &path)?.into()))
        })
        .with_default("insert_after", "false"),
    ]
}

/// Merges two objects. Otherwise, an operand that is no array counts as an array of one item.
fn concatenate(left: &str, right: &str) -> Result<String> {
    Ok(match (Node::parse(left)?, Node::parse(right)?) {
        (Node::Object(first), Node::Object(second)) => jsonb_object([first, second].concat()),
        (first, second) => {
            let first = if let Node::Array(items) = first { items } else { vec![left] };
            let second = if let Node::Array(items) = second { items } else { vec![right] };
            jsonb_array(&[first, second].concat())
        }
    })
}

/// Deletes the members of an object, or the strings of an array, that are among `keys`.
fn delete_keys(jsonb: &str, keys: &[Option<&str>]) -> Result<String> {
    let is_listed = |key: &str| keys.contains(&Some(key));
    match Node::parse(jsonb)? {
        Node::Object(mut members) => {
            members.retain(|(key, _)| !is_listed(key));
            Ok(jsonb_object(members))
        }
        Node::Array(items) => {
            let mut kept = Vec::new();
            for item in items {
                if !matches!(Node::parse(item)?, Node::String(text) if is_listed(&text)) {
                    kept.push(item);
                }
            }
            Ok(jsonb_array(&kept))
        }
        scalar => Err(scalar.mismatch("object or array")),
    }
}

/// What to do at the end of a path.
#[derive(Clone, Copy)]
enum Edit<'a> {
    Delete,
    Set { value: &'a str, creates: bool },
    Insert { value: &'a str, is_after: bool },
}

impl<'a> Edit<'a> {
    /// What is added where the last step of the path finds nothing.
    fn created(self) -> Option<&'a str> {
        match self {
            Edit::Set { value, creates: true } | Edit::Insert { value, .. } => Some(value),
            _ => None,
        }
    }

    fn apply(self, jsonb: &str, path: &[Option<&str>]) -> Result<String> {
        let is_empty = match Node::parse(jsonb)? {
            Node::Array(items) => items.is_empty(),
            Node::Object(members) => members.is_empty(),
            scalar => return Err(scalar.mismatch("object or array")),
        };
        // PostgreSQL does not check the path in these cases.
        if path.is_empty() || (is_empty && self.created().is_none()) {
            return Ok(jsonb.to_owned());
        }
        self.descend(jsonb, path, 0)
    }

    /// Edits `jsonb`, to which the first `depth` steps of `path` have led.
    fn descend(self, jsonb: &str, path: &[Option<&str>], depth: usize) -> Result<String> {
        check_depth(depth)?;
        let number = depth + 1;
        let is_last = number == path.len();
        let step =
            path[depth].ok_or_else(|| value_error("22004", format!("step {number} of the path is NULL")))?;
        let edited: String;
        match Node::parse(jsonb)? {
            Node::Object(mut members) => {
                if is_last {
                    self.change_member(&mut members, step)?;
                } else if let Some((_, value)) = members.iter_mut().find(|(key, _)| key == step) {
                    edited = self.descend(value, path, depth + 1)?;
                    *value = &edited;
                }
                Ok(jsonb_object(members))
            }
            Node::Array(mut items) => {
                let index = parse_index(step).ok_or_else(|| {
                    value_error(
                        "22P02",
                        format!("step {number} of the path is not an integer: \"{step:.200}\""),
                    )
                })?;
                if is_last {
                    self.change_item(&mut items, index);
                } else if let Some(found) = position(index, items.len()) {
                    edited = self.descend(items[found], path, depth + 1)?;
                    items[found] = &edited;
                }
                Ok(jsonb_array(&items))
            }
            _ => Ok(jsonb.to_owned()),
        }
    }

    fn change_member(self, members: &mut Vec<Member<'a>>, key: &'a str) -> Result<()> {
        match (members.iter().position(|(own, _)| own == key), self) {
            (Some(found), Edit::Delete) => {
                members.remove(found);
            }
            (Some(found), Edit::Set { value, .. }) => members[found].1 = value,
            (Some(_), Edit::Insert { .. }) => {
                return Err(invalid_argument(format!(
                    "the key \"{key:.200}\" exists: replace it with jsonb_set"
                )));
            }
            (None, _) => members.extend(self.created().map(|value| (Cow::Borrowed(key), value))),
        }
        Ok(())
    }

    fn change_item(self, items: &mut Vec<&'a str>, index: i32) {
        match (position(index, items.len()), self) {
            (Some(found), Edit::Delete) => {
                items.remove(found);
            }
            (Some(found), Edit::Set { value, .. }) => items[found] = value,
            (Some(found), Edit::Insert { value, is_after }) => {
                items.insert(found + usize::from(is_after), value)
            }
            (None, _) => {
                if let Some(value) = self.created() {
                    let nearest_end = if index < 0 { 0 } else { items.len() };
                    items.insert(nearest_end, value);
                }
            }
        }
    }
}
