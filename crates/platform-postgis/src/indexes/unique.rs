//! A filter that fixes all keys of a unique index keeps at most one row, which no sample can show.

use kelir_core::plugin::logical::LogicalPlan;
use kelir_core::plugin::logical::utils::split_conjunction;
use kelir_core::plugin::{Estimate, Estimator, Planner, common};

use super::implication::{implies, operator_on};
use super::{Index, Term};
use crate::access::scanned_table;

pub(crate) struct UniqueLookups;

impl Index {
    /// Whether at most one row passes all `conditions`.
    pub(super) fn finds_one_row(&self, conditions: &[&Term]) -> bool {
        let is_fixed =
            |key: &Term| conditions.iter().any(|condition| operator_on(condition, key) == Some("="));
        self.is_unique
            && self.keys.iter().all(is_fixed)
            && self.predicate.as_ref().is_none_or(|predicate| implies(conditions, predicate))
    }
}

impl Estimator for UniqueLookups {
    fn operator(&self, plan: &LogicalPlan, inputs: &[&Estimate], planner: &Planner<'_>) -> Option<Estimate> {
        let LogicalPlan::Filter(filter) = plan else { return None };
        let (table, columns) = scanned_table(&filter.input)?;
        let schema = filter.input.schema();
        let resolve =
            |column: &common::Column| Some(Term::Column(columns[schema.maybe_index_of_column(column)?]));
        let conjuncts = split_conjunction(&filter.predicate);
        let terms: Vec<Term> =
            conjuncts.into_iter().filter_map(|term| Term::of_expr(term, &resolve)).collect();
        let conditions = Vec::from_iter(&terms);
        if !table.indexes.iter().any(|index| index.finds_one_row(&conditions)) {
            return None;
        }
        let passing = planner.filtered(&filter.predicate, schema, inputs.first()?);
        Some(if passing.rows > 1.0 { passing.with_rows(1.0) } else { passing })
    }
}
