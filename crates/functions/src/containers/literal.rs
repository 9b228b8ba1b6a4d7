//! The text forms of arrays and records: `{1,NULL,"a b"}` and `(1,,"a b")`.

use arrow::array::{Array, ArrayRef, AsArray, StringArray, StringBuilder};
use datafusion_common::{DataFusionError, Result};

use super::lists::{Lists, Shape};
use crate::declare::Output;
use crate::error::{invalid_text, unsupported};
use crate::{Type, shown_as_text};

const SPACES: [char; 6] = [' ', '\t', '\n', '\r', '\x0b', '\x0c'];

fn needs_quotes(text: &str, brackets: [char; 2]) -> bool {
    text.is_empty() || text.contains(['"', '\\', ',']) || text.contains(brackets) || text.contains(SPACES)
}

/// Writes `text` in quotes. Each quote or backslash in it comes after the character that `escape` gives for it.
fn write_quoted(text: &str, escape: fn(char) -> char, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        if matches!(character, '"' | '\\') {
            out.push(escape(character));
        }
        out.push(character);
    }
    out.push('"');
}

pub(super) fn format_arrays(values: &ArrayRef, item_type: &Type) -> Result<ArrayRef> {
    let lists = Lists::compacted(values)?;
    let items = shown_as_text(lists.items(), item_type)?;
    let is_nested = item_type.item().is_some();
    let mut results = StringBuilder::new();
    let mut out = String::new();
    for row in 0..values.len() {
        let Some(range) = lists.range(row) else {
            results.append_null();
            continue;
        };
        // An array without items has no dimensions.
        if is_nested && range.clone().all(|item| items.is_null(item) || items.value(item) == "{}") {
            "{}".append_to(&mut results)?;
            continue;
        }
        out.clear();
        out.push('{');
        for item in range.clone() {
            if item > range.start {
                out.push(',');
            }
            let text = items.value(item);
            if items.is_null(item) {
                out.push_str("NULL");
            } else if !is_nested && (needs_quotes(text, ['{', '}']) || text.eq_ignore_ascii_case("null")) {
                write_quoted(text, |_| '\\', &mut out);
            } else {
                out.push_str(text);
            }
        }
        out.push('}');
        out.as_str().append_to(&mut results)?;
    }
    <&str as Output>::finish(results)
}

pub(super) fn format_records(values: &ArrayRef, fields: &[(String, Type)]) -> Result<ArrayRef> {
    let (_, columns) = values.as_struct().flatten();
    let columns = columns.iter().zip(fields).map(|(column, (_, field))| shown_as_text(column, field));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut results = StringBuilder::new();
    let mut out = String::new();
    for row in 0..values.len() {
        if values.is_null(row) {
            results.append_null();
            continue;
        }
        out.clear();
        out.push('(');
        for (position, column) in columns.iter().enumerate() {
            if position > 0 {
                out.push(',');
            }
            if column.is_null(row) {
                continue;
            }
            let text = column.value(row);
            if needs_quotes(text, ['(', ')']) {
                write_quoted(text, |doubled| doubled, &mut out);
            } else {
                out.push_str(text);
            }
        }
        out.push(')');
        out.as_str().append_to(&mut results)?;
    }
    <&str as Output>::finish(results)
}

/// Arrays of text with this many dimensions, which is at least one.
pub(super) fn parse_arrays(literals: &StringArray, dimensions: usize) -> Result<ArrayRef> {
    let mut parser = Parser {
        literal: "",
        rest: "",
        lengths: vec![None; dimensions],
        shapes: (0..dimensions).map(|_| Shape::new()).collect(),
        items: StringBuilder::new(),
    };
    for literal in literals {
        match literal {
            Some(literal) => parser.parse(literal)?,
            None => parser.shapes[0].push(None)?,
        }
    }
    let mut values = <&str as Output>::finish(parser.items)?;
    for shape in parser.shapes.into_iter().rev() {
        values = shape.finish(values)?;
    }
    Ok(values)
}

struct Parser<'a> {
    literal: &'a str,
    rest: &'a str,
    /// The length of each dimension of this literal, once a list of that dimension has ended.
    lengths: Vec<Option<usize>>,
    /// The lists of each dimension, outermost first.
    shapes: Vec<Shape>,
    items: StringBuilder,
}

impl<'a> Parser<'a> {
    fn parse(&mut self, literal: &'a str) -> Result<()> {
        self.literal = literal;
        self.rest = literal;
        self.lengths.fill(None);
        if self.accept('[') {
            return Err(unsupported(format!(
                "an array literal cannot give its bounds, since arrays start at 1: \"{literal:.200}\""
            )));
        }
        self.expect('{')?;
        self.list(0)?;
        if self.rest.trim_start_matches(SPACES).is_empty() { Ok(()) } else { Err(self.malformed()) }
    }

    /// Reads a list after its opening brace. It recurses no deeper than the type has dimensions.
    fn list(&mut self, depth: usize) -> Result<()> {
        let is_innermost = depth + 1 == self.shapes.len();
        let mut length = 0;
        while !self.accept('}') {
            if length > 0 {
                self.expect(',')?;
            }
            match (self.accept('{'), is_innermost) {
                (true, false) => self.list(depth + 1)?,
                (false, true) => self.item()?,
                _ => return Err(self.other_dimensions()),
            }
            length += 1;
        }
        let expected = *self.lengths[depth].get_or_insert(length);
        if length != expected || (length == 0 && depth > 0) {
            return Err(self.malformed());
        }
        self.shapes[depth].push(Some(length))
    }

    fn item(&mut self) -> Result<()> {
        let item = if self.accept('"') { Some(self.quoted()?) } else { self.unquoted()? };
        item.append_to(&mut self.items)
    }

    fn quoted(&mut self) -> Result<String> {
        let mut text = String::new();
        loop {
            match self.advance()? {
                '"' => return Ok(text),
                '\\' => text.push(self.advance()?),
                other => text.push(other),
            }
        }
    }

    fn unquoted(&mut self) -> Result<Option<String>> {
        let mut text = String::new();
        // Spaces at the end are dropped, but not those that are escaped.
        let mut escaped_until = 0;
        while !self.rest.starts_with([',', '}']) {
            match self.advance()? {
                '"' | '{' => return Err(self.malformed()),
                '\\' => {
                    text.push(self.advance()?);
                    escaped_until = text.len();
                }
                other => text.push(other),
            }
        }
        text.truncate(text.trim_end_matches(SPACES).len().max(escaped_until));
        if text.is_empty() {
            return Err(self.malformed());
        }
        let is_null = escaped_until == 0 && text.eq_ignore_ascii_case("null");
        Ok((!is_null).then_some(text))
    }

    fn advance(&mut self) -> Result<char> {
        let mut characters = self.rest.chars();
        let next = characters.next().ok_or_else(|| self.malformed())?;
        self.rest = characters.as_str();
        Ok(next)
    }

    /// Skips spaces, and then `wanted` if it is next.
    fn accept(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_start_matches(SPACES);
        let Some(rest) = self.rest.strip_prefix(wanted) else { return false };
        self.rest = rest;
        true
    }

    fn expect(&mut self, wanted: char) -> Result<()> {
        if self.accept(wanted) { Ok(()) } else { Err(self.malformed()) }
    }

    fn malformed(&self) -> DataFusionError {
        invalid_text("array literal", self.literal)
    }

    fn other_dimensions(&self) -> DataFusionError {
        unsupported(format!(
            "\"{:.200}\" does not have the dimensions of its type: write one [] for each, as in integer[][]",
            self.literal
        ))
    }
}
