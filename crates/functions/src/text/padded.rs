//! `char(n)`, which is padded with blanks, and the length limits of text.
//!
//! Most functions take such a value by its cast to `text`, which drops the padding.

use crate::Type;
use crate::declare::{Function, function};
use crate::error::{unsupported, value_error};

pub(super) fn functions() -> Vec<Function> {
    vec![
        taking_padded(function!("octet_length", |string: &str| -> i32 { Ok(string.len() as i32) })),
        // Compared with a `char(n)`, the trailing blanks of a `text` count, and those of a `varchar` do not. Kelir has
        // one type for both, so it takes only values on which the two agree.
        function!("unpadded operand", |string: &str| -> &str {
            if string.ends_with(' ') {
                Err(unsupported(
                    "text that ends in a blank is compared with a char(n): cast it to bpchar to ignore the blank, or \
                     cast the char(n) to text",
                ))
            } else {
                Ok(string)
            }
        }),
        // A value for a column of a limited length. Only blanks may be cut off.
        function!("within length", |string: &str, length: i32| -> &str {
            if string.chars().skip(length.unsigned_abs() as usize).all(|c| c == ' ') {
                Ok(string)
            } else {
                Err(value_error("22001", format!("a value is too long for a column of {length} characters")))
            }
        }),
    ]
}

pub(super) fn cast_to_text() -> Function {
    taking_padded(function!("text", |string: &str| -> &str { Ok(string.trim_end_matches(' ')) }))
}

/// `overload` with `char(n)` in place of its first parameter, which is `text`.
fn taking_padded(mut overload: Function) -> Function {
    overload.signature.parameters[0].pattern = Type::Bpchar.into();
    overload
}
