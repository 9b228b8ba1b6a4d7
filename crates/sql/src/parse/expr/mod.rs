//! Parses expressions with PostgreSQL's grammar, by precedence climbing.
//!
//! No expression is parsed twice: where two forms start alike, the tokens ahead decide. Subqueries, types and window
//! definitions go back to sqlparser, which calls this parser again for the expressions in them.

mod calls;
mod literals;
mod operands;
mod operators;
mod special_forms;

use sqlparser::ast::{Expr, Ident, Query};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use self::operators::Precedence;
use super::dialect::KelirDialect;
use super::keywords::is_keyword;
use super::{NOT_SUPPORTED, clauses};
use crate::limits::MAX_NESTING;

type Parsed<T = Expr> = Result<T, ParserError>;

pub(super) struct ExprParser<'a, 'b> {
    /// Has no white space among its tokens.
    parser: &'a mut Parser<'b>,
    dialect: &'a KelirDialect,
}

impl<'a, 'b> ExprParser<'a, 'b> {
    pub fn new(parser: &'a mut Parser<'b>, dialect: &'a KelirDialect) -> Self {
        Self { parser, dialect }
    }

    pub fn expr(&mut self) -> Parsed {
        self.expr_above(Precedence::Lowest)
    }

    /// An expression that ends before the first operator that binds no more tightly than `floor`.
    fn expr_above(&mut self, floor: Precedence) -> Parsed {
        let depth = self.dialect.depth.get();
        if depth >= MAX_NESTING {
            return Err(ParserError::RecursionLimitExceeded);
        }
        self.dialect.depth.set(depth + 1);
        let expr = self.operator_chain(floor);
        self.dialect.depth.set(depth);
        expr
    }

    fn boxed_expr(&mut self) -> Parsed<Box<Expr>> {
        self.expr().map(Box::new)
    }

    /// The expression after `keyword`, if that is next.
    fn expr_after(&mut self, keyword: &str) -> Parsed<Option<Box<Expr>>> {
        if self.accept(keyword) { self.boxed_expr().map(Some) } else { Ok(None) }
    }

    /// The token that is `ahead` tokens after the next one.
    fn peek(&self, ahead: usize) -> &Token {
        &self.parser.token_at(self.parser.index() + ahead).token
    }

    /// Takes the next token if it is `keyword`.
    fn accept(&mut self, keyword: &str) -> bool {
        self.accept_all(&[keyword])
    }

    /// Takes the next tokens if they are `keywords`, and otherwise none of them.
    fn accept_all(&mut self, keywords: &[&str]) -> bool {
        let are_next =
            keywords.iter().enumerate().all(|(ahead, keyword)| is_keyword(self.peek(ahead), keyword));
        if are_next {
            self.skip(keywords.len());
        }
        are_next
    }

    fn skip(&mut self, count: usize) {
        for _ in 0..count {
            self.parser.advance_token();
        }
    }

    fn expect(&mut self, keyword: &str) -> Parsed<()> {
        if self.accept(keyword) { Ok(()) } else { self.expected(&keyword.to_uppercase()) }
    }

    /// Fails at the next token.
    fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.parser.expected_ref(what, self.parser.peek_token_ref())
    }

    fn unsupported<T>(&self, what: &str) -> Parsed<T> {
        let location = self.parser.peek_token_ref().span.start;
        Err(ParserError::ParserError(format!("{what} {NOT_SUPPORTED}{location}")))
    }

    /// Any word, even a reserved one.
    fn name(&mut self) -> Parsed<Ident> {
        if matches!(self.peek(0), Token::Word(_)) {
            self.parser.parse_identifier()
        } else {
            self.expected("a name")
        }
    }

    /// One or more items with commas between them.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.parser.consume_token(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list, which may be empty, between `open` and `close`.
    fn enclosed_list<T>(
        &mut self,
        open: &Token,
        close: &Token,
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.parser.expect_token(open)?;
        let items = if self.peek(0) == close { Vec::new() } else { self.list(item)? };
        self.parser.expect_token(close)?;
        Ok(items)
    }

    fn in_parentheses<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.parser.expect_token(&Token::LParen)?;
        let parsed = inside(self)?;
        self.parser.expect_token(&Token::RParen)?;
        Ok(parsed)
    }

    /// Whether a query in parentheses is next.
    fn is_at_subquery(&self) -> bool {
        *self.peek(0) == Token::LParen && clauses::is_query(|index| self.peek(index + 1))
    }

    fn subquery(&mut self) -> Parsed<Box<Query>> {
        self.in_parentheses(|this| this.parser.parse_query())
    }
}
