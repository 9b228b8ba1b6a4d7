//! The keys of `ORDER BY`, and the numbers and names by which a key refers to the select list.

use datafusion_expr::SortExpr;
use kelir_functions::comparison::sort_key;
use sqlparser::ast::{self, OrderByKind};

use super::ordering::Tail;
use crate::bind::errors::{error, position_of};
use crate::bind::expr::unbracketed;
use crate::bind::scope::{Scope, matching};
use crate::bind::{Binder, Named, Typed, normalized};
use crate::{Result, sqlstate};

/// A key of `ORDER BY`.
pub(super) struct OrderKey {
    /// Its position among the outputs.
    pub output: usize,
    pub options: ast::OrderByOptions,
}

pub(super) fn sorted_by(value: Typed, options: ast::OrderByOptions) -> SortExpr {
    let is_ascending = options.asc != Some(false);
    SortExpr::new(
        sort_key(value.expr, &value.sql_type),
        is_ascending,
        options.nulls_first.unwrap_or(!is_ascending),
    )
}

impl Binder<'_> {
    /// The keys of an `ORDER BY` inside a call or a window.
    pub(in crate::bind) fn sort_keys(
        &mut self,
        written: &[ast::OrderByExpr],
        scope: &Scope<'_>,
    ) -> Result<Vec<SortExpr>> {
        written.iter().map(|key| Ok(sorted_by(self.expr(&key.expr, scope)?, key.options))).collect()
    }

    /// The position among `outputs` that a key gives as a number.
    pub(super) fn numbered_output(
        &self,
        key: &ast::Expr,
        outputs: &[Named],
        place: &str,
    ) -> Result<Option<usize>> {
        let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) =
            unbracketed(key)
        else {
            return Ok(None);
        };
        match digits.parse::<usize>() {
            Ok(number) if (1..=outputs.len()).contains(&number) => Ok(Some(number - 1)),
            _ => {
                let message = format!("{place} {digits} is not the position of a column in the select list");
                Err(error(sqlstate::INVALID_COLUMN_REFERENCE, message).with_position(position_of(key)))
            }
        }
    }

    /// The position among `outputs` that a key gives as a name.
    pub(super) fn named_output(
        &self,
        key: &ast::Expr,
        outputs: &[Named],
        place: &str,
    ) -> Result<Option<usize>> {
        let ast::Expr::Identifier(name) = unbracketed(key) else { return Ok(None) };
        let found = matching(outputs, &normalized(name), |output| &output.name);
        if found.windows(2).any(|pair| outputs[pair[0]].value.expr != outputs[pair[1]].value.expr) {
            let message =
                format!("{place} {name} is ambiguous: several columns of the select list have that name");
            return Err(error(sqlstate::AMBIGUOUS_COLUMN, message).with_position(position_of(key)));
        }
        Ok(found.first().copied())
    }

    /// The position of the output that has the value of `key`. A hidden one is added if there is none.
    pub(super) fn output_for(
        &mut self,
        key: &ast::Expr,
        place: &str,
        outputs: &mut Vec<Named>,
        scope: &Scope<'_>,
    ) -> Result<usize> {
        let numbered = self.numbered_output(key, scope.aliases, place)?;
        if let Some(position) = numbered.or(self.named_output(key, scope.aliases, place)?) {
            return Ok(position);
        }
        let value = self.expr(key, scope)?;
        let is_it =
            |output: &Named| output.value.expr == value.expr && output.value.sql_type == value.sql_type;
        if let Some(position) = outputs.iter().position(is_it) {
            return Ok(position);
        }
        let name = match value.expr.try_as_col() {
            Some(column) if outputs.iter().all(|output| output.name != column.name) => column.name.clone(),
            _ => self.new_name("key"),
        };
        outputs.push(Named { name, value });
        Ok(outputs.len() - 1)
    }

    pub(super) fn order_keys(
        &mut self,
        tail: &Tail<'_>,
        outputs: &mut Vec<Named>,
        scope: &Scope<'_>,
    ) -> Result<Vec<OrderKey>> {
        match tail.order {
            None => Ok(Vec::new()),
            Some(&OrderByKind::All(options)) => {
                Ok((0..outputs.len()).map(|output| OrderKey { output, options }).collect())
            }
            Some(OrderByKind::Expressions(keys)) => {
                let mut bind = |key: &ast::OrderByExpr| {
                    Ok(OrderKey {
                        output: self.output_for(&key.expr, "ORDER BY", outputs, scope)?,
                        options: key.options,
                    })
                };
                keys.iter().map(&mut bind).collect()
            }
        }
    }
}
