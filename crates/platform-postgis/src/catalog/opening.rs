//! Opening tables by name. Those that are asked for at the same time share a transaction and its round trips.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::join_all;
use kelir_core::plugin::did_you_mean;
use kelir_core::{Error, Result};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::Table;
use super::relation::CatalogRelation;
use crate::PostGis;
use crate::connection::Then;

/// With their schemas, or else those on the search path.
const TABLE_NAMES: &str = "
SELECT CASE WHEN $1 THEN relnamespace::regnamespace || '.' ELSE '' END || relname FROM pg_class
WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND ($1 OR pg_table_is_visible(oid))";

/// The tables that wait to be described.
#[derive(Debug, Default)]
pub(crate) struct Openings {
    /// Each name as SQL, and where its outcome goes.
    waiting: Mutex<Vec<(String, oneshot::Sender<Result<Table>>)>>,
    /// One connection describes them all. That takes less than loading PostGIS in a further one.
    turn: tokio::sync::Mutex<()>,
}

impl PostGis {
    /// Prefers an exact match of `names` to one that differs in case.
    pub(super) async fn open_table(&self, names: &[&str]) -> Result<Table> {
        let (sender, mut receiver) = oneshot::channel();
        self.openings.waiting.lock().push((CatalogRelation::exact_name(names), sender));
        // Lets the openings that are polled together with this one join it.
        tokio::task::yield_now().await;
        let _turn = self.openings.turn.lock().await;
        let mut answer = receiver.try_recv();
        if matches!(answer, Err(oneshot::error::TryRecvError::Empty)) {
            self.describe_waiting().await?;
            answer = receiver.try_recv();
        }
        match answer {
            Ok(outcome) => outcome,
            Err(_) => Box::pin(self.open_alone(names)).await,
        }
    }

    /// Answers all that wait. One that gets no answer is opened alone, which finds out why.
    async fn describe_waiting(&self) -> Result<()> {
        let mut waiting = std::mem::take(&mut *self.openings.waiting.lock());
        waiting.retain(|(_, sender)| !sender.is_closed());
        let (names, senders): (Vec<_>, Vec<_>) = waiting.into_iter().unzip();
        let describe_all = |client: Arc<Client>| {
            let postgis = self.clone();
            let names = names.clone();
            let described = async move {
                let pending: Vec<_> =
                    names.iter().map(|name| postgis.describe_table(&client, name)).collect();
                join_all(pending).await
            };
            described.boxed()
        };
        let (connection, tables) = self.server.connection_with(Then::MoreRequests, describe_all).await?;
        let tables = tables.await;
        connection.release_without_waiting().await;
        let is_alone = senders.len() == 1;
        for (sender, table) in senders.into_iter().zip(tables) {
            match table {
                Ok(Some(table)) => drop(sender.send(Ok(table))),
                // Among several, the error may be another table's, which has ended the transaction.
                Err(error) if is_alone => drop(sender.send(Err(self.server.failed(&error)))),
                _ => {}
            }
        }
        Ok(())
    }

    async fn open_alone(&self, names: &[&str]) -> Result<Table> {
        let connection = self.server.connection().await?;
        let client = connection.client()?;
        let failed = |error| self.server.failed(&error);
        let mut table =
            self.describe_table(client, &CatalogRelation::exact_name(names)).await.map_err(failed)?;
        if table.is_none()
            && let Some(name) = CatalogRelation::name_in_any_case(client, names).await.map_err(failed)?
        {
            table = self.describe_table(client, &name).await.map_err(failed)?;
        }
        if let Some(table) = table {
            connection.release_without_waiting().await;
            return Ok(table);
        }
        let wanted = names.join(".");
        let others =
            client.query_typed(TABLE_NAMES, &[(&(names.len() > 1), Type::BOOL)]).await.map_err(failed)?;
        connection.release().await;
        let suggestion = did_you_mean(&wanted, others.iter().filter_map(|row| row.try_get(0).ok()));
        Err(Error::Query(format!(
            "there is no table or view {wanted} at {}{suggestion}",
            self.server.address
        ))
        .with_sqlstate(kelir_core::sqlstate::UNDEFINED_TABLE))
    }
}
