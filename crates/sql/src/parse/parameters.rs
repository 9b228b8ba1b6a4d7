//! Binds the `$name`s of a statement.
//!
//! The statement is parsed with its placeholders. Each then becomes a constant of the value's type in the syntax tree,
//! so no value can change how the text is parsed. Binding comes before planning because `LIMIT`, a window frame and
//! some functions need a constant there.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion_common::ScalarValue;
use sqlparser::ast::{self, Expr, Value, ValueWithSpan, VisitMut, VisitorMut};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::is_significant;
use crate::{Error, Position, Result, did_you_mean, sqlstate};

/// By name in lower case.
type Parameters = HashMap<String, Parameter>;

/// The value of a `$name` in SQL. Text is read as a date, a time or a geometry where one is needed.
///
/// ```
/// use kelir_sql::Parameter;
///
/// assert_eq!(Parameter::from(3), Parameter::Integer(3));
/// assert_eq!(Parameter::from("3"), Parameter::Text("3".into()));
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Parameter {
    /// As if written in quotes.
    Text(String),
    /// A `bigint`.
    Integer(i64),
    /// A `double precision`, even if its value is whole.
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
    pub(super) fn to_scalar(&self) -> ScalarValue {
        match self {
            Parameter::Text(text) => text.as_str().into(),
            Parameter::Integer(value) => (*value).into(),
            Parameter::Float(value) => (*value).into(),
            Parameter::Boolean(value) => (*value).into(),
        }
    }

    /// The value as a string, for the places where the syntax takes nothing else.
    fn to_string_value(&self) -> Value {
        Value::SingleQuotedString(match self {
            Parameter::Text(text) => text.clone(),
            Parameter::Integer(value) => value.to_string(),
            // The debug form has an exponent where the other would have hundreds of zeros.
            Parameter::Float(value) => format!("{value:?}"),
            Parameter::Boolean(value) => value.to_string(),
        })
    }

    /// A number is a cast of its text, because the type of a literal depends on its value.
    fn to_expr(&self, span: Span) -> Expr {
        let text = Expr::Value(self.to_string_value().with_span(span));
        let data_type = match self {
            Parameter::Text(_) => return text,
            Parameter::Boolean(value) => return Expr::Value(Value::Boolean(*value).with_span(span)),
            Parameter::Integer(_) => ast::DataType::BigInt(None),
            Parameter::Float(_) => ast::DataType::DoublePrecision,
        };
        let number = Expr::Cast {
            kind: ast::CastKind::Cast,
            expr: Box::new(text),
            data_type,
            array: false,
            format: None,
        };
        // A bare cast would name its column after the type.
        Expr::UnaryOp { op: ast::UnaryOperator::Plus, expr: Box::new(number) }
    }
}

fn name_of(placeholder: &str) -> String {
    placeholder.trim_start_matches('$').to_lowercase()
}

pub(super) fn look_up<'a>(
    placeholder: &str,
    span: Span,
    parameters: &'a Parameters,
) -> Result<&'a Parameter> {
    let name = name_of(placeholder);
    parameters.get(&name).ok_or_else(|| {
        let suggestion = did_you_mean(&name, parameters.keys().map(String::as_str));
        Error::Query(format!("the parameter {placeholder} has no value{suggestion}"))
            .with_sqlstate(sqlstate::UNDEFINED_PARAMETER)
            .with_position(Position::of(span.start))
    })
}

/// Fails if a placeholder has no value, so that a script stops before its first statement runs.
pub(crate) fn check(tokens: &[TokenWithSpan], parameters: &Parameters) -> Result<()> {
    for token in tokens {
        if let Token::Placeholder(placeholder) = &token.token {
            look_up(placeholder, token.span, parameters)?;
        }
    }
    Ok(())
}

/// Writes out an integer that modifies the type of a cast, as in `x::geometry(Point, $srid)`. A type has no node
/// for a placeholder, so the parser would refuse one there. Text is never written out.
pub(super) fn fill_type_modifiers(tokens: &mut [TokenWithSpan], parameters: &Parameters) {
    enum After {
        Cast,
        TypeName,
        OpenModifiers,
        Other,
    }
    let mut state = After::Other;
    for token in tokens.iter_mut().filter(|token| is_significant(token)) {
        if let (After::OpenModifiers, Token::Placeholder(placeholder)) = (&state, &token.token)
            && let Some(Parameter::Integer(value @ 0..)) = parameters.get(&name_of(placeholder))
        {
            token.token = Token::Number(value.to_string(), false);
        }
        state = match (state, &token.token) {
            (_, Token::DoubleColon) => After::Cast,
            (_, Token::Word(word)) if word.keyword == Keyword::AS => After::Cast,
            (After::Cast, Token::Word(_)) => After::TypeName,
            (After::TypeName, Token::LParen)
            | (After::OpenModifiers, Token::Word(_) | Token::Number(..) | Token::Comma) => {
                After::OpenModifiers
            }
            _ => After::Other,
        };
    }
}

/// Replaces each placeholder in `statement` by its value.
pub(super) fn bind(statement: &mut ast::Statement, parameters: &Parameters) -> Result<()> {
    statement.visit(&mut Binding(parameters)).break_value().map_or(Ok(()), Err)
}

struct Binding<'a>(&'a Parameters);

impl VisitorMut for Binding<'_> {
    type Break = Error;

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        match expr {
            Expr::Value(ValueWithSpan { value: Value::Placeholder(placeholder), span }) => {
                if let Some(parameter) = self.0.get(&name_of(placeholder)) {
                    *expr = parameter.to_expr(*span);
                }
            }
            // The count of `interval $n day` must stay a string.
            Expr::Interval(interval) => {
                if let Expr::Value(count) = &mut *interval.value {
                    return self.pre_visit_value(count);
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// Reaches the values that are no expressions, as in `DATE $day`, and the placeholders that have no value.
    fn pre_visit_value(&mut self, value: &mut ValueWithSpan) -> ControlFlow<Error> {
        if let Value::Placeholder(placeholder) = &value.value {
            match look_up(placeholder, value.span, self.0) {
                Ok(parameter) => value.value = parameter.to_string_value(),
                Err(error) => return ControlFlow::Break(error),
            }
        }
        ControlFlow::Continue(())
    }
}
