//! `BEGIN … COMMIT`: an undo log for the context's own tables, and at most one server's transaction.

use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use kelir_sql::{TableName, sqlstate};

use super::held::{HeldTable, Version};
use super::hooks::CatalogTransaction;
use super::tables::catalog_and_rest;
use crate::context::Context;
use crate::{Error, Result};

enum Undo {
    /// What a name stood for.
    Name(String, Option<Box<LogicalPlan>>),
    /// What a table held.
    Rows(HeldTable, Version),
}

/// Dropping it rolls back.
pub(super) struct Transaction {
    context: Context,
    undo_log: Vec<Undo>,
    /// The catalog's name and its transaction, from the first write to it.
    server: Option<(String, Box<dyn CatalogTransaction>)>,
    /// A single write to a server is atomic by itself.
    is_for_one_statement: bool,
    dropped_on_commit: Vec<(String, HeldTable)>,
}

impl Transaction {
    pub fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            undo_log: Vec::new(),
            server: None,
            is_for_one_statement: false,
            dropped_on_commit: Vec::new(),
        }
    }

    pub fn for_one_statement(context: &Context) -> Self {
        let mut transaction = Self::new(context);
        transaction.is_for_one_statement = true;
        transaction
    }

    /// Begins the transaction of the server that holds `targets`, if that has not happened yet.
    pub async fn prepare_to_write(&mut self, context: &Context, targets: &[TableName]) -> Result<()> {
        let mut catalog = self.server.as_ref().map(|(name, _)| name.clone());
        for target in targets {
            let Some((name, _)) = catalog_and_rest(&target.reference) else { continue };
            let writer = context.catalog_writer(&name, target)?;
            if let Some(first) = catalog.as_ref().filter(|first| **first != name) {
                let message =
                    format!("a transaction writes to one server, but this one has {first} and {name}");
                return Err(Error::Query(message)
                    .with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED)
                    .with_position(target.position));
            }
            if self.server.is_none() && !self.is_for_one_statement {
                self.server = Some((name.clone(), writer.begin(context).await?));
            }
            catalog = Some(name);
        }
        Ok(())
    }

    /// A clone of `context` whose queries see what the transaction has written.
    pub fn enter(&self, context: &Context) -> Context {
        let mut context = context.clone();
        if let Some((_, server)) = &self.server {
            server.enlist(Arc::make_mut(&mut context.environment.registry));
        }
        context
    }

    /// Makes the name `key` stand for `plan`, or for nothing.
    pub fn set_table(&mut self, key: String, plan: Option<LogicalPlan>) {
        let previous = set_table(&self.context, key.clone(), plan);
        self.undo_log.push(Undo::Name(key, previous.map(Box::new)));
    }

    /// Call this before rows are added to `table`.
    pub fn remember_rows(&mut self, table: &HeldTable) {
        let is_known =
            self.undo_log.iter().any(|undo| matches!(undo, Undo::Rows(known, _) if known.is_same_as(table)));
        if !is_known {
            self.undo_log.push(Undo::Rows(table.clone(), table.version()));
        }
    }

    pub fn drop_on_commit(&mut self, key: String, table: HeldTable) {
        self.dropped_on_commit.push((key, table));
    }

    pub async fn commit(mut self) -> Result<()> {
        if let Some((_, server)) = self.server.take() {
            server.commit().await?;
        }
        self.undo_log.clear();
        let mut tables = self.context.tables.write();
        for (key, table) in &self.dropped_on_commit {
            if tables.get(key).and_then(HeldTable::scanned_by).is_some_and(|found| found.is_same_as(table)) {
                tables.remove(key);
            }
        }
        Ok(())
    }

    /// Unlike dropping the transaction, this waits until the server has released its locks.
    pub async fn roll_back(mut self) {
        if let Some((_, server)) = self.server.take() {
            server.roll_back().await;
        }
    }
}

/// Returns what the name stood for.
fn set_table(context: &Context, key: String, plan: Option<LogicalPlan>) -> Option<LogicalPlan> {
    let mut tables = context.tables.write();
    match plan {
        Some(plan) => tables.insert(key, plan),
        None => tables.remove(&key),
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        while let Some(undo) = self.undo_log.pop() {
            match undo {
                Undo::Name(key, plan) => drop(set_table(&self.context, key, plan.map(|plan| *plan))),
                Undo::Rows(table, version) => table.restore(version),
            }
        }
    }
}
