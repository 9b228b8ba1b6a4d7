//! `to_number`, which takes about one character for each item of the template and skips what it does not expect.

use datafusion_common::Result;

use super::{Item, Template};
use crate::error::{invalid_text, unsupported, value_error};
use crate::numbers::Numeric;

/// The input that is left, and what has been read.
#[derive(Default)]
struct Scanner<'a> {
    rest: &'a str,
    /// Known once a sign has been read.
    is_negative: Option<bool>,
    whole: String,
    /// Present once the point has been read.
    fraction: Option<String>,
}

impl Template {
    /// An empty template gives NULL.
    pub(super) fn read_number(&self, text: &str) -> Result<Option<Numeric>> {
        if self.items.is_empty() {
            return Ok(None);
        }
        if self.is_roman() || self.has(Item::Exponent) {
            return Err(unsupported("to_number does not read \"RN\" or \"EEEE\""));
        }
        let mut scanner = Scanner { rest: text, ..Scanner::default() };
        for item in &self.items {
            scanner.read_item(*item, self);
        }
        if !scanner.has_digits() {
            return Err(invalid_text("numeric", text));
        }
        if scanner.whole.trim_start_matches('0').len() > self.whole_digits {
            return Err(value_error("22003", format!("\"{text:.200}\" has more digits than its template")));
        }
        let sign = if scanner.is_negative == Some(true) { "-" } else { "" };
        let value =
            Numeric::parse(&format!("{sign}{}.{}", scanner.whole, scanner.fraction.unwrap_or_default()))?;
        if !self.has(Item::Shift) {
            return Ok(Some(value));
        }
        let factor = Numeric::new(10, 0).power(&Numeric::new(-(self.shift as i128), 0))?;
        value.checked_mul(&factor).map(Some)
    }
}

impl Scanner<'_> {
    fn has_digits(&self) -> bool {
        !self.whole.is_empty() || self.fraction.as_ref().is_some_and(|fraction| !fraction.is_empty())
    }

    /// Takes the next character if it passes `test`.
    fn take_if(&mut self, test: impl Fn(char) -> bool) -> Option<char> {
        let next = self.rest.chars().next().filter(|next| test(*next))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Takes the next character if it is one of `signs`.
    fn take_sign(&mut self, signs: &str) -> bool {
        let Some(sign) = self.take_if(|next| signs.contains(next)) else { return false };
        self.is_negative = Some(sign != '+');
        true
    }

    /// Skips a character that cannot be part of a number.
    fn skip_text(&mut self) {
        self.take_if(|next| !matches!(next, '0'..='9' | '.' | ',' | '+' | '-'));
    }

    fn read_item(&mut self, item: Item, template: &Template) {
        match item {
            Item::Nine | Item::Zero | Item::Point => self.read_place(template),
            Item::GroupSeparator if !template.has(Item::FillMode) => {
                self.take_if(|next| next == ',');
            }
            Item::Minus => self.read_sign("-"),
            Item::Plus => self.read_sign("+"),
            Item::Sign => self.read_sign("+-"),
            Item::Currency => self.skip_text(),
            Item::Ordinal { .. } if !template.has(Item::Point) && self.is_negative != Some(true) => {
                self.skip_text();
                self.skip_text();
            }
            Item::Literal(_) => {
                self.take_if(|_| true);
            }
            _ => {}
        }
    }

    fn read_sign(&mut self, signs: &str) {
        if !self.take_sign(signs) {
            self.skip_text();
        }
    }

    /// Reads a digit or the point, whichever comes, with a blank or a sign that touches it.
    fn read_place(&mut self, template: &Template) {
        self.take_if(|next| next == ' ');
        if self.is_negative.is_none() && !self.has_digits() {
            self.take_sign(if template.has(Item::Brackets) { "+-<" } else { "+-" });
        }
        if let Some(digit) = self.take_if(|next| next.is_ascii_digit()) {
            match &mut self.fraction {
                None => self.whole.push(digit),
                Some(fraction) if fraction.len() < template.decimals => fraction.push(digit),
                Some(_) => return,
            }
        } else if template.has(Item::Point) && self.fraction.is_none() && self.rest.starts_with('.') {
            self.take_if(|_| true);
            self.fraction = Some(String::new());
        } else {
            let has_free_sign =
                [Item::Minus, Item::Plus, Item::Sign].into_iter().any(|sign| template.has(sign));
            let expects_sign = has_free_sign && self.is_negative.is_none() && self.has_digits();
            if !(expects_sign && self.take_sign("+-")) {
                self.take_if(|_| true);
            }
            return;
        }
        if template.has(Item::AnchoredSign) && self.is_negative.is_none() && self.has_digits() {
            self.take_sign("+-");
        }
    }
}
