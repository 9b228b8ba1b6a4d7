//! The statements of a script that change a server's tables, and the transaction around them.

use std::sync::Arc;

use kelir_core::arrow::datatypes::Schema;
use kelir_core::plugin::{
    CatalogTransaction, CatalogWriter, ColumnDefinition, IndexDefinition, OnConflict, Registry, Workers,
    async_trait,
};
use kelir_core::{Context, Error, Frame, Result, sqlstate};

use super::WriteMode;
use super::location::Location;
use super::names::{TableName, check_length};
use super::operator::InsertClauses;
use crate::connection::{Block, Server};
use crate::generate::quoted;
use crate::transfer::{EnlistedServer, Fetch, Session};
use crate::{PostGis, Sql};

/// The name with each part in quotes, so that it is matched exactly.
fn exact_name(parts: &[String]) -> String {
    parts.iter().map(|part| quoted(part)).collect::<Vec<_>>().join(".")
}

impl Session {
    /// A session for statements that are no part of a query.
    async fn for_commands(server: &Arc<Server>, workers: &Workers) -> Result<Self> {
        let fetch = Fetch {
            server: server.clone(),
            schema: Arc::new(Schema::empty()),
            metrics: Arc::default(),
            workers: workers.clone(),
            spill: None,
            arcs: None,
        };
        Ok(Self { connection: server.connection().await?, fetch })
    }

    async fn locate(&self, table: &[String]) -> Result<Location> {
        Location::of(&TableName::parse(&exact_name(table))?, self).await
    }

    /// The quoted and qualified name of a table that must exist.
    async fn existing(&self, table: &[String]) -> Result<String> {
        let location = self.locate(table).await?;
        if location.kind.is_none() {
            return Err(self.no_such_table(&location));
        }
        Ok(location.name)
    }

    pub(super) fn no_such_table(&self, location: &Location) -> Error {
        Error::Query(format!("there is no table {} at {}", location.name, self.fetch.server.address))
            .with_sqlstate(sqlstate::UNDEFINED_TABLE)
    }

    async fn run_and_commit(self, statement: String) -> Result<()> {
        self.run(statement).await?;
        self.connection.commit(&self.fetch.server).await
    }
}

#[async_trait]
impl CatalogWriter for PostGis {
    async fn exists(&self, table: &[String], context: &Context) -> Result<bool> {
        let session = Session::for_commands(&self.server, context.workers()).await?;
        let location = session.locate(table).await?;
        session.connection.release().await;
        Ok(location.kind.is_some())
    }

    async fn create_table(
        &self,
        table: &[String],
        columns: &[ColumnDefinition],
        context: &Context,
    ) -> Result<()> {
        let mut definitions = Vec::new();
        for column in columns {
            check_length(&column.name)?;
            definitions.push(format!("{} {}", quoted(&column.name), column.type_name));
        }
        let session = Session::for_commands(&self.server, context.workers()).await?;
        let name = session.locate(table).await?.name;
        session.run_and_commit(format!("CREATE TABLE {name} ({})", definitions.join(", "))).await
    }

    async fn create_table_as(&self, table: &[String], rows: &Frame) -> Result<()> {
        self.write(rows, &exact_name(table), WriteMode::Create).await.map(drop)
    }

    async fn insert(
        &self,
        table: &[String],
        columns: &[String],
        rows: &Frame,
        on_conflict: Option<&OnConflict>,
    ) -> Result<()> {
        let clauses = InsertClauses { columns: columns.to_vec(), on_conflict: on_conflict.cloned() };
        self.write_rows(rows, &exact_name(table), WriteMode::Append, Some(clauses)).await.map(drop)
    }

    async fn drop_tables(&self, tables: &[Vec<String>], if_exists: bool, context: &Context) -> Result<()> {
        let session = Session::for_commands(&self.server, context.workers()).await?;
        let mut names = Vec::new();
        for table in tables {
            let location = session.locate(table).await?;
            match location.kind {
                Some(_) => names.push(location.name),
                None if if_exists => {}
                None => return Err(session.no_such_table(&location)),
            }
        }
        if names.is_empty() {
            session.connection.release().await;
            return Ok(());
        }
        let outcome = session.run_and_commit(format!("DROP TABLE {} RESTRICT", names.join(", "))).await;
        outcome.map_err(|error| match error.sqlstate() {
            sqlstate::DEPENDENT_OBJECTS_STILL_EXIST => {
                error.map_message(|message| format!("{message}; Kelir never cascades on a server"))
            }
            _ => error,
        })
    }

    async fn create_index(&self, table: &[String], index: &IndexDefinition, context: &Context) -> Result<()> {
        let Some(columns) = &index.columns else {
            let message =
                "an index on a server's table takes only plain columns here: create this one on the server";
            return Err(Error::Query(message.into()).with_sqlstate(sqlstate::FEATURE_NOT_SUPPORTED));
        };
        let session = Session::for_commands(&self.server, context.workers()).await?;
        let statement = format!(
            "CREATE {}INDEX {}{} ON {} USING {} ({})",
            if index.is_unique { "UNIQUE " } else { "" },
            if index.if_not_exists { "IF NOT EXISTS " } else { "" },
            index.name.as_deref().map(quoted).unwrap_or_default(),
            session.existing(table).await?,
            quoted(index.method.as_deref().unwrap_or("btree")),
            columns.iter().map(|column| quoted(column)).collect::<Vec<_>>().join(", ")
        );
        session.run_and_commit(statement).await
    }

    async fn analyze(&self, table: &[String], context: &Context) -> Result<()> {
        let session = Session::for_commands(&self.server, context.workers()).await?;
        let name = session.existing(table).await?;
        session.run_and_commit(format!("ANALYZE {name}")).await
    }

    async fn begin(&self, context: &Context) -> Result<Box<dyn CatalogTransaction>> {
        let block = Block::begin(self.server.clone()).await?;
        let postgis = PostGis { server: block.inside.clone(), samples: Arc::default(), ..self.clone() };
        Ok(Box::new(Transaction { block, postgis, workers: context.workers().clone() }))
    }
}

struct Transaction {
    block: Block,
    /// The plugin, on the block's connection.
    postgis: PostGis,
    workers: Workers,
}

#[async_trait]
impl CatalogTransaction for Transaction {
    fn enlist(&self, registry: &mut Registry) {
        self.postgis.add_catalog_to(registry);
        registry.add_extension(EnlistedServer {
            outside: self.block.outside.clone(),
            inside: self.block.inside.clone(),
        });
    }

    async fn commit(self: Box<Self>) -> Result<()> {
        let last = Session::for_commands(&self.block.inside, &self.workers).await?;
        // Deferred triggers run at the commit, and expect the session's own settings.
        let restore = Sql::fill("SELECT {0}", &[&last.connection.session_settings.restoring_all()?]);
        last.execute(&restore, false).await?;
        self.block.commit(last.connection).await
    }

    async fn roll_back(self: Box<Self>) {
        self.block.roll_back().await;
    }
}
