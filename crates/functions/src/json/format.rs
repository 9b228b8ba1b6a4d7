//! Writes JSON anew: as `jsonb`, indented, or without its null members.

use datafusion_common::Result;

use super::node::{Member, Node, check_depth, quote};
use crate::declare::{Function, Json, Jsonb, function};
use crate::error::value_error;
use crate::numbers::Numeric;

/// PostgreSQL's limit for `jsonb`. A short text can reach it, since `1e100000` is written in full.
const MAX_BYTES: usize = 1 << 28;

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("json_strip_nulls", |target: Json<'_>| -> Json<'_> {
            Ok(Json(Style { is_jsonb: false, strips_nulls: true, ..JSONB }.format(&target.0)?.into()))
        }),
        function!("jsonb_strip_nulls", |target: Jsonb<'_>| -> Jsonb<'_> {
            Ok(Jsonb(Style { strips_nulls: true, ..JSONB }.format(&target.0)?.into()))
        }),
        function!("jsonb_pretty", |target: Jsonb<'_>| -> String {
            Style { is_indented: true, ..JSONB }.format(&target.0)
        }),
    ]
}

/// Any JSON in the form in which PostgreSQL shows `jsonb`.
pub(super) fn to_jsonb(json: &str) -> Result<Jsonb<'static>> {
    Ok(Jsonb(JSONB.format(json)?.into()))
}

/// The one text that stands for all values that are equal to `jsonb`. Its numbers have no trailing zeros.
pub(crate) fn canonical(jsonb: &str) -> Result<String> {
    Style { trims_numbers: true, ..JSONB }.format(jsonb)
}

/// The `jsonb` array of `items`, each of which is `jsonb`.
pub(super) fn jsonb_array(items: &[&str]) -> String {
    format!("[{}]", items.join(", "))
}

/// The `jsonb` object of `members`, whose values are `jsonb`.
pub(super) fn jsonb_object(mut members: Vec<Member<'_>>) -> String {
    sort_members(&mut members);
    let members: Vec<String> =
        members.iter().map(|(key, value)| format!("{}: {value}", quote(key))).collect();
    format!("{{{}}}", members.join(", "))
}

/// Orders keys by their length and then their bytes, and keeps the last of equal ones.
fn sort_members(members: &mut Vec<Member<'_>>) {
    members.reverse();
    members.sort_by(|(left, _), (right, _)| left.len().cmp(&right.len()).then_with(|| left.cmp(right)));
    members.dedup_by(|later, earlier| later.0 == earlier.0);
}

struct Style {
    /// Without this, members and numbers stay as they are, and there are no spaces.
    is_jsonb: bool,
    is_indented: bool,
    strips_nulls: bool,
    trims_numbers: bool,
}

const JSONB: Style = Style { is_jsonb: true, is_indented: false, strips_nulls: false, trims_numbers: false };

impl Style {
    fn format(&self, json: &str) -> Result<String> {
        let mut out = String::with_capacity(json.len());
        self.write(json, 0, &mut out)?;
        Ok(out)
    }

    fn write(&self, json: &str, depth: usize, out: &mut String) -> Result<()> {
        check_depth(depth)?;
        if out.len() > MAX_BYTES {
            return Err(value_error("54000", "a JSON value exceeds 256 MB"));
        }
        match Node::parse(json)? {
            Node::Number(digits) if self.is_jsonb => {
                let number = Numeric::parse(digits)?;
                let number = if self.trims_numbers { number.trimmed() } else { number };
                out.push_str(&number.to_string());
            }
            Node::Null | Node::Bool(_) | Node::Number(_) => out.push_str(json.trim_ascii()),
            Node::String(text) => out.push_str(&quote(&text)),
            Node::Array(items) => {
                out.push('[');
                for (position, item) in items.into_iter().enumerate() {
                    self.start_child(position, depth + 1, out);
                    self.write(item, depth + 1, out)?;
                }
                self.break_line(depth, out);
                out.push(']');
            }
            Node::Object(mut members) => {
                if self.is_jsonb {
                    sort_members(&mut members);
                }
                if self.strips_nulls {
                    members.retain(|(_, value)| *value != "null");
                }
                out.push('{');
                for (position, (key, value)) in members.into_iter().enumerate() {
                    self.start_child(position, depth + 1, out);
                    out.push_str(&quote(&key));
                    out.push_str(if self.is_jsonb { ": " } else { ":" });
                    self.write(value, depth + 1, out)?;
                }
                self.break_line(depth, out);
                out.push('}');
            }
        }
        Ok(())
    }

    fn start_child(&self, position: usize, depth: usize, out: &mut String) {
        if position > 0 {
            out.push_str(if self.is_jsonb && !self.is_indented { ", " } else { "," });
        }
        self.break_line(depth, out);
    }

    fn break_line(&self, depth: usize, out: &mut String) {
        if self.is_indented {
            out.push('\n');
            out.extend(std::iter::repeat_n(' ', 4 * depth));
        }
    }
}
