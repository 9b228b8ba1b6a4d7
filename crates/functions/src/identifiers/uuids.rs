//! `uuid`. Its text is in lower case, and so has the order of its bytes.

use arrow::array::{ArrayRef, StringBuilder};
use datafusion_common::Result;
use uuid::Uuid;

use crate::Type;
use crate::declare::{Call, Function, Output, Signature, function};
use crate::error::invalid_text;

const DIGITS: usize = 32;

pub(super) fn functions() -> Vec<Function> {
    vec![Function::new("gen_random_uuid", Signature::new([], Type::Uuid), random).volatile()]
}

pub(super) fn casts() -> Vec<Function> {
    vec![function!("uuid", |text: &str| -> Uuid { parse(text).ok_or_else(|| invalid_text("uuid", text)) })]
}

fn random(call: &Call<'_>) -> Result<ArrayRef> {
    let mut results = <Uuid as Output>::builder(call.returns, call.rows);
    for _ in 0..call.rows {
        Uuid::new_v4().append_to(&mut results)?;
    }
    <Uuid as Output>::finish(results)
}

/// Takes 32 hexadecimal digits, perhaps in braces, with or without a hyphen between any two groups of four.
fn parse(text: &str) -> Option<Uuid> {
    let bare = match text.strip_prefix('{') {
        Some(rest) => rest.strip_suffix('}')?,
        None => text,
    };
    let mut value: u128 = 0;
    let mut digits = 0;
    for run in bare.split('-') {
        if run.is_empty() || !run.len().is_multiple_of(4) {
            return None;
        }
        for character in run.chars() {
            value = (value << 4) | u128::from(character.to_digit(16)?);
        }
        digits += run.len();
    }
    (digits == DIGITS).then_some(Uuid::from_u128(value))
}

impl Output for Uuid {
    type Builder = StringBuilder;

    fn sql_type() -> Type {
        Type::Uuid
    }

    fn builder(returns: &Type, rows: usize) -> Self::Builder {
        <&str as Output>::builder(returns, rows)
    }

    fn append_to(self, builder: &mut Self::Builder) -> Result<()> {
        let mut buffer = Uuid::encode_buffer();
        <&str as Output>::append_to(self.hyphenated().encode_lower(&mut buffer), builder)
    }

    fn append_null_to(builder: &mut Self::Builder) {
        builder.append_null();
    }

    fn finish(builder: Self::Builder) -> Result<ArrayRef> {
        <&str as Output>::finish(builder)
    }
}
