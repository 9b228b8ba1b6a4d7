//! Functions in `FROM`. Each row of a set is a row, and each field of a record is a column.

use std::sync::Arc;

use datafusion_common::Column;
use datafusion_expr::expr::Unnest;
use datafusion_expr::{Expr, LogicalPlan, Projection, lit, when};
use kelir_functions::Type;
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, TableFactor};

use super::Rows;
use crate::bind::errors::{error, position_of_name, refuse};
use crate::bind::query::{Restricted, forbid, project};
use crate::bind::scope::{Namespace, Range, Scope};
use crate::bind::{Binder, Named, Relation, Typed, normalized};
use crate::{Result, sqlstate};

/// The functions whose one column has a name of its own, and not that of the item's alias.
const VALUE_FUNCTIONS: [&str; 2] = ["json_array_elements", "jsonb_array_elements"];

/// A call as an item of `FROM`.
pub(super) struct FunctionItem<'a> {
    name: ast::ObjectName,
    arguments: Vec<FunctionArg>,
    has_ordinality: bool,
    alias: Option<&'a ast::TableAlias>,
}

impl<'a> FunctionItem<'a> {
    pub fn of(factor: &'a TableFactor) -> Result<Option<Self>> {
        let (name, arguments, has_ordinality, alias) = match factor {
            TableFactor::Table { name, args: Some(call), with_ordinality, alias, .. } => {
                refuse(&[(call.settings.is_some(), "SETTINGS")])?;
                (name.clone(), call.args.clone(), with_ordinality, alias)
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                (name.clone(), args.clone(), with_ordinality, alias)
            }
            TableFactor::UNNEST { alias, array_exprs, with_offset, with_ordinality, .. } => {
                refuse(&[(*with_offset, "WITH OFFSET: write WITH ORDINALITY")])?;
                let arguments = array_exprs
                    .iter()
                    .map(|array| FunctionArg::Unnamed(FunctionArgExpr::Expr(array.clone())));
                (ast::Ident::new("unnest").into(), arguments.collect(), with_ordinality, alias)
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { name, arguments, has_ordinality: *has_ordinality, alias: alias.as_ref() }))
    }

    /// The name by which the query knows its rows.
    pub fn range_name(&self) -> String {
        let own = || self.name.0.last()?.as_ident();
        self.alias.map(|alias| &alias.name).or_else(own).map(normalized).unwrap_or_default()
    }
}

/// Makes the name of a function's rows stand for their column, if they have only one.
pub(super) fn scalar_if_single(mut rows: Rows) -> Rows {
    for range in &mut rows.names.ranges {
        range.is_scalar = range.columns.len() == 1;
    }
    rows
}

pub(super) fn relation_of(input: LogicalPlan, columns: Vec<Named>) -> Result<Relation> {
    let types = columns.iter().map(|column| (column.name.clone(), column.value.sql_type.clone())).collect();
    let plan = project(input, columns.into_iter().map(|column| (column.name, column.value.expr)).collect())?;
    Ok(Relation { plan, columns: types })
}

