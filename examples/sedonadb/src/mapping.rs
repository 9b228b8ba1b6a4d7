//! The alternatives that SedonaDB offers, and their costs.

use std::sync::Arc;

use kelir::plugin::{Alternative, Cost, Data, Mapping, Node, Task};
use kelir::spatial::{SpatialFilter, SpatialJoin};
use kelir::{Error, Result};

use crate::SedonaDb;
use crate::conversions::temporary_file;
use crate::operators::{is_indexed, translate};
use crate::process::Process;
use crate::statement::Statement;

impl Mapping for SedonaDb {
    fn alternatives(&self, node: &Node<'_>) -> Vec<Alternative> {
        let inputs = node.inputs().len();
        // Only whether there is a translation matters here, so the inputs need no SQL.
        let Some(translation) = translate(node.plan(), &vec![""; inputs]) else {
            return Vec::new();
        };
        if node.was_declined() {
            return Vec::new();
        }
        let channels = (vec![Self::STATEMENT; inputs], Self::STATEMENT);
        let cost = cost(node).and("sedonadb.statement", translation.guards.len() as f64);
        let process = self.process.clone();
        vec![Alternative::new(Self::ID, channels, cost, move |task| extend(process.clone(), task))]
    }
}

fn cost(node: &Node<'_>) -> Cost {
    if node.operator::<SpatialFilter>().is_some() {
        return Cost::of("sedonadb.test", node.input_rows());
    }
    let Some(join) = node.operator::<SpatialJoin>() else {
        return Cost::default();
    };
    if is_indexed(join) {
        Cost::of("sedonadb.join.row", node.input_rows()).and("sedonadb.test", join.candidate_pairs(node))
    } else {
        Cost::of("sedonadb.test", node.inputs().iter().map(|input| input.estimate().rows).product())
    }
}

/// Wraps the statements of the inputs in that of the operator.
///
/// This declines before the query has given a row, so the platform needs no `Platform::may_decline`.
async fn extend(process: Arc<Process>, mut task: Task) -> Result<Data> {
    let inputs = task.inputs::<Statement>()?;
    let input_sql: Vec<&str> = inputs.iter().map(|input| input.sql.as_str()).collect();
    let Some(translation) = translate(task.plan(), &input_sql) else {
        return Err(Error::Declined("SedonaDB has no exact form for the value of a subquery".into()));
    };
    let tables: Vec<_> = inputs.iter().flat_map(|input| input.tables.clone()).collect();
    for sql in translation.guards {
        let guard = Statement { sql, tables: tables.clone() };
        let result = temporary_file(&task)?;
        if process.run(&guard, result.path()).await? > 0 {
            return Err(Error::Declined("SedonaDB measures distances exactly only between points".into()));
        }
    }
    Ok(Data::new(Statement { sql: translation.sql, tables }))
}
