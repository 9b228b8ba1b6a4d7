//! Optimizing each shared subplan once, so that all its copies stay equal.
//!
//! Each subplan under a `Shared` node is cut out, and DataFusion's rules see an empty scan in its place. The columns
//! that those scans keep are the ones that some reader needs. The subplan is optimized for them and put back.
//! `sharing` shows a plan before and after.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion_common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion_common::{Column, DFSchemaRef, Result};
use datafusion_expr::{Expr, LogicalPlan, Projection};
use kelir_sql::tree::any_operator;

use crate::logical::{Shared, is_shared, operator, shared, with_unique_names};
use crate::source::{MemorySource, scan, source_table};

/// A shared subplan, while it is cut out of the plan.
struct Cutout {
    number: usize,
    plan: LogicalPlan,
    /// What its readers read meanwhile: a scan of the empty source at `address`, under the subplan's names.
    placeholder: LogicalPlan,
    address: usize,
    /// The positions of the columns that are read.
    needed: BTreeSet<usize>,
}

impl Cutout {
    fn new(shared: &Shared) -> Result<Self> {
        let schema = shared.input.schema();
        let columns = with_unique_names(schema.as_arrow());
        let source = Arc::new(MemorySource::new("a shared subplan", columns, Vec::new())?);
        let address = Arc::as_ptr(&source).addr();
        let empty = scan(source)?;
        let named = renamed(empty.schema().columns(), empty, schema)?;
        // The rules for subqueries expect the topmost expression to be valid above its own projection.
        let placeholder =
            LogicalPlan::Projection(Projection::new_from_schema(Arc::new(named), schema.clone()));
        Ok(Self {
            number: shared.number,
            plan: shared.input.clone(),
            placeholder,
            address,
            needed: BTreeSet::new(),
        })
    }
}

/// These `columns` of `input`, under the names of `schema`.
pub(super) fn renamed(columns: Vec<Column>, input: LogicalPlan, schema: &DFSchemaRef) -> Result<LogicalPlan> {
    let pairs = columns.into_iter().zip(schema.columns());
    let aliases = pairs.map(|(from, to)| Expr::Column(from).alias_qualified(to.relation, to.name));
    Projection::try_new_with_schema(aliases.collect(), Arc::new(input), schema.clone())
        .map(LogicalPlan::Projection)
}

/// Applies `optimize` to `plan` without its shared subplans, and once to each of those.
pub(super) fn optimize_with_cutouts(
    plan: LogicalPlan,
    optimize: impl Fn(LogicalPlan) -> Result<LogicalPlan>,
) -> Result<LogicalPlan> {
    if !any_operator(&plan, is_shared) {
        return optimize(plan);
    }
    // Each cutout comes after the cutouts that it reads.
    let mut cutouts: Vec<Cutout> = Vec::new();
    let main = plan.transform_up_with_subqueries(|plan| {
        let Some(shared) = operator::<Shared>(&plan) else { return Ok(Transformed::no(plan)) };
        let position =
            cutouts.iter().position(|cutout| cutout.number == shared.number).unwrap_or(cutouts.len());
        if position == cutouts.len() {
            cutouts.push(Cutout::new(shared)?);
        }
        Ok(Transformed::yes(cutouts[position].placeholder.clone()))
    })?;
    let main = optimize(main.data)?;
    note_needed_columns(&main, &mut cutouts)?;
    for i in (0..cutouts.len()).rev() {
        let all = cutouts[i].plan.schema().columns();
        let needed = cutouts[i].needed.iter().map(|&column| Expr::Column(all[column].clone())).collect();
        let narrowed = Projection::try_new(needed, Arc::new(cutouts[i].plan.clone()))?;
        let optimized = optimize(LogicalPlan::Projection(narrowed))?;
        note_needed_columns(&optimized, &mut cutouts)?;
        cutouts[i].plan = optimized;
    }
    let mut whole = Vec::with_capacity(cutouts.len());
    for cutout in cutouts {
        let plan = put_back(cutout.plan, &whole)?;
        whole.push(Cutout { plan, ..cutout });
    }
    put_back(main, &whole)
}

/// If `plan` is the placeholder of a cutout, the position of that cutout and the columns that are scanned.
fn scanned_cutout(plan: &LogicalPlan, cutouts: &[Cutout]) -> Option<(usize, Vec<usize>)> {
    let (table, columns) = source_table(plan)?;
    Some((cutouts.iter().position(|cutout| cutout.address == table.address())?, columns))
}

fn note_needed_columns(plan: &LogicalPlan, cutouts: &mut [Cutout]) -> Result<()> {
    plan.apply_with_subqueries(|operator| {
        if let Some((position, columns)) = scanned_cutout(operator, cutouts) {
            cutouts[position].needed.extend(columns);
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(())
}

fn put_back(plan: LogicalPlan, cutouts: &[Cutout]) -> Result<LogicalPlan> {
    let whole = plan.transform_up_with_subqueries(|operator| {
        let Some((position, taken)) = scanned_cutout(&operator, cutouts) else {
            return Ok(Transformed::no(operator));
        };
        let cutout = &cutouts[position];
        let kept = cutout.plan.schema().columns();
        let columns = taken.into_iter().map(|column| kept[cutout.needed.range(..column).count()].clone());
        renamed(columns.collect(), shared(cutout.number, cutout.plan.clone()), operator.schema())
            .map(Transformed::yes)
    });
    Ok(whole?.data)
}
