//! Joins, with `ON`, `USING` and `NATURAL`, and lateral ones.

use std::sync::Arc;

use datafusion_common::tree_node::TreeNode;
use datafusion_common::{JoinConstraint as PlanConstraint, NullEquality};
use datafusion_expr::utils::conjunction;
use datafusion_expr::{Expr, Join, JoinType, LogicalPlan, Operator, lit};
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::Rows;
use super::functions::{FunctionItem, relation_of, scalar_if_single};
use crate::bind::errors::{error, position_of_name, unsupported};
use crate::bind::expr::subquery;
use crate::bind::query::{Restricted, filter, one_row, project};
use crate::bind::scope::{Namespace, Scope, find_column, outer_references};
use crate::bind::types::Purpose;
use crate::bind::{Binder, Named, Relation, normalized};
use crate::{Result, sqlstate};

fn kind_of(operator: &JoinOperator) -> Result<(JoinType, &JoinConstraint)> {
    use JoinOperator::*;
    Ok(match operator {
        Join(on) | Inner(on) | CrossJoin(on) => (JoinType::Inner, on),
        Left(on) | LeftOuter(on) => (JoinType::Left, on),
        Right(on) | RightOuter(on) => (JoinType::Right, on),
        FullOuter(on) => (JoinType::Full, on),
        Semi(on) | LeftSemi(on) => (JoinType::LeftSemi, on),
        RightSemi(on) => (JoinType::RightSemi, on),
        Anti(on) | LeftAnti(on) => (JoinType::LeftAnti, on),
        RightAnti(on) => (JoinType::RightAnti, on),
        _ => return Err(unsupported("join of this kind: write JOIN LATERAL")),
    })
}

/// A function is lateral whether or not it says so.
fn is_lateral(factor: &TableFactor) -> bool {
    matches!(factor, TableFactor::Derived { lateral: true, .. })
        || matches!(FunctionItem::of(factor), Ok(Some(_)))
}

/// Whether `item` has a lateral part, and gives the same rows if its parts are joined to the earlier items one by one.
pub(super) fn may_read_earlier_items(item: &ast::TableWithJoins) -> bool {
    let keeps_left =
        |join: &ast::Join| matches!(kind_of(&join.join_operator), Ok((JoinType::Inner | JoinType::Left, _)));
    item.joins.iter().all(keeps_left)
        && item.joins.iter().map(|join| &join.relation).chain([&item.relation]).any(is_lateral)
}

fn joined(
    left: LogicalPlan,
    right: LogicalPlan,
    join_type: JoinType,
    condition: Option<Expr>,
) -> Result<LogicalPlan> {
    let condition = condition.or((join_type != JoinType::Inner).then(|| lit(true)));
    Ok(LogicalPlan::Join(Join::try_new(
        Arc::new(left),
        Arc::new(right),
        Vec::new(),
        condition,
        join_type,
        PlanConstraint::On,
        NullEquality::NullEqualsNothing,
        false,
    )?))
}

/// The names that both sides have.
///
/// PostgreSQL does not pair names that differ in case, though in a file they are one name. Such a pair is refused.
fn natural_keys(left: &Namespace, right: &Namespace) -> Result<Vec<String>> {
    let has = |side: &Namespace, name: &str| side.columns.iter().any(|column| column.name == name);
    let mut keys = Vec::new();
    for own in &left.columns {
        let is_alike = |other: &&Named| other.name.eq_ignore_ascii_case(&own.name) && !has(left, &other.name);
        if has(right, &own.name) {
            keys.push(own.name.clone());
        } else if let Some(other) = right.columns.iter().find(is_alike) {
            let message = format!(
                "the columns {} and {} of a NATURAL JOIN differ only in case: write USING or ON",
                own.name, other.name
            );
            return Err(error(sqlstate::AMBIGUOUS_COLUMN, message));
        }
    }
    Ok(keys)
}

pub(super) fn cross(mut left: Rows, right: Rows) -> Result<Rows> {
    left.names.extend(right.names)?;
    Ok(Rows { plan: joined(left.plan, right.plan, JoinType::Inner, None)?, names: left.names })
}

