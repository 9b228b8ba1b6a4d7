//! Checks the names in `* REPLACE (… AS name)`. DataFusion ignores an entry unless it matches a column exactly.
//!
//! Each name is normalized, and gets a second entry that reads the column and replaces nothing. DataFusion plans the
//! value of that entry, so an unknown column gives the usual error:
//!
//! ```text
//! * REPLACE (1 AS Size)    =>    * REPLACE (1 AS "size", "size" AS <no column>)
//! ```
//!
//! A `*` without `REPLACE` is left alone.

use std::ops::ControlFlow;

use sqlparser::ast::{
    self, ExcludeSelectItem, Expr, Ident, PipeOperator, SelectItem, SelectItemQualifiedWildcardKind,
    VisitMut, VisitorMut, WildcardAdditionalOptions,
};

use super::selects::normalized;
use crate::{Error, Result};

pub(super) fn correct(statement: &mut ast::Statement) -> Result<()> {
    statement.visit(&mut ReplaceVisitor).break_value().map_or(Ok(()), Err)
}

struct ReplaceVisitor;

impl VisitorMut for ReplaceVisitor {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut ast::Query) -> ControlFlow<Error> {
        query.pipe_operators.iter_mut().try_for_each(|operator| match operator {
            PipeOperator::Select { exprs } | PipeOperator::Extend { exprs } => {
                exprs.iter_mut().try_for_each(correct_item)
            }
            _ => ControlFlow::Continue(()),
        })
    }

    fn pre_visit_select(&mut self, select: &mut ast::Select) -> ControlFlow<Error> {
        select.projection.iter_mut().try_for_each(correct_item)
    }
}

fn parts(name: &ast::ObjectName) -> impl Iterator<Item = &Ident> {
    name.0.iter().filter_map(ast::ObjectNamePart::as_ident)
}

fn excluded_columns(options: &WildcardAdditionalOptions) -> Vec<String> {
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => &names[..],
        None => &[],
    };
    let excepted = options
        .opt_except
        .iter()
        .flat_map(|names| names.additional_elements.iter().chain([&names.first_element]));
    excluded.iter().filter_map(|name| parts(name).last()).chain(excepted).map(normalized).collect()
}

fn correct_item(item: &mut SelectItem) -> ControlFlow<Error> {
    let (table, options) = match item {
        SelectItem::Wildcard(options) => (Vec::new(), options),
        SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
            (parts(table).cloned().collect(), options)
        }
        _ => return ControlFlow::Continue(()),
    };
    let mut taken = excluded_columns(options);
    let Some(replace) = &mut options.opt_replace else { return ControlFlow::Continue(()) };
    let mut checks = Vec::new();
    for entry in &mut replace.items {
        let name = normalized(&entry.column_name);
        if taken.contains(&name) {
            let problem = format!("the column {name} is left out or replaced already: name it once after *");
            return ControlFlow::Break(Error::Query(problem));
        }
        entry.column_name = Ident::with_quote('"', &name);
        taken.push(name);
        let expr = if table.is_empty() {
            Expr::Identifier(entry.column_name.clone())
        } else {
            Expr::CompoundIdentifier(table.iter().chain([&entry.column_name]).cloned().collect())
        };
        let column_name = Ident::with_quote('"', "\0");
        checks.push(Box::new(ast::ReplaceSelectElement { expr, column_name, as_keyword: true }));
    }
    replace.items.extend(checks);
    ControlFlow::Continue(())
}
