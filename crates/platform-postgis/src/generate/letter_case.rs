//! `lower(x)` or `upper(x)` compared with constants, on a server whose locale maps case in its own way.
//!
//! `translate` applies Kelir's mapping to the characters that matter, so it is exact under any locale. A second term
//! lets the server search an index on its own `lower(x)`:
//!
//! ```text
//! lower(x) = 'café'    =>    translate(x, 'ACFÉ', 'acfé') = 'café'
//!                            AND lower(x) = ANY (ARRAY[lower('café'), lower('cafÉ')])
//! ```
//!
//! A text that passes the first term differs from one of the listed spellings only in ASCII letters that every locale
//! maps alike. So it passes the second, and the pair is true, false or NULL just where its first half is.

use std::collections::BTreeSet;

use kelir_core::Expr;
use kelir_core::arrow::array::{Array, AsArray, StringArray};
use kelir_core::plugin::functions::{BoundFunction, CaseMapping, Membership, Type};
use kelir_core::plugin::logical::{BinaryExpr, Operator};

use super::Sql;
use super::compare::in_default_collation;
use super::expr::{Scope, literal};
use crate::wire::Encoder;

/// Each spelling is a parameter, and a search of the index.
const MAX_SPELLINGS: usize = 512;

/// The second term repeats the operand, which would double the statement at each level of nesting.
const MAX_OPERAND_PIECES: usize = 200;

/// `mapping(operand) [NOT] IN (constants)`.
struct CaseComparison<'a> {
    mapping: CaseMapping,
    operand: &'a Expr,
    constants: StringArray,
    is_negated: bool,
}

impl<'a> CaseComparison<'a> {
    fn of(term: &'a Expr) -> Option<Self> {
        match term {
            Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::Eq | Operator::NotEq), right }) => {
                let (call, constant) =
                    if left.as_literal().is_some() { (right, left) } else { (left, right) };
                Self::new(call, texts(std::slice::from_ref(&**constant))?, *op == Operator::NotEq)
            }
            Expr::InList(list) => Self::new(&list.expr, texts(&list.list)?, list.negated),
            _ => {
                let membership = Membership::of(term)?;
                Self::new(membership.value, membership.items.as_string_opt::<i32>()?.clone(), false)
            }
        }
    }

    fn new(call: &'a Expr, constants: StringArray, is_negated: bool) -> Option<Self> {
        let Expr::ScalarFunction(call) = call else { return None };
        let mapping = CaseMapping::of(BoundFunction::of(&call.func)?)?;
        // The server's text cannot hold a zero byte.
        if constants.iter().flatten().any(|constant| constant.contains('\0')) {
            return None;
        }
        Some(Self { mapping, operand: call.args.first()?, constants, is_negated })
    }

    /// The characters that the mapping changes, and that are or become a character of a constant.
    fn changed_characters(&self) -> BTreeSet<char> {
        let used: BTreeSet<char> = self.constants.iter().flatten().flat_map(str::chars).collect();
        let related = used.into_iter().flat_map(|c| self.mapping.changed_to(c).chain([c]));
        related.filter(|&c| self.mapping.apply(c) != c).collect()
    }

    /// The term that an index on the server's own function answers. `None` if it would be too long.
    fn index_condition(&self, operand: &Sql) -> Option<Sql> {
        if operand.size() > MAX_OPERAND_PIECES {
            return None;
        }
        let template = format!("pg_catalog.{}({{0}})", self.mapping.name());
        let mapped = |text: &Sql| Sql::fill(&template, &[text]);
        let mut items = Vec::new();
        for constant in &self.constants {
            match constant {
                Some(constant) => {
                    for spelling in spellings(constant, self.mapping)? {
                        items.push(mapped(&literal(&spelling.as_str().into())?));
                    }
                }
                None => items.push(Sql::text("NULL::text")),
            }
            if items.len() > MAX_SPELLINGS {
                return None;
            }
        }
        Some(Sql::fill("{0} = ANY (ARRAY[{1}])", &[&mapped(operand), &Sql::joined(items, ", ")]))
    }
}

/// `None` unless all of `exprs` are constant texts or NULL.
fn texts(exprs: &[Expr]) -> Option<StringArray> {
    let texts = exprs.iter().map(|expr| expr.as_literal()?.try_as_str()).collect::<Option<Vec<_>>>()?;
    Some(StringArray::from(texts))
}

/// `constant`, and the texts that map to it and that some locale may map to something else. `None` if there are too
/// many.
fn spellings(constant: &str, mapping: CaseMapping) -> Option<Vec<String>> {
    let depends_on_locale = |c: &char| match c {
        // Turkish has a dotted and a dotless i.
        'i' | 'I' => true,
        // Lithuanian adds or drops a dot before a combining mark.
        'j' | 'J' => !constant.is_ascii(),
        _ => !c.is_ascii(),
    };
    let mut spellings = vec![String::new()];
    for c in constant.chars() {
        let mut others = Vec::new();
        for other in mapping.changed_to(c).filter(depends_on_locale) {
            others.extend(spellings.iter().map(|start| format!("{start}{other}")));
        }
        for start in &mut spellings {
            start.push(c);
        }
        spellings.append(&mut others);
        if spellings.len() > MAX_SPELLINGS {
            return None;
        }
    }
    Some(spellings)
}

impl Scope<'_> {
    /// `None` leaves `term` to be written as any other expression.
    pub fn case_comparison(&self, term: &Expr) -> Option<Sql> {
        if self.capabilities().has_unicode_ctype || !self.capabilities().is_utf8 {
            return None;
        }
        let comparison = CaseComparison::of(term)?;
        if comparison.constants.is_empty() {
            return None;
        }
        // The spellings have the default collation, and both sides must be mapped in the same one.
        let operand = in_default_collation(&self.operand(comparison.operand, &Type::Text)?.to_plain());
        let from = String::from_iter(comparison.changed_characters());
        let to = String::from_iter(from.chars().map(|c| comparison.mapping.apply(c)));
        let translated = Sql::fill(
            "pg_catalog.translate({0}, {1}, {2})",
            &[&operand, &literal(&from.as_str().into())?, &literal(&to.as_str().into())?],
        );
        let constants = Sql::parameter(Encoder::new(&comparison.constants).ok()?.all().ok()?);
        let exact = self.equals_any(&translated, &constants, comparison.constants.len());
        if comparison.is_negated {
            return Some(Sql::fill("(NOT {0})", &[&exact]));
        }
        Some(match comparison.index_condition(&operand) {
            Some(searchable) => Sql::fill("({0} AND {1})", &[&exact, &searchable]),
            None => exact,
        })
    }
}
