//! Plans `USING` and `NATURAL` joins, which give one *merged* column for each pair of keys.
//!
//! DataFusion keeps both columns, and lets `*` or the bare name mean one of them, which an outer join may have
//! filled with NULL. So each such join is put in brackets with a marker as their alias, and planned here:
//!
//! ```text
//! a FULL JOIN b USING (k)    =>    Projection CASE WHEN a.k IS NULL THEN b.k ELSE a.k END AS k, …
//!                                    Full Join a.k = b.k
//! ```
//!
//! If the query also names `a.k`, that column stays, and the statement is planned again with `*` expanded and the bare
//! keys qualified. A join with `ON` is left to DataFusion.

mod columns;
mod join;
mod scopes;

use std::collections::BTreeMap;
use std::mem;

use datafusion_common::{Result, internal_err};
use datafusion_expr::LogicalPlan;
use datafusion_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use parking_lot::Mutex;
use sqlparser::ast::{self, JoinConstraint, TableFactor, TableWithJoins};

use self::columns::Columns;
use self::scopes::{FROM_MARK, JOIN_MARK, Scope, scope_of, using_constraint};
use crate::Error;
use crate::limits::STACK_PER_LEVEL;
use crate::rewrite::selects::{normalized, rewrite_each};

/// Plans the marked joins of one statement.
#[derive(Debug)]
pub(super) struct UsingJoins {
    scopes: Vec<Scope>,
    /// The columns of each scope that the planner has reached in this round.
    columns: Mutex<BTreeMap<usize, Columns>>,
}

fn key_name(name: &ast::ObjectName) -> Result<String> {
    match &name.0[..] {
        [ast::ObjectNamePart::Identifier(name)] => Ok(normalized(name)),
        _ => {
            Err(Error::Query(format!("USING takes names of columns without their table, but not {name}"))
                .into())
        }
    }
}

fn plan_joins(joins: Box<TableWithJoins>, context: &mut dyn RelationPlannerContext) -> Result<LogicalPlan> {
    let stack = STACK_PER_LEVEL * 2;
    let joins = TableFactor::NestedJoin { table_with_joins: joins, alias: None };
    stacker::maybe_grow(stack, 4 * stack, || context.plan(joins))
}

impl UsingJoins {
    /// Marks the joins of `statement`.
    pub fn of(statement: &mut ast::Statement) -> crate::Result<Self> {
        Ok(Self { scopes: scopes::mark(statement)?, columns: Mutex::default() })
    }

    /// Calls `planner`, which must use this for its relations, until no `FROM` shows any new column.
    pub fn plan(
        &self,
        statement: ast::Statement,
        planner: impl Fn(ast::Statement) -> crate::Result<LogicalPlan>,
    ) -> crate::Result<LogicalPlan> {
        if self.scopes.is_empty() {
            return planner(statement);
        }
        let mut known = BTreeMap::<usize, Columns>::new();
        // A `FROM` is right once those inside it are, so each round settles at least one.
        for _ in 0..=self.scopes.len() {
            let mut expanded = statement.clone();
            rewrite_each(&mut expanded, |select, order| {
                let scope = select.from.first().and_then(|from| scope_of(&from.relation, FROM_MARK));
                scope.and_then(|scope| known.get(&scope)).map_or(Ok(()), |known| known.expand(select, order))
            })?;
            let planned = planner(expanded);
            let before = known.clone();
            known.extend(mem::take(&mut *self.columns.lock()));
            known.retain(|_, columns| !columns.hidden.is_empty());
            if known == before {
                return planned;
            }
        }
        Err(Error::Query("the keys of a join with USING or NATURAL cannot be told apart: write ON".into()))
    }

    fn plan_join(
        &self,
        scope: usize,
        mut joins: Box<TableWithJoins>,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<LogicalPlan> {
        let last = joins.joins.last_mut().and_then(|last| using_constraint(&mut last.join_operator));
        let always = JoinConstraint::On(ast::Expr::value(ast::Value::Boolean(true)));
        let names = match last.map(|constraint| mem::replace(constraint, always)) {
            Some(JoinConstraint::Using(names)) => Some(names.iter().map(key_name).collect::<Result<_>>()?),
            _ => None,
        };
        match (plan_joins(joins, context)?, self.scopes.get(scope)) {
            (LogicalPlan::Join(join), Some(named)) => {
                join::merge(join, names, named, &mut self.columns.lock().entry(scope).or_default().hidden)
            }
            _ => internal_err!("marked brackets hold no join"),
        }
    }
}

impl RelationPlanner for UsingJoins {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let plan = match (scope_of(&relation, JOIN_MARK), scope_of(&relation, FROM_MARK), relation) {
            (Some(scope), _, TableFactor::NestedJoin { table_with_joins, .. }) => {
                self.plan_join(scope, table_with_joins, context)?
            }
            (_, Some(scope), TableFactor::NestedJoin { table_with_joins, .. }) => {
                let plan = plan_joins(table_with_joins, context)?;
                let mut all = self.columns.lock();
                let Columns { visible, hidden } = all.entry(scope).or_default();
                visible.extend(plan.schema().columns().into_iter().filter(|column| !hidden.contains(column)));
                plan
            }
            (.., other) => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, None))))
    }
}
