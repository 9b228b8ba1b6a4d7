//! References to columns and to whole rows.

use datafusion_expr::{Expr, lit, when};
use sqlparser::ast;

use super::containers::{field_of, record};
use crate::bind::errors::error;
use crate::bind::scope::{Range, Scope, find_column};
use crate::bind::{Binder, Named, Typed, normalized};
use crate::{Position, Result, sqlstate};

impl Binder<'_> {
    /// `column`, `table.column` or `schema.table.column`, each perhaps followed by the names of fields.
    pub(in crate::bind) fn column(&self, written: &[ast::Ident], scope: &Scope<'_>) -> Result<Named> {
        let names: Vec<String> = written.iter().map(normalized).collect();
        let (mut found, used) = self
            .leading_column(&names, scope)
            .map_err(|it| it.or_position(Position::of(written[0].span.start)))?;
        for name in &names[used..] {
            found = field_of(found.value, name)?;
        }
        Ok(found)
    }

    /// The column that the first of `names` stand for, and how many of them that takes.
    fn leading_column(&self, names: &[String], scope: &Scope<'_>) -> Result<(Named, usize)> {
        let mut table = None;
        for (position, pair) in names.windows(2).enumerate() {
            let Some((range, is_outer)) = scope.range(&pair[0]) else { continue };
            if let Some(column) = find_column(&range.columns, &pair[1])? {
                return Ok((self.columns.seen_from(column.clone(), is_outer)?, position + 2));
            }
            table.get_or_insert(position);
        }
        if let Some(column) = scope.column(&names[0], &self.columns)? {
            return Ok((column, 1));
        }
        match (names, table) {
            (_, Some(position)) => Err(scope.unknown_column(Some(&names[position]), &names[position + 1])),
            ([name], _) => match (find_column(scope.aliases, name)?, scope.range(name)) {
                (Some(alias), _) => Ok((alias.clone(), 1)),
                (None, Some((range, is_outer))) => Ok((self.whole_row(range, is_outer)?, 1)),
                (None, None) => Err(scope.unknown_column(None, name)),
            },
            _ => Err(scope.unknown_column(Some(&names[0]), &names[1])),
        }
    }

    /// The range that `name.*` is of, and whether it belongs to an outer query.
    pub(in crate::bind) fn range_named<'s>(
        &self,
        name: &ast::ObjectName,
        scope: &Scope<'s>,
    ) -> Result<(&'s Range, bool)> {
        let last = name.0.last().and_then(ast::ObjectNamePart::as_ident);
        last.and_then(|last| scope.range(&normalized(last))).ok_or_else(|| {
            error(sqlstate::UNDEFINED_TABLE, format!("there is no table {name} in FROM"))
                .with_position(last.and_then(|last| Position::of(last.span.start)))
        })
    }

    pub(super) fn whole_row_of(&self, name: &ast::ObjectName, scope: &Scope<'_>) -> Result<Typed> {
        let (range, is_outer) = self.range_named(name, scope)?;
        Ok(self.whole_row(range, is_outer)?.value)
    }

    /// A record of all columns, which is NULL where an outer join has found no row.
    fn whole_row(&self, range: &Range, is_outer: bool) -> Result<Named> {
        if let ([only], true) = (&range.columns[..], range.is_scalar) {
            return self
                .columns
                .seen_from(Named { name: range.name.clone(), value: only.value.clone() }, is_outer);
        }
        let mut value = record(range.columns.clone())?;
        if let Some(presence) = &range.presence {
            value.expr = when(presence.clone().is_not_null(), value.expr).end()?;
        }
        self.columns.seen_from(Named { name: range.name.clone(), value }, is_outer)
    }
}

/// An expression that is NULL where `value` is, which for a whole row reads none of its columns.
pub(super) fn presence_of(value: Expr) -> Expr {
    match &value {
        Expr::Case(case)
            if let ([(test, result)], None) = (&case.when_then_expr[..], &case.else_expr)
                && let Expr::IsNotNull(presence) = &**test
                && is_record_constructor(result) =>
        {
            presence.as_ref().clone()
        }
        _ if is_record_constructor(&value) => lit(1_i64),
        _ => value,
    }
}

fn is_record_constructor(expr: &Expr) -> bool {
    matches!(expr, Expr::ScalarFunction(call) if call.name() == "named_struct")
}
