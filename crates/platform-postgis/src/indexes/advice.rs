//! The indexes that might help a query, as proposals for `explain`.
//!
//! A proposal need not be a good one. It is reported only if a plan with that index is much cheaper.

use std::any::Any;
use std::sync::Arc;

use kelir_core::Expr;
use kelir_core::plugin::functions::comparison::ComparisonFunction;
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::split_conjunction;
use kelir_core::plugin::{Adviser, Planner, Proposal, Source, common, scanned_source};

use super::spelling::{b_tree_key, spatial_key};
use super::{Collation, Term};
use crate::IndexKind;
use crate::catalog::Table;
use crate::ordered_scan::extreme_of;
use crate::sargable::{as_compared, compares_order, searched_operand};

/// A B-tree refuses a value of about 2,700 bytes, and a column of this mean width may well have one.
const MAX_KEY_BYTES: f64 = 256.0;

/// The table under an operator that only filters it and computes columns from it.
struct Origin<'a> {
    source: &'a Arc<dyn Source>,
    table: &'a Table,
    plan: &'a LogicalPlan,
    /// The operator's columns.
    columns: Vec<Option<Term>>,
}

impl<'a> Origin<'a> {
    fn of(plan: &'a LogicalPlan) -> Option<Self> {
        if let Some((source, columns)) = scanned_source(plan) {
            let table = (source.as_ref() as &dyn Any).downcast_ref()?;
            let columns = columns.into_iter().map(|i| Some(Term::Column(i))).collect();
            return Some(Self { source, table, plan, columns });
        }
        let [input] = plan.inputs()[..] else { return None };
        let below = Self::of(input)?;
        let columns = match plan {
            LogicalPlan::Projection(projection) => {
                projection.expr.iter().map(|expr| below.term(expr)).collect()
            }
            LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_) => below.columns,
            LogicalPlan::Extension(_) if plan.schema() == input.schema() => below.columns,
            _ => return None,
        };
        Some(Self { source: below.source, table: below.table, plan, columns })
    }

    /// `expr`, which reads the operator's output.
    fn term(&self, expr: &Expr) -> Option<Term> {
        let schema = self.plan.schema();
        Term::of_expr(expr, &|column: &common::Column| {
            self.columns[schema.maybe_index_of_column(column)?].clone()
        })
    }

    fn b_tree(&self, key: &Expr, by_order: bool) -> Option<Proposal> {
        let key = match as_compared(key, self.plan.schema()) {
            // `compare(price, '2.5') < 0` stands for `price < 2.5`.
            Expr::ScalarFunction(call) if ComparisonFunction::of(&call.func).is_some() => {
                call.args.iter().find(|argument| argument.any_column_refs())?
            }
            other => other,
        };
        let term = self.term(key)?;
        let is_unusable = match term {
            Term::Column(i) => self.table.estimate().columns[i].width > MAX_KEY_BYTES,
            // Under row security, the server searches only by operators and functions that are leakproof.
            _ => self.table.has_row_security,
        };
        if is_unusable {
            return None;
        }
        let (key, collation) = b_tree_key(&term, self.table)?;
        let is_column = term.as_call().is_none();
        let mut element = if is_column { key.clone() } else { format!("({key})") };
        let mut indexed_collation = collation;
        if by_order && !collation.serves_order() {
            element += " COLLATE \"C\"";
            indexed_collation = Collation::C;
        }
        let hypothetical = self.table.with_index(IndexKind::BTree, &key, indexed_collation)?;
        Some(self.proposal(IndexKind::BTree, &format!("({element})"), is_column, hypothetical))
    }

    fn gist(&self, term: &Term, as_geography: bool) -> Option<Proposal> {
        let key = spatial_key(term, as_geography, self.table)?;
        let is_column = term.as_call().is_none() && !as_geography;
        let hypothetical = self.table.with_index(IndexKind::Gist, &key, Collation::NONE)?;
        let element = if is_column { key } else { format!("({key})") };
        Some(self.proposal(IndexKind::Gist, &format!("USING gist ({element})"), is_column, hypothetical))
    }

    fn proposal(
        &self,
        kind: IndexKind,
        definition: &str,
        is_on_column: bool,
        hypothetical: Table,
    ) -> Proposal {
        let table = &self.table.from;
        let mut command = format!("CREATE INDEX ON {table} {definition};");
        // Until then the server has no statistics of the expression, and may not choose the index.
        if !is_on_column {
            command = format!("{command} ANALYZE {table};");
        }
        Proposal {
            description: format!("a {} index on {}", kind.name(), self.table.name()),
            command,
            source: self.source.clone(),
            hypothetical: Arc::new(hypothetical),
        }
    }
}

/// Proposes B-trees on what filters compare, on the keys of joins, and on what is sorted for a limit or an extreme.
pub(crate) struct BTreeAdviser;

impl Adviser for BTreeAdviser {
    fn proposals(&self, plan: &LogicalPlan, _: &Planner<'_>) -> Vec<Proposal> {
        let on = |input: &LogicalPlan, key: &Expr, by_order: bool| Origin::of(input)?.b_tree(key, by_order);
        match plan {
            LogicalPlan::Filter(filter) => {
                let for_term = |term: &Expr| {
                    on(&filter.input, searched_operand(term, filter.input.schema())?, compares_order(term))
                };
                split_conjunction(&filter.predicate).into_iter().filter_map(for_term).collect()
            }
            LogicalPlan::Join(join) => {
                let keys = join.on.iter();
                keys.flat_map(|(left, right)| [on(&join.left, left, false), on(&join.right, right, false)])
                    .flatten()
                    .collect()
            }
            LogicalPlan::Sort(sort) if sort.fetch.is_some() => {
                Vec::from_iter(sort.expr.first().and_then(|key| on(&sort.input, &key.expr, true)))
            }
            LogicalPlan::Aggregate(all) if all.group_expr.is_empty() => {
                all.aggr_expr.iter().filter_map(|call| on(&all.input, extreme_of(call)?, true)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The GiST indexes that might serve a search by `geometry`, which reads the output of `input`.
///
/// Empty unless `input` is a server's table, perhaps under filters and projections.
pub fn spatial_index_proposals(input: &LogicalPlan, geometry: &Expr, is_on_globe: bool) -> Vec<Proposal> {
    // Under row security, the server searches only by operators that are leakproof.
    let Some(origin) = Origin::of(input).filter(|origin| !origin.table.has_row_security) else {
        return Vec::new();
    };
    let Some(term) = origin.term(geometry) else { return Vec::new() };
    let mut proposals = Vec::from_iter(origin.gist(&term, false));
    if is_on_globe {
        proposals.extend(origin.gist(&term, true));
    }
    // A window in another CRS can also search the column's own index.
    if let Some(("st_transform", [operand, ..])) = term.as_call() {
        proposals.extend(origin.gist(operand, false));
    }
    proposals
}
