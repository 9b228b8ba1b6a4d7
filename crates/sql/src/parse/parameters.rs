//! Values for the `$name`s in SQL. Each becomes one literal token, so no text can change the statement.

use std::collections::HashMap;

use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::suggest::did_you_mean;
use crate::{Error, Result};

/// The value of a `$name` in SQL. Text is read as a date, a time or a geometry where one is needed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Parameter {
    /// As if written in quotes.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// A floating-point number.
    Float(f64),
    /// `TRUE` or `FALSE`.
    Boolean(bool),
}

macro_rules! parameters_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Parameter {
            fn from(value: $type) -> Self {
                Parameter::$variant(value.into())
            }
        }
    )*};
}
parameters_from!(&str => Text, String => Text, i32 => Integer, i64 => Integer, f64 => Float, bool => Boolean);

impl Parameter {
    fn tokens(&self) -> Vec<Token> {
        let number = |text: String| match text.strip_prefix('-') {
            Some(size) => vec![Token::LParen, Token::Minus, Token::Number(size.into(), false), Token::RParen],
            None => vec![Token::Number(text, false)],
        };
        match self {
            Parameter::Text(text) => vec![Token::SingleQuotedString(text.clone())],
            Parameter::Integer(value) => number(value.to_string()),
            Parameter::Float(value) if value.is_finite() => number(format!("{value:?}")),
            Parameter::Float(value) => {
                vec![
                    Token::SingleQuotedString(value.to_string()),
                    Token::DoubleColon,
                    Token::make_keyword("DOUBLE"),
                ]
            }
            Parameter::Boolean(value) => vec![Token::make_keyword(if *value { "TRUE" } else { "FALSE" })],
        }
    }
}

/// `values` are by name in lower case.
pub(super) fn filled(
    tokens: &[TokenWithSpan],
    values: &HashMap<String, Parameter>,
) -> Result<Vec<TokenWithSpan>> {
    let mut all = Vec::with_capacity(tokens.len());
    for token in tokens {
        let Token::Placeholder(written) = &token.token else {
            all.push(token.clone());
            continue;
        };
        let name = written.trim_start_matches('$').to_lowercase();
        let value = values.get(&name).ok_or_else(|| {
            let suggestion = did_you_mean(&name, values.keys().map(String::as_str));
            Error::Query(format!("the parameter {written} has no value{suggestion}"))
        })?;
        all.extend(value.tokens().into_iter().map(|own| TokenWithSpan::new(own, token.span)));
    }
    Ok(all)
}
