//! `WITH` and `WITH RECURSIVE`.
//!
//! A CTE is bound once, and each reference gets that same plan. So all references have the same calls of volatile
//! functions, by which a later pass knows to evaluate them once.

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion_expr::{LogicalPlan, RecursiveQuery};
use kelir_functions::Type;
use kelir_functions::comparison::needs_equality_key;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::ordering::Tail;
use super::stages::project;
use crate::bind::errors::{error, refuse, syntax_error};
use crate::bind::from::rename_columns;
use crate::bind::scope::Scope;
use crate::bind::types::can_coerce;
use crate::bind::{Binder, Relation, normalized};
use crate::{Error, Position, Result, sqlstate};

pub(in crate::bind) struct Cte {
    pub name: String,
    pub relation: Relation,
    pub references: usize,
}

/// The type that a column keeps through all steps of a recursion, during which a `numeric` may change its scale.
fn recursive_type(first: &Type) -> Type {
    match first {
        Type::Unknown => Type::Text,
        Type::Array(item) => recursive_type(item).array(),
        number if number.is_numeric() => Type::NUMERIC,
        other => other.clone(),
    }
}

/// A column of the work table. Its metadata tells `UNION` how to compare a type that is held as text.
fn work_field(first: &Field, sql_type: &Type) -> Field {
    let field = Field::new(first.name(), first.data_type().clone(), true);
    if matches!(sql_type, Type::Other(_)) { field } else { field.with_metadata(sql_type.metadata()) }
}

/// Whether it is a record whose equality depends on types that no metadata tells.
fn hides_keys(sql_type: &Type) -> bool {
    matches!(sql_type, Type::Record(_))
        && sql_type.contains(&|field| field.is_held_as_text() && needs_equality_key(field))
}

impl Binder<'_> {
    pub(super) fn add_ctes(&mut self, with: &ast::With, outer: Option<&Scope<'_>>) -> Result<()> {
        let first = self.ctes.len();
        for cte in &with.cte_tables {
            let name = normalized(&cte.alias.name);
            let located = |failure: Error| failure.or_position(Position::of(cte.alias.name.span.start));
            if self.ctes[first..].iter().any(|earlier| earlier.name == name) {
                return Err(located(error(sqlstate::DUPLICATE_ALIAS, format!("WITH names {name} twice"))));
            }
            let relation =
                if with.recursive { self.recursive(cte, outer) } else { self.query(&cte.query, outer) };
            let relation =
                relation.and_then(|relation| rename_columns(relation, &cte.alias)).map_err(located)?;
            self.ctes.push(Cte { name, relation, references: 0 });
        }
        Ok(())
    }

    /// A CTE of `WITH RECURSIVE`, which need not refer to itself.
    fn recursive(&mut self, cte: &ast::Cte, outer: Option<&Scope<'_>>) -> Result<Relation> {
        let query = &cte.query;
        let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } = &*query.body
        else {
            return self.query(query, outer);
        };
        let visible_ctes = self.ctes.len();
        if let Some(with) = &query.with {
            self.add_ctes(with, outer)?;
        }
        let name = normalized(&cte.alias.name);
        let written_start = self.body(left, &Tail::default(), outer)?;
        let mut columns = rename_columns(written_start.clone(), &cte.alias)?.columns;
        for (_, sql_type) in &mut columns {
            *sql_type = recursive_type(sql_type);
        }
        let start = self.conformed(written_start.clone(), &columns)?;
        let fields = start.schema().fields().iter().zip(&columns);
        let fields: Vec<_> = fields.map(|(field, (_, sql_type))| work_field(field, sql_type)).collect();
        let table_name = self.new_qualifier(&format!("{name} so far")).to_string();
        let plan = self.session.work_table(&table_name, Arc::new(Schema::new(fields)))?;
        self.ctes.push(Cte { name, relation: Relation { plan, columns: columns.clone() }, references: 0 });
        let step = self.body(right, &Tail::default(), outer)?;
        let references = self.ctes.pop().map_or(0, |own| own.references);
        self.ctes.truncate(visible_ctes);
        let tail = self.tail(query, outer)?;
        if references == 0 {
            let both = self.set_operation(written_start, SetOperator::Union, *set_quantifier, step)?;
            return self.order_relation(both, &tail, outer);
        }
        if references > 1 {
            return Err(error(
                sqlstate::INVALID_RECURSION,
                "a recursive query can refer to itself only once",
            ));
        }
        let has_tail = query.order_by.is_some() || query.limit_clause.is_some() || query.fetch.is_some();
        refuse(&[(
            has_tail,
            "ORDER BY, LIMIT or OFFSET in a recursive query: put it in the query that reads it",
        )])?;
        let step = self.conformed(step, &columns)?;
        let is_distinct = *set_quantifier != SetQuantifier::All;
        refuse(&[(
            is_distinct && columns.iter().any(|(_, sql_type)| sql_type.contains(&hides_keys)),
            "a recursive UNION of records with numeric, citext or jsonb fields: use UNION ALL, or a column for each",
        )])?;
        let mut start = Relation { plan: start, columns: columns.clone() };
        // The optimizer drops a recursive term that has no rows, and the work table's metadata with it.
        if is_distinct && columns.iter().any(|(_, sql_type)| needs_equality_key(sql_type)) {
            start = self.distinct(start)?;
        }
        let recursion =
            RecursiveQuery::try_new(table_name, Arc::new(start.plan), Arc::new(step), is_distinct)?;
        Ok(Relation { plan: LogicalPlan::RecursiveQuery(recursion), columns })
    }

    /// The rows of one term of a recursive query, with exactly these columns.
    fn conformed(&mut self, term: Relation, columns: &[(String, Type)]) -> Result<LogicalPlan> {
        if term.columns.len() != columns.len() {
            return Err(syntax_error("both sides of UNION need the same number of columns"));
        }
        let term = self.qualified(term, "term")?;
        let mut exprs = Vec::new();
        for (column, (name, sql_type)) in term.values().into_iter().zip(columns) {
            let own = &column.value.sql_type;
            let are_integers = own.is_integer() && sql_type.is_integer();
            if !are_integers && !can_coerce(own, sql_type) {
                let message = format!(
                    "the column {name} of a recursive query starts as {sql_type}, and then is {own}: cast its first value"
                );
                return Err(error(sqlstate::DATATYPE_MISMATCH, message));
            }
            exprs.push((name.clone(), self.canonical(self.coerce(column.value, sql_type)?)?.expr));
        }
        project(term.plan, exprs)
    }
}
