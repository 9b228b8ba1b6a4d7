//! Prefix, binary and postfix operators, and their precedence.

use sqlparser::ast::{BinaryOperator, CastKind, Expr, UnaryOperator};
use sqlparser::tokenizer::Token;

use super::{ExprParser, Parsed};
use crate::parse::keywords::{is_keyword, is_one_of, keyword_of};
use crate::parse::operators::prefix_operator;

/// `BETWEEN SYMMETRIC` copies its operands, so they must be small.
const MAX_SYMMETRIC_TOKENS: usize = 500;

/// PostgreSQL's levels, from the loosest to the tightest. Subscripts and fields are part of an operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    /// `BETWEEN`, `IN`, `LIKE`, `ILIKE` and `SIMILAR TO`.
    Membership,
    OtherOperator,
    Sum,
    Product,
    Power,
    AtTimeZone,
    Collate,
    Sign,
    Cast,
}

/// The binary operator that is the one token `token`.
fn symbol_operator(token: &Token) -> Option<(BinaryOperator, Precedence)> {
    Some(match token {
        Token::Eq => (BinaryOperator::Eq, Precedence::Comparison),
        Token::Neq => (BinaryOperator::NotEq, Precedence::Comparison),
        Token::Lt => (BinaryOperator::Lt, Precedence::Comparison),
        Token::LtEq => (BinaryOperator::LtEq, Precedence::Comparison),
        Token::Gt => (BinaryOperator::Gt, Precedence::Comparison),
        Token::GtEq => (BinaryOperator::GtEq, Precedence::Comparison),
        Token::Plus => (BinaryOperator::Plus, Precedence::Sum),
        Token::Minus => (BinaryOperator::Minus, Precedence::Sum),
        Token::Mul => (BinaryOperator::Multiply, Precedence::Product),
        Token::Div => (BinaryOperator::Divide, Precedence::Product),
        Token::Mod => (BinaryOperator::Modulo, Precedence::Product),
        Token::CustomBinaryOperator(symbol) => {
            let precedence = if symbol == "^" { Precedence::Power } else { Precedence::OtherOperator };
            (BinaryOperator::Custom(symbol.clone()), precedence)
        }
        _ => return None,
    })
}

/// Whether `expr`, whose operator has `precedence`, cannot be the left operand of another at that level.
fn is_non_associative(expr: &Expr, precedence: Precedence) -> bool {
    match expr {
        Expr::BinaryOp { .. } => precedence == Precedence::Comparison,
        Expr::IsDistinctFrom(..)
        | Expr::IsNotDistinctFrom(..)
        | Expr::Between { .. }
        | Expr::Like { .. }
        | Expr::ILike { .. }
        | Expr::SimilarTo { .. } => true,
        _ => false,
    }
}

impl ExprParser<'_, '_> {
    pub(super) fn operator_chain(&mut self, floor: Precedence) -> Parsed {
        let start = self.parser.index();
        let mut expr = self.prefixed_operand()?;
        while let Some(precedence) = self.next_precedence()
            && precedence > floor
        {
            expr = self.apply_operator(Box::new(expr), precedence, start)?;
            if is_non_associative(&expr, precedence) && self.next_precedence() == Some(precedence) {
                return self.expected("parentheses around the comparison before it");
            }
        }
        Ok(expr)
    }

    fn prefixed_operand(&mut self) -> Parsed {
        let (op, precedence) = match self.peek(0) {
            Token::Minus => (UnaryOperator::Minus, Precedence::Sign),
            Token::Plus => (UnaryOperator::Plus, Precedence::Sign),
            Token::CustomBinaryOperator(symbol) if let Some(op) = prefix_operator(symbol) => {
                (op, Precedence::OtherOperator)
            }
            token if is_keyword(token, "not") => (UnaryOperator::Not, Precedence::Not),
            _ => return self.operand(),
        };
        self.skip(1);
        Ok(match (op, self.expr_above(precedence)?) {
            (UnaryOperator::Not, Expr::Exists { subquery, negated }) => {
                Expr::Exists { subquery, negated: !negated }
            }
            (op, operand) => Expr::UnaryOp { op, expr: Box::new(operand) },
        })
    }

