//! Which of a table's indexes the operators above its scan can use, and asking the server where that is in doubt.

use std::hash::Hash;
use std::sync::Arc;

use futures::{FutureExt, TryStreamExt};
use kelir_core::plugin::common::{self, DFSchema};
use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::{conjunction, split_conjunction};
use kelir_core::plugin::{Node, Source};
use kelir_core::{Expr, Result};
use tokio_postgres::{Client, Row};

use super::implication::{helps_to_imply, implies, operator_on, searches};
use super::{Comparisons, Index, Term};
use crate::access::scanned_table;
use crate::connection::{Server, Then};
use crate::transfer::send_rendered;
use crate::{Generator, IndexKind, Relation, Shapes, Sql, TableAccess, Value};

/// A spatial index that can be searched.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct SpatialIndex {
    /// Its method.
    pub kind: IndexKind,
    /// The kinds of geometry that it may hold.
    pub shapes: Shapes,
    /// The fraction of the table's rows that it holds.
    pub share: f64,
}

/// The filters between a table's scan and an operator.
struct Filters<'a> {
    /// The operator's columns.
    columns: Vec<Option<Term>>,
    /// Each filter with its conjuncts.
    all: Vec<(Node<'a>, Vec<(Term, &'a Expr)>)>,
}

impl<'a> Filters<'a> {
    fn up_to(node: Node<'a>) -> Option<Self> {
        if let Some((_, columns)) = scanned_table(node.plan()) {
            let columns = columns.into_iter().map(|i| Some(Term::Column(i))).collect();
            return Some(Self { columns, all: Vec::new() });
        }
        let Self { columns, mut all } = Self::up_to(*node.inputs().first()?)?;
        let schema = node.plan().inputs()[0].schema();
        let resolve = |column: &common::Column| columns[schema.maybe_index_of_column(column)?].clone();
        let term = |expr: &Expr| Term::of_expr(expr, &resolve);
        match node.plan() {
            LogicalPlan::Projection(projection) => {
                Some(Self { columns: projection.expr.iter().map(term).collect(), all })
            }
            LogicalPlan::Filter(filter) => {
                let conjuncts = split_conjunction(&filter.predicate).into_iter();
                all.push((node, conjuncts.filter_map(|expr| Some((term(expr)?, expr))).collect()));
                Some(Self { columns, all })
            }
            _ => None,
        }
    }

    fn conditions(&self) -> Vec<&Term> {
        self.all.iter().flat_map(|(_, conjuncts)| conjuncts).map(|(term, _)| term).collect()
    }

    /// The selectivity of the conditions that are `chosen`. `None` if none is.
    fn selectivity(&self, chosen: impl Fn(&Term) -> bool) -> Option<f64> {
        let of_each = self.all.iter().filter_map(|(node, conjuncts)| {
            let exprs = conjuncts.iter().filter(|(term, _)| chosen(term)).map(|(_, expr)| (*expr).clone());
            let schema = node.plan().inputs()[0].schema();
            Some(node.planner().selectivity(&conjunction(exprs)?, schema, node.inputs()[0].estimate()))
        });
        of_each.reduce(|a, b| a * b)
    }
}

/// Whether `condition` keeps out rows that are not in `index`.
fn narrows_to(index: &Index, condition: &Term) -> bool {
    index.predicate.as_ref().is_some_and(|predicate| helps_to_imply(condition, predicate))
}

fn write(node: &Node<'_>, generator: Generator<'_>) -> Option<Relation> {
    let inputs = node.inputs().iter().map(|input| write(input, generator)).collect::<Option<_>>()?;
    crate::mapping::write(node.plan(), inputs, generator)
}

