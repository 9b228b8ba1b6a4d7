//! `concat`, `concat_ws` and `format`, which show arguments of any type.

use std::borrow::Cow;
use std::iter::repeat_n;

use arrow::array::ArrayRef;
use datafusion_common::Result;

use super::slices::char_count;
use super::{append, check_size, quote};
use crate::declare::{Call, Function, Output, Pattern, Reader, Signature};
use crate::error::{invalid_argument, invalid_text, out_of_range, value_error};
use crate::{Type, shown_as_text};

const TEXT: Pattern = Pattern::Exact(Type::Text);
const FIRST: (&str, Pattern) = ("first", Pattern::Printed);
const OTHERS: (&str, Pattern) = ("others", Pattern::Printed);

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::new("concat", Signature::new([FIRST, OTHERS], Type::Text).variadic(), |call| {
            write_rows(call, false, |values, result| join("", values, result))
        }),
        Function::new(
            "concat_ws",
            Signature::new([("sep", TEXT), FIRST, OTHERS], Type::Text).variadic(),
            |call| {
                write_rows(call, true, |values, result| {
                    join(values[0].unwrap_or_default(), &values[1..], result)
                })
            },
        ),
        Function::new(
            "format",
            Signature::new([("formatstr", TEXT), OTHERS], Type::Text).variadic(),
            |call| {
                write_rows(call, true, |values, result| {
                    format(values[0].unwrap_or_default(), &values[1..], result)
                })
            },
        ),
    ]
}

/// Calls `write` with each row's arguments as text. If it `needs_first`, a NULL there gives NULL.
fn write_rows(
    call: &Call<'_>,
    needs_first: bool,
    write: impl Fn(&[Option<&str>], &mut String) -> Result<()>,
) -> Result<ArrayRef> {
    let columns = call.arguments.iter().zip(call.types).map(|(values, own)| shown_as_text(values, own));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let readers: Vec<_> = columns.iter().map(|column| Reader::<&str>::of(column)).collect();
    let mut results = <&str as Output>::builder(&Type::Text, call.rows);
    let mut values = Vec::with_capacity(readers.len());
    let mut result = String::new();
    for row in 0..call.rows {
        values.clear();
        for reader in &readers {
            values.push(reader.get(row)?);
        }
        if needs_first && values[0].is_none() {
            results.append_null();
            continue;
        }
        result.clear();
        write(&values, &mut result)?;
        result.as_str().append_to(&mut results)?;
    }
    <&str as Output>::finish(results)
}

fn join(separator: &str, values: &[Option<&str>], result: &mut String) -> Result<()> {
    for (index, value) in values.iter().flatten().enumerate() {
        if index > 0 {
            append(result, separator)?;
        }
        append(result, value)?;
    }
    Ok(())
}

fn format(template: &str, values: &[Option<&str>], result: &mut String) -> Result<()> {
    let mut formatter = Formatter { rest: template, values, next: 0 };
    while let Some((plain, rest)) = formatter.rest.split_once('%') {
        append(result, plain)?;
        formatter.rest = rest;
        if formatter.accept('%') {
            result.push('%');
        } else {
            formatter.write_specifier(result)?;
        }
    }
    append(result, formatter.rest)
}

struct Formatter<'a> {
    /// What remains of the template.
    rest: &'a str,
    values: &'a [Option<&'a str>],
    /// The index of the value for a specifier without a position.
    next: usize,
}

impl<'a> Formatter<'a> {
    /// Reads `[position$][-][width | * | *position$]type`, and writes its value.
    fn write_specifier(&mut self, result: &mut String) -> Result<()> {
        let position = self.position()?;
        let mut is_left_aligned = false;
        while self.accept('-') {
            is_left_aligned = true;
        }
        let width = self.width()?;
        let value = self.value(position)?;
        let shown: Cow<'_, str> = if self.accept('s') {
            value.unwrap_or_default().into()
        } else if self.accept('L') {
            value.map_or(Cow::Borrowed("NULL"), |text| quote::literal(text).into())
        } else if self.accept('I') {
            let name =
                value.ok_or_else(|| value_error("22004", "NULL cannot be formatted as an identifier"))?;
            quote::identifier(name).into()
        } else {
            return Err(invalid_argument("a specifier of format() must end in s, I or L: write %% for a %"));
        };
        let padding = (width.unsigned_abs() as usize).saturating_sub(char_count(&shown));
        check_size(result.len() + shown.len() + padding)?;
        if is_left_aligned || width < 0 {
            result.push_str(&shown);
            result.extend(repeat_n(' ', padding));
        } else {
            result.extend(repeat_n(' ', padding));
            result.push_str(&shown);
        }
        Ok(())
    }

    fn accept(&mut self, c: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(c) else { return false };
        self.rest = rest;
        true
    }

    fn number(&mut self) -> Result<Option<i32>> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        if digits.is_empty() {
            return Ok(None);
        }
        self.rest = rest;
        digits.parse().map(Some).map_err(|_| out_of_range("a number in format() is"))
    }

    /// Reads `n$`, and gives the index of that value.
    fn position(&mut self) -> Result<Option<usize>> {
        let start = self.rest;
        match self.number()? {
            Some(0) if self.accept('$') => {
                Err(invalid_argument("the arguments of format() are numbered from 1"))
            }
            Some(position) if self.accept('$') => Ok(Some(position as usize - 1)),
            _ => {
                self.rest = start;
                Ok(None)
            }
        }
    }

    fn width(&mut self) -> Result<i32> {
        if !self.accept('*') {
            return Ok(self.number()?.unwrap_or(0));
        }
        let position = self.position()?;
        let text = self.value(position)?.unwrap_or("0");
        text.trim_ascii().parse().map_err(|_| invalid_text("integer", text))
    }

    fn value(&mut self, index: Option<usize>) -> Result<Option<&'a str>> {
        let index = index.unwrap_or(self.next);
        self.next = index + 1;
        self.values.get(index).copied().ok_or_else(|| invalid_argument("too few arguments for format()"))
    }
}
