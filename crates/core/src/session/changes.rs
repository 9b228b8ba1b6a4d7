//! The statements that create, fill and drop tables, views and files.

use std::collections::{HashMap, HashSet};

use arrow::datatypes::Schema;
use datafusion_expr::LogicalPlan;
use futures::StreamExt;
use kelir_sql::tree::any_operator;
use kelir_sql::{
    Action, IndexDefinition, NewTable, OnConflict, SqlStatement, TableName, sqlstate, table_key,
};

use super::assignment::rows_for_table;
use super::held::{self, HeldTable};
use super::hooks::{CatalogWriter, FileWriter};
use super::tables::catalog_and_rest;
use super::transaction::Transaction;
use crate::builder::Frame;
use crate::context::Context;
use crate::{Error, Result};

/// One such statement, about to be carried out.
pub(super) struct Changes<'a> {
    pub context: &'a Context,
    pub transaction: &'a mut Transaction,
    pub statement: &'a SqlStatement,
    pub stand_ins: &'a HashMap<String, LogicalPlan>,
}

/// A catalog's writer, and the rest of a table's name.
type OnServer<'a> = (&'a dyn CatalogWriter, Vec<String>);

fn refusal(message: String, sqlstate: &str, table: &TableName) -> Error {
    Error::Query(message).with_sqlstate(sqlstate).with_position(table.position)
}

impl<'a> Changes<'a> {
    pub async fn apply(mut self) -> Result<()> {
        let statement = self.statement;
        match statement.action() {
            Action::CreateView { name, or_replace } => self.create_view(name, *or_replace).await,
            Action::CreateTable(table) => self.create_table(table).await,
            Action::Insert { table, columns, on_conflict } => {
                self.insert(table, columns, on_conflict.as_ref()).await
            }
            Action::Copy { path, options } => {
                let writer = self.context.registry().extensions::<Box<dyn FileWriter>>().last();
                let writer = writer.ok_or_else(|| Error::missing_plugin("files", "COPY"))?;
                writer.write(&self.rows().await?, path, options).await
            }
            Action::Drop { names, are_views: true, if_exists, .. } => self.drop_views(names, *if_exists),
            Action::Drop { names, if_exists, cascade, .. } => {
                self.drop_tables(names, *if_exists, *cascade).await
            }
            Action::CreateIndex { table, index } => self.create_index(table, index).await,
            Action::Analyze(Some(table)) => match self.on_server(table)? {
                Some((writer, name)) => writer.analyze(&name, self.context).await,
                None => self.context.open_table(table).await.map(drop),
            },
            Action::Begin => {
                self.context.warn("there is a transaction in progress already");
                Ok(())
            }
            Action::Analyze(None)
            | Action::Set
            | Action::Query
            | Action::Explain { .. }
            | Action::Commit
            | Action::Rollback => Ok(()),
        }
    }

    async fn rows(&self) -> Result<Frame> {
        self.context.plan_query(self.statement, self.stand_ins).await
    }

