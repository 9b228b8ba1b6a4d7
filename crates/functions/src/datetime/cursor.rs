//! What the parsers of dates, intervals and templates share.

use datafusion_common::DataFusionError;

use super::calendar::SECOND;
use crate::error::value_error;

/// Reads text from its start.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn next_char(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Skips `prefix`, if that comes next.
    pub fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    pub fn eat_ignoring_case(&mut self, prefix: &str) -> bool {
        match self.rest.split_at_checked(prefix.len()) {
            Some((start, rest)) if start.eq_ignore_ascii_case(prefix) => {
                self.rest = rest;
                true
            }
            _ => false,
        }
    }

    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|next| !test(next)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    pub fn spaces(&mut self) -> &'a str {
        self.take_while(|next| next.is_ascii_whitespace())
    }

    pub fn digits(&mut self) -> &'a str {
        self.take_while(|next| next.is_ascii_digit())
    }

    pub fn letters(&mut self) -> &'a str {
        self.take_while(|next| next.is_ascii_alphabetic())
    }

    /// Digits whose value fits 32 bits.
    pub fn number(&mut self) -> Option<i64> {
        self.digits().parse::<i32>().ok().map(i64::from)
    }

    /// An optional sign, as 1 or -1.
    pub fn sign(&mut self) -> i64 {
        if self.eat("-") {
            return -1;
        }
        self.eat("+");
        1
    }

    /// An optional decimal point and the digits after it.
    pub fn fraction(&mut self) -> f64 {
        let start = self.rest;
        if !self.eat(".") {
            return 0.0;
        }
        let length = 1 + self.digits().len();
        start[..length].parse().unwrap_or(0.0)
    }

    /// An optional fraction of a second, in microseconds.
    pub fn microseconds(&mut self) -> i64 {
        (self.fraction() * 1e6).round_ties_even() as i64
    }

    /// `h:m`, `h:m:s`, `h:m:s.f` or `m:s.f`, as hours, minutes and microseconds. Their ranges are not checked.
    pub fn clock(&mut self) -> Option<(i64, i64, i64)> {
        let first = self.number()?;
        if !self.eat(":") {
            return None;
        }
        let second = self.number()?;
        if self.peek() == Some('.') {
            return Some((0, first, second * SECOND + self.microseconds()));
        }
        let third = if self.eat(":") { self.number()? } else { 0 };
        Some((first, second, third * SECOND + self.microseconds()))
    }

    /// The character after the digits that come next.
    pub fn after_digits(mut self) -> Option<char> {
        self.digits();
        self.peek()
    }
}

/// Dates and times have another SQLSTATE for this than other types.
pub(super) fn invalid_syntax(type_name: &str, text: &str) -> DataFusionError {
    value_error("22007", format!("\"{text:.200}\" is not a valid {type_name}"))
}