impl Binder<'_> {
    /// The columns of `call`, as expressions whose sets are still to be expanded.
    pub(super) fn function_columns(
        &mut self,
        call: &FunctionItem<'_>,
        scope: &Scope<'_>,
    ) -> Result<Vec<Named>> {
        self.unlocated_columns(call, scope)
            .map_err(|failure| failure.or_position(position_of_name(&call.name)))
    }

    fn unlocated_columns(&mut self, call: &FunctionItem<'_>, scope: &Scope<'_>) -> Result<Vec<Named>> {
        let name = self.function_name(&call.name);
        let arguments = self.arguments(&call.arguments, scope)?;
        for value in &arguments.values {
            forbid(&value.expr, Restricted::ALL, "the arguments of a function in FROM")?;
        }
        let written = call.alias.map_or(&[][..], |alias| &alias.columns);
        if let ("json_to_record" | "jsonb_to_record" | "json_to_recordset" | "jsonb_to_recordset", [json]) =
            (name.as_str(), &arguments.values[..])
        {
            refuse(&[(call.has_ordinality, "WITH ORDINALITY after a list of column types")])?;
            return self.json_columns(&name, json.clone(), written);
        }
        let results = if name == "unnest" && arguments.values.len() > 1 {
            arguments.values.into_iter().map(|array| self.call(&name, vec![array])).collect::<Result<_>>()?
        } else {
            vec![self.call_with(&name, arguments)?]
        };
        let mut columns = Vec::new();
        for result in &results {
            let name = match result.sql_type {
                Type::Record(_) => {
                    columns.extend(self.expand_record(result)?);
                    continue;
                }
                _ if VALUE_FUNCTIONS.contains(&name.trim_end_matches("_text")) => "value".into(),
                _ if results.len() == 1 => call.range_name(),
                _ => name.clone(),
            };
            columns.push(Named { name, value: result.clone() });
        }
        if call.has_ordinality {
            columns.push(Named { name: "ordinality".into(), value: self.ordinality(&results)? });
        }
        refuse(&[(
            written.iter().any(|column| column.data_type.is_some()),
            "types in a list of column names",
        )])?;
        if written.len() > columns.len() {
            let message =
                format!("{} has {} columns, but {} names", call.range_name(), columns.len(), written.len());
            return Err(error(sqlstate::INVALID_COLUMN_REFERENCE, message));
        }
        for (column, written) in columns.iter_mut().zip(written) {
            column.name = normalized(&written.name);
        }
        Ok(columns)
    }

    /// The columns that `json_to_record` and its kin take from an object, or from each object of an array.
    fn json_columns(
        &self,
        function: &str,
        json: Typed,
        written: &[ast::TableAliasColumnDef],
    ) -> Result<Vec<Named>> {
        let kind = if function.starts_with("jsonb") { "jsonb" } else { "json" };
        let mut object = self.call(kind, vec![json])?;
        if function.ends_with("set") {
            object = self.call(&format!("{kind}_array_elements"), vec![object])?;
        }
        let mut columns = Vec::new();
        for column in written {
            let Some(written_type) = &column.data_type else { break };
            let name = normalized(&column.name);
            let sql_type = self.type_named(written_type)?;
            refuse(&[(sql_type.item().is_some(), "array as a column of JSON: read it as jsonb")])?;
            let key = Typed::new(lit(name.clone()), Type::Text);
            let text = self.call("->>", vec![object.clone(), key.clone()])?;
            let mut value = text.clone();
            if matches!(sql_type, Type::Json | Type::Jsonb) {
                value = self.call("->", vec![object.clone(), key])?;
                value.expr = when(text.expr.is_not_null(), value.expr).end()?;
            }
            columns.push(Named { name, value: self.written_cast(value, written_type)? });
        }
        if columns.is_empty() || columns.len() < written.len() {
            return Err(error(
                sqlstate::SYNTAX_ERROR,
                format!("{function} needs columns with types, as in AS t (id int)"),
            ));
        }
        Ok(columns)
    }

    /// The number of each row of `results`, which advance together.
    fn ordinality(&self, results: &[Typed]) -> Result<Typed> {
        let mut numbers = Vec::new();
        for result in results {
            let Expr::Unnest(set) = &result.expr else { return Ok(Typed::new(lit(1_i64), Type::Int8)) };
            refuse(&[(
                matches!(*set.expr, Expr::Unnest(_)),
                "WITH ORDINALITY for an array of several dimensions",
            )])?;
            let list = Typed::new(set.expr.as_ref().clone(), result.sql_type.clone().array());
            numbers.push(Typed::new(
                Expr::Unnest(Unnest::new(self.call("ordinality", vec![list])?.expr)),
                Type::Int8,
            ));
        }
        self.coalesce(numbers)
    }

    /// Each row of `input` with the rows that `call` gives for it. The names are only those of `call`.
    pub(super) fn function_rows(
        &mut self,
        input: LogicalPlan,
        call: &FunctionItem<'_>,
        mut columns: Vec<Named>,
    ) -> Result<Rows> {
        let mut exprs: Vec<Expr> = input.schema().columns().into_iter().map(Expr::Column).collect();
        let expanded = self.expand_sets(
            input,
            &mut columns.iter_mut().map(|column| &mut column.value.expr).collect::<Vec<_>>(),
        )?;
        let name = call.range_name();
        if exprs.is_empty() {
            return Ok(scalar_if_single(self.rows_named(relation_of(expanded, columns)?, &name)?));
        }
        let qualifier = self.new_qualifier(&name);
        for position in 0..columns.len() {
            let is_repeated =
                columns[..position].iter().any(|earlier| earlier.name == columns[position].name);
            let column = &mut columns[position];
            let own_name =
                if is_repeated { format!("{}#{}", column.name, position + 1) } else { column.name.clone() };
            let reference = Expr::Column(Column::new(Some(qualifier.clone()), &own_name));
            exprs.push(
                std::mem::replace(&mut column.value.expr, reference)
                    .alias_qualified(Some(qualifier.clone()), own_name),
            );
        }
        let plan = LogicalPlan::Projection(Projection::try_new(exprs, Arc::new(expanded))?);
        self.columns.add(plan.schema());
        let range = Range { name, columns: columns.clone(), presence: None, is_scalar: columns.len() == 1 };
        Ok(Rows { plan, names: Namespace { ranges: vec![range], columns } })
    }
}
