//! Functions that build text from other text.

use datafusion_common::Result;

use super::slices::{char_count, index_of, offset_of};
use super::{MAX_BYTES, check_size};
use crate::declare::{Function, function};
use crate::error::{invalid_argument, out_of_range, value_error};

pub(super) fn functions() -> Vec<Function> {
    vec![
        function!("lpad", |string: &str, length: i32, fill: &str| -> String {
            let (kept, padding) = pad(string, length, fill)?;
            Ok(padding + kept)
        })
        .with_default("fill", " "),
        function!("rpad", |string: &str, length: i32, fill: &str| -> String {
            let (kept, padding) = pad(string, length, fill)?;
            Ok([kept, padding.as_str()].concat())
        })
        .with_default("fill", " "),
        function!("overlay", |string: &str, replacement: &str, start: i32| -> String {
            overlay(string, replacement, start, char_count(replacement) as i32)
        }),
        function!("overlay", |string: &str, replacement: &str, start: i32, count: i32| -> String {
            overlay(string, replacement, start, count)
        }),
        function!("replace", |string: &str, from: &str, to: &str| -> String { replace(string, from, to) }),
        function!("translate", |string: &str, from: &str, to: &str| -> String {
            let translated = |c: char| match from.chars().position(|listed| listed == c) {
                Some(index) => to.chars().nth(index),
                None => Some(c),
            };
            Ok(string.chars().filter_map(translated).collect())
        }),
        function!("repeat", |string: &str, number: i32| -> String {
            let number = number.max(0) as usize;
            check_size(string.len().saturating_mul(number))?;
            Ok(string.repeat(number))
        }),
        function!("reverse", |string: &str| -> String { Ok(string.chars().rev().collect()) }),
        function!("ascii", |string: &str| -> i32 { Ok(string.chars().next().map_or(0, |c| c as i32)) }),
        function!("chr", |code: i32| -> String {
            let code =
                u32::try_from(code).map_err(|_| invalid_argument("character number must be positive"))?;
            match char::from_u32(code) {
                None | Some('\0') => {
                    Err(value_error("54000", format!("text cannot hold the character {code}")))
                }
                Some(c) => Ok(c.to_string()),
            }
        }),
    ]
}

/// What fits of `text` in `length` characters, and the padding for the rest.
fn pad<'a>(text: &'a str, length: i32, fill: &str) -> Result<(&'a str, String)> {
    let length = length.max(0) as usize;
    let kept = &text[..offset_of(text, length)];
    if fill.is_empty() {
        return Ok((kept, String::new()));
    }
    check_size(length.saturating_mul(char::MAX.len_utf8()))?;
    Ok((kept, fill.chars().cycle().take(length - char_count(kept)).collect()))
}

/// The index before which `overlay` keeps the original, and the one from which it does again.
pub(super) fn overlay_bounds(start: i32, count: i32) -> Result<(usize, usize)> {
    if start < 1 {
        return Err(value_error("22011", "the start of an overlay must be at least 1"));
    }
    let end = start.checked_add(count).ok_or_else(|| out_of_range("integer"))?;
    Ok((index_of(start.into()), index_of(end.into())))
}

fn overlay(text: &str, replacement: &str, start: i32, count: i32) -> Result<String> {
    let (before, after) = overlay_bounds(start, count)?;
    let parts = [&text[..offset_of(text, before)], replacement, &text[offset_of(text, after)..]];
    check_size(parts.iter().map(|part| part.len()).sum())?;
    Ok(parts.concat())
}

fn replace(text: &str, from: &str, to: &str) -> Result<String> {
    if from.is_empty() {
        return Ok(text.to_owned());
    }
    if text.len().saturating_mul(to.len()) > MAX_BYTES {
        let count = text.matches(from).count();
        check_size((text.len() - count * from.len()).saturating_add(count.saturating_mul(to.len())))?;
    }
    Ok(text.replace(from, to))
}
