//! The columns of a `FROM` that holds a side's own key beside the merged one, and naming them exactly.

use std::mem;

use datafusion_common::Column;
use sqlparser::ast::{self, Expr, Ident, OrderByExpr, Select, SelectItem};

use crate::rewrite::selects::{identifier, normalized, output, rewrite_own_expressions};
use crate::{Error, Result};

#[derive(Debug, Default, Clone, PartialEq)]
pub(super) struct Columns {
    /// What `*` lists and a bare name can mean.
    pub visible: Vec<Column>,
    /// The keys that have been merged away, and that only `table.key` and `table.*` can mean.
    pub hidden: Vec<Column>,
}

fn qualified(column: &Column) -> Expr {
    let parts = column.relation.iter().flat_map(|table| table.to_vec()).chain([column.name.clone()]);
    Expr::CompoundIdentifier(parts.map(|part| Ident::with_quote('"', part)).collect())
}

fn listed(column: &Column) -> SelectItem {
    let bare = || Expr::Identifier(Ident::with_quote('"', &column.name));
    SelectItem::UnnamedExpr(if column.relation.is_some() { qualified(column) } else { bare() })
}

impl Columns {
    /// The merged key of this name, unless another column has the name too.
    fn merged(&self, name: &Ident) -> Option<&Column> {
        let name = normalized(name);
        let mut named = self.visible.iter().filter(|column| column.name == name);
        let first = named.next()?;
        let is_merged = named.next().is_none() && self.hidden.iter().any(|key| key.name == name);
        is_merged.then_some(first)
    }

    /// Whether a `table.*` among `items` gives a hidden key of this name.
    fn lists_hidden(&self, items: &[SelectItem], name: &Ident) -> bool {
        let tables = items.iter().filter_map(|item| match item {
            SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                table.0.last()?.as_ident().map(normalized)
            }
            _ => None,
        });
        tables.into_iter().any(|table| {
            let keys = self.hidden.iter().filter(|key| key.name == normalized(name));
            keys.filter_map(|key| key.relation.as_ref()).any(|own| own.table() == table)
        })
    }

    /// Writes out `*`, and gives each bare key its table.
    pub fn expand(&self, select: &mut Select, order: &mut [OrderByExpr]) -> Result<()> {
        let mut qualify = |expr: &mut Expr| {
            if let Some(key) = identifier(expr).and_then(|name| self.merged(name)) {
                *expr = qualified(key);
            }
            Ok(())
        };
        for key in order {
            let items = &select.projection;
            let is_output = |name| output(items, name).is_some() || self.lists_hidden(items, name);
            if !identifier(&key.expr).is_some_and(is_output) {
                rewrite_own_expressions(key, &mut qualify)?;
            }
        }
        // A condition in `FROM` sees only some of the columns.
        let from = mem::take(&mut select.from);
        rewrite_own_expressions(select, &mut qualify)?;
        select.from = from;

        let plain_wildcard = SelectItem::Wildcard(Default::default());
        for item in mem::take(&mut select.projection) {
            match item {
                _ if item == plain_wildcard => select.projection.extend(self.visible.iter().map(listed)),
                SelectItem::Wildcard(_) => {
                    return Err(Error::Query(format!(
                        "{item} cannot be used with {}, which a join merges: write ON",
                        self.hidden[0]
                    )));
                }
                other => select.projection.push(other),
            }
        }
        Ok(())
    }
}
