//! The geometry in the columns of a recursive query.

use std::sync::Arc;

use kelir_core::Result;
use kelir_core::plugin::logical::{LogicalPlan, RecursiveQuery};
use kelir_core::plugin::scanned_source;

use super::contents::Contents;
use super::context::BindContext;
use super::{Scope, bind_plan, united};

/// The table by which a recursive term reads the previous step.
pub(super) struct WorkTable {
    name: String,
    columns: Vec<Contents>,
}

/// The work table has the contents of the first term, and the recursive term must agree with them as in any `UNION`.
pub(super) fn bind_recursion(
    query: RecursiveQuery,
    outer: Option<&Scope<'_>>,
    context: &BindContext<'_>,
) -> Result<(LogicalPlan, Vec<Contents>)> {
    let (first, mut columns) = bind_plan(query.static_term.as_ref().clone(), outer, context)?;
    // The recursive term may tell a CRS that the first lacks. It is then bound again, to read the work table in that.
    loop {
        let work_table = Some(WorkTable { name: query.name.clone(), columns: columns.clone() });
        let mut scope = Scope { inputs: Vec::new(), outer, context, work_table };
        let (step, step_columns) = bind_plan(query.recursive_term.as_ref().clone(), Some(&scope), context)?;
        scope.inputs = vec![(first.schema().clone(), columns.clone()), (step.schema().clone(), step_columns)];
        let names = first.schema().columns();
        let merged = names.iter().enumerate().map(|(i, name)| united(i, name, &scope));
        let merged = merged.collect::<Result<Vec<_>>>()?;
        if merged == columns {
            let bound =
                RecursiveQuery { static_term: Arc::new(first), recursive_term: Arc::new(step), ..query };
            return Ok((LogicalPlan::RecursiveQuery(bound), columns));
        }
        columns = merged;
    }
}

/// The contents of the work table that `plan` scans, if it scans one.
pub(super) fn work_table_contents(
    plan: &LogicalPlan,
    mut scope: Option<&Scope<'_>>,
) -> Option<Vec<Contents>> {
    let (source, positions) = scanned_source(plan)?;
    while let Some(own) = scope {
        if let Some(table) = &own.work_table
            && table.name == source.name()
        {
            return positions.into_iter().map(|i| table.columns.get(i).cloned()).collect();
        }
        scope = own.outer;
    }
    None
}