impl TableAccess<'_> {
    fn generator(&self) -> Generator<'_> {
        self.table.postgis.generator(self.node.registry(), self.node.was_declined())
    }

    /// The operator's output as it will be written, if its columns can carry the keys of spatial indexes.
    pub(crate) fn keyed_relation(&self) -> Option<Relation> {
        if self.table.spatial_keys.is_empty() { None } else { write(&self.node, self.generator()) }
    }

    /// The selectivity of the best search by the filters, in an index of this `kind` that takes matching.
    pub(crate) fn matched_search(&self, kind: IndexKind) -> Option<f64> {
        let takes_matching =
            |index: &Index| index.kind == kind && (!index.is_plain() || index.keys.len() > 1);
        if !self.table.indexes.iter().any(takes_matching) {
            return None;
        }
        let filters = Filters::up_to(self.node)?;
        let conditions = filters.conditions();
        let selectivity = |index: &Index| {
            if index.predicate.as_ref().is_some_and(|predicate| !implies(&conditions, predicate)) {
                return None;
            }
            if index.finds_one_row(&conditions) && index.comparisons.iter().all(|by| by.equality) {
                return Some(1.0 / self.rows().max(1.0));
            }
            // A key narrows the search only if those before it are fixed.
            let is_fixed = |(key, by): &(&Term, &Comparisons)| {
                by.equality && conditions.iter().any(|term| operator_on(term, key) == Some("="))
            };
            let keys = index.keys.iter().zip(&index.comparisons);
            let keys = keys.clone().take(keys.take_while(is_fixed).count() + 1);
            let by_keys = filters.selectivity(|term| {
                keys.clone().any(|(key, by)| searches(term, key, kind, *by))
                    || (kind == IndexKind::BTree && narrows_to(index, term))
            });
            by_keys.into_iter().chain(self.rounded_search(index, &filters)).reduce(f64::min)
        };
        let indexes = self.table.indexes.iter().filter(|index| takes_matching(index));
        let usable = indexes.filter_map(|index| {
            let selectivity = selectivity(index)?;
            let is_used = index.is_plain()
                || self.assumes_search(&index.description, write(&self.node, self.generator())?, None);
            is_used.then_some(selectivity)
        });
        usable.reduce(f64::min)
    }

    /// The selectivity of a search of `index` by the limits on a time that its key rounds.
    fn rounded_search(&self, index: &Index, filters: &Filters<'_>) -> Option<f64> {
        let rounding = index.rounding.as_ref()?;
        let time = Term::Column(rounding.column);
        let selectivity =
            filters.selectivity(|term| searches(term, &time, index.kind, index.comparisons[0]))?;
        Some(selectivity.max(rounding.least_selectivity(&self.table.estimate().columns[rounding.column])))
    }

    /// The first of `kinds` of index on `geometry`, an expression of the operator's output, which has `schema`.
    pub fn spatial_index(
        &self,
        geometry: &Expr,
        schema: &DFSchema,
        for_geography: bool,
        kinds: &[IndexKind],
    ) -> Option<SpatialIndex> {
        if let Some(column) = geometry.try_as_col().and_then(|column| schema.maybe_index_of_column(column))
            && let Some(&kind) =
                kinds.iter().find(|kind| self.spatial_indexes(column, for_geography).contains(kind))
        {
            // Under row security, the server searches only by operators that are leakproof.
            if self.table.has_row_security {
                let relation = write(&self.node, self.generator())?;
                let key = relation.columns()[column].clone();
                if !self.assumes_search(column, relation, Some(&key)) {
                    return None;
                }
            }
            return Some(SpatialIndex { kind, shapes: self.shapes(column), share: 1.0 });
        }
        let relation = self.keyed_relation()?;
        let value = self.generator().value(geometry, schema, relation.columns())?;
        let (key, value) = value.key(for_geography)?;
        let filters = Filters::up_to(self.node)?;
        let mut conditions = filters.conditions();
        // The search itself passes no NULL.
        let not_null = Term::call("is not null", vec![key.term.clone()]);
        conditions.push(&not_null);
        let index = kinds.iter().find_map(|kind| {
            self.table.indexes.iter().find(|index| {
                index.kind == *kind
                    && index.spatial.as_ref() == Some(key)
                    && index.predicate.as_ref().is_none_or(|predicate| implies(&conditions, predicate))
            })
        })?;
        let share = filters.selectivity(|term| narrows_to(index, term)).unwrap_or(1.0);
        let found = SpatialIndex { kind: index.kind, shapes: value.shapes(), share };
        self.assumes_search(&index.description, relation, Some(value)).then_some(found)
    }

    /// Whether to count on a search by the filters, or by a box on `key`. The server is asked if the plan hangs on it.
    ///
    /// `rows` is the operator's output. `key` must be written over it, since each relation has its own table alias.
    fn assumes_search(&self, index: impl Hash, mut rows: Relation, key: Option<&Value>) -> bool {
        let server = self.table.postgis.server.clone();
        let is_spatial = key.is_some();
        if let Some(key) = key {
            let own_type = if key.is_geography() { "geography" } else { "geometry" };
            rows = rows.filter(Sql::fill(&format!("{{0}} && 'POINT(0 0)'::{own_type}"), &[key.sql()]));
        }
        let select = rows.project(Vec::new()).select();
        self.node.planner().assume((self.node.plan(), index), async move {
            // The statement itself will report what has failed here.
            shows_search(&explain(&server, &select).await.unwrap_or_default(), is_spatial)
        })
    }
}

/// The lines of the server's plan. Empty if it cannot be asked.
async fn explain(server: &Arc<Server>, select: &Sql) -> Result<Vec<String>> {
    // The query may be part of a block, and this would then wait forever for that block's locks.
    if server.has_open_blocks() {
        return Ok(Vec::new());
    }
    let (text, parameters) = Sql::fill("EXPLAIN {0}", &[select]).render();
    let request = |client: Arc<Client>| {
        let text = text.clone();
        let parameters = parameters.clone();
        async move { send_rendered(&client, &text, &parameters).await }.boxed()
    };
    let failed = |error| server.failed(&error);
    let (connection, lines) = server.connection_with(Then::Rollback, request).await?;
    let lines = lines.await.map_err(failed)?;
    let lines: Vec<Row> = lines.try_collect().await.map_err(failed)?;
    connection.release().await;
    lines.iter().map(|line| line.try_get(0).map_err(failed)).collect()
}

/// A plan that reads no table counts as a search: a subquery's value is NULL until the query runs.
fn shows_search(plan: &[String], is_spatial: bool) -> bool {
    let has = |words: &str| plan.iter().any(|line| line.contains(words));
    if is_spatial {
        plan.iter().any(|line| line.contains("Index Cond:") && line.contains("&&")) || !has(" Scan ")
    } else {
        has("Index Scan") || has("Index Only Scan") || !has(" Scan ")
    }
}
