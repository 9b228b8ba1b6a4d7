//! SQL that DataFusion's planner would misread or ignore. It is written another way, or refused.

mod dates;
mod distinct_on;
mod precedence;
mod refused;
mod rows;
mod windows;

use std::mem;
use std::ops::ControlFlow;

use sqlparser::ast::{self, Expr};

pub(super) use self::dates::DateShifts;
use super::Functions;
use super::selects::{folded, rewrite_each};
use crate::Result;

/// Stands where an expression has been taken out.
fn vacant() -> Expr {
    Expr::value(ast::Value::Null)
}

/// A cast to `varchar(n)` keeps `n` characters.
fn cut_to_length(expr: &mut Expr) {
    if let Expr::Cast { data_type: ast::DataType::Varchar(length), .. } = expr
        && let Some(ast::CharacterLength::IntegerLength { length, .. }) = length.take()
    {
        let number = |value: u64| Some(Box::new(Expr::value(ast::Value::Number(value.to_string(), false))));
        *expr = Expr::Substring {
            expr: Box::new(mem::replace(expr, vacant())),
            substring_from: number(1),
            substring_for: number(length),
            special: false,
            shorthand: false,
        };
    }
}

/// The planner ignores an entry of `* REPLACE` that names no column, letter for letter. But it does plan the
/// entry's value, so one more entry that reads the column gives the usual error.
fn check_replaced(item: &mut ast::SelectItem) {
    let (table, options) = match item {
        ast::SelectItem::Wildcard(options) => (Vec::new(), options),
        ast::SelectItem::QualifiedWildcard(
            ast::SelectItemQualifiedWildcardKind::ObjectName(table),
            options,
        ) => (table.0.iter().filter_map(|part| part.as_ident().cloned()).collect(), options),
        _ => return,
    };
    let Some(replace) = &mut options.opt_replace else { return };
    for at in 0..replace.items.len() {
        let name = &mut replace.items[at].column_name;
        *name = ast::Ident::with_quote('"', folded(name));
        let expr = match table.is_empty() {
            true => Expr::Identifier(name.clone()),
            false => Expr::CompoundIdentifier([&table[..], std::slice::from_ref(name)].concat()),
        };
        let column_name = ast::Ident::with_quote('"', "\0");
        replace.items.push(Box::new(ast::ReplaceSelectElement { expr, column_name, as_keyword: true }));
    }
}

pub(super) fn correct(statement: &mut ast::Statement, functions: &Functions) -> Result<()> {
    refused::check(statement, functions)?;
    let corrected = ast::visit_expressions_mut(statement, |expr| {
        precedence::correct(expr);
        cut_to_length(expr);
        rows::spell_out(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    corrected.break_value().map_or(Ok(()), Err)?;
    rewrite_each(statement, |select, order| {
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            select.projection.push(ast::SelectItem::Wildcard(Default::default()));
        }
        select.projection.iter_mut().for_each(check_replaced);
        windows::spell_out(select, order)?;
        distinct_on::rewrite(select, order)
    })
}
