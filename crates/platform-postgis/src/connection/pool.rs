//! Sharing few connections among many statements, without a deadlock.
//!
//! Kelir's own limit is not the only one: a role has its `CONNECTION LIMIT`, and a pooler makes a transaction
//! wait for a free backend. So no statement relies on getting a connection while another holds one. A
//! statement that has waited too long reports itself as *starved*. A result that nobody is reading then
//! spills its remaining rows and returns its connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use kelir_core::{Error, Result};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::link::Link;
use super::pipeline::AfterBegin;
use super::{Connection, Server};

/// A wait for a connection, or for a result's reader, that is shorter than this is no sign of a deadlock.
const STARVATION_DELAY: Duration = Duration::from_millis(100);

/// The server counts a connection for a moment after it was closed, so a refusal is not final at once.
const MAX_RETRIES: usize = 20;

pub(crate) struct Pool {
    idle: Mutex<Vec<Link>>,
    permits: Arc<Semaphore>,
    /// Connections in use.
    busy: AtomicUsize,
    /// Statements that have waited for a connection beyond [`STARVATION_DELAY`].
    starved: watch::Sender<usize>,
    pending_fetches: AtomicUsize,
}

/// A place among the connections in use.
pub(super) struct Lease {
    pool: Arc<Pool>,
    _permit: OwnedSemaphorePermit,
}

impl Lease {
    /// Keeps `link` for the next statement. It is in no transaction, unless this is the pool of a block.
    pub fn give_back(&self, link: Link) {
        let mut idle = self.pool.idle.lock();
        if self.pool.permits.is_closed() { link.abandon() } else { idle.push(link) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.busy.fetch_sub(1, SeqCst);
    }
}

/// Counts a fetch that is part of a running query, until it has its connection.
pub(crate) struct PendingFetch(Arc<Pool>);

impl Drop for PendingFetch {
    fn drop(&mut self) {
        self.0.pending_fetches.fetch_sub(1, SeqCst);
    }
}

struct Starved<'a>(&'a Pool);

impl Drop for Starved<'_> {
    fn drop(&mut self) {
        self.0.starved.send_modify(|count| *count -= 1);
    }
}

impl Pool {
    pub(super) fn new(connections: usize) -> Self {
        Self {
            idle: Mutex::default(),
            permits: Arc::new(Semaphore::new(connections)),
            busy: AtomicUsize::new(0),
            starved: watch::Sender::new(0),
            pending_fetches: AtomicUsize::new(0),
        }
    }

    /// The pool of a transaction block, which never has another link.
    pub(super) fn of_block(link: Link) -> Self {
        Self { idle: Mutex::new(vec![link]), ..Self::new(1) }
    }

    /// Closes each link now, or when it is given back.
    pub(super) fn close(&self) {
        self.permits.close();
        self.idle.lock().drain(..).for_each(Link::abandon);
    }

    pub fn pending_fetch(self: &Arc<Self>) -> PendingFetch {
        self.pending_fetches.fetch_add(1, SeqCst);
        PendingFetch(self.clone())
    }

    /// How many fetches have yet to get their connection.
    pub fn pending_fetches(&self) -> usize {
        self.pending_fetches.load(SeqCst)
    }

    /// Ends when a result that has waited this long for its reader should give its connection back.
    pub async fn connection_wanted(&self) {
        tokio::time::sleep(STARVATION_DELAY).await;
        // The sender is `self`'s own, so the wait cannot fail.
        drop(self.starved.subscribe().wait_for(|count| *count > 0).await);
    }

    fn starving(&self) -> Starved<'_> {
        self.starved.send_modify(|count| *count += 1);
        Starved(self)
    }

    fn lease(self: &Arc<Self>, permit: OwnedSemaphorePermit) -> Lease {
        self.busy.fetch_add(1, SeqCst);
        Lease { pool: self.clone(), _permit: permit }
    }

    fn take_idle(&self) -> Option<Link> {
        std::iter::from_fn(|| self.idle.lock().pop()).find(|link| !link.client.is_closed())
    }
}

impl Server {
    /// A connection in a new transaction.
    pub async fn connection(&self) -> Result<Connection> {
        self.connection_in_mode("").await
    }

    /// The same, with `mode` as the rest of `BEGIN`.
    pub async fn connection_in_mode(&self, mode: &str) -> Result<Connection> {
        self.connection_sending(mode, &|_: &mut Connection| {}).await
    }

    /// The same, and calls `after_begin` if its requests need not wait for the answer to `BEGIN`.
    pub(super) async fn connection_sending(
        &self,
        mode: &str,
        after_begin: AfterBegin<'_>,
    ) -> Result<Connection> {
        if tokio::runtime::Handle::try_current().is_err() {
            return Err(Error::Query("PostGIS needs a Tokio runtime: use one, or `wait()`".into()));
        }
        let mut acquiring = Box::pin(self.acquire(mode, after_begin));
        if let Ok(connection) = tokio::time::timeout(STARVATION_DELAY, &mut acquiring).await {
            return connection;
        }
        let _starved = self.pool.starving();
        acquiring.await
    }

    /// A further connection for work that can do without one. `None` if Kelir's limit or the server
    /// allows no more. Behind a pooler it may wait for as long as the others are in use.
    pub async fn spare_connection(&self, mode: &str) -> Option<Connection> {
        let permit = self.pool.permits.clone().try_acquire_owned().ok()?;
        let link = match self.pool.take_idle() {
            Some(link) => link,
            None => self.connector.open().await.ok()?,
        };
        Connection::begin(link, self.pool.lease(permit), mode, &|_: &mut Connection| {}, self).await.ok()
    }

    async fn acquire(&self, mode: &str, after_begin: AfterBegin<'_>) -> Result<Connection> {
        if let Some(settings) = &self.block_settings {
            let lost = || Error::Engine(format!("PostGIS at {}: the transaction has ended", self.address));
            let permit = self.pool.permits.clone().acquire_owned().await.map_err(|_| lost())?;
            let link = self.pool.take_idle().ok_or_else(lost)?;
            return Connection::in_block(link, self.pool.lease(permit), settings.clone(), self).await;
        }
        let mut retries = 0;
        loop {
            let permit = self.pool.permits.clone().acquire_owned().await.map_err(Error::internal)?;
            if let Some(link) = self.pool.take_idle() {
                match Connection::begin(link, self.pool.lease(permit), mode, after_begin, self).await {
                    Ok(connection) => return Ok(connection),
                    // The connection may have been closed while idle. Any other fault recurs on a new one.
                    Err(_) => continue,
                }
            }
            match self.connector.open().await {
                Ok(link) => {
                    return Connection::begin(link, self.pool.lease(permit), mode, after_begin, self).await;
                }
                Err(refusal) if !refusal.too_many_connections || retries == MAX_RETRIES => {
                    return Err(refusal.error);
                }
                Err(_) => drop(permit),
            }
            retries += 1;
            tokio::time::sleep(STARVATION_DELAY).await;
            // Asking again is of no use until one of Kelir's own connections comes free.
            while self.pool.busy.load(SeqCst) > 0 && self.pool.idle.lock().is_empty() {
                retries = 0;
                tokio::time::sleep(STARVATION_DELAY / 10).await;
            }
        }
    }
}
