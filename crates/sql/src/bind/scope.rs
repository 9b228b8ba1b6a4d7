//! The names that an expression can use.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

use arrow::datatypes::FieldRef;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Column, DFSchema, ExprSchema, internal_datafusion_err};
use datafusion_expr::{Expr, LogicalPlan};
use sqlparser::ast;

use super::errors::error;
use super::{Named, Typed};
use crate::{Error, Result, closest_name, sqlstate};

const MAX_LISTED_COLUMNS: usize = 30;

/// An item of `FROM` that has a name.
#[derive(Clone)]
pub(super) struct Range {
    pub name: String,
    pub columns: Vec<Named>,
    /// A column that is NULL only where an outer join has found no row. It exists if the query may need it.
    pub presence: Option<Expr>,
    /// Whether its name stands for its only column, as that of a function does which gives no record.
    pub is_scalar: bool,
}

/// What a `FROM` clause, or a part of one, makes visible.
#[derive(Clone, Default)]
pub(super) struct Namespace {
    pub ranges: Vec<Range>,
    /// The columns that need no qualifier, in the order of `*`. The keys of `USING` are here once.
    pub columns: Vec<Named>,
}

impl Namespace {
    /// Adds the names of the next item of `FROM`.
    pub fn extend(&mut self, other: Namespace) -> Result<()> {
        if let Some(twice) =
            other.ranges.iter().find(|new| self.ranges.iter().any(|old| old.name == new.name))
        {
            let message = format!("FROM names {} twice: give one of them an alias", twice.name);
            return Err(error(sqlstate::DUPLICATE_ALIAS, message));
        }
        self.ranges.extend(other.ranges);
        self.columns.extend(other.columns);
        Ok(())
    }

    pub fn range(&self, name: &str) -> Option<&Range> {
        matching(&self.ranges, name, |range| &range.name).first().map(|&position| &self.ranges[position])
    }
}

/// The positions of the items that are called `name`, or else of those that differ from it only in case.
pub(super) fn matching<T>(items: &[T], name: &str, name_of: fn(&T) -> &String) -> Vec<usize> {
    let positions = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..items.len()).filter(|&position| test(name_of(&items[position]))).collect()
    };
    let exact = positions(&|own| own == name);
    if exact.is_empty() { positions(&|own| own.eq_ignore_ascii_case(name)) } else { exact }
}

/// The one of `columns` that `name` means.
pub(super) fn find_column<'a>(columns: &'a [Named], name: &str) -> Result<Option<&'a Named>> {
    match matching(columns, name, |column| &column.name)[..] {
        [] => Ok(None),
        [only] => Ok(Some(&columns[only])),
        _ => Err(error(
            sqlstate::AMBIGUOUS_COLUMN,
            format!(
                "the column name {name} is ambiguous: several columns have it, so qualify it or use aliases"
            ),
        )),
    }
}

/// The names of one query, and of the queries around it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub names: &'a Namespace,
    pub outer: Option<&'a Scope<'a>>,
    /// The `WINDOW` clause.
    pub windows: &'a [ast::NamedWindowDefinition],
    /// The select list, for the clauses that may use its names where no column has them.
    pub aliases: &'a [Named],
    /// The parameters of the enclosing lambdas, with the innermost last.
    pub parameters: &'a [Named],
}

impl<'a> Scope<'a> {
    pub fn new(names: &'a Namespace, outer: Option<&'a Scope<'a>>) -> Self {
        Self { names, outer, windows: &[], aliases: &[], parameters: &[] }
    }

    /// This query and those around it, each with whether it is an outer one.
    fn levels(&self) -> impl Iterator<Item = (&Scope<'a>, bool)> {
        let levels = std::iter::successors(Some(self), |scope| scope.outer);
        levels.enumerate().map(|(depth, scope)| (scope, depth > 0))
    }

    pub fn column(&self, name: &str, known: &Columns) -> Result<Option<Named>> {
        if let Some(parameter) = self.parameters.iter().rfind(|parameter| parameter.name == name) {
            return Ok(Some(parameter.clone()));
        }
        for (scope, is_outer) in self.levels() {
            if let Some(found) = find_column(&scope.names.columns, name)? {
                return known.seen_from(found.clone(), is_outer).map(Some);
            }
        }
        Ok(None)
    }

