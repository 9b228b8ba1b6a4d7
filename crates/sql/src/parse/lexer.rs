//! Splits a text into sqlparser's tokens by PostgreSQL's lexical rules.
//!
//! sqlparser's own tokenizer ends operators elsewhere: it reads `a>=-1` with the operator `>=-`, and `a^@-b` with
//! two. Here every form of string (`E''`, `U&''`, `$$`) also becomes a plain `SingleQuotedString` of its value.

use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Whitespace};

use super::{operators, strings};
use crate::{Error, Position, Result, sqlstate};

/// A token and its length in bytes, or what is wrong with the text.
type Scanned = Result<(Token, usize), &'static str>;

/// The tokens of `text`. A comment or a run of white space is one `Token::Whitespace`.
pub(crate) fn tokenize(mut text: &str) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = Vec::new();
    let mut start = Location::new(1, 1);
    while let Some(first) = text.chars().next() {
        let (token, length) = scan(text, first).map_err(|fault| {
            let near = text.lines().next().unwrap_or_default();
            Error::Query(format!("syntax error at or near \"{near:.30}\": {fault}"))
                .with_sqlstate(sqlstate::SYNTAX_ERROR)
                .with_position(Position::of(start))
        })?;
        let (source, rest) = text.split_at(length);
        let end = location_after(source, start);
        tokens.push(TokenWithSpan::new(token, Span::new(start, end)));
        start = end;
        text = rest;
    }
    Ok(tokens)
}

fn location_after(source: &str, mut location: Location) -> Location {
    for character in source.chars() {
        if character == '\n' {
            location = Location::new(location.line + 1, 1);
        } else {
            location.column += 1;
        }
    }
    location
}

/// The length in bytes of the longest start of `text` whose characters pass `test`.
fn length_while(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|character: char| !test(character)).unwrap_or(text.len())
}

fn starts_name(character: char) -> bool {
    character.is_ascii_alphabetic()
        || character == '_'
        || !(character.is_ascii() || character.is_whitespace())
}

fn scan(text: &str, first: char) -> Scanned {
    let space = Token::Whitespace(Whitespace::Space);
    let rest = &text[first.len_utf8()..];
    Ok(match first {
        _ if first.is_whitespace() => (space, length_while(text, char::is_whitespace)),
        '-' if rest.starts_with('-') => (space, text.find(['\n', '\r']).unwrap_or(text.len())),
        '/' if rest.starts_with('*') => (space, comment_length(text).ok_or("unterminated /* comment")?),
        '\'' => string(text, 0)?,
        'b' | 'B' | 'e' | 'E' | 'n' | 'N' | 'x' | 'X' if rest.starts_with('\'') => string(text, 1)?,
        'u' | 'U' if rest.starts_with("&'") => string(text, 2)?,
        'u' | 'U' if rest.starts_with("&\"") => quoted_name(text, 2, '"')?,
        '"' | '`' => quoted_name(text, 0, first)?,
        '$' => dollar(text)?,
        '0'..='9' => number(text)?,
        '.' if rest.starts_with(|next: char| next.is_ascii_digit()) => number(text)?,
        _ if starts_name(first) => {
            let length = length_while(text, |next| starts_name(next) || next.is_ascii_digit() || next == '$');
            (Token::make_word(&text[..length], None), length)
        }
        ':' if rest.starts_with(':') => (Token::DoubleColon, 2),
        ':' if rest.starts_with('=') => (Token::Assignment, 2),
        _ => match operators::leading_symbol(text) {
            "" => (punctuation(first), first.len_utf8()),
            symbol => (operators::token_of(symbol), symbol.len()),
        },
    })
}

fn punctuation(character: char) -> Token {
    match character {
        '(' => Token::LParen,
        ')' => Token::RParen,
        '[' => Token::LBracket,
        ']' => Token::RBracket,
        '{' => Token::LBrace,
        '}' => Token::RBrace,
        ',' => Token::Comma,
        '.' => Token::Period,
        ':' => Token::Colon,
        ';' => Token::SemiColon,
        '\\' => Token::Backslash,
        other => Token::Char(other),
    }
}

/// The length of the `/* … */` that starts `text`. Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut length = 0;
    loop {
        match text.as_bytes().get(length..length + 2)? {
            b"/*" => depth += 1,
            b"*/" => depth -= 1,
            _ => {
                length += 1;
                continue;
            }
        }
        length += 2;
        if depth == 0 {
            return Some(length);
        }
    }
}

/// A string in single quotes, after a prefix such as `E` of `prefix_length` bytes.
fn string(text: &str, prefix_length: usize) -> Scanned {
    let (prefix, quoted) = text.split_at(prefix_length);
    let prefix = prefix.to_ascii_lowercase();
    let (body, length) = strings::continued(quoted, prefix == "e").ok_or("unterminated quoted string")?;
    let token = match prefix.as_str() {
        "b" => Token::SingleQuotedByteStringLiteral(body),
        "n" => Token::NationalStringLiteral(body),
        "x" => Token::HexStringLiteral(body),
        "e" => Token::SingleQuotedString(strings::unescape(&body).ok_or("invalid escape in a string")?),
        "u&" => Token::SingleQuotedString(strings::unescape_unicode(&body).ok_or("invalid Unicode escape")?),
        _ => Token::SingleQuotedString(body),
    };
    Ok((token, prefix_length + length))
}

fn quoted_name(text: &str, prefix_length: usize, quote: char) -> Scanned {
    let (mut name, length) =
        strings::quoted(&text[prefix_length..], quote, false).ok_or("unterminated quoted identifier")?;
    if prefix_length > 0 {
        name = strings::unescape_unicode(&name).ok_or("invalid Unicode escape")?;
    }
    if name.is_empty() {
        return Err("zero-length delimited identifier");
    }
    Ok((Token::make_word(&name, Some(quote)), prefix_length + length))
}

/// A placeholder, or a string between two `$tag$`.
fn dollar(text: &str) -> Scanned {
    let length = 1 + length_while(&text[1..], |next| starts_name(next) || next.is_ascii_digit());
    if text[length..].starts_with('$') {
        let (delimiter, rest) = text.split_at(length + 1);
        let (body, _) = rest.split_once(delimiter).ok_or("unterminated dollar-quoted string")?;
        return Ok((Token::SingleQuotedString(body.to_owned()), body.len() + 2 * delimiter.len()));
    }
    if length == 1 {
        return Err("expected the name of a parameter");
    }
    Ok((Token::Placeholder(text[..length].to_owned()), length))
}

fn number(text: &str) -> Scanned {
    let mut length = digits_length(text);
    if text[length..].starts_with('.') {
        length += 1 + digits_length(&text[length + 1..]);
    }
    if let Some(exponent) = text[length..].strip_prefix(['e', 'E']) {
        let sign = usize::from(exponent.starts_with(['+', '-']));
        let digits = digits_length(&exponent[sign..]);
        if digits > 0 {
            length += 1 + sign + digits;
        }
    }
    if text[length..].starts_with(starts_name) {
        return Err("trailing junk after numeric literal");
    }
    Ok((Token::Number(text[..length].replace('_', ""), false), length))
}

/// Underscores can stand between digits, as in `1_000`.
fn digits_length(text: &str) -> usize {
    if text.starts_with('_') {
        return 0;
    }
    let length = length_while(text, |next| next.is_ascii_digit() || next == '_');
    text[..length].trim_end_matches('_').len()
}
