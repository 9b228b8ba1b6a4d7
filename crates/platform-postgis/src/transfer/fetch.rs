//! Rows from the server, over one connection or several.

use std::sync::Arc;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::{BatchStream, Metrics, Spill, Task, Workers, stream_of};
use kelir_core::{Error, Result};

use super::session::Session;
use crate::connection::{Server, Ticket};
use crate::{Relation, Sql};

const ONE_SNAPSHOT: &str = "ISOLATION LEVEL REPEATABLE READ";

#[derive(Clone)]
pub(crate) struct Fetch {
    pub server: Arc<Server>,
    pub schema: SchemaRef,
    pub metrics: Arc<Metrics>,
    pub workers: Workers,
    /// `None` for a sample, which is small.
    pub spill: Option<Spill>,
}

impl Fetch {
    pub fn for_task(server: Arc<Server>, task: &Task) -> Self {
        Self {
            server,
            schema: task.schema().clone(),
            metrics: task.metrics().clone(),
            workers: task.workers().clone(),
            spill: Some(task.spill()),
        }
    }

    /// The ticket is taken now, when all that `relation` reads has its own. Waiting for one later,
    /// with another in hand, could deadlock.
    pub async fn rows(self, relation: Relation) -> Result<BatchStream> {
        let ticket = self.server.ticket().await?;
        let (may_stream, spill) = (ticket.may_stream, self.spill.clone());
        let started = async move { Session::new(self, ticket).await.map(|session| session.rows(relation)) };
        let rows = stream::once(started).try_flatten().boxed();
        Ok(match spill {
            _ if may_stream => rows,
            Some(spill) => spill.store(rows, usize::MAX).await?.into_stream(spill.workers()),
            None => stream_of(rows.try_collect().await?),
        })
    }

    /// A table's rows over as many of `connections` as are free, all as of one moment.
    pub(super) async fn rows_in_parallel(self, table: Relation, connections: usize) -> Result<BatchStream> {
        let tickets: Vec<Ticket> =
            std::iter::from_fn(|| self.server.free_ticket()).take(connections).collect();
        if tickets.len() < 2 {
            drop(tickets);
            return self.rows(table).await;
        }
        let started = async move {
            let mut parts = table.split(tickets.len());
            let sessions =
                tickets.into_iter().take(parts.len()).map(|ticket| Session::new(self.clone(), ticket));
            let mut sessions = try_join_all(sessions).await?;
            let (leader, followers) = sessions.split_first_mut().ok_or(Error::Cancelled)?;
            leader.begin(ONE_SNAPSHOT).await?;
            let exported =
                leader.execute(&Sql::text("SELECT quote_literal(pg_export_snapshot())"), false).await?;
            let snapshot: &str = leader.checked(exported.first().ok_or(Error::Cancelled)?.try_get(0))?;
            let joining = format!("{ONE_SNAPSHOT}; SET TRANSACTION SNAPSHOT {snapshot}");
            try_join_all(followers.iter_mut().map(|follower| follower.begin(&joining))).await?;
            let streams = sessions.into_iter().zip(parts.drain(..)).map(|(session, part)| session.rows(part));
            Ok::<_, Error>(stream::select_all(streams))
        };
        Ok(stream::once(started).try_flatten().boxed())
    }
}
