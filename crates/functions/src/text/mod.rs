//! Text, bytes and patterns.
//!
//! Case and character classes are those of a database whose `LC_CTYPE` is `C.UTF-8`. Overloads for text come before
//! those for bytes, so that a quoted literal is taken for text.

mod bytes;
mod case;
mod edit;
mod encodings;
mod format;
mod like;
mod padded;
mod quote;
mod regexp;
mod slices;

use datafusion_common::Result;

pub use self::case::CaseMapping;
use crate::Type;
use crate::declare::{Function, Pattern, Signature};
use crate::error::{unsupported, value_error};

/// The size of PostgreSQL's largest value.
const MAX_BYTES: usize = (1 << 30) - 5;

pub(crate) fn functions() -> Vec<Function> {
    let groups = [
        slices::functions(),
        edit::functions(),
        case::functions(),
        format::functions(),
        quote::functions(),
        like::functions(),
        regexp::functions(),
        bytes::functions(),
        encodings::functions(),
        padded::functions(),
        citext_overloads(),
    ];
    groups.into_iter().flatten().collect()
}

pub(crate) fn casts() -> Vec<Function> {
    let mut casts = encodings::casts();
    casts.push(padded::cast_to_text());
    casts
}

/// The overloads by which `citext` ignores case. They are refused, since a cast to `text` would give other results.
fn citext_overloads() -> Vec<Function> {
    use Type::{Citext, Int4, Text};
    let refused = |name, others: &[Type], returns: Type| {
        let types = [Citext, Citext].into_iter().chain(others.iter().cloned());
        let signature = Signature::new(types.map(|own| ("", Pattern::Exact(own))), returns);
        Function::new(name, signature, |_| {
            Err(unsupported("searching in a citext with a function is not supported: cast it to text"))
        })
    };
    let mut overloads = vec![
        refused("strpos", &[], Int4),
        refused("replace", &[Citext], Text),
        refused("split_part", &[Int4], Text),
        refused("translate", &[Text], Text),
        refused("regexp_replace", &[Text], Text),
        refused("regexp_replace", &[Text, Text], Text),
    ];
    for flags in [Vec::new(), vec![Text]] {
        overloads.extend([
            refused("regexp_match", &flags, Text.array()),
            refused("regexp_matches", &flags, Text.array().array()).returning_set(),
            refused("regexp_split_to_array", &flags, Text.array()),
            refused("regexp_split_to_table", &flags, Text.array()).returning_set(),
        ]);
    }
    overloads
}

/// Refuses a result of this many `bytes` if PostgreSQL could not hold it.
fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(value_error("54000", "the result would be longer than 1 GB"));
    }
    Ok(())
}

/// Appends `more`, unless the result would be too long.
fn append(result: &mut String, more: &str) -> Result<()> {
    check_size(result.len() + more.len())?;
    result.push_str(more);
    Ok(())
}

/// The character of an `ESCAPE` clause. An empty one turns escapes off.
fn escape_character(escape: &str) -> Result<Option<char>> {
    let mut characters = escape.chars();
    let first = characters.next();
    if characters.next().is_some() {
        return Err(value_error("22025", "the escape string must be empty or one character"));
    }
    Ok(first)
}
