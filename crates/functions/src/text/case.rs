//! Upper and lower case. Each character maps to one character, whatever stands beside it: `upper('ß')` is `ß`.

use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, AsArray};
use datafusion_common::Result;
use regex::Regex;

use crate::Type;
use crate::declare::{BoundFunction, Function, Output, Pattern, Signature, function};

/// No later character has a case.
const MAX_CASED: char = '\u{1FFFF}';

/// What `lower` or `upper` does to each character.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaseMapping {
    /// That of `lower`.
    Lower,
    /// That of `upper`.
    Upper,
}

impl CaseMapping {
    /// The mapping of `call`, if that is `lower` or `upper` of text.
    pub fn of(call: &BoundFunction) -> Option<Self> {
        match (call.function.name, &call.types[..]) {
            ("lower", [Type::Text]) => Some(Self::Lower),
            ("upper", [Type::Text]) => Some(Self::Upper),
            _ => None,
        }
    }

    /// The name of its SQL function.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Upper => "upper",
        }
    }

    /// The character that `c` becomes.
    pub fn apply(self, c: char) -> char {
        match self {
            Self::Lower => to_lower(c),
            Self::Upper => to_upper(c),
        }
    }

    /// The other characters that become `result`. For `k` in lower case, these are `K` and the Kelvin sign.
    pub fn changed_to(self, result: char) -> impl Iterator<Item = char> {
        static LOWER: LazyLock<Vec<(char, char)>> = LazyLock::new(|| CaseMapping::Lower.changes());
        static UPPER: LazyLock<Vec<(char, char)>> = LazyLock::new(|| CaseMapping::Upper.changes());
        let changes: &'static [(char, char)] = match self {
            Self::Lower => LOWER.as_slice(),
            Self::Upper => UPPER.as_slice(),
        };
        let start = changes.partition_point(|&(to, _)| to < result);
        changes[start..].iter().take_while(move |&&(to, _)| to == result).map(|&(_, from)| from)
    }

    /// `(to, from)` for each character that changes, sorted.
    fn changes(self) -> Vec<(char, char)> {
        let all = ('\0'..=MAX_CASED).map(|from| (self.apply(from), from));
        let mut changes = Vec::from_iter(all.filter(|(to, from)| to != from));
        changes.sort_unstable();
        changes
    }
}

pub(super) fn functions() -> Vec<Function> {
    let signature = || Signature::new([("string", Pattern::Exact(Type::Text))], Type::Text);
    vec![
        Function::new("lower", signature(), |call| lower(&call.arguments[0])),
        Function::new("upper", signature(), |call| {
            map_case(&call.arguments[0], str::make_ascii_uppercase, to_upper)
        }),
        function!("initcap", |string: &str| -> String { Ok(initcap(string)) }),
    ]
}

pub(super) fn lower(values: &ArrayRef) -> Result<ArrayRef> {
    map_case(values, str::make_ascii_lowercase, to_lower)
}

fn map_case(values: &ArrayRef, map_ascii: impl Fn(&mut str), map: impl Fn(char) -> char) -> Result<ArrayRef> {
    let mut results = <&str as Output>::builder(&Type::Text, values.len());
    let mut mapped = String::new();
    for value in values.as_string::<i32>() {
        let Some(value) = value else {
            results.append_null();
            continue;
        };
        mapped.clear();
        if value.is_ascii() {
            mapped.push_str(value);
            map_ascii(mapped.as_mut_str());
        } else {
            mapped.extend(value.chars().map(&map));
        }
        mapped.as_str().append_to(&mut results)?;
    }
    <&str as Output>::finish(results)
}

pub(super) fn to_lower(c: char) -> char {
    // Only `İ` maps to several characters, and the first is its simple mapping.
    c.to_lowercase().next().unwrap_or(c)
}

pub(super) fn to_upper(c: char) -> char {
    let mut full = c.to_uppercase();
    if full.len() == 1 {
        return full.next().unwrap_or(c);
    }
    // Of those that map to several characters, only Greek vowels with an iota below have a simple mapping.
    let distance = match c {
        '\u{1F80}'..='\u{1F87}' | '\u{1F90}'..='\u{1F97}' | '\u{1FA0}'..='\u{1FA7}' => 8,
        '\u{1FB3}' | '\u{1FC3}' | '\u{1FF3}' => 9,
        _ => 0,
    };
    char::from_u32(u32::from(c) + distance).unwrap_or(c)
}

/// Unlike [`char::is_alphanumeric`], this leaves out numbers such as `²` and `½`.
fn is_letter_or_digit(c: char) -> bool {
    static DIGIT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d").expect("the pattern is valid"));
    c.is_alphabetic() || c.is_ascii_digit() || (c.is_numeric() && DIGIT.is_match(c.encode_utf8(&mut [0; 4])))
}

fn initcap(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    let mut is_in_word = false;
    for c in text.chars() {
        result.push(if is_in_word { to_lower(c) } else { to_upper(c) });
        is_in_word = is_letter_or_digit(c);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_changed_character_is_found_from_its_result() {
        for mapping in [CaseMapping::Lower, CaseMapping::Upper] {
            for c in ('\0'..=char::MAX).filter(|&c| mapping.apply(c) != c) {
                assert!(mapping.changed_to(mapping.apply(c)).any(|from| from == c), "{c}");
            }
        }
        assert_eq!(String::from_iter(CaseMapping::Lower.changed_to('k')), "K\u{212A}");
    }
}
