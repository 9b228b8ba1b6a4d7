//! Typed strings, intervals, and the constructors of arrays, structs and maps.

use sqlparser::ast::{
    Array, DateTimeField, DictionaryField, Expr, Interval, Map, MapEntry, TypedString, Value, ValueWithSpan,
};
use sqlparser::tokenizer::Token;

use super::{ExprParser, Parsed};
use crate::parse::keywords::is_one_of;

const INTERVAL_FIELDS: &[&str] = &["year", "month", "day", "hour", "minute", "second"];

impl ExprParser<'_, '_> {
    /// A string, or a placeholder for one.
    pub(super) fn string(&mut self) -> Parsed<ValueWithSpan> {
        if is_string(self.peek(0)) { self.parser.parse_value() } else { self.expected("a string") }
    }

    /// `date '2024-01-01'` and the like, if that is next. A type holds no expression, so a wrong guess is cheap.
    pub(super) fn typed_string(&mut self) -> Option<Expr> {
        let literal = self.parser.try_parse(|parser| {
            let data_type = parser.parse_data_type()?;
            if !is_string(&parser.peek_token_ref().token) {
                return parser.expected_ref("a string", parser.peek_token_ref());
            }
            Ok(TypedString { data_type, value: parser.parse_value()?, uses_odbc_syntax: false })
        });
        literal.ok().map(Expr::TypedString)
    }

    /// Whether the `interval` that is next starts a literal, and is not a column.
    pub(super) fn is_at_interval(&self) -> bool {
        is_string(self.peek(1)) || matches!(self.peek(1), Token::Number(..))
    }

    /// `interval '1' day`, with the fields that PostgreSQL has, or DataFusion's `interval 2 weeks`, with any unit.
    pub(super) fn interval(&mut self) -> Parsed {
        self.skip(1);
        let mut value = self.parser.parse_value()?;
        let mut leading_field = None;
        let mut last_field = None;
        let mut fractional_seconds_precision = None;
        if let Value::Number(count, _) = &value.value {
            value.value = Value::SingleQuotedString(format!("{count} {}", self.name()?.value));
        } else if is_one_of(self.peek(0), INTERVAL_FIELDS) {
            leading_field = Some(self.parser.parse_date_time_field()?);
            if self.accept("to") {
                last_field = Some(self.parser.parse_date_time_field()?);
            }
            if last_field.as_ref().or(leading_field.as_ref()) == Some(&DateTimeField::Second) {
                fractional_seconds_precision = self.parser.parse_optional_precision()?;
            }
        }
        Ok(Expr::Interval(Interval {
            value: Box::new(Expr::Value(value)),
            leading_field,
            leading_precision: None,
            last_field,
            fractional_seconds_precision,
        }))
    }

    /// `[1, 2]`, which is `named` after `ARRAY`.
    pub(super) fn array(&mut self, named: bool) -> Parsed {
        let elem = self.enclosed_list(&Token::LBracket, &Token::RBracket, Self::expr)?;
        Ok(Expr::Array(Array { elem, named }))
    }

    /// `{a: 1}`.
    pub(super) fn dictionary(&mut self) -> Parsed {
        let fields = self.enclosed_list(&Token::LBrace, &Token::RBrace, |this| {
            let key = this.parser.parse_identifier()?;
            this.parser.expect_token(&Token::Colon)?;
            Ok(DictionaryField { key, value: this.boxed_expr()? })
        })?;
        Ok(Expr::Dictionary(fields))
    }

    /// `MAP {'a': 1}`.
    pub(super) fn map(&mut self) -> Parsed {
        self.skip(1);
        let entries = self.enclosed_list(&Token::LBrace, &Token::RBrace, |this| {
            let key = this.boxed_expr()?;
            this.parser.expect_token(&Token::Colon)?;
            Ok(MapEntry { key, value: this.boxed_expr()? })
        })?;
        Ok(Expr::Map(Map { entries }))
    }
}

fn is_string(token: &Token) -> bool {
    matches!(token, Token::SingleQuotedString(_) | Token::Placeholder(_))
}