    fn on_server(&self, table: &TableName) -> Result<Option<OnServer<'a>>> {
        let Some((catalog, rest)) = catalog_and_rest(&table.reference) else { return Ok(None) };
        Ok(Some((self.context.catalog_writer(&catalog, table)?, rest)))
    }

    fn registered(&self, table: &TableName) -> Option<LogicalPlan> {
        self.context.tables.read().get(&table_key(&table.reference)).cloned()
    }

    async fn create_view(&mut self, name: &TableName, or_replace: bool) -> Result<()> {
        let plan = self.rows().await?.plan().clone();
        if let Some(existing) = self.registered(name) {
            let is_table = HeldTable::scanned_by(&existing).is_some();
            if is_table || !or_replace {
                let help = if is_table { "drop it first" } else { "write CREATE OR REPLACE VIEW" };
                let message = format!("there is a table {} already: {help}", name.reference);
                return Err(refusal(message, sqlstate::DUPLICATE_TABLE, name));
            }
        }
        self.transaction.set_table(table_key(&name.reference), Some(plan));
        Ok(())
    }

    async fn create_table(&mut self, table: &NewTable) -> Result<()> {
        let server = self.on_server(&table.name)?;
        let exists = match &server {
            Some((writer, name)) => writer.exists(name, self.context).await?,
            None => self.registered(&table.name).is_some(),
        };
        if exists && table.if_not_exists {
            return Ok(());
        }
        if exists {
            let message = format!("there is a table {} already: drop it first", table.name.reference);
            return Err(refusal(message, sqlstate::DUPLICATE_TABLE, &table.name));
        }
        match server {
            Some((writer, name)) if table.columns.is_empty() => {
                let rows = self.rows().await?;
                writer.create_table_as(&name, &if table.has_rows { rows } else { rows.limit(0)? }).await
            }
            Some((writer, name)) => writer.create_table(&name, &table.columns, self.context).await,
            None => self.create_held_table(table).await,
        }
    }

    async fn create_held_table(&mut self, table: &NewTable) -> Result<()> {
        let key = table_key(&table.name.reference);
        let rows =
            Frame::new(self.context, kelir_sql::with_exact_numerics(self.rows().await?.plan().clone())?);
        let schema = rows.schema()?;
        check_column_names(&schema)?;
        let types = table.columns.iter().map(|column| column.type_name.clone()).collect();
        let created = HeldTable::new(&key, schema, types);
        if table.has_rows {
            created.append(held::store(rows.stream().await?.boxed(), self.context).await?)?;
        }
        self.transaction.set_table(key.clone(), Some(created.scan()?));
        if table.is_dropped_on_commit {
            self.transaction.drop_on_commit(key, created);
        }
        Ok(())
    }

    async fn insert(
        &mut self,
        name: &TableName,
        columns: &[String],
        on_conflict: Option<&OnConflict>,
    ) -> Result<()> {
        let rows = self.rows().await?;
        let given = rows.plan().schema().fields().len();
        if !columns.is_empty() && columns.len() != given {
            let message = format!("INSERT names {} columns, but has values for {given}", columns.len());
            return Err(refusal(message, sqlstate::SYNTAX_ERROR, name));
        }
        if let Some((writer, table)) = self.on_server(name)? {
            return writer.insert(&table, columns, &rows, on_conflict).await;
        }
        let plan = self.context.open_table(name).await?;
        let Some(table) = HeldTable::scanned_by(&plan) else {
            let message = format!(
                "{} is a view or a source, and takes no rows: insert into a table of CREATE TABLE, or SERVER.TABLE",
                name.reference
            );
            return Err(refusal(message, sqlstate::WRONG_OBJECT_TYPE, name));
        };
        if on_conflict.is_some() {
            let message = format!("ON CONFLICT needs a table on a server: {} has no key", name.reference);
            return Err(refusal(message, sqlstate::FEATURE_NOT_SUPPORTED, name));
        }
        let (schema, batches) = rows_for_table(rows, table, columns).await?;
        let stored = held::store(batches, self.context).await?;
        self.transaction.remember_rows(table);
        table.append(stored)?;
        if schema != table.schema {
            self.transaction.set_table(table_key(&name.reference), Some(table.with_schema(schema).scan()?));
        }
        Ok(())
    }

    fn drop_views(&mut self, names: &[TableName], if_exists: bool) -> Result<()> {
        for name in names {
            let reference = &name.reference;
            if reference.schema().is_some() {
                let message = format!("Kelir drops no view on a server, such as {reference}");
                return Err(refusal(message, sqlstate::FEATURE_NOT_SUPPORTED, name));
            }
            match self.registered(name) {
                None if if_exists => {}
                None => {
                    return Err(refusal(
                        format!("there is no view {reference}"),
                        sqlstate::UNDEFINED_TABLE,
                        name,
                    ));
                }
                Some(plan) if HeldTable::scanned_by(&plan).is_some() => {
                    let message = format!("{reference} is a table: write DROP TABLE");
                    return Err(refusal(message, sqlstate::WRONG_OBJECT_TYPE, name));
                }
                Some(_) => self.transaction.set_table(table_key(reference), None),
            }
        }
        Ok(())
    }

    /// The server's tables go last, since the transaction can restore the others if that fails.
    async fn drop_tables(&mut self, names: &[TableName], if_exists: bool, cascade: bool) -> Result<()> {
        let mut server = None;
        let mut on_server = Vec::new();
        for name in names {
            match self.on_server(name)? {
                Some((writer, rest)) => {
                    server = Some(writer);
                    on_server.push(rest);
                }
                None if if_exists && self.registered(name).is_none() => {}
                None => self.drop_held_table(name, cascade).await?,
            }
        }
        match server {
            Some(writer) => writer.drop_tables(&on_server, if_exists, self.context).await,
            None => Ok(()),
        }
    }

    async fn drop_held_table(&mut self, name: &TableName, cascade: bool) -> Result<()> {
        let reference = &name.reference;
        let plan = self.context.open_table(name).await?;
        let Some(table) = HeldTable::scanned_by(&plan) else {
            let message = format!("{reference} is a view or a source: DROP VIEW removes its name");
            return Err(refusal(message, sqlstate::WRONG_OBJECT_TYPE, name));
        };
        let key = table_key(reference);
        let readers = self.names_that_read(table);
        if !cascade && let Some(view) = readers.iter().find(|reader| **reader != key) {
            let message = format!("the view {view} reads {reference}: drop it first, or add CASCADE");
            return Err(refusal(message, sqlstate::DEPENDENT_OBJECTS_STILL_EXIST, name));
        }
        for reader in readers {
            self.transaction.set_table(reader, None);
        }
        Ok(())
    }

    /// The table's own name, and those of the views on it.
    fn names_that_read(&self, table: &HeldTable) -> Vec<String> {
        let scans_table =
            |plan: &LogicalPlan| HeldTable::scanned_by(plan).is_some_and(|it| it.is_same_as(table));
        let tables = self.context.tables.read();
        tables
            .iter()
            .filter(|(_, plan)| any_operator(plan, scans_table))
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// A query builds the indexes that it needs, so a table here needs none.
    async fn create_index(&self, table: &TableName, index: &IndexDefinition) -> Result<()> {
        if let Some((writer, name)) = self.on_server(table)? {
            return writer.create_index(&name, index, self.context).await;
        }
        self.context.open_table(table).await?;
        if index.is_unique {
            self.context.warn(&format!("{} is not on a server, so UNIQUE is not checked", table.reference));
        }
        Ok(())
    }
}

fn check_column_names(schema: &Schema) -> Result<()> {
    let mut seen = HashSet::new();
    match schema.fields().iter().find(|field| !seen.insert(field.name())) {
        Some(field) => {
            let message = format!("a table cannot have two columns {}: rename one with AS", field.name());
            Err(Error::Query(message).with_sqlstate(sqlstate::DUPLICATE_COLUMN))
        }
        None => Ok(()),
    }
}
