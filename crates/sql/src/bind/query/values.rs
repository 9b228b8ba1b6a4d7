//! `VALUES`. Rows that read a subquery or an outer row become a union of one-row projections.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};
use datafusion_common::{DFSchema, ScalarValue};
use datafusion_expr::{Expr, LogicalPlan, Values};
use kelir_functions::Type;
use sqlparser::ast;

use super::set_operations::union;
use super::stages::{Restricted, forbid, one_row, project};
use crate::Result;
use crate::bind::errors::syntax_error;
use crate::bind::scope::{Namespace, Scope};
use crate::bind::types::Purpose;
use crate::bind::{Binder, Relation};
use crate::tree::is_self_contained;

impl Binder<'_> {
    pub(super) fn values(&mut self, written: &ast::Values, outer: Option<&Scope<'_>>) -> Result<Relation> {
        let width = written.rows.first().map_or(0, |row| row.content.len());
        if width == 0 || written.rows.iter().any(|row| row.content.len() != width) {
            return Err(syntax_error("all rows of VALUES need the same number of values, and at least one"));
        }
        let names = Namespace::default();
        let scope = Scope::new(&names, outer);
        let mut rows = vec![Vec::new(); written.rows.len()];
        let mut columns = Vec::new();
        let mut fields = Vec::new();
        for position in 0..width {
            let mut cells = self.exprs(written.rows.iter().map(|row| &row.content[position]), &scope)?;
            let is_untyped = cells.iter().all(|cell| cell.sql_type == Type::Unknown);
            let sql_type = self.unify(&mut cells, Purpose::Result, "VALUES")?;
            let name = format!("column{}", position + 1);
            let mut storage = DataType::Null;
            for (row, mut cell) in rows.iter_mut().zip(cells) {
                forbid(&cell.expr, Restricted::ALL, "VALUES")?;
                let own = self.storage(&cell)?;
                // A quoted literal beside a plugin's type must be read here, since a column has one Arrow type.
                if matches!(sql_type, Type::Other(_)) && own != sql_type.data_type() {
                    cell = self.cast(cell, &sql_type)?;
                    storage = sql_type.data_type();
                } else if storage.is_null() {
                    storage = own;
                }
                row.push(cell.expr);
            }
            for row in &mut rows {
                if row[position].as_literal() == Some(&ScalarValue::Null) {
                    row[position] = Expr::Literal(ScalarValue::try_new_null(&storage)?, None);
                }
            }
            fields.push(Field::new(&name, storage, true));
            columns.push((name, if is_untyped { Type::Unknown } else { sql_type }));
        }
        let plan = if rows.iter().flatten().all(is_self_contained) {
            let schema = DFSchema::from_unqualified_fields(fields.into(), Default::default())?;
            LogicalPlan::Values(Values { schema: Arc::new(schema), values: rows })
        } else {
            let select = |row: Vec<Expr>| {
                project(one_row(), columns.iter().map(|(name, _)| name.clone()).zip(row).collect())
            };
            let mut selects = rows.into_iter().map(select).collect::<Result<Vec<_>>>()?;
            if selects.len() == 1 { selects.remove(0) } else { union(selects)? }
        };
        Ok(Relation { plan, columns })
    }
}