impl Binder<'_> {
    /// `earlier` has the names of the items of `FROM` that are in the plan of `left`, and that `ON` cannot use.
    pub(in crate::bind) fn join(
        &mut self,
        left: Rows,
        earlier: &Namespace,
        join: &ast::Join,
        outer: Option<&Scope<'_>>,
    ) -> Result<Rows> {
        let (join_type, constraint) = kind_of(&join.join_operator)?;
        self.join_factor(left, earlier, &join.relation, join_type, constraint, outer)
    }

    pub(super) fn join_factor(
        &mut self,
        left: Rows,
        earlier: &Namespace,
        factor: &TableFactor,
        join_type: JoinType,
        constraint: &JoinConstraint,
        outer: Option<&Scope<'_>>,
    ) -> Result<Rows> {
        let right = if is_lateral(factor) {
            let mut visible = earlier.clone();
            visible.extend(left.names.clone())?;
            let scope = Scope::new(&visible, outer);
            // The rows of a function need no join: they are made from each row of the left side.
            if let (Some(call), JoinType::Inner) = (FunctionItem::of(factor)?, join_type) {
                let columns = self.function_columns(&call, &scope)?;
                if self.reads(&columns, &left.plan)? {
                    let right = self.function_rows(left.plan, &call, columns)?;
                    let (names, condition) =
                        self.constrain(left.names, right.names, join_type, constraint, outer)?;
                    return Ok(Rows { plan: filter(right.plan, condition)?, names });
                }
            }
            self.lateral(factor, &left.plan, join_type, &scope)?
        } else {
            self.factor(factor, outer)?
        };
        let (names, condition) = self.constrain(left.names, right.names, join_type, constraint, outer)?;
        Ok(Rows { plan: joined(left.plan, right.plan, join_type, condition)?, names })
    }

    /// Whether any of `columns` depends on a row of `input`.
    fn reads(&self, columns: &[Named], input: &LogicalPlan) -> Result<bool> {
        let is_read = |part: &Expr| match part {
            Expr::Column(_) => Ok(true),
            Expr::ScalarSubquery(inner) => Ok(!outer_references(&inner.subquery, input.schema())?.is_empty()),
            Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_) => Ok(true),
            _ => Ok(false),
        };
        for column in columns {
            if column.value.expr.exists(is_read)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// An item that may read the rows of `left`, whose names `scope` has. It is marked as a subquery if it does.
    fn lateral(
        &mut self,
        factor: &TableFactor,
        left: &LogicalPlan,
        join_type: JoinType,
        scope: &Scope<'_>,
    ) -> Result<Rows> {
        let (mut relation, alias, name): (Relation, _, _) = match (factor, FunctionItem::of(factor)?) {
            (_, Some(call)) => {
                let mut columns =
                    self.function_columns(&call, &Scope::new(&Namespace::default(), Some(scope)))?;
                let mut exprs: Vec<_> = columns.iter_mut().map(|column| &mut column.value.expr).collect();
                let plan = self.expand_sets(one_row(), &mut exprs)?;
                (relation_of(plan, columns)?, None, call.range_name())
            }
            (TableFactor::Derived { subquery, alias, sample: None, .. }, _) => {
                (self.query(subquery, Some(scope))?, alias.as_ref(), String::new())
            }
            _ => return self.factor(factor, scope.outer),
        };
        if !outer_references(&relation.plan, left.schema())?.is_empty() {
            if !matches!(join_type, JoinType::Inner | JoinType::Left) {
                let message = "a lateral item that reads the left side needs an inner or a left join";
                return Err(error(sqlstate::INVALID_COLUMN_REFERENCE, message));
            }
            // An alias would put a projection on top to tell equal names apart.
            let unique = relation.values().into_iter().enumerate().map(|(position, column)| {
                let is_repeated =
                    relation.columns[..position].iter().any(|(earlier, _)| *earlier == column.name);
                (
                    if is_repeated { format!("{}#{}", column.name, position + 1) } else { column.name },
                    column.value.expr,
                )
            });
            let unique: Vec<_> = unique.collect();
            if unique
                .iter()
                .zip(relation.plan.schema().fields())
                .any(|((name, _), field)| name != field.name())
            {
                relation.plan = project(relation.plan, unique)?;
            }
            relation.plan = LogicalPlan::Subquery(subquery(relation.plan));
        }
        let rows = self.aliased(relation, alias, &name)?;
        Ok(if name.is_empty() { rows } else { scalar_if_single(rows) })
    }

    /// The names after a join, and its condition.
    fn constrain(
        &mut self,
        left: Namespace,
        right: Namespace,
        join_type: JoinType,
        constraint: &JoinConstraint,
        outer: Option<&Scope<'_>>,
    ) -> Result<(Namespace, Option<Expr>)> {
        let mut both = left.clone();
        both.extend(right.clone())?;
        let condition = match constraint {
            JoinConstraint::None => None,
            JoinConstraint::On(written) => {
                self.restricted_condition(Some(written), Restricted::ALL, "ON", &Scope::new(&both, outer))?
            }
            JoinConstraint::Natural => {
                let keys = natural_keys(&left, &right)?;
                self.merge_keys(&keys, [&left, &right], join_type, &mut both)?
            }
            JoinConstraint::Using(written) => {
                let keys: Vec<_> =
                    written.iter().filter_map(|name| name.0.last()?.as_ident().map(normalized)).collect();
                self.merge_keys(&keys, [&left, &right], join_type, &mut both)
                    .map_err(|failure| failure.or_position(written.first().and_then(position_of_name)))?
            }
        };
        let names = match join_type {
            JoinType::LeftSemi | JoinType::LeftAnti => left,
            JoinType::RightSemi | JoinType::RightAnti => right,
            _ => both,
        };
        Ok((names, condition))
    }

    /// The condition of `USING (keys)`. In `both`, each key becomes one column, before all others.
    fn merge_keys(
        &self,
        keys: &[String],
        sides: [&Namespace; 2],
        join_type: JoinType,
        both: &mut Namespace,
    ) -> Result<Option<Expr>> {
        let mut merged = Vec::new();
        let mut tests = Vec::new();
        for key in keys {
            let find = |side: &'_ Namespace, which: &str| -> Result<Named> {
                find_column(&side.columns, key)?.cloned().ok_or_else(|| {
                    error(
                        sqlstate::UNDEFINED_COLUMN,
                        format!("the {which} side of the join has no column {key}"),
                    )
                })
            };
            let left = find(sides[0], "left")?;
            let right = find(sides[1], "right")?;
            let count = both.columns.len();
            both.columns.retain(|column| {
                column.value.expr != left.value.expr && column.value.expr != right.value.expr
            });
            if both.columns.len() == count {
                return Err(error(sqlstate::SYNTAX_ERROR, format!("USING names {key} twice")));
            }
            tests.push(self.compare(left.value.clone(), Operator::Eq, right.value.clone())?);
            let mut pair = [left.value, right.value];
            self.unify(&mut pair, Purpose::Result, "USING")?;
            let value = match (join_type, pair) {
                (JoinType::Full, pair) => self.coalesce(pair.into())?,
                (JoinType::Right, [_, right]) => right,
                (_, [left, _]) => left,
            };
            merged.push(Named { name: left.name, value });
        }
        both.columns.splice(0..0, merged);
        Ok(conjunction(tests))
    }
}