    /// The precedence of the operator that is next, if one is.
    fn next_precedence(&self) -> Option<Precedence> {
        const MEMBERSHIP: &[&str] = &["between", "in", "like", "ilike"];
        let is_membership = |ahead: usize| {
            is_one_of(self.peek(ahead), MEMBERSHIP)
                || (is_keyword(self.peek(ahead), "similar") && is_keyword(self.peek(ahead + 1), "to"))
        };
        Some(match keyword_of(self.peek(0)).as_str() {
            "or" => Precedence::Or,
            "and" => Precedence::And,
            "is" | "isnull" | "notnull" => Precedence::Is,
            "not" if is_membership(1) => Precedence::Membership,
            "operator" if *self.peek(1) == Token::LParen => Precedence::OtherOperator,
            "at" if is_keyword(self.peek(1), "time") => Precedence::AtTimeZone,
            "collate" => Precedence::Collate,
            _ if is_membership(0) => Precedence::Membership,
            _ if *self.peek(0) == Token::DoubleColon => Precedence::Cast,
            _ => symbol_operator(self.peek(0))?.1,
        })
    }

    /// Applies the next operator to `left`, whose first token has the index `start`.
    fn apply_operator(&mut self, left: Box<Expr>, precedence: Precedence, start: usize) -> Parsed {
        match precedence {
            Precedence::Or | Precedence::And => {
                self.skip(1);
                let op = if precedence == Precedence::Or { BinaryOperator::Or } else { BinaryOperator::And };
                Ok(Expr::BinaryOp { left, op, right: Box::new(self.expr_above(precedence)?) })
            }
            Precedence::Is => self.test(left),
            Precedence::Membership => self.membership(left, start),
            Precedence::AtTimeZone => {
                self.skip(2);
                self.expect("zone")?;
                Ok(Expr::AtTimeZone { timestamp: left, time_zone: Box::new(self.expr_above(precedence)?) })
            }
            Precedence::Collate => {
                self.skip(1);
                Ok(Expr::Collate { expr: left, collation: self.parser.parse_object_name(false)? })
            }
            Precedence::Cast => {
                self.skip(1);
                self.cast_to_type(left, CastKind::DoubleColon)
            }
            _ => {
                let op = self.binary_operator()?;
                if self.is_at_quantifier() {
                    return self.quantified(left, op);
                }
                Ok(Expr::BinaryOp { left, op, right: Box::new(self.expr_above(precedence)?) })
            }
        }
    }

    /// A symbol, or `OPERATOR(schema.symbol)`. The schema is dropped, since symbols are not kept by schema.
    fn binary_operator(&mut self) -> Parsed<BinaryOperator> {
        if !self.accept("operator") {
            return self.symbol();
        }
        self.in_parentheses(|this| {
            if *this.peek(1) == Token::Period {
                this.name()?;
                this.skip(1);
            }
            this.symbol()
        })
    }

    fn symbol(&mut self) -> Parsed<BinaryOperator> {
        let Some((op, _)) = symbol_operator(self.peek(0)) else { return self.expected("an operator") };
        self.skip(1);
        Ok(op)
    }

    fn is_at_quantifier(&self) -> bool {
        is_one_of(self.peek(0), &["any", "some", "all"])
    }

    /// `ANY (…)`, `SOME (…)` or `ALL (…)`, of a subquery or an array.
    fn quantified(&mut self, left: Box<Expr>, compare_op: BinaryOperator) -> Parsed {
        let is_all = is_keyword(self.peek(0), "all");
        let is_some = is_keyword(self.peek(0), "some");
        self.skip(1);
        let right = if self.is_at_subquery() {
            Box::new(Expr::Subquery(self.subquery()?))
        } else {
            self.in_parentheses(Self::boxed_expr)?
        };
        if is_all {
            return Ok(Expr::AllOp { left, compare_op, right });
        }
        Ok(Expr::AnyOp { left, compare_op, right, is_some })
    }

