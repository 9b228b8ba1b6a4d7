//! `LIKE` and `ILIKE`.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Datum, Scalar};
use arrow::compute::kernels::comparison;
use datafusion_common::Result;

use super::case::lower;
use super::escape_character;
use crate::Type;
use crate::declare::{Function, Pattern, Signature, function};
use crate::error::value_error;

pub(super) fn functions() -> Vec<Function> {
    let signature =
        || Signature::new(["string", "pattern"].map(|name| (name, Pattern::Exact(Type::Text))), Type::Bool);
    vec![
        Function::new("~~", signature(), |call| like(&call.arguments[0], &call.arguments[1])),
        // Arrow's `ilike` folds case by other rules, under which `ς` matches `σ`.
        Function::new("~~*", signature(), |call| {
            like(&lower(&call.arguments[0])?, &lower(&call.arguments[1])?)
        }),
        function!("like_escape", |pattern: &str, escape: &str| -> String {
            Ok(with_backslashes(pattern, escape_character(escape)?))
        }),
    ]
}

fn like(texts: &ArrayRef, patterns: &ArrayRef) -> Result<ArrayRef> {
    let ends_in_escape = |pattern: &str| (pattern.len() - pattern.trim_end_matches('\\').len()) % 2 == 1;
    if patterns.as_string::<i32>().iter().flatten().any(ends_in_escape) {
        return Err(value_error("22025", "LIKE pattern must not end with escape character"));
    }
    Ok(Arc::new(comparison::like(datum(texts).as_ref(), datum(patterns).as_ref())?))
}

fn datum(values: &ArrayRef) -> Box<dyn Datum> {
    if values.len() == 1 { Box::new(Scalar::new(values.clone())) } else { Box::new(values.clone()) }
}

/// The same pattern with a backslash as its escape character.
fn with_backslashes(pattern: &str, escape: Option<char>) -> String {
    let mut result = String::with_capacity(pattern.len());
    let mut is_escaped = false;
    for c in pattern.chars() {
        let is_escape = !is_escaped && Some(c) == escape;
        match c {
            _ if is_escape => result.push('\\'),
            '\\' if !is_escaped => result.push_str(r"\\"),
            _ => result.push(c),
        }
        is_escaped = is_escape;
    }
    result
}
