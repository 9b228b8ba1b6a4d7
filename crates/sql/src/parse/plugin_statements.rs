//! The statements that plugins add. One is recognized by its leading keywords, and the plugin reads the rest.

use datafusion_common::ScalarValue;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{is_significant, parameters};
use crate::{Error, Position, Result, Session, sqlstate};

/// How the built-in statements start.
const BUILT_IN: &str = "select, with, values, from, table, insert, copy, explain, analyze, begin, start transaction, \
    commit, end, rollback, create view, create or replace view, create table, create temp, create temporary, \
    create unlogged, create index, create unique index, drop view, drop table";

/// A statement that starts with a plugin's keywords.
#[derive(Debug)]
pub struct PluginStatement {
    /// The keywords, in lower case and with one space between them.
    pub name: String,
    /// The tokens after the keywords.
    pub arguments: Vec<StatementToken>,
    /// Where the statement starts.
    pub position: Option<Position>,
}

/// A token of a plugin's statement.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum StatementToken {
    /// A keyword or a name. In lower case, unless it is quoted.
    Word(String),
    /// A number without its sign, a text in single quotes, or the value of a parameter.
    Value(ScalarValue),
    /// Anything else, as it is written: a comma, a bracket or an operator.
    Symbol(String),
}

/// The words of `keywords` in lower case. Fails if they overlap with the start of a built-in statement.
pub(crate) fn checked_keywords(keywords: &str) -> Result<Vec<String>> {
    let words: Vec<String> = keywords.split_whitespace().map(str::to_lowercase).collect();
    let overlaps =
        |built_in: &str| built_in.split(' ').zip(&words).all(|(left, right)| left == right.as_str());
    if BUILT_IN.split(", ").any(overlaps) {
        return Err(Error::Query(format!("the statement \"{keywords}\" cannot be told from a built-in one")));
    }
    Ok(words)
}

/// The plugin's statement that `tokens` are, if any. Of several, the one with the most keywords is taken.
pub(crate) fn recognize(tokens: &[TokenWithSpan], session: &dyn Session) -> Result<Option<PluginStatement>> {
    let significant = || tokens.iter().filter(|token| is_significant(token));
    let is_present = |keywords: &[String]| {
        let mut leading = significant();
        keywords.iter().all(|keyword| leading.next().is_some_and(|token| is_keyword(&token.token, keyword)))
    };
    let present = session.dialect().statements.iter().filter(|keywords| is_present(keywords.as_slice()));
    let Some(keywords) = present.max_by_key(|keywords| keywords.len()) else { return Ok(None) };
    let arguments = significant().skip(keywords.len()).map(|token| convert(token, session));
    Ok(Some(PluginStatement {
        name: keywords.join(" "),
        arguments: arguments.collect::<Result<_>>()?,
        position: significant().next().and_then(|token| Position::of(token.span.start)),
    }))
}

fn is_keyword(token: &Token, keyword: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
}

fn convert(token: &TokenWithSpan, session: &dyn Session) -> Result<StatementToken> {
    Ok(match &token.token {
        Token::Word(word) if word.quote_style.is_some() => StatementToken::Word(word.value.clone()),
        Token::Word(word) => StatementToken::Word(word.value.to_ascii_lowercase()),
        Token::SingleQuotedString(text) => StatementToken::Value(text.as_str().into()),
        Token::Number(digits, _) => StatementToken::Value(number(digits).ok_or_else(|| {
            Error::Query(format!("{digits} is not a number"))
                .with_sqlstate(sqlstate::SYNTAX_ERROR)
                .with_position(Position::of(token.span.start))
        })?),
        Token::Placeholder(placeholder) => StatementToken::Value(
            parameters::look_up(placeholder, token.span, session.parameters())?.to_scalar(),
        ),
        other => StatementToken::Symbol(other.to_string()),
    })
}

fn number(digits: &str) -> Option<ScalarValue> {
    match digits.parse::<i64>() {
        Ok(integer) => Some(integer.into()),
        Err(_) => digits.parse::<f64>().ok().map(ScalarValue::from),
    }
}
