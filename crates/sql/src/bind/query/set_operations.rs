//! `UNION`, `INTERSECT`, `EXCEPT`, and the removal of duplicate rows.
//!
//! `INTERSECT` is a semi join and `EXCEPT` an anti join, on all columns. With `ALL`, equal rows are numbered on each
//! side, and the number is one more key: the third copy on the left is matched only by a third copy on the right.

use std::sync::Arc;

use datafusion_common::{Column, JoinConstraint, NullEquality, ScalarValue};
use datafusion_expr::{Aggregate, Distinct, Expr, ExprSchemable, Join, JoinType, LogicalPlan, Union};
use datafusion_functions_aggregate::expr_fn::min;
use datafusion_functions_window::row_number::row_number_udwf;
use kelir_functions::Type;
use kelir_functions::comparison::{equality_key, needs_equality_key};
use sqlparser::ast::{SetOperator, SetQuantifier};

use super::ordering::with_rank;
use super::stages::project;
use crate::Result;
use crate::bind::errors::syntax_error;
use crate::bind::types::Purpose;
use crate::bind::{Binder, Named, Relation, Typed};

pub(super) fn union(inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Union(Union::try_new_with_loose_types(inputs.into_iter().map(Arc::new).collect())?))
}

/// Gives both sides the columns of either, in one order. A side that lacks one has NULL there.
fn match_by_name(left: &mut Vec<Named>, right: &mut Vec<Named>) {
    let null = |name: &str| Named {
        name: name.into(),
        value: Typed::new(Expr::Literal(ScalarValue::Null, None), Type::Unknown),
    };
    for column in right.iter() {
        if left.iter().all(|own| own.name != column.name) {
            left.push(null(&column.name));
        }
    }
    let counterpart = |column: &Named| {
        right.iter().find(|own| own.name == column.name).cloned().unwrap_or(null(&column.name))
    };
    *right = left.iter().map(counterpart).collect();
}

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        left: Relation,
        op: SetOperator,
        quantifier: SetQuantifier,
        right: Relation,
    ) -> Result<Relation> {
        let by_name = matches!(
            quantifier,
            SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName
        );
        let keeps_duplicates = matches!(quantifier, SetQuantifier::All | SetQuantifier::AllByName);
        let [left, right] = self.alike(left, right, by_name, &op.to_string())?;
        let combined = match op {
            SetOperator::Union => {
                Relation { plan: union(vec![left.plan, right.plan])?, columns: left.columns }
            }
            SetOperator::Intersect => self.matched(left, right, JoinType::LeftSemi, keeps_duplicates)?,
            SetOperator::Except | SetOperator::Minus => {
                self.matched(left, right, JoinType::LeftAnti, keeps_duplicates)?
            }
        };
        if keeps_duplicates { Ok(combined) } else { self.distinct(combined) }
    }

    /// Both sides with the names of the left one, and the same types.
    fn alike(
        &mut self,
        left: Relation,
        right: Relation,
        by_name: bool,
        place: &str,
    ) -> Result<[Relation; 2]> {
        let mut left_values = left.values();
        let mut right_values = right.values();
        if by_name {
            match_by_name(&mut left_values, &mut right_values);
        }
        if left_values.len() != right_values.len() {
            let counts = format!("{} and {}", left_values.len(), right_values.len());
            return Err(syntax_error(format!(
                "both sides of {place} need the same number of columns, but have {counts}"
            )));
        }
        // The two sides may have columns of one name, so each is typed by itself.
        let mut columns = Vec::new();
        for (left, right) in left_values.iter().zip(&right_values) {
            let mut pair = [left, right]
                .map(|side| Typed::new(Expr::Literal(ScalarValue::Null, None), side.value.sql_type.clone()));
            if pair.iter().all(|side| side.sql_type == Type::Unknown) {
                columns.push((left.name.clone(), Type::Unknown));
                continue;
            }
            columns.push((left.name.clone(), self.unify(&mut pair, Purpose::Result, place)?));
        }
        let storages = |side: &Relation, values: &[Named]| -> Vec<_> {
            let storage = |column: &Named| column.value.expr.get_type(side.plan.schema()).ok();
            values.iter().map(storage).collect()
        };
        let differs: Vec<bool> = storages(&left, &left_values)
            .into_iter()
            .zip(storages(&right, &right_values))
            .map(|(left, right)| left != right)
            .collect();
        let mut convert = |side: Relation, values: Vec<Named>| -> Result<Relation> {
            self.columns.add(side.plan.schema());
            let mut exprs = Vec::new();
            for (position, (column, (name, sql_type))) in values.into_iter().zip(&columns).enumerate() {
                let mut value = self.coerce(column.value, sql_type)?;
                if differs[position] && !matches!(sql_type, Type::Other(_) | Type::Unknown) {
                    value = self.canonical(value)?;
                }
                let is_repeated = columns[..position].iter().any(|(earlier, _)| earlier == name);
                exprs.push((
                    if is_repeated { format!("{name}#{}", position + 1) } else { name.clone() },
                    value.expr,
                ));
            }
            let is_unchanged = exprs.len() == side.columns.len()
                && exprs
                    .iter()
                    .zip(side.plan.schema().columns())
                    .all(|((name, expr), own)| *name == own.name && expr.try_as_col() == Some(&own));
            let plan = if is_unchanged { side.plan } else { project(side.plan, exprs)? };
            Ok(Relation { plan, columns: columns.clone() })
        };
        Ok([convert(left, left_values)?, convert(right, right_values)?])
    }

    /// The rows of `left` that `right` has, or lacks.
    fn matched(
        &mut self,
        left: Relation,
        right: Relation,
        join_type: JoinType,
        counts_copies: bool,
    ) -> Result<Relation> {
        let left = self.qualified(left, "left")?;
        let right = self.qualified(right, "right")?;
        let keyed = |side: &Relation| -> Result<(LogicalPlan, Vec<Expr>)> {
            let values = side.values().into_iter();
            let mut keys: Vec<_> =
                values.map(|column| equality_key(column.value.expr, &column.value.sql_type)).collect();
            if !counts_copies {
                return Ok((side.plan.clone(), keys));
            }
            let (plan, copy) = with_rank(side.plan.clone(), row_number_udwf(), keys.clone(), Vec::new())?;
            keys.push(copy);
            Ok((plan, keys))
        };
        let (left_plan, left_keys) = keyed(&left)?;
        let (right_plan, right_keys) = keyed(&right)?;
        let join = Join::try_new(
            Arc::new(left_plan),
            Arc::new(right_plan),
            left_keys.into_iter().zip(right_keys).collect(),
            None,
            join_type,
            JoinConstraint::On,
            NullEquality::NullEqualsNull,
            false,
        )?;
        let kept = left.values().into_iter().map(|column| (column.name, column.value.expr)).collect();
        Ok(Relation { plan: project(LogicalPlan::Join(join), kept)?, columns: left.columns })
    }

    /// One of each set of equal rows.
    pub(super) fn distinct(&mut self, relation: Relation) -> Result<Relation> {
        if !relation.columns.iter().any(|(_, sql_type)| needs_equality_key(sql_type)) {
            return Ok(Relation {
                plan: LogicalPlan::Distinct(Distinct::All(Arc::new(relation.plan))),
                ..relation
            });
        }
        let mut keys = Vec::new();
        let mut calls = Vec::new();
        let mut outputs = Vec::new();
        for Named { name, value } in relation.values() {
            if !needs_equality_key(&value.sql_type) {
                keys.push(value.expr.clone());
                outputs.push((name, value.expr));
                continue;
            }
            let shown = self.new_name("value");
            keys.push(equality_key(value.expr.clone(), &value.sql_type).alias(self.new_name("key")));
            calls.push(min(value.expr).alias(&shown));
            outputs.push((name, Expr::Column(Column::from_name(shown))));
        }
        let groups = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(relation.plan), keys, calls)?);
        Ok(Relation { plan: project(groups, outputs)?, columns: relation.columns })
    }
}
