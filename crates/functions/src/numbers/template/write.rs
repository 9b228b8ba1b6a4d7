//! `to_char` of a number.

use datafusion_common::Result;

use super::{Item, Template};
use crate::error::{unsupported, value_error};
use crate::numbers::Numeric;
use crate::numbers::casts::numeric_to_integer;

/// The length of the longest Roman numeral, 3888.
const ROMAN_WIDTH: usize = 15;
const ROMAN_NUMERALS: [(i32, &str); 13] = [
    (1000, "M"),
    (900, "CM"),
    (500, "D"),
    (400, "CD"),
    (100, "C"),
    (90, "XC"),
    (50, "L"),
    (40, "XL"),
    (10, "X"),
    (9, "IX"),
    (5, "V"),
    (4, "IV"),
    (1, "I"),
];

impl Template {
    pub(super) fn write_numeric(&self, value: &Numeric) -> Result<String> {
        if self.is_roman() {
            return self.write_roman(numeric_to_integer(value)?);
        }
        if self.has(Item::Exponent) {
            if !value.is_finite() {
                return Ok(self.scientific_overflow());
            }
            let exponent = value.exponent();
            let mantissa = value.times_ten_to(-exponent)?.round(self.decimals as i32)?;
            return Ok(scientific(&mantissa.to_string(), exponent));
        }
        let rounded = value.times_ten_to(self.shift as i32)?.round(self.decimals as i32)?;
        self.write_digits(&rounded.to_string(), self.decimals)
    }

    /// The decimals end where the number has `max_digits` digits in all.
    pub(super) fn write_float(&self, value: f64, max_digits: u32) -> Result<String> {
        if self.is_roman() {
            return self.write_roman(value.round_ties_even() as i32);
        }
        if self.has(Item::Exponent) {
            let text = format!("{value:.decimals$e}", decimals = self.decimals);
            return Ok(match text.split_once('e') {
                Some((mantissa, exponent)) => scientific(mantissa, exponent.parse().unwrap_or_default()),
                None => self.scientific_overflow(),
            });
        }
        let value = value * 10f64.powi(self.shift as i32);
        if !value.is_finite() {
            let word = Numeric::from_f64(value).to_string();
            return self.write_digits(
                &word,
                self.decimals.min((max_digits as usize).saturating_sub(word.trim_start_matches('-').len())),
            );
        }
        let whole_digits = format!("{:.0}", value.abs()).len();
        let decimals = self.decimals.min((max_digits as usize).saturating_sub(whole_digits));
        self.write_digits(&format!("{value:.decimals$}"), decimals)
    }

    fn scientific_overflow(&self) -> String {
        format!(" {}.{}", "#".repeat(self.whole_digits), "#".repeat(self.decimals + 4))
    }

    fn write_roman(&self, number: i32) -> Result<String> {
        let mut numeral = String::new();
        if (1..4000).contains(&number) {
            let mut rest = number;
            for (value, letters) in ROMAN_NUMERALS {
                numeral.push_str(&letters.repeat((rest / value) as usize));
                rest %= value;
            }
        } else {
            numeral = "#".repeat(ROMAN_WIDTH);
        }
        if !self.has(Item::FillMode) {
            numeral = format!("{numeral:>ROMAN_WIDTH$}");
        }
        let mut out = String::new();
        for item in &self.items {
            match *item {
                Item::Roman { is_upper: true } => out.push_str(&numeral),
                Item::Roman { is_upper: false } => out.push_str(&numeral.to_ascii_lowercase()),
                Item::Literal(character) => out.push(character),
                Item::FillMode | Item::Ignored | Item::Ordinal { .. } => {}
                _ => return Err(unsupported("\"RN\" goes only with \"FM\" and text in a template")),
            }
        }
        Ok(out)
    }

