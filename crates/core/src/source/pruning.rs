//! Leaving out the parts of a source in which no row can pass the filter above its scan.

use std::sync::Arc;

use arrow::datatypes::{DataType, Schema};
use datafusion_common::Column;
use datafusion_common::tree_node::{Transformed, TreeNode};
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{Expr, LogicalPlan, Operator};

use crate::estimate::{Estimate, Range, comparison};
use crate::optimize::Planner;
use crate::registry::Registry;
use crate::source::{Batches, Source, scanned_source};
use crate::task::Task;
use crate::{Error, Progress, Result};

/// What is certain of one of the parts that [`Source::read`] gives.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Part {
    /// The number of its rows.
    pub rows: f64,
    /// For each column, a range in each dimension that holds all its values; none if unknown.
    pub ranges: Vec<Vec<Range>>,
    /// The columns of text in which all its rows have the same value or NULL, each with that value.
    pub texts: Vec<(usize, Option<String>)>,
}

impl Part {
    /// A part of `rows`, whose columns lie in `ranges`.
    pub fn new(rows: f64, ranges: Vec<Vec<Range>>) -> Self {
        Self { rows, ranges, texts: Vec::new() }
    }
}

/// Some boxes, of which a column's value must meet one.
#[derive(Debug, Clone)]
pub struct Region {
    column: Column,
    boxes: Vec<Vec<Range>>,
}

impl Region {
    /// Each box has a range for each dimension of the column.
    pub fn new(column: Column, boxes: Vec<Vec<Range>>) -> Self {
        Self { column, boxes }
    }

    fn may_hold_rows_of(&self, part: &Part, schema: &Schema) -> bool {
        let ranges = schema.index_of(&self.column.name).ok().and_then(|i| part.ranges.get(i));
        ranges.is_none_or(|ranges| {
            self.boxes.iter().any(|sides| {
                sides.len() != ranges.len() || sides.iter().zip(ranges).all(|(side, range)| side.meets(range))
            })
        })
    }
}

/// The column and the texts of `column = 'text'`, or of several such with `IN` or `OR`.
fn allowed_texts(term: &Expr) -> Option<(&Column, Vec<&str>)> {
    match term {
        Expr::BinaryExpr(either) if either.op == Operator::Or => {
            let ((column, some), (other, more)) =
                (allowed_texts(&either.left)?, allowed_texts(&either.right)?);
            (column == other).then(|| (column, [some, more].concat()))
        }
        Expr::InList(list) if !list.negated => {
            let texts = list.list.iter().map(|item| item.as_literal()?.try_as_str()?);
            Some((list.expr.try_as_col()?, texts.collect::<Option<_>>()?))
        }
        _ => match comparison(term)? {
            (Expr::Column(column), Operator::Eq, constant) => Some((column, vec![constant.try_as_str()??])),
            _ => None,
        },
    }
}

fn rules_out(term: &Expr, part: &Part, schema: &Schema) -> bool {
    part.texts.iter().any(|(i, own)| {
        allowed_texts(term).is_some_and(|(column, texts)| {
            column.name == *schema.field(*i).name() && own.as_deref().is_none_or(|own| !texts.contains(&own))
        })
    })
}

/// The column under casts that change no value.
fn uncast<'a>(expr: &'a Expr, schema: &Schema) -> Option<(&'a Column, DataType)> {
    match expr {
        Expr::Column(column) => {
            Some((column, schema.field_with_name(&column.name).ok()?.data_type().clone()))
        }
        Expr::Cast(cast) => {
            let (column, own) = uncast(&cast.expr, schema)?;
            let is_utc =
                |zone: &Option<Arc<str>>| zone.as_deref().is_none_or(|zone| matches!(zone, "+00:00" | "UTC"));
            let keeps_values = match (&own, cast.field.data_type()) {
                (DataType::Timestamp(unit, zone), DataType::Timestamp(finer, other)) => {
                    unit <= finer && (zone.is_some() == other.is_some() || (is_utc(zone) && is_utc(other)))
                }
                (own, DataType::Int64 | DataType::Float64) => own.is_integer(),
                _ => false,
            };
            keeps_values.then_some((column, own))
        }
        _ => None,
    }
}

