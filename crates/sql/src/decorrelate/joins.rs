//! Joins within a correlated subquery.

use std::mem::take;

use datafusion_common::{Column, NullEquality, Result};
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{Expr, Join, JoinType, LogicalPlan, Operator, binary_expr};

use super::flat::Flat;
use super::flatten::cannot_be_correlated;
use super::outer::Outer;
use super::plans::{columns_of, joined, or_else, subquery};
use super::references::{
    Scope, contains_joined_subquery, is_correlated, is_lateral, outer_columns, substitute_outer,
};

pub(super) fn is_plain_inner_join(join: &Join) -> bool {
    join.join_type == JoinType::Inner && !is_lateral(join)
}

pub(super) fn has_subquery_in_condition(join: &Join) -> bool {
    let keys = join.on.iter().flat_map(|(left, right)| [left, right]);
    keys.chain(&join.filter).any(contains_joined_subquery)
}

/// The same join with its sides exchanged.
pub(super) fn swapped(join: &Join) -> Result<Join> {
    Join::try_new(
        join.right.clone(),
        join.left.clone(),
        join.on.iter().map(|(left, right)| (right.clone(), left.clone())).collect(),
        join.filter.clone(),
        join.join_type.swap(),
        join.join_constraint,
        join.null_equality,
        false,
    )
}

impl Outer<'_> {
    /// All terms of a join's condition, translated. The sides of a set operation may have the same names.
    pub fn join_terms(&self, join: &Join, left: &Scope, right: &Scope) -> Result<Vec<Expr>> {
        let equals = match join.null_equality {
            NullEquality::NullEqualsNull => Operator::IsNotDistinctFrom,
            NullEquality::NullEqualsNothing => Operator::Eq,
        };
        let mut terms = Vec::new();
        for (left_key, right_key) in &join.on {
            terms.push(binary_expr(
                self.translate(left_key, &[left])?,
                equals,
                self.translate(right_key, &[right])?,
            ));
        }
        for term in join.filter.iter().flat_map(split_conjunction) {
            terms.push(self.translate(term, &[left, right])?);
        }
        Ok(terms)
    }

    pub fn flatten_inner_join(&mut self, join: &Join) -> Result<Flat> {
        let has_subquery = has_subquery_in_condition(join);
        let (left, left_scope) = self.flatten_input(&join.left, has_subquery)?;
        let (right, right_scope) = self.flatten_input(&join.right, has_subquery)?;
        let mut flat = Flat {
            tables: [left.tables, right.tables].concat(),
            lookups: [left.lookups, right.lookups].concat(),
            conditions: [left.conditions, right.conditions].concat(),
            columns: [left.columns, right.columns].concat(),
            order: Vec::new(),
            is_single: left.is_single && right.is_single,
            copies: left.copies.or(right.copies),
        };
        let terms = self.join_terms(join, &left_scope, &right_scope)?;
        self.filter(&mut flat, terms)?;
        Ok(flat)
    }

    /// Any join but a [plain inner one](is_plain_inner_join).
    pub fn flatten_join(&mut self, join: &Join) -> Result<Flat> {
        match join.join_type {
            JoinType::Inner | JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti => {
                self.flatten_left_join(join)
            }
            JoinType::RightSemi | JoinType::RightAnti if !is_lateral(join) => {
                self.flatten_left_join(&swapped(join)?)
            }
            JoinType::Right if !is_lateral(join) => {
                let mut flat = self.flatten_left_join(&swapped(join)?)?;
                flat.columns.rotate_left(join.right.schema().fields().len());
                Ok(flat)
            }
            JoinType::Full if !is_lateral(join) => self.flatten_full_join(join),
            other => Err(cannot_be_correlated(&format!("a {other} join"))),
        }
    }

    /// Gives the left side the outer columns that the rest needs. A correlated right side then depends on the left
    /// side alone: it is a lateral join, which is unnested in its turn.
    fn flatten_left_join(&mut self, join: &Join) -> Result<Flat> {
        let is_read_by_subquery = is_lateral(join) || has_subquery_in_condition(join);
        let (mut flat, left_scope) = self.flatten_input(&join.left, is_read_by_subquery)?;
        let right = self.context.renamed(join.right.as_ref().clone())?;
        let right_columns = columns_of(right.schema());
        let right_scope = Scope::new(join.right.schema(), right_columns.clone());
        let right = substitute_outer(right, &|column| left_scope.find(column))?;
        if outer_columns(&right).iter().any(|column| self.plan.schema().has_column(column)) {
            self.bind(&mut flat)?;
        }
        let terms = self.join_terms(join, &left_scope, &right_scope)?;
        let terms = self.bring_into(&mut flat, terms)?;
        let copy_of = |column: &Column| flat.copies.as_ref()?.find(column);
        let mut right = substitute_outer(right, &copy_of)?;
        if is_correlated(&right) {
            right = LogicalPlan::Subquery(subquery(right));
        }
        flat.tables[0] = joined(flat.tables[0].clone(), right, join.join_type, terms)?;
        if matches!(join.join_type, JoinType::Inner | JoinType::Left) {
            flat.columns.extend(right_columns);
            flat.is_single = false;
        }
        Ok(flat)
    }

    /// Binds both sides, and matches only rows with the same outer row.
    fn flatten_full_join(&mut self, join: &Join) -> Result<Flat> {
        let mut left = self.flatten_to_columns(&join.left)?;
        let mut right = self.flatten_to_columns(&join.right)?;
        let number = self.number()?;
        let left_number = left.localize(number.clone())?;
        let right_number = right.localize(number.clone())?;
        let left_scope = Scope::new(join.left.schema(), left.columns.clone());
        let right_scope = Scope::new(join.right.schema(), right.columns.clone());
        let mut terms = left.localize_all(self.join_terms(join, &left_scope, &right_scope)?)?;
        terms.push(left_number.clone().eq(right_number.clone()));
        Ok(Flat {
            tables: vec![joined(left.tables.remove(0), right.tables.remove(0), JoinType::Full, terms)?],
            conditions: vec![number.eq(or_else(left_number, right_number))],
            columns: [left.columns, right.columns].concat(),
            ..Flat::default()
        })
    }

    /// `plan`, bound and with all its columns in its table, where a join can replace them by NULL.
    fn flatten_to_columns(&mut self, plan: &LogicalPlan) -> Result<Flat> {
        let mut flat = self.flatten(plan)?;
        self.bind(&mut flat)?;
        let columns = take(&mut flat.columns);
        flat.columns = flat.localize_all(columns)?;
        self.context.compute(&mut flat.tables[0], &mut flat.columns)?;
        Ok(flat)
    }
}
