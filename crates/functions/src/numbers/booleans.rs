//! Casts from and to `boolean`.

use datafusion_common::Result;

use super::trim_space;
use crate::declare::{Function, function};
use crate::error::invalid_text;

/// Each word, the length of its shortest abbreviation, and its value.
const WORDS: [(&str, usize, bool); 8] = [
    ("true", 1, true),
    ("false", 1, false),
    ("yes", 1, true),
    ("no", 1, false),
    ("on", 2, true),
    ("off", 2, false),
    ("1", 1, true),
    ("0", 1, false),
];

pub(super) fn casts() -> Vec<Function> {
    vec![
        function!("bool", |text: &str| -> bool { parse(text) }),
        function!("text", |value: bool| -> &str { Ok(if value { "true" } else { "false" }) }),
        function!("bool", |value: i32| -> bool { Ok(value != 0) }),
        function!("int4", |value: bool| -> i32 { Ok(i32::from(value)) }),
    ]
}

fn parse(text: &str) -> Result<bool> {
    let given = trim_space(text);
    for (word, min_length, value) in WORDS {
        let is_prefix = word.get(..given.len()).is_some_and(|start| start.eq_ignore_ascii_case(given));
        if is_prefix && given.len() >= min_length {
            return Ok(value);
        }
    }
    Err(invalid_text("boolean", text))
}