fn compared_region(term: &Expr, schema: &Schema) -> Option<Region> {
    let (compared, op, constant) = comparison(term)?;
    let ((column, data_type), at) = (uncast(compared, schema)?, Range::of(constant)?.min);
    // Covers the rounding of both ends to floats, and of times to seconds.
    let (low, high) = (at - at.abs() * 1e-12, at + at.abs() * 1e-12);
    let range = match op {
        Operator::Eq => Range { min: low, max: high },
        // NaN passes one of these, by its sign, and a part's range says nothing of it.
        _ if data_type.is_floating() => return None,
        Operator::Lt | Operator::LtEq => Range { min: f64::NEG_INFINITY, max: high },
        Operator::Gt | Operator::GtEq => Range { min: low, max: f64::INFINITY },
        _ => return None,
    };
    Some(Region::new(column.clone(), vec![vec![range]]))
}

impl Registry {
    fn region(&self, term: &Expr, schema: &Schema) -> Option<Region> {
        self.estimators
            .iter()
            .find_map(|plugin| plugin.region(term))
            .or_else(|| compared_region(term, schema))
    }

    /// What a scan has to read, if its filters say anything about that.
    fn narrowing(&self, scan: &LogicalPlan) -> Option<Narrowing> {
        let (whole, _) = scanned_source(scan)?;
        let schema = whole.schema();
        let terms = scan.expressions();
        let regions: Vec<_> = terms.iter().filter_map(|term| self.region(term, &schema)).collect();
        let search = |region: &Region| {
            let column = schema.index_of(&region.column.name).ok()?;
            Some((whole.search(column, &region.boxes)?, Some((column, region.boxes.clone()))))
        };
        let search_texts = |term: &Expr| {
            let (column, texts) = allowed_texts(term)?;
            let column = schema.index_of(&column.name).ok()?;
            Some((whole.search_texts(column, &texts)?, Some((column, Vec::new()))))
        };
        let found = terms.iter().find_map(search_texts).or_else(|| regions.iter().find_map(search));
        let (source, searched) = found.unwrap_or_else(|| (whole.clone(), None));
        let needed = needed_among(source.parts(), &terms, &regions, &schema);
        (!regions.is_empty() || searched.is_some() || needed.contains(&false)).then_some(Narrowing {
            source,
            searched,
            needed,
        })
    }
}

fn needed_among(parts: &[Part], terms: &[Expr], regions: &[Region], schema: &Schema) -> Vec<bool> {
    let is_needed = |part| {
        regions.iter().all(|region| region.may_hold_rows_of(part, schema))
            && !terms.iter().any(|term| rules_out(term, part, schema))
    };
    parts.iter().map(is_needed).collect()
}

struct Narrowing {
    source: Arc<dyn Source>,
    /// The column and the boxes, if `source` is what an index has found for them.
    searched: Option<(usize, Vec<Vec<Range>>)>,
    /// For each of its parts, whether it has to be read.
    needed: Vec<bool>,
}

/// Whether a filter on some column could spare a scan of `source` any reading.
pub fn can_skip(source: &dyn Source) -> bool {
    source.is_readable()
        && (source.parts().len() > 1
            || (0..source.schema().fields().len()).any(|column| source.has_index(column)))
}

