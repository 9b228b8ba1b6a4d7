//! Integers, floats and `numeric`: their casts, operators and functions.

mod booleans;
mod buckets;
mod casts;
mod float_text;
mod floats;
mod integers;
mod numeric;
mod numeric_functions;
mod result_types;
mod template;
mod trigonometry;

pub use self::float_text::{float_text, real_text};
pub use self::numeric::Numeric;
use crate::declare::Function;

pub(crate) fn functions() -> Vec<Function> {
    let groups = [
        integers::functions(),
        floats::functions(),
        trigonometry::functions(),
        numeric_functions::functions(),
        buckets::functions(),
        template::functions(),
    ];
    groups.into_iter().flatten().collect()
}

pub(crate) fn casts() -> Vec<Function> {
    casts::casts().into_iter().chain(booleans::casts()).collect()
}

/// `text` without the white space that PostgreSQL allows around a number or a boolean.
fn trim_space(text: &str) -> &str {
    text.trim_matches(|character| matches!(character, ' ' | '\t'..='\r'))
}
