//! PostgreSQL's sets of characters, in the syntax of `regex-automata`.
//!
//! Case is spelled out, as in `[kK]`, because the library's `(?i)` also takes signs such as the one for Kelvin.

use datafusion_common::Result;

use super::invalid;
use crate::text::case::{to_lower, to_upper};

const ALPHANUMERIC: &str = r"[\p{Alphabetic}\p{Nd}]";
const PRINTABLE: &str = r"[\p{Assigned}--[\p{Cc}\x{2028}\x{2029}]]";
/// Spaces that do not break a line are left out.
const SPACE: &str = r"[\s--[\x{85}\x{A0}\x{2007}\x{202F}]]";

fn escaped(c: char) -> String {
    if c.is_ascii_alphanumeric() { c.to_string() } else { format!(r"\x{{{:X}}}", u32::from(c)) }
}

pub(super) fn single(c: char, ignores_case: bool) -> String {
    if ignores_case { format!("[{}{}]", escaped(to_lower(c)), escaped(to_upper(c))) } else { escaped(c) }
}

pub(super) fn range(first: char, last: char, ignores_case: bool) -> String {
    let mut members = format!("{}-{}", escaped(first), escaped(last));
    if ignores_case {
        let cases = (first..=last).flat_map(|c| [to_lower(c), to_upper(c)]);
        members.extend(cases.filter(|c| !(first..=last).contains(c)).map(escaped));
    }
    format!("[{members}]")
}

/// The class `[:name:]`.
pub(super) fn class(name: &str, ignores_case: bool) -> Result<String> {
    Ok(match name {
        "upper" | "lower" if ignores_case => return class("alpha", false),
        "upper" => r"[\p{Uppercase}\p{Lt}]".to_owned(),
        "lower" => r"[\p{Lowercase}\x{1C5}\x{1C8}\x{1CB}\x{1F2}]".to_owned(),
        // The digits of other scripts count as letters.
        "alpha" => format!("[{ALPHANUMERIC}--[0-9]]"),
        "alnum" => ALPHANUMERIC.to_owned(),
        "word" => format!("[{ALPHANUMERIC}_]"),
        "space" => SPACE.to_owned(),
        "print" => PRINTABLE.to_owned(),
        "graph" => format!("[{PRINTABLE}--{SPACE}]"),
        "punct" => format!("[{PRINTABLE}--[{SPACE}{ALPHANUMERIC}]]"),
        "cntrl" => r"\p{Cc}".to_owned(),
        "ascii" | "blank" | "digit" | "xdigit" => format!("[[:{name}:]]"),
        _ => return Err(invalid("invalid character class")),
    })
}