impl Planner<'_> {
    /// `scan`, told of a `predicate` that a filter above applies, so that it can skip parts.
    pub fn skipping(&self, mut scan: LogicalPlan, predicate: &Expr) -> LogicalPlan {
        let source =
            scanned_source(&scan).map(|(source, _)| source.clone()).filter(|source| can_skip(&**source));
        if let (LogicalPlan::TableScan(scan), Some(source)) = (&mut scan, source) {
            let schema = source.schema();
            let skips = |term: &Expr| {
                let is_indexed =
                    |column: &Column| schema.index_of(&column.name).is_ok_and(|i| source.has_index(i));
                self.registry.region(term, &schema).is_some()
                    || allowed_texts(term).is_some_and(|(column, _)| is_indexed(column))
                    || source.parts().iter().any(|part| rules_out(term, part, &schema))
            };
            let is_known_later = |term: &Expr| {
                term.exists(|part| Ok(matches!(part, Expr::ScalarSubquery(_)))).unwrap_or(false)
            };
            let is_useful = |term: &&Expr| !term.is_volatile() && (is_known_later(term) || skips(term));
            scan.filters.extend(split_conjunction(predicate).into_iter().filter(is_useful).cloned());
        }
        scan
    }

    pub(crate) fn tell_scans_of_filters(&self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let told = plan.transform_up_with_subqueries(|plan| match &plan {
            LogicalPlan::Filter(filter) if matches!(*filter.input, LogicalPlan::TableScan(_)) => {
                let predicate = filter.predicate.clone();
                plan.map_children(|scan| Ok(Transformed::yes(self.skipping(scan, &predicate))))
            }
            _ => Ok(Transformed::no(plan)),
        });
        Ok(told?.data)
    }

    /// The parts that a scan reads, if it skips most rows. A sample would mostly miss the rest.
    pub(crate) fn narrowed_scan(&self, scan: &LogicalPlan) -> Option<Estimate> {
        let Narrowing { source, searched, needed } = self.registry.narrowing(scan)?;
        let parts: Vec<&Part> =
            source.parts().iter().zip(needed).filter(|(_, needed)| *needed).map(|(part, _)| part).collect();
        let (whole, rows) = (source.estimate(), parts.iter().map(|part| part.rows).sum::<f64>());
        let rows = if source.parts().is_empty() { whole.rows } else { rows };
        let mut narrowed = (searched.is_some() || rows <= whole.rows / 2.0).then(|| whole.with_rows(rows))?;
        narrowed.passed_over = whole.passed_over;
        for (i, column) in narrowed.columns.iter_mut().enumerate() {
            let union =
                |a: Vec<Range>, b: Vec<Range>| a.into_iter().zip(b).map(|(a, b)| a.union(b)).collect();
            column.ranges = parts.iter().map(|part| part.ranges[i].clone()).reduce(union).unwrap_or_default();
            if let Some((_, boxes)) = searched.as_ref().filter(|(searched, _)| *searched == i) {
                column.ranges = boxes.iter().cloned().reduce(union).unwrap_or_default();
            }
        }
        Some(narrowed)
    }
}

impl Task {
    /// The parts that this task, a scan of a readable source, has to read.
    pub fn scan(&self) -> Result<Vec<Batches>> {
        let watch = |parts, progress: &Progress| progress.watch(parts, self.estimated_rows());
        Ok(self.registry().extensions().fold(self.needed_parts()?, watch))
    }

    /// The positions among [`Source::parts`] of those that another process has to read for this scan.
    pub fn parts_to_scan(&self) -> Result<Vec<usize>> {
        let (source, _) = scanned_source(self.plan())
            .ok_or_else(|| Error::internal("a task that is no scan asked for its parts"))?;
        let (terms, schema) = (self.plan().expressions(), source.schema());
        let regions: Vec<_> = terms.iter().filter_map(|term| self.registry().region(term, &schema)).collect();
        let needed = needed_among(source.parts(), &terms, &regions, &schema);
        let positions: Vec<_> = (0..needed.len()).filter(|&i| needed[i]).collect();
        self.count_parts(positions.len(), needed.len());
        Ok(positions)
    }

    fn count_parts(&self, read: usize, all: usize) {
        self.metrics().counter("parts read").add(read);
        self.metrics().counter("parts skipped").add(all.saturating_sub(read));
    }

    fn needed_parts(&self) -> Result<Vec<Batches>> {
        let (source, columns) = scanned_source(self.plan())
            .ok_or_else(|| Error::internal("a task that is no scan asked for one"))?;
        let Some(Narrowing { source: narrowed, searched, needed }) = self.registry().narrowing(self.plan())
        else {
            return source.read(&columns);
        };
        let parts = narrowed.read(&columns)?;
        // A source need not describe its parts.
        let needed = if needed.is_empty() { vec![true; parts.len()] } else { needed };
        if needed.len() != parts.len() {
            return Err(Error::internal(format!("{} describes other parts than it reads", source.name())));
        }
        let parts: Vec<_> =
            parts.into_iter().zip(needed).filter(|(_, needed)| *needed).map(|(part, _)| part).collect();
        self.count_parts(parts.len(), source.parts().len());
        if searched.is_some() {
            self.metrics().counter("rows from the stored index").add(narrowed.estimate().rows as usize);
        }
        Ok(parts)
    }
}