    /// The range of this name, with whether it belongs to an outer query.
    pub fn range(&self, name: &str) -> Option<(&'a Range, bool)> {
        self.levels().find_map(|(scope, is_outer)| Some((scope.names.range(name)?, is_outer)))
    }

    pub fn unknown_column(&self, table: Option<&str>, name: &str) -> Error {
        let ranges = self.levels().flat_map(|(scope, _)| &scope.names.ranges);
        let known: Vec<(&str, &str)> = ranges
            .flat_map(|range| range.columns.iter().map(|column| (&*range.name, &*column.name)))
            .collect();
        let closest = closest_name(name, known.iter().map(|(_, column)| *column));
        let alike = known.iter().filter(|(_, column)| Some(*column) == closest);
        let help = match alike.min_by_key(|(own, _)| Some(*own) != table) {
            Some((own, column)) => {
                format!("; did you mean {}?", Column::new(table.and(Some(*own)), *column).quoted_flat_name())
            }
            None if known.is_empty() => String::new(),
            None => {
                let listed =
                    known.iter().take(MAX_LISTED_COLUMNS).map(|(own, column)| format!("{own}.{column}"));
                let more = if known.len() > MAX_LISTED_COLUMNS { ", …" } else { "" };
                format!("; the columns are {}{more}", listed.collect::<Vec<_>>().join(", "))
            }
        };
        let table = table.map(|table| format!("{table}.")).unwrap_or_default();
        error(sqlstate::UNDEFINED_COLUMN, format!("there is no column {table}{name}{help}"))
    }
}

/// The Arrow field of every column that the statement has named so far.
#[derive(Debug, Default)]
pub(super) struct Columns(HashMap<Column, FieldRef>);

impl Columns {
    pub fn add(&mut self, schema: &DFSchema) {
        for (column, field) in schema.columns().into_iter().zip(schema.fields()) {
            // An outer join may come above.
            self.0.insert(column, Arc::new(field.as_ref().clone().with_nullable(true)));
        }
    }

    /// `column` as an expression of this query, to which it may be outer.
    pub fn seen_from(&self, column: Named, is_outer: bool) -> Result<Named> {
        if !is_outer {
            return Ok(column);
        }
        Ok(Named { value: self.as_outer(column.value)?, ..column })
    }

    /// `value` for use inside a subquery.
    pub fn as_outer(&self, value: Typed) -> Result<Typed> {
        let outer = value.expr.transform_up(|part| match part {
            Expr::Column(column) => Ok(Transformed::yes(Expr::OuterReferenceColumn(
                self.field_from_column(&column)?.clone(),
                column,
            ))),
            other => Ok(Transformed::no(other)),
        });
        Ok(Typed::new(outer?.data, value.sql_type))
    }
}

impl ExprSchema for Columns {
    fn field_from_column(&self, column: &Column) -> datafusion_common::Result<&FieldRef> {
        self.0.get(column).ok_or_else(|| internal_datafusion_err!("the column {column} has not been bound"))
    }
}

/// The columns of `outer` that `plan` reads from inside a subquery.
pub(super) fn outer_references(plan: &LogicalPlan, outer: &DFSchema) -> Result<Vec<Column>> {
    let mut found = Vec::new();
    plan.apply_with_subqueries(|operator| {
        operator.apply_expressions(|expr| {
            expr.apply(|part| {
                if let Expr::OuterReferenceColumn(_, column) = part
                    && outer.has_column(column)
                    && !found.contains(column)
                {
                    found.push(column.clone());
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })
    })?;
    Ok(found)
}

/// The names that `query` uses alone, or as `name.*` inside an expression.
pub(super) fn whole_row_candidates(query: &ast::Query) -> HashSet<String> {
    let mut names = HashSet::new();
    let last = |name: &ast::ObjectName| Some(name.0.last()?.as_ident()?.value.to_ascii_lowercase());
    let _ = ast::visit_expressions(query, |expr| {
        match expr {
            ast::Expr::Identifier(name) => names.extend([name.value.to_ascii_lowercase()]),
            ast::Expr::QualifiedWildcard(name, _) => names.extend(last(name)),
            ast::Expr::Function(ast::Function { args: ast::FunctionArguments::List(list), .. }) => {
                for argument in &list.args {
                    if let ast::FunctionArg::Unnamed(ast::FunctionArgExpr::QualifiedWildcard(name)) = argument
                    {
                        names.extend(last(name));
                    }
                }
            }
            _ => {}
        }
        ControlFlow::<()>::Continue(())
    });
    names
}
