//! PostgreSQL's rule for where an operator ends, and the token of each operator.

use sqlparser::ast::UnaryOperator;
use sqlparser::tokenizer::Token;

use crate::{Error, Result};

/// PostgreSQL also has the backtick, which quotes a name here.
const SYMBOL_CHARACTERS: &str = "+-*/<>=~!@#%^&|?";
/// Only a symbol with one of these can end in `+` or `-`, so that `a<-1` compares with a negative number.
const NONSTANDARD_CHARACTERS: &str = "~!@#%^&|?";
/// As in PostgreSQL. It also keeps a long run of signs from being scanned once for each sign.
const MAX_SYMBOL_LENGTH: usize = 63;

/// The operator at the start of `text`, which is empty if there is none.
pub(super) fn leading_symbol(text: &str) -> &str {
    let length =
        text.chars().take(MAX_SYMBOL_LENGTH).take_while(|next| SYMBOL_CHARACTERS.contains(*next)).count();
    let mut symbol = &text[..length];
    for comment in ["--", "/*"] {
        if let Some((before, _)) = symbol.split_once(comment) {
            symbol = before;
        }
    }
    if !symbol.contains(|character: char| NONSTANDARD_CHARACTERS.contains(character)) {
        while symbol.len() > 1 && symbol.ends_with(['+', '-']) {
            symbol = &symbol[..symbol.len() - 1];
        }
    }
    symbol
}

pub(super) fn token_of(symbol: &str) -> Token {
    match symbol {
        "+" => Token::Plus,
        "-" => Token::Minus,
        "*" => Token::Mul,
        "/" => Token::Div,
        "%" => Token::Mod,
        "=" | "==" => Token::Eq,
        "<>" | "!=" => Token::Neq,
        "<" => Token::Lt,
        "<=" => Token::LtEq,
        ">" => Token::Gt,
        ">=" => Token::GtEq,
        "=>" => Token::RArrow,
        "|>" => Token::VerticalBarRightAngleBracket,
        _ => Token::CustomBinaryOperator(symbol.to_owned()),
    }
}

/// The operator that `symbol` is before an operand, for any symbol but a sign.
pub(super) fn prefix_operator(symbol: &str) -> Option<UnaryOperator> {
    Some(match symbol {
        "@" => UnaryOperator::PGAbs,
        "|/" => UnaryOperator::PGSquareRoot,
        "||/" => UnaryOperator::PGCubeRoot,
        "~" => UnaryOperator::BitwiseNot,
        "!!" => UnaryOperator::PGPrefixFactorial,
        "#" => UnaryOperator::Hash,
        "@@" => UnaryOperator::DoubleAt,
        "@-@" => UnaryOperator::AtDashAt,
        "?-" => UnaryOperator::QuestionDash,
        "?|" => UnaryOperator::QuestionPipe,
        _ => return None,
    })
}

/// Fails unless a plugin can add an operator with this symbol.
pub(crate) fn check_symbol(symbol: &str) -> Result<()> {
    let is_one_token = !symbol.is_empty() && leading_symbol(symbol) == symbol;
    let is_free = symbol != "||" && matches!(token_of(symbol), Token::CustomBinaryOperator(_));
    if !is_one_token || !is_free {
        return Err(Error::Query(format!(
            "{symbol} cannot be added as an operator: take characters of {SYMBOL_CHARACTERS} that SQL does not use"
        )));
    }
    Ok(())
}
