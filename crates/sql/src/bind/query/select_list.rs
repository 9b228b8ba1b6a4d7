//! The select list, with its wildcards.

use datafusion_expr::Expr;
use sqlparser::ast::{
    self, ExcludeSelectItem, RenameSelectItem, SelectItem, SelectItemQualifiedWildcardKind,
};

use super::column_names::default_name;
use crate::bind::errors::{refuse, syntax_error, unsupported};
use crate::bind::expr::unbracketed;
use crate::bind::scope::{Scope, matching};
use crate::bind::{Binder, Named, normalized};
use crate::{Position, Result};

impl Binder<'_> {
    pub(super) fn select_list(&mut self, items: &[SelectItem], scope: &Scope<'_>) -> Result<Vec<Named>> {
        let mut outputs = Vec::new();
        for item in items {
            match item {
                SelectItem::UnnamedExpr(expr @ ast::Expr::Function(call))
                    if self.function_name(&call.name) == "unnest" =>
                {
                    let value = self.expr(expr, scope)?;
                    if matches!(value.expr, Expr::Unnest(_)) {
                        outputs.push(Named { name: default_name(expr), value });
                    } else {
                        outputs.extend(self.expand_record(&value)?);
                    }
                }
                // A column keeps the spelling that its table has for it.
                SelectItem::UnnamedExpr(expr) => outputs.push(match unbracketed(expr) {
                    ast::Expr::Identifier(name) => self.column(std::slice::from_ref(name), scope)?,
                    ast::Expr::CompoundIdentifier(names) => self.column(names, scope)?,
                    _ => Named { name: default_name(expr), value: self.expr(expr, scope)? },
                }),
                SelectItem::ExprWithAlias { expr, alias } => {
                    outputs.push(Named { name: normalized(alias), value: self.expr(expr, scope)? });
                }
                SelectItem::Wildcard(options) => {
                    if scope.names.ranges.is_empty() && scope.names.columns.is_empty() {
                        return Err(syntax_error("SELECT * needs a FROM"));
                    }
                    outputs.extend(self.edited(scope.names.columns.clone(), options, scope)?);
                }
                SelectItem::QualifiedWildcard(owner, options) => {
                    let columns = self.columns_of_owner(owner, scope)?;
                    outputs.extend(self.edited(columns, options, scope)?);
                }
                SelectItem::ExprWithAliases { .. } => {
                    return Err(unsupported("expression with several aliases"));
                }
            }
        }
        Ok(outputs)
    }

    fn columns_of_owner(
        &mut self,
        owner: &SelectItemQualifiedWildcardKind,
        scope: &Scope<'_>,
    ) -> Result<Vec<Named>> {
        match owner {
            SelectItemQualifiedWildcardKind::ObjectName(name) => {
                let (range, is_outer) = self.range_named(name, scope)?;
                range.columns.iter().map(|column| self.columns.seen_from(column.clone(), is_outer)).collect()
            }
            SelectItemQualifiedWildcardKind::Expr(expr) => {
                let record = self.expr(expr, scope)?;
                self.expand_record(&record)
            }
        }
    }

    /// Applies `EXCLUDE`, `EXCEPT`, `REPLACE` and `RENAME` to the columns of a wildcard.
    fn edited(
        &mut self,
        mut columns: Vec<Named>,
        options: &ast::WildcardAdditionalOptions,
        scope: &Scope<'_>,
    ) -> Result<Vec<Named>> {
        refuse(&[
            (options.opt_ilike.is_some(), "ILIKE after *: name the columns"),
            (options.opt_alias.is_some(), "alias for *"),
        ])?;
        let mut edited = Vec::new();
        let mut positions_of = |name: &ast::Ident, columns: &[Named]| {
            let positions = matching(columns, &normalized(name), |column| &column.name);
            let failure = if positions.is_empty() {
                scope.unknown_column(None, &name.value)
            } else if positions.iter().any(|position| edited.contains(position)) {
                syntax_error(format!("the column {} is left out or replaced already", normalized(name)))
            } else {
                edited.extend_from_slice(&positions);
                return Ok(positions);
            };
            Err(failure.with_position(Position::of(name.span.start)))
        };
        let excluded = match &options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        let excepted = options
            .opt_except
            .iter()
            .flat_map(|except| [&except.first_element].into_iter().chain(&except.additional_elements));
        let mut dropped = Vec::new();
        for name in excluded.iter().filter_map(|name| name.0.last()?.as_ident()).chain(excepted) {
            dropped.extend(positions_of(name, &columns)?);
        }
        for replacement in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            for position in positions_of(&replacement.column_name, &columns)? {
                columns[position].value = self.expr(&replacement.expr, scope)?;
            }
        }
        let renamed = match &options.opt_rename {
            Some(RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(RenameSelectItem::Multiple(several)) => several,
            None => &[],
        };
        for rename in renamed {
            for position in positions_of(&rename.ident, &columns)? {
                columns[position].name = normalized(&rename.alias);
            }
        }
        let kept = columns.into_iter().enumerate().filter(|(position, _)| !dropped.contains(position));
        Ok(kept.map(|(_, column)| column).collect())
    }
}
