//! The binary operators that plugins add, such as `<->`.
//!
//! sqlparser's generic dialect splits an unknown symbol into several tokens, and binds its own custom operators
//! more loosely than a comparison. PostgreSQL binds them between `+` and the comparisons, as sqlparser does `&&`.
//! So a symbol passes through the parser as a marker between two `&&`:
//!
//! ```text
//! text      a <-> b < 5
//! tokens    a && "marker <->" && b < 5
//! tree      ((a && "marker <->") && b) < 5
//! decoded   (a <-> b) < 5
//! ```

use std::collections::HashSet;
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion_common::DFSchema;
use datafusion_expr::ScalarUDF;
use datafusion_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use sqlparser::ast::{self, BinaryOperator, Expr};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::rewrite::null;
use crate::volatile::pending_call;
use crate::{Error, Result};

const MARKER: &str = "\0operator ";
const SYMBOL_CHARACTERS: &str = "+-*/<>=~!@#%^&|?";
const RESERVED_SYMBOLS: [&str; 14] =
    ["+", "-", "*", "/", "%", "<", ">", "=", "<=", ">=", "<>", "!=", "||", "=>"];

pub(crate) fn check_symbol(symbol: &str) -> Result<()> {
    let is_symbol =
        !symbol.is_empty() && symbol.chars().all(|character| SYMBOL_CHARACTERS.contains(character));
    let starts_comment = symbol.contains("--") || symbol.contains("/*");
    if !is_symbol || starts_comment || RESERVED_SYMBOLS.contains(&symbol) {
        return Err(Error::Query(format!(
            "{symbol} cannot be added as an operator: take characters of {SYMBOL_CHARACTERS} that SQL does not use"
        )));
    }
    Ok(())
}

/// Replaces each run of tokens that spells one of `symbols` by its marker.
pub(crate) fn encode(mut tokens: &[TokenWithSpan], symbols: &HashSet<String>) -> Vec<TokenWithSpan> {
    let mut encoded = Vec::with_capacity(tokens.len());
    while let Some(first) = tokens.first() {
        if let Some((symbol, length)) = longest_symbol(tokens, symbols) {
            let marker = Token::make_word(&format!("{MARKER}{symbol}"), Some('"'));
            encoded.extend(
                [Token::Overlap, marker, Token::Overlap].map(|token| TokenWithSpan::new(token, first.span)),
            );
            tokens = &tokens[length..];
        } else {
            encoded.push(first.clone());
            tokens = &tokens[1..];
        }
    }
    encoded
}

/// The longest of `symbols` at the start of `tokens`, and the number of tokens that it takes.
fn longest_symbol<'a>(tokens: &[TokenWithSpan], symbols: &'a HashSet<String>) -> Option<(&'a str, usize)> {
    if symbols.is_empty() {
        return None;
    }
    let mut text = String::new();
    let mut longest = None;
    for (index, token) in tokens.iter().enumerate() {
        text += &token.token.to_string();
        if !symbols.iter().any(|symbol| symbol.starts_with(&text)) {
            break;
        }
        if let Some(symbol) = symbols.get(&text) {
            longest = Some((symbol.as_str(), index + 1));
        }
    }
    longest
}

/// Turns each marker in `statement` into a custom operator.
pub(super) fn decode(statement: &mut ast::Statement) {
    let _ = ast::visit_expressions_mut(statement, |expr| {
        if let Expr::BinaryOp { left, op: op @ BinaryOperator::PGOverlap, .. } = expr
            && let Expr::BinaryOp { left: operand, right: marker, .. } = &mut **left
            && let Expr::Identifier(marker) = &**marker
            && let Some(symbol) = marker.value.strip_prefix(MARKER)
        {
            *op = BinaryOperator::Custom(symbol.to_owned());
            let operand = mem::replace(&mut **operand, null());
            **left = operand;
        }
        ControlFlow::<()>::Continue(())
    });
}

/// Plans one operator as a call of its function.
#[derive(Debug)]
pub(crate) struct PluginOperator {
    pub symbol: String,
    pub function: Arc<ScalarUDF>,
}

impl ExprPlanner for PluginOperator {
    fn plan_binary_op(
        &self,
        expr: RawBinaryExpr,
        _: &DFSchema,
    ) -> datafusion_common::Result<PlannerResult<RawBinaryExpr>> {
        if !matches!(&expr.op, BinaryOperator::Custom(symbol) if *symbol == self.symbol) {
            return Ok(PlannerResult::Original(expr));
        }
        Ok(PlannerResult::Planned(pending_call(self.function.clone()).call(vec![expr.left, expr.right])))
    }
}