    /// The characters that the digits and the point of the template take in turn, with a blank for each leading zero
    /// that is left out. They end early if decimals are left out.
    fn places(&self, unsigned: &str, decimals: usize) -> String {
        let (whole, mut fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let Some(padding) = self.whole_digits.checked_sub(whole.len()) else {
            let point = if self.has(Item::Point) { "." } else { "" };
            return format!("{}{point}{}", "#".repeat(self.whole_digits), "#".repeat(decimals));
        };
        let point = if fraction.is_empty() { "" } else { "." };
        if self.has(Item::FillMode) {
            let kept = fraction.trim_end_matches('0').len().max(self.min_decimals);
            fraction = fraction.get(..kept).unwrap_or(fraction);
        }
        let whole =
            if whole == "0" && self.first_zero.is_none() && !fraction.is_empty() { " " } else { whole };
        let blanks = self.first_zero.map_or(padding, |first| first.min(padding));
        format!("{}{}{whole}{point}{fraction}", " ".repeat(blanks), "0".repeat(padding - blanks))
    }

    /// What comes just before the first digit, and just after the last. `blank` stands for a sign that is left out.
    fn anchored_signs(&self, is_negative: bool, blank: &'static str) -> (&'static str, &'static str) {
        let sign = if is_negative { "-" } else { "+" };
        if self.has(Item::AnchoredSign) {
            if self.has_trailing_sign { ("", sign) } else { (sign, "") }
        } else if self.has(Item::Brackets) {
            if is_negative { ("<", ">") } else { (blank, blank) }
        } else if self.has(Item::Minus) || self.has(Item::Sign) {
            ("", "")
        } else {
            (if is_negative { sign } else { blank }, "")
        }
    }

    /// Lays out a number that has been rounded to `decimals`.
    fn write_digits(&self, number: &str, decimals: usize) -> Result<String> {
        let is_negative = number.starts_with('-');
        let places = self.places(number.trim_start_matches('-'), decimals);
        let blank = if self.has(Item::FillMode) { "" } else { " " };
        let (before, after) = self.anchored_signs(is_negative, blank);
        let has_ordinal = !is_negative && !self.has(Item::Point) && !places.starts_with('#');

        let mut out = String::new();
        let mut rest = places.chars();
        let mut has_started = false;
        for item in &self.items {
            match *item {
                Item::Nine | Item::Zero | Item::Point => match rest.next() {
                    None => {}
                    Some(' ') => out.push_str(blank),
                    Some(character) => {
                        if !has_started {
                            out.push_str(before);
                            has_started = true;
                        }
                        out.push(character);
                        if rest.as_str().is_empty() {
                            out.push_str(after);
                        }
                    }
                },
                Item::GroupSeparator => out.push_str(if has_started { "," } else { blank }),
                Item::Sign => out.push(if is_negative { '-' } else { '+' }),
                Item::Minus => out.push_str(if is_negative { "-" } else { blank }),
                Item::Plus => out.push_str(if is_negative { blank } else { "+" }),
                // The C locale has no currency symbol.
                Item::Currency => out.push(' '),
                Item::Ordinal { is_upper } if has_ordinal => {
                    let suffix = ordinal_suffix(places.trim_start())?;
                    out.push_str(&if is_upper { suffix.to_ascii_uppercase() } else { suffix.to_owned() });
                }
                Item::Literal(character) => out.push(character),
                _ => {}
            }
        }
        Ok(out)
    }
}

fn scientific(mantissa: &str, exponent: i32) -> String {
    let blank = if mantissa.starts_with('-') { "" } else { " " };
    format!("{blank}{mantissa}e{exponent:+03}")
}

fn ordinal_suffix(digits: &str) -> Result<&'static str> {
    Ok(match digits.as_bytes() {
        [.., b'1', _] => "th",
        [.., b'1'] => "st",
        [.., b'2'] => "nd",
        [.., b'3'] => "rd",
        [] | [.., b'0'..=b'9'] => "th",
        _ => return Err(value_error("22P02", format!("\"{digits}\" is not a number"))),
    })
}
