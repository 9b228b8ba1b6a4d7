//! From text to tokens, and from the tokens of one statement to its syntax tree.
//!
//! The tree is sqlparser's, and so is the parser of statements and clauses. Where sqlparser differs from PostgreSQL,
//! these modules take over:
//!
//! | Module | Reads |
//! |---|---|
//! | [`lexer`] | operators, strings and numbers, by PostgreSQL's rules |
//! | [`clauses`] | the clauses that sqlparser lacks, by rewriting their tokens |
//! | [`expr`] | every expression, with PostgreSQL's precedence and reserved words |

mod clauses;
mod dialect;
mod expr;
mod keywords;
mod lexer;
pub(crate) mod operators;
pub(crate) mod parameters;
pub(crate) mod plugin_statements;
mod strings;
pub(crate) mod table_functions;
#[cfg(test)]
mod tests;

use sqlparser::ast;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use self::dialect::KelirDialect;
pub(crate) use self::lexer::tokenize;
pub use self::parameters::Parameter;
pub use self::plugin_statements::{PluginStatement, StatementToken};
use crate::limits::{MAX_NESTING, MAX_PARSER_DEPTH, STACK_PER_LEVEL, STACK_PER_TOKEN, check_tree, too_deep};
use crate::{Error, Position, Result, Session, sqlstate};

/// How the parser's message ends for syntax that PostgreSQL has and Kelir lacks.
const NOT_SUPPORTED: &str = "is not supported";

/// Whether `token` is neither white space nor a comment.
pub(crate) fn is_significant(token: &TokenWithSpan) -> bool {
    !matches!(token.token, Token::Whitespace(_))
}

/// The syntax tree of one statement, with its parameters bound.
pub(crate) fn parse(mut tokens: Vec<TokenWithSpan>, session: &dyn Session) -> Result<ast::Statement> {
    parameters::fill_type_modifiers(&mut tokens, session.parameters());
    let dialect = KelirDialect::new(session.dialect().higher_order.keys().cloned().collect());
    let mut statement = syntax_tree(tokens, &dialect)?;
    parameters::bind(&mut statement, session.parameters())?;
    Ok(statement)
}

fn syntax_tree(mut tokens: Vec<TokenWithSpan>, dialect: &KelirDialect) -> Result<ast::Statement> {
    tokens.retain(is_significant);
    let end = tokens.last().and_then(|token| Position::of(token.span.end));
    let tokens = clauses::rewrite(&tokens);
    let stack = STACK_PER_LEVEL * tokens.len().min(MAX_NESTING) + STACK_PER_TOKEN * tokens.len();
    let mut parser =
        Parser::new(dialect).with_recursion_limit(MAX_PARSER_DEPTH).with_tokens_with_locations(tokens);
    stacker::maybe_grow(stack, stack, || {
        let statement = parser.parse_statement().map_err(|error| syntax_error(error, end))?;
        if parser.peek_token_ref().token != Token::EOF {
            return parser
                .expected_ref("the end of the statement", parser.peek_token_ref())
                .map_err(|error| syntax_error(error, end));
        }
        let mut statement = check_tree(statement)?;
        clauses::restore(&mut statement);
        Ok(statement)
    })
}

/// Rewords sqlparser's error as PostgreSQL would. `end` is the position of the end of the statement.
fn syntax_error(error: ParserError, end: Option<Position>) -> Error {
    let (ParserError::ParserError(text) | ParserError::TokenizerError(text)) = error else {
        return too_deep(MAX_NESTING);
    };
    let (text, mut position) = match split_position(&text) {
        Some((text, position)) => (text, Some(position)),
        None => (text.as_str(), None),
    };
    if text.ends_with(NOT_SUPPORTED) && !text.starts_with("Expected: ") {
        return Error::Query(text.to_owned())
            .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
            .with_position(position);
    }
    let message = match text.strip_prefix("Expected: ").and_then(|text| text.split_once(", found: ")) {
        Some((expected, "EOF")) if position.is_none() => {
            position = end;
            format!("syntax error at end of input: expected {expected}")
        }
        Some((expected, found)) => format!("syntax error at or near \"{found:.60}\": expected {expected}"),
        None => format!("syntax error: {text}"),
    };
    Error::Query(message).with_sqlstate(sqlstate::SYNTAX_ERROR).with_position(position)
}

/// sqlparser's errors have their position only as text, at the end of the message.
fn split_position(message: &str) -> Option<(&str, Position)> {
    let (text, position) = message.rsplit_once(" at Line: ")?;
    let (line, column) = position.split_once(", Column: ")?;
    Some((text, Position::new(line.parse().ok()?, column.parse().ok()?)?))
}
