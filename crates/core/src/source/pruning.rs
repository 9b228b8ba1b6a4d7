//! Pruning: skipping the parts of a source in which no row can pass the filter above its scan.
//!
//! The filter's useful terms are copied into the scan. The filter itself stays, since a part that is read may
//! still hold rows that fail it.
//!
//! ```text
//! Filter year = 2024 AND a > b          Filter year = 2024 AND a > b
//!   Scan trips                            Scan trips, filters: [year = 2024]
//! ```

use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion_common::Column;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{Expr, LogicalPlan};

use super::conditions::{PluginRegion, allowed_texts, region_of, rules_out};
use super::interface::Source;
use super::part::{Part, Region};
use super::table::scanned_source;
use crate::statistics::Range;

/// Whether a filter on some column could spare a scan of `source` any reading.
pub fn can_skip(source: &dyn Source) -> bool {
    source.is_readable()
        && (source.parts().len() > 1
            || (0..source.schema().fields().len()).any(|column| source.has_index(column)))
}

/// Copies into `scan` the terms of `predicate` that could let it skip parts.
pub(crate) fn with_pruning_terms(
    mut scan: LogicalPlan,
    predicate: &Expr,
    plugins: PluginRegion<'_>,
) -> LogicalPlan {
    let source = scanned_source(&scan).map(|(source, _)| source.clone());
    if let LogicalPlan::TableScan(scan) = &mut scan
        && let Some(source) = source
        && can_skip(&*source)
    {
        let schema = source.schema();
        let is_indexed = |column: &Column| schema.index_of(&column.name).is_ok_and(|i| source.has_index(i));
        let prunes = |term: &Expr| {
            region_of(term, &schema, plugins).is_some()
                || allowed_texts(term).is_some_and(|(column, _)| is_indexed(column))
                || rules_out(term, &schema).is_some_and(|test| source.parts().iter().any(test))
        };
        // Such a term may prune once the value of its subquery is known.
        let has_subquery =
            |term: &Expr| term.exists(|part| Ok(matches!(part, Expr::ScalarSubquery(_)))).unwrap_or(false);
        let is_useful = |term: &&Expr| !term.is_volatile() && (has_subquery(term) || prunes(term));
        scan.filters.extend(split_conjunction(predicate).into_iter().filter(is_useful).cloned());
    }
    scan
}

/// What a scan has to read after pruning.
pub(crate) struct PrunedScan {
    /// The scanned source, or the rows of it that an index has found.
    pub source: Arc<dyn Source>,
    pub index_search: Option<IndexSearch>,
    /// For each part of `source`, whether it has to be read.
    pub needed: Vec<bool>,
}

/// What a source's index was asked for.
pub(crate) struct IndexSearch {
    pub column: usize,
    /// Empty in a search for texts.
    pub boxes: Vec<Vec<Range>>,
}

/// Prunes `scan` by its filters. `None` if they say nothing about what to read.
pub(crate) fn prune(scan: &LogicalPlan, plugins: PluginRegion<'_>) -> Option<PrunedScan> {
    let (whole, _) = scanned_source(scan)?;
    let schema = whole.schema();
    let terms = scan.expressions();
    let regions: Vec<_> = terms.iter().filter_map(|term| region_of(term, &schema, plugins)).collect();
    let search = |region: &Region| {
        let column = schema.index_of(&region.column.name).ok()?;
        let boxes = region.boxes.as_ref()?;
        Some((whole.search(column, boxes)?, IndexSearch { column, boxes: boxes.clone() }))
    };
    let search_texts = |term: &Expr| {
        let (column, texts) = allowed_texts(term)?;
        let column = schema.index_of(&column.name).ok()?;
        Some((whole.search_texts(column, &texts)?, IndexSearch { column, boxes: Vec::new() }))
    };
    let found = terms.iter().find_map(search_texts).or_else(|| regions.iter().find_map(search));
    let (source, index_search) = match found {
        Some((source, search)) => (source, Some(search)),
        None => (whole.clone(), None),
    };
    let needed = needed_among(source.parts(), &terms, &regions, &schema);
    if regions.is_empty() && index_search.is_none() && !needed.contains(&false) {
        return None;
    }
    Some(PrunedScan { source, index_search, needed })
}

pub(super) fn needed_among(parts: &[Part], terms: &[Expr], regions: &[Region], schema: &Schema) -> Vec<bool> {
    let text_tests: Vec<_> = terms.iter().filter_map(|term| rules_out(term, schema)).collect();
    let is_needed = |part: &Part| {
        regions.iter().all(|region| region.overlaps(part, schema))
            && !text_tests.iter().any(|is_ruled_out| is_ruled_out(part))
    };
    parts.iter().map(is_needed).collect()
}
