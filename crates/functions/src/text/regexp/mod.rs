//! Regular expressions and `SIMILAR TO`.
//!
//! A pattern is parsed in PostgreSQL's syntax and translated for `regex-automata`. The library decides which texts
//! match. Which match is taken, and what each group gets of it, follows PostgreSQL's rules.

mod automaton;
mod compiled;
mod groups;
mod options;
mod parse;
mod sets;
mod similar;
mod tree;

use datafusion_common::{DataFusionError, Result};

use self::compiled::Regexp;
use self::options::{Options, Syntax};
use super::slices::{char_count, offset_of, position_at};
use super::{append, escape_character};
use crate::declare::{Function, function};
use crate::error::{invalid_argument, value_error};

/// Byte offsets in the text that is searched.
type Span = std::ops::Range<usize>;

fn invalid(reason: &str) -> DataFusionError {
    value_error("2201B", format!("invalid regular expression: {reason}"))
}

fn too_complex() -> DataFusionError {
    invalid("it is too complex")
}

pub(super) fn functions() -> Vec<Function> {
    let splitting = |name| {
        function!(name, |string: &str, pattern: &str, flags: &str| -> Vec<&str> {
            split(string, pattern, flags)
        })
    };
    let functions = [
        function!("~", |string: &str, pattern: &str| -> bool {
            Regexp::cached(pattern, Options::default())?.is_match(string)
        }),
        function!("~*", |string: &str, pattern: &str| -> bool {
            Regexp::cached(pattern, Options { ignores_case: true, ..Options::default() })?.is_match(string)
        }),
        function!("similar", |string: &str, pattern: &str, escape: &str| -> bool {
            Regexp::cached(pattern, similar_options(escape)?)?.is_match(string)
        }),
        function!("substring", |string: &str, pattern: &str| -> Option<&str> {
            substring(string, pattern, Options::default())
        }),
        function!("substring", |string: &str, pattern: &str, escape: &str| -> Option<&str> {
            substring(string, pattern, similar_options(escape)?)
        }),
        function!("regexp_like", |string: &str, pattern: &str, flags: &str| -> bool {
            Regexp::cached(pattern, Options::of(flags)?)?.is_match(string)
        }),
        function!("regexp_match", |string: &str, pattern: &str, flags: &str| -> Option<Vec<Option<&str>>> {
            let regexp = Regexp::cached(pattern, Options::of(flags)?)?;
            let first = regexp.matches(string, 0)?.next();
            first.map(|whole| captured(&regexp, string, whole)).transpose()
        }),
        function!("regexp_matches", |string: &str, pattern: &str, flags: &str| -> Vec<Vec<Option<&str>>> {
            let regexp = Regexp::cached(pattern, Options::ignoring_global(flags)?)?;
            let matches = regexp.matches(string, 0)?.take(if flags.contains('g') { usize::MAX } else { 1 });
            matches.map(|whole| captured(&regexp, string, whole)).collect()
        })
        .returning_set(),
        function!("regexp_replace", |string: &str,
                                     pattern: &str,
                                     replacement: &str,
                                     flags: &str|
         -> String {
            replace(string, pattern, replacement, 1, i32::from(!flags.contains('g')), flags)
        }),
        function!("regexp_replace", |string: &str,
                                     pattern: &str,
                                     replacement: &str,
                                     start: i32,
                                     n: i32,
                                     flags: &str|
         -> String {
            replace(string, pattern, replacement, start, n, flags)
        })
        .with_default("n", "1"),
        splitting("regexp_split_to_array"),
        splitting("regexp_split_to_table").returning_set(),
        function!("regexp_count", |string: &str, pattern: &str, start: i32, flags: &str| -> i32 {
            let regexp = Regexp::cached(pattern, Options::of(flags)?)?;
            let count = regexp.matches(string, start_offset(string, start)?)?.count();
            Ok(count as i32)
        })
        .with_default("start", "1"),
        function!("regexp_instr", |string: &str,
                                   pattern: &str,
                                   start: i32,
                                   n: i32,
                                   endoption: i32,
                                   flags: &str,
                                   subexpr: i32|
         -> i32 {
            if !matches!(endoption, 0 | 1) {
                return Err(invalid_parameter("endoption", endoption));
            }
            let found = find(string, pattern, start, n, flags, subexpr)?;
            Ok(found
                .map_or(0, |span| position_at(string, if endoption == 0 { span.start } else { span.end })))
        })
        .with_default("start", "1")
        .with_default("n", "1")
        .with_default("endoption", "0"),
        function!("regexp_substr", |string: &str,
                                    pattern: &str,
                                    start: i32,
                                    n: i32,
                                    flags: &str,
                                    subexpr: i32|
         -> Option<&str> {
            Ok(find(string, pattern, start, n, flags, subexpr)?.map(|span| &string[span]))
        })
        .with_default("start", "1")
        .with_default("n", "1"),
    ];
    functions
        .into_iter()
        .map(|function| function.with_default("flags", "").with_default("subexpr", "0"))
        .collect()
}

