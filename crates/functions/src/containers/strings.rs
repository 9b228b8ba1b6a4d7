//! Splitting text into an array, and joining an array into text.

use arrow::array::ArrayRef;
use datafusion_common::Result;

use super::lists::{Lists, innermost};
use super::{ARRAY, parameter};
use crate::declare::{Call, Function, Output, Reader, Signature, function};
use crate::error::value_error;
use crate::{Type, shown_as_text};

/// PostgreSQL's limit for one value.
const MAX_TEXT_BYTES: usize = 1 << 30;

pub(super) fn functions() -> Vec<Function> {
    let text = |name| parameter(name, Type::Text);
    let mut functions = vec![
        Function::new("array_to_string", Signature::new([ARRAY, text("delimiter")], Type::Text), join),
        Function::new(
            "array_to_string",
            Signature::new([ARRAY, text("delimiter"), text("null_string")], Type::Text),
            join,
        ),
    ];
    functions.extend(splitting("string_to_array"));
    functions.extend(splitting("string_to_table").map(Function::returning_set));
    functions
}

fn splitting(name: &'static str) -> [Function; 2] {
    [
        function!(name, |string: &str, delimiter: Option<&str>| -> Vec<Option<&str>> {
            Ok(split(string, delimiter, None))
        }),
        function!(name, |string: &str,
                         delimiter: Option<&str>,
                         null_string: Option<&str>|
         -> Vec<Option<&str>> { Ok(split(string, delimiter, null_string)) }),
    ]
}

/// Without a delimiter, each character is a part. An empty delimiter leaves the text whole.
fn split<'a>(text: &'a str, delimiter: Option<&str>, null_string: Option<&str>) -> Vec<Option<&'a str>> {
    let item = |part: &'a str| (Some(part) != null_string).then_some(part);
    match delimiter {
        _ if text.is_empty() => Vec::new(),
        None => text.split_inclusive(|_: char| true).map(item).collect(),
        Some("") => vec![item(text)],
        Some(delimiter) => text.split(delimiter).map(item).collect(),
    }
}

/// NULL items are left out, unless a third argument stands for them.
fn join(call: &Call<'_>) -> Result<ArrayRef> {
    let lists = Lists::flattened(&call.arguments[0], &call.types[0])?;
    let texts = shown_as_text(lists.items(), innermost(&call.types[0]))?;
    let items = Reader::<&str>::of(&texts);
    let delimiters = Reader::<&str>::new(call, 1);
    let null_strings = call.arguments.get(2).map(|values| Reader::<&str>::of(values.as_ref()));
    let mut results = <&str as Output>::builder(call.returns, call.rows);
    let mut joined = String::new();
    for row in 0..call.rows {
        let Some((range, delimiter)) = lists.range(row).zip(delimiters.get(row)?) else {
            results.append_null();
            continue;
        };
        let null_string = match &null_strings {
            Some(null_strings) => null_strings.get(row)?,
            None => None,
        };
        joined.clear();
        let mut before = "";
        for item in range {
            let Some(text) = items.get(item)?.or(null_string) else { continue };
            if joined.len() + before.len() + text.len() > MAX_TEXT_BYTES {
                return Err(value_error("54000", "the result of array_to_string exceeds 1 GB"));
            }
            joined.push_str(before);
            joined.push_str(text);
            before = delimiter;
        }
        joined.as_str().append_to(&mut results)?;
    }
    <&str as Output>::finish(results)
}
