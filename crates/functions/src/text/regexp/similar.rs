//! The patterns of `SIMILAR TO` as regular expressions.

use datafusion_common::Result;

use crate::error::value_error;

/// A regular expression that matches whole texts. It captures what stands between two escaped double quotes.
pub(super) fn translate(pattern: &str, escape: Option<char>) -> Result<String> {
    // The part before the first quote takes as little as it can, and the part after it as much.
    let mut separators = ["){1,1}?(", "){1,1}(?:"].into_iter();
    let mut result = String::from("^(?:");
    let mut open_brackets = 0;
    let mut characters = pattern.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            _ if Some(c) == escape => match characters.next() {
                Some('"') if open_brackets == 0 => {
                    let too_many =
                        || value_error("2200C", "a pattern may have only two escaped double quotes");
                    result.push_str(separators.next().ok_or_else(too_many)?);
                }
                Some(escaped) => result.extend(['\\', escaped]),
                None => {}
            },
            '\\' => result.push_str(r"\\"),
            '[' if open_brackets == 0 => {
                open_brackets = 1;
                result.push(c);
                // A `]` at the start is a member.
                for leading in ['^', ']'] {
                    result.extend(characters.next_if(|&next| next == leading && Some(next) != escape));
                }
            }
            _ if open_brackets > 0 => {
                open_brackets += i32::from(c == '[') - i32::from(c == ']');
                result.push(c);
            }
            '%' => result.push_str(".*"),
            '_' => result.push('.'),
            '(' => result.push_str("(?:"),
            '.' | '^' | '$' => result.extend(['\\', c]),
            _ => result.push(c),
        }
    }
    result.push_str(")$");
    Ok(result)
}