    /// `IS …`, `ISNULL` or `NOTNULL`.
    fn test(&mut self, operand: Box<Expr>) -> Parsed {
        if self.accept("isnull") {
            return Ok(Expr::IsNull(operand));
        }
        if self.accept("notnull") {
            return Ok(Expr::IsNotNull(operand));
        }
        self.skip(1);
        let negated = self.accept("not");
        if self.accept_all(&["distinct", "from"]) {
            let other = Box::new(self.expr_above(Precedence::Is)?);
            let test = if negated { Expr::IsNotDistinctFrom } else { Expr::IsDistinctFrom };
            return Ok(test(operand, other));
        }
        let test = match (keyword_of(self.peek(0)).as_str(), negated) {
            ("null", false) => Expr::IsNull(operand),
            ("null", true) => Expr::IsNotNull(operand),
            ("true", false) => Expr::IsTrue(operand),
            ("true", true) => Expr::IsNotTrue(operand),
            ("false", false) => Expr::IsFalse(operand),
            ("false", true) => Expr::IsNotFalse(operand),
            ("unknown", false) => Expr::IsUnknown(operand),
            ("unknown", true) => Expr::IsNotUnknown(operand),
            _ => return self.expected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM"),
        };
        self.skip(1);
        Ok(test)
    }

    fn membership(&mut self, expr: Box<Expr>, start: usize) -> Parsed {
        let negated = self.accept("not");
        if self.accept("between") {
            return self.between(expr, negated, start);
        }
        if !self.accept("in") {
            return self.pattern_match(expr, negated);
        }
        if self.is_at_subquery() {
            return Ok(Expr::InSubquery { expr, subquery: self.subquery()?, negated });
        }
        Ok(Expr::InList { expr, list: self.in_parentheses(|this| this.list(Self::expr))?, negated })
    }

    fn between(&mut self, expr: Box<Expr>, negated: bool, start: usize) -> Parsed {
        let is_symmetric = !self.accept("asymmetric") && self.accept("symmetric");
        let low = Box::new(self.expr_above(Precedence::Not)?);
        self.expect("and")?;
        let high = Box::new(self.expr_above(Precedence::Membership)?);
        if !is_symmetric {
            return Ok(Expr::Between { expr, negated, low, high });
        }
        let tokens = start..self.parser.index();
        let is_long = tokens.len() > MAX_SYMMETRIC_TOKENS;
        if is_long
            || tokens.filter(|index| is_keyword(&self.parser.token_at(*index).token, "symmetric")).count() > 1
        {
            return self.unsupported("BETWEEN SYMMETRIC of very long operands, or inside another,");
        }
        let reversed = Expr::Between { expr: expr.clone(), negated, low: high.clone(), high: low.clone() };
        Ok(Expr::Nested(Box::new(Expr::BinaryOp {
            left: Box::new(Expr::Between { expr, negated, low, high }),
            op: if negated { BinaryOperator::And } else { BinaryOperator::Or },
            right: Box::new(reversed),
        })))
    }

    /// `LIKE`, `ILIKE` or `SIMILAR TO`.
    fn pattern_match(&mut self, expr: Box<Expr>, negated: bool) -> Parsed {
        let is_similar = self.accept_all(&["similar", "to"]);
        let ignores_case = !is_similar && self.accept("ilike");
        if !is_similar && !ignores_case {
            self.expect("like")?;
        }
        if !is_similar && self.is_at_quantifier() {
            let symbol = [if negated { "!" } else { "" }, if ignores_case { "~~*" } else { "~~" }].concat();
            return self.quantified(expr, BinaryOperator::Custom(symbol));
        }
        let pattern = Box::new(self.expr_above(Precedence::Membership)?);
        let escape_char = if self.accept("escape") { Some(self.string()?) } else { None };
        Ok(if is_similar {
            Expr::SimilarTo { negated, expr, pattern, escape_char }
        } else if ignores_case {
            Expr::ILike { negated, any: false, expr, pattern, escape_char }
        } else {
            Expr::Like { negated, any: false, expr, pattern, escape_char }
        })
    }
}
