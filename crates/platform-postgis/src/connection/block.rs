//! A transaction block: one transaction that spans several of the user's statements.
//!
//! The block holds one connection. Its statements, reads included, reach that through a [`Server`] of their own,
//! whose pool has no other. So they see what the block has written, and take turns as they do under a limit of one
//! connection. Each works inside a savepoint, so one that is given up halfway leaves the block intact.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use kelir_core::{Error, Result};

use super::pool::Pool;
use super::{Connection, Server};

/// Dropping it closes the connection, which rolls back.
pub(crate) struct Block {
    /// The server of all other statements.
    pub outside: Arc<Server>,
    /// The server of the block's statements.
    pub inside: Arc<Server>,
    /// Holds the block's place in the pool of `outside`, while `inside` has its link.
    connection: Option<Connection>,
}

impl Block {
    pub async fn begin(outside: Arc<Server>) -> Result<Self> {
        if outside.options.temporary_tables.is_some() {
            return Err(Error::Query("a connection that holds temporary tables cannot write".into()));
        }
        // Whatever the database's default, a statement that waited for another writer must see its rows.
        let mut connection = outside.connection_in_mode("ISOLATION LEVEL READ COMMITTED").await?;
        connection
            .client()?
            .batch_execute("SAVEPOINT kelir")
            .await
            .map_err(|error| outside.failed(&error))?;
        let inside = Server {
            connector: outside.connector.clone(),
            address: outside.address.clone(),
            capabilities: outside.capabilities.clone(),
            distance: outside.distance,
            options: outside.options.clone(),
            pool: Arc::new(Pool::of_block(connection.link.take().ok_or(Error::Cancelled)?)),
            block_settings: Some(connection.session_settings.clone()),
            open_blocks: AtomicUsize::new(0),
        };
        outside.open_blocks.fetch_add(1, SeqCst);
        Ok(Self { outside, inside: Arc::new(inside), connection: Some(connection) })
    }

    /// Ends the block with `last`, the connection of its last statement.
    pub async fn commit(mut self, mut last: Connection) -> Result<()> {
        let mut connection = self.connection.take().ok_or(Error::Cancelled)?;
        connection.link = last.link.take();
        // Without a link there would be no COMMIT, and no error.
        connection.client()?;
        connection.commit(&self.outside).await
    }

    pub async fn roll_back(mut self) {
        if let Ok(mut last) = self.inside.connection().await
            && let Some(mut connection) = self.connection.take()
        {
            connection.link = last.link.take();
            connection.release().await;
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.inside.pool.close();
        self.outside.open_blocks.fetch_sub(1, SeqCst);
    }
}

impl Server {
    /// Whether this is the server of a block's statements.
    pub fn is_in_block(&self) -> bool {
        self.block_settings.is_some()
    }

    /// Whether a block on another connection may hold locks, for which a statement here would wait.
    pub fn has_open_blocks(&self) -> bool {
        self.open_blocks.load(SeqCst) > 0
    }
}
