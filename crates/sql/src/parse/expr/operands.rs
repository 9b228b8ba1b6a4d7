//! What operators apply to: names, literals, calls and brackets, with their fields and subscripts.

use sqlparser::ast::helpers::attached_token::AttachedToken;
use sqlparser::ast::{AccessExpr, DataType, Expr, FunctionArguments, Ident, Subscript, TypedString};
use sqlparser::tokenizer::Token;

use super::calls::{function, plain_call};
use super::{ExprParser, Parsed};
use crate::parse::keywords::{
    RESERVED, RESERVED_EXCEPT_FOR_FUNCTIONS, VALUE_FUNCTIONS, is_keyword, is_one_of, keyword_of,
};

impl ExprParser<'_, '_> {
    pub(super) fn operand(&mut self) -> Parsed {
        let root = match self.peek(0) {
            Token::Word(_) => self.word()?,
            Token::LParen => self.parenthesized()?,
            Token::LBracket => self.array(false)?,
            Token::LBrace => self.dictionary()?,
            Token::NationalStringLiteral(_) => Expr::TypedString(TypedString {
                data_type: DataType::Char(None),
                value: self.parser.parse_value()?,
                uses_odbc_syntax: false,
            }),
            Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::SingleQuotedByteStringLiteral(_)
            | Token::HexStringLiteral(_)
            | Token::Placeholder(_) => Expr::Value(self.parser.parse_value()?),
            _ => return self.expected("an expression"),
        };
        self.accesses(root)
    }

    /// An operand that starts with a word.
    fn word(&mut self) -> Parsed {
        let keyword = keyword_of(self.peek(0));
        let is_call = *self.peek(1) == Token::LParen;
        if is_call && let Some(expr) = self.special_form(&keyword)? {
            return Ok(expr);
        }
        match keyword.as_str() {
            "true" | "false" | "null" => Ok(Expr::Value(self.parser.parse_value()?)),
            "case" => {
                self.skip(1);
                self.parser.parse_case_expr()
            }
            "array" => {
                self.skip(1);
                self.array(true)
            }
            "map" if *self.peek(1) == Token::LBrace => self.map(),
            "interval" if self.is_at_interval() => self.interval(),
            "variadic" => self.unsupported("VARIADIC"),
            // As in sqlparser's own tree for `INSERT … VALUES (DEFAULT)`.
            "default" => Ok(Expr::Identifier(self.name()?)),
            _ if is_one_of(self.peek(0), VALUE_FUNCTIONS) => {
                let name = self.name()?;
                if is_call {
                    return self.call(vec![name]);
                }
                Ok(Expr::Function(function(name.into(), FunctionArguments::None)))
            }
            _ if is_one_of(self.peek(0), RESERVED)
                || (!is_call && is_one_of(self.peek(0), RESERVED_EXCEPT_FOR_FUNCTIONS)) =>
            {
                self.expected("an expression (a name that is a reserved word needs double quotes)")
            }
            _ => match self.typed_string() {
                Some(literal) => Ok(literal),
                None => self.column_or_call(),
            },
        }
    }

    fn column_or_call(&mut self) -> Parsed {
        let mut parts = vec![self.name()?];
        while self.parser.consume_token(&Token::Period) {
            if *self.peek(0) == Token::Mul {
                return Ok(Expr::QualifiedWildcard(parts.into(), AttachedToken(self.parser.next_token())));
            }
            parts.push(self.name()?);
        }
        if *self.peek(0) == Token::LParen {
            return self.call(parts);
        }
        Ok(if parts.len() == 1 { Expr::Identifier(parts.remove(0)) } else { Expr::CompoundIdentifier(parts) })
    }

    /// A subquery, a row, or an expression in parentheses.
    fn parenthesized(&mut self) -> Parsed {
        if self.is_at_subquery() {
            return Ok(Expr::Subquery(self.subquery()?));
        }
        let mut fields = self.in_parentheses(|this| this.list(Self::expr))?;
        if fields.len() == 1 {
            return Ok(Expr::Nested(Box::new(fields.remove(0))));
        }
        self.row(fields)
    }

    /// The row of `fields`, or the call `overlaps(a, b, c, d)` if it starts `(a, b) OVERLAPS (c, d)`.
    pub(super) fn row(&mut self, mut fields: Vec<Expr>) -> Parsed {
        if fields.len() != 2 || !is_keyword(self.peek(0), "overlaps") {
            return Ok(Expr::Tuple(fields));
        }
        let name = self.name()?;
        self.accept("row");
        self.parser.expect_token(&Token::LParen)?;
        fields.push(self.expr()?);
        self.parser.expect_token(&Token::Comma)?;
        fields.push(self.expr()?);
        self.parser.expect_token(&Token::RParen)?;
        Ok(plain_call(name, fields))
    }

    /// `root` with the fields and subscripts that follow it. `.*` is the field `*`, without quotes.
    fn accesses(&mut self, root: Expr) -> Parsed {
        let mut access_chain = Vec::new();
        loop {
            if self.parser.consume_token(&Token::LBracket) {
                access_chain.push(AccessExpr::Subscript(self.subscript()?));
                self.parser.expect_token(&Token::RBracket)?;
            } else if self.parser.consume_token(&Token::Period) {
                let field = if *self.peek(0) == Token::Mul {
                    Ident::with_span(self.parser.next_token().span, "*")
                } else {
                    self.name()?
                };
                access_chain.push(AccessExpr::Dot(Expr::Identifier(field)));
            } else if access_chain.is_empty() {
                return Ok(root);
            } else {
                return Ok(Expr::CompoundFieldAccess { root: Box::new(root), access_chain });
            }
        }
    }

    fn subscript(&mut self) -> Parsed<Subscript> {
        let mut lower_bound = None;
        if *self.peek(0) != Token::Colon {
            let index = self.expr()?;
            if *self.peek(0) != Token::Colon {
                return Ok(Subscript::Index { index });
            }
            lower_bound = Some(index);
        }
        self.skip(1);
        let is_open = matches!(self.peek(0), Token::RBracket | Token::Colon);
        let upper_bound = if is_open { None } else { Some(self.expr()?) };
        let stride = if self.parser.consume_token(&Token::Colon) { Some(self.expr()?) } else { None };
        Ok(Subscript::Slice { lower_bound, upper_bound, stride })
    }
}
