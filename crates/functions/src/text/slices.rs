//! Lengths of text, positions in it, and parts of it. Results borrow from the argument.

use std::ops::Range;

use datafusion_common::Result;

use crate::declare::{Function, function};
use crate::error::{invalid_argument, out_of_range, value_error};

pub(super) fn functions() -> Vec<Function> {
    let length = |name| function!(name, |string: &str| -> i32 { Ok(char_count(string) as i32) });
    let position = |name| {
        function!(name, |string: &str, substring: &str| -> i32 {
            Ok(string.find(substring).map_or(0, |offset| position_at(string, offset)))
        })
    };
    let starts_with =
        |name| function!(name, |string: &str, prefix: &str| -> bool { Ok(string.starts_with(prefix)) });
    let mut functions = vec![
        length("length"),
        length("char_length"),
        length("character_length"),
        function!("octet_length", |string: &str| -> i32 { Ok(string.len() as i32) }),
        function!("bit_length", |string: &str| -> i32 { bit_length(string.as_bytes()) }),
        position("position"),
        position("strpos"),
        starts_with("starts_with"),
        starts_with("^@"),
        function!("left", |string: &str, n: i32| -> &str {
            let count = n.unsigned_abs() as usize;
            Ok(&string[..if n < 0 { offset_from_end(string, count) } else { offset_of(string, count) }])
        }),
        function!("right", |string: &str, n: i32| -> &str {
            // PostgreSQL's negation of the smallest integer overflows, and so it skips nothing.
            let skipped = n.checked_neg().unwrap_or(0).unsigned_abs() as usize;
            Ok(&string
                [if n < 0 { offset_of(string, skipped) } else { offset_from_end(string, n as usize) }..])
        }),
        function!("split_part", |string: &str, delimiter: &str, n: i32| -> &str {
            split_part(string, delimiter, n)
        }),
        function!("btrim", |string: &str| -> &str { Ok(string.trim_matches(' ')) }),
        function!("ltrim", |string: &str| -> &str { Ok(string.trim_start_matches(' ')) }),
        function!("rtrim", |string: &str| -> &str { Ok(string.trim_end_matches(' ')) }),
        function!("btrim", |string: &str, characters: &str| -> &str {
            Ok(string.trim_matches(|c: char| characters.contains(c)))
        }),
        function!("ltrim", |string: &str, characters: &str| -> &str {
            Ok(string.trim_start_matches(|c: char| characters.contains(c)))
        }),
        function!("rtrim", |string: &str, characters: &str| -> &str {
            Ok(string.trim_end_matches(|c: char| characters.contains(c)))
        }),
    ];
    for name in ["substr", "substring"] {
        functions.extend([
            function!(name, |string: &str, start: i32| -> &str {
                Ok(&string[offset_of(string, index_of(start.into()))..])
            }),
            function!(name, |string: &str, start: i32, count: i32| -> &str {
                let range = substring_range(start, count)?;
                let rest = &string[offset_of(string, range.start)..];
                Ok(&rest[..offset_of(rest, range.len())])
            }),
        ]);
    }
    functions
}

pub(super) fn char_count(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// The byte offset after the first `count` characters, or the length of a shorter text.
pub(super) fn offset_of(text: &str, count: usize) -> usize {
    let bytes = count.min(text.len());
    if text.as_bytes()[..bytes].is_ascii() {
        return bytes;
    }
    text.char_indices().nth(count).map_or(text.len(), |(offset, _)| offset)
}

/// The byte offset of the last `count` characters.
fn offset_from_end(text: &str, count: usize) -> usize {
    let start = text.len().saturating_sub(count);
    if text.as_bytes()[start..].is_ascii() {
        return start;
    }
    text.char_indices().rev().take(count).last().map_or(text.len(), |(offset, _)| offset)
}

/// The position, from 1, of the character at a byte offset.
pub(super) fn position_at(text: &str, offset: usize) -> i32 {
    (char_count(&text[..offset]) as i32).saturating_add(1)
}

/// The index, from 0, of a position. Positions before the first give 0.
pub(super) fn index_of(position: i64) -> usize {
    (position.max(1) - 1) as usize
}

/// The indexes of `count` positions from `start` on.
pub(super) fn substring_range(start: i32, count: i32) -> Result<Range<usize>> {
    if count < 0 {
        return Err(value_error("22011", "negative substring length not allowed"));
    }
    Ok(index_of(start.into())..index_of(i64::from(start) + i64::from(count)))
}

pub(super) fn bit_length(bytes: &[u8]) -> Result<i32> {
    i32::try_from(bytes.len().saturating_mul(8)).map_err(|_| out_of_range("integer"))
}

fn split_part<'a>(text: &'a str, delimiter: &str, n: i32) -> Result<&'a str> {
    let Some(index) = (n.unsigned_abs() as usize).checked_sub(1) else {
        return Err(invalid_argument("field position must not be zero"));
    };
    let field = match *delimiter.as_bytes() {
        [] => (index == 0).then_some(text),
        [byte] if n > 0 => text.split(char::from(byte)).nth(index),
        [byte] => text.rsplit(char::from(byte)).nth(index),
        _ if n > 0 => text.split(delimiter).nth(index),
        // Delimiters may overlap, so they are still found from the left.
        _ => {
            let index = text.matches(delimiter).count().checked_sub(index);
            index.and_then(|index| text.split(delimiter).nth(index))
        }
    };
    Ok(field.unwrap_or_default())
}