fn similar_options(escape: &str) -> Result<Options> {
    Ok(Options { syntax: Syntax::Similar { escape: escape_character(escape)? }, ..Options::default() })
}

fn invalid_parameter(name: &str, value: i32) -> DataFusionError {
    invalid_argument(format!("invalid value for parameter \"{name}\": {value}"))
}

/// How far the parameter `name` is above its least value.
fn above(min: i32, name: &str, value: i32) -> Result<usize> {
    if value < min { Err(invalid_parameter(name, value)) } else { Ok((value - min) as usize) }
}

/// The byte offset of the position `start`. Beyond the end of the text, not even an empty match is found.
fn start_offset(text: &str, start: i32) -> Result<usize> {
    let skipped = above(1, "start", start)?;
    Ok(if skipped > char_count(text) { usize::MAX } else { offset_of(text, skipped) })
}

fn substring<'a>(text: &'a str, pattern: &str, options: Options) -> Result<Option<&'a str>> {
    let regexp = Regexp::cached(pattern, options)?;
    let Some(whole) = regexp.matches(text, 0)?.next() else { return Ok(None) };
    Ok(regexp.group(text, whole, 1)?.map(|span| &text[span]))
}

/// The group `subexpr` of the `n`th match.
fn find(text: &str, pattern: &str, start: i32, n: i32, flags: &str, subexpr: i32) -> Result<Option<Span>> {
    let number = above(0, "subexpr", subexpr)?;
    let regexp = Regexp::cached(pattern, Options::of(flags)?)?;
    let whole = regexp.matches(text, start_offset(text, start)?)?.nth(above(1, "n", n)?);
    whole.map_or(Ok(None), |whole| regexp.group(text, whole, number))
}

/// The text of each group, or of the whole match if the pattern has no groups.
fn captured<'a>(regexp: &Regexp, text: &'a str, whole: Span) -> Result<Vec<Option<&'a str>>> {
    let groups = regexp.groups(text, whole)?.into_iter().skip(usize::from(regexp.group_count > 0));
    Ok(groups.map(|group| group.map(|span| &text[span])).collect())
}

fn split<'a>(text: &'a str, pattern: &str, flags: &str) -> Result<Vec<&'a str>> {
    let regexp = Regexp::cached(pattern, Options::of(flags)?)?;
    let mut fields = Vec::new();
    let mut field_start = 0;
    for delimiter in regexp.matches(text, 0)? {
        // An empty match does not split at either end of the text, or right after another match.
        if delimiter.start < text.len() && delimiter.end > field_start {
            fields.push(&text[field_start..delimiter.start]);
            field_start = delimiter.end;
        }
    }
    fields.push(&text[field_start..]);
    Ok(fields)
}

/// Replaces the `n`th match, or all of them if `n` is 0.
fn replace(text: &str, pattern: &str, replacement: &str, start: i32, n: i32, flags: &str) -> Result<String> {
    let (skipped, count) = match above(0, "n", n)? {
        0 => (0, usize::MAX),
        n => (n - 1, 1),
    };
    let regexp = Regexp::cached(pattern, Options::ignoring_global(flags)?)?;
    let has_escapes = replacement.contains('\\');
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for whole in regexp.matches(text, start_offset(text, start)?)?.skip(skipped).take(count) {
        append(&mut result, &text[copied..whole.start])?;
        copied = whole.end;
        if has_escapes {
            expand(replacement, text, &regexp.groups(text, whole)?, &mut result)?;
        } else {
            append(&mut result, replacement)?;
        }
    }
    append(&mut result, &text[copied..])?;
    Ok(result)
}

/// Appends `replacement` with its `\1` to `\9`, `\&` and `\\` filled in. Any other backslash stands for itself.
fn expand(mut replacement: &str, text: &str, groups: &[Option<Span>], result: &mut String) -> Result<()> {
    let group = |number: usize| groups.get(number).cloned().flatten().map_or("", |span| &text[span]);
    while let Some((plain, rest)) = replacement.split_once('\\') {
        let (inserted, length) = match rest.bytes().next() {
            Some(digit @ b'1'..=b'9') => (group(usize::from(digit - b'0')), 1),
            Some(b'&') => (group(0), 1),
            Some(b'\\') => ("\\", 1),
            _ => ("\\", 0),
        };
        append(result, plain)?;
        append(result, inserted)?;
        replacement = &rest[length..];
    }
    append(result, replacement)
}
