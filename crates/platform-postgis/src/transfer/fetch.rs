//! Rows from the server, over one connection or several.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use kelir_core::Error;
use kelir_core::arrow::datatypes::SchemaRef;
use kelir_core::plugin::{BatchStream, Metrics, Spill, Task, Workers};
use kelir_geometry::encoding::curves::ArcWarning;
use tokio::sync::watch;

use super::cursor::read_ahead;
use super::session::Session;
use crate::connection::Server;
use crate::{Relation, Sql};

const ONE_SNAPSHOT: &str = "ISOLATION LEVEL REPEATABLE READ";

/// In the registry of a statement in a transaction block: its work for the server `outside` goes to `inside`.
pub(crate) struct EnlistedServer {
    pub outside: Arc<Server>,
    pub inside: Arc<Server>,
}

#[derive(Clone)]
pub(crate) struct Fetch {
    pub server: Arc<Server>,
    pub schema: SchemaRef,
    pub metrics: Arc<Metrics>,
    pub workers: Workers,
    /// `None` for a sample, which is read at once.
    pub spill: Option<Spill>,
    /// Counts the arcs of which no scan has warned. `None` outside a query.
    pub arcs: Option<Arc<ArcWarning>>,
}

impl Fetch {
    pub fn for_task(server: Arc<Server>, task: &Task) -> Self {
        let enlisted =
            task.registry().extensions::<EnlistedServer>().find(|it| Arc::ptr_eq(&it.outside, &server));
        // Cancelling closes the connection, and these live in its transaction.
        if enlisted.is_some() || server.is_in_block() || server.options.temporary_tables.is_some() {
            task.forbid_restart();
        }
        let arcs = ArcWarning::new(format!("PostGIS at {}", server.address), task.warning_handler());
        Self {
            server: enlisted.map_or(server, |enlisted| enlisted.inside.clone()),
            schema: task.schema().clone(),
            metrics: task.metrics().clone(),
            workers: task.workers().clone(),
            spill: Some(task.spill()),
            arcs: Some(Arc::new(arcs)),
        }
    }

    /// The statement is sent when its first row is asked for.
    pub fn rows(self, relation: Relation) -> BatchStream {
        let pending = self.server.pool.pending_fetch();
        let fetch = self.clone();
        let started = async move {
            if relation.preparations.is_empty() && !relation.select().is_read_only() {
                return Session::rows_in_one_round_trip(fetch, relation, pending).await;
            }
            let session = Session::for_relation(fetch, &relation, "", Some(pending)).await?;
            let mut relation = Some(relation);
            Ok::<_, Error>(session.rows(move || relation.take()))
        };
        read_ahead(stream::once(started).try_flatten().boxed(), self)
    }

    /// Fetches a table over several connections that share one snapshot. The first connection reads every
    /// part that no other has claimed, so the fetch never waits for a further connection.
    pub(super) fn rows_in_parallel(self, table: Relation, connections: usize) -> BatchStream {
        // No other connection sees what a block has written.
        if self.server.is_in_block() {
            return self.rows(table);
        }
        let pending = self.server.pool.pending_fetch();
        let started = async move {
            let connection = self.server.connection_in_mode(ONE_SNAPSHOT).await?;
            drop(pending);
            let leader = Session { connection, fetch: self.clone() };
            let exported =
                leader.execute(&Sql::text("SELECT quote_literal(pg_export_snapshot())"), false).await?;
            let snapshot: &str = leader.checked(exported.first().ok_or(Error::Cancelled)?.try_get(0))?;
            let mode = format!("{ONE_SNAPSHOT}; SET TRANSACTION SNAPSHOT {snapshot}");

            let mut parts = table.split(connections);
            parts.reverse();
            let mut first = parts.pop();
            let followers = parts.len();
            let parts = watch::Sender::new(parts);
            let mut streams = Vec::from_iter((0..followers).map(|_| self.clone().follow(&mode, &parts)));
            streams.push(leader.rows(move || first.take().or_else(|| next_part(&parts))));
            let streams = streams.into_iter().map(|rows| read_ahead(rows, self.clone()));
            Ok::<_, Error>(stream::select_all(streams))
        };
        stream::once(started).try_flatten().boxed()
    }

    /// The parts that a further connection gets, which are none if it is refused or comes too late.
    fn follow(self, mode: &str, parts: &watch::Sender<Vec<Relation>>) -> BatchStream {
        let mode = mode.to_owned();
        let parts = parts.clone();
        let joined = async move {
            let mut remaining = parts.subscribe();
            let all_taken = async { drop(remaining.wait_for(Vec::is_empty).await) };
            let connection = tokio::select! {
                connection = self.server.spare_connection(&mode) => connection?,
                () = all_taken => return None,
            };
            Some(Session { connection, fetch: self }.rows(move || next_part(&parts)))
        };
        stream::once(joined).filter_map(std::future::ready).flatten().boxed()
    }
}

fn next_part(parts: &watch::Sender<Vec<Relation>>) -> Option<Relation> {
    let mut next = None;
    parts.send_modify(|parts| next = parts.pop());
    next
}
