//! From text to tokens, and from the tokens of one statement to its syntax tree.

pub(crate) mod operators;
pub(crate) mod parameters;
pub(crate) mod plugin_statements;
pub(crate) mod table_functions;

use datafusion_common::DataFusionError;
use sqlparser::ast;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

pub use self::parameters::Parameter;
pub use self::plugin_statements::{PluginStatement, StatementToken};
use crate::limits::{MAX_NESTING, STACK_PER_LEVEL, STACK_PER_TOKEN, check_tree, too_deep};
use crate::{Error, Position, Result, Session, sqlstate};

pub(crate) fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    Tokenizer::new(&GenericDialect, text)
        .tokenize_with_location()
        .map_err(|error| syntax_error(error.into(), None))
}

/// Whether `token` is neither white space nor a comment.
pub(crate) fn is_significant(token: &TokenWithSpan) -> bool {
    !matches!(token.token, Token::Whitespace(_))
}

/// The syntax tree of one statement, with its parameters bound.
pub(crate) fn parse(mut tokens: Vec<TokenWithSpan>, session: &dyn Session) -> Result<ast::Statement> {
    let last = tokens.iter().rfind(|token| is_significant(token));
    let end = last.and_then(|token| Position::of(token.span.end));
    parameters::fill_type_modifiers(&mut tokens, session.parameters());
    let stack = STACK_PER_LEVEL * tokens.len().min(MAX_NESTING) + STACK_PER_TOKEN * tokens.len();
    let mut parser =
        Parser::new(&GenericDialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let mut statement = stacker::maybe_grow(stack, stack, || {
        check_tree(parser.parse_statement().map_err(|error| syntax_error(error, end))?)
    })?;
    parser.expect_token(&Token::EOF).map_err(|error| syntax_error(error, end))?;
    operators::decode(&mut statement);
    parameters::bind(&mut statement, session.parameters())?;
    if !is_supported(&statement) {
        let message =
            format!("Kelir runs queries, CREATE VIEW and DROP VIEW, but not: {:.60}", statement.to_string());
        return Err(Error::Query(message).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED));
    }
    Ok(statement)
}

fn is_supported(statement: &ast::Statement) -> bool {
    match statement {
        ast::Statement::Query(query) => {
            !matches!(&*query.body, ast::SetExpr::Select(select) if select.into.is_some())
        }
        ast::Statement::CreateView(_) | ast::Statement::Drop { object_type: ast::ObjectType::View, .. } => {
            true
        }
        _ => false,
    }
}

/// `end` is the position of an error that is found at the end of the statement.
fn syntax_error(error: ParserError, end: Option<Position>) -> Error {
    if matches!(error, ParserError::RecursionLimitExceeded) {
        return too_deep(MAX_NESTING);
    }
    let message = error.to_string();
    let position = if message.ends_with("found: EOF") { end } else { stated_position(&message) };
    Error::from(DataFusionError::from(error)).with_position(position)
}

/// sqlparser's errors have their position only as text, at the end of the message.
fn stated_position(message: &str) -> Option<Position> {
    let (_, position) = message.rsplit_once(" at Line: ")?;
    let (line, column) = position.split_once(", Column: ")?;
    Position::new(line.parse().ok()?, column.parse().ok()?)
}
