//! Sending the first request of a transaction without waiting for the answer to its `BEGIN`.
//!
//! The server answers in order, so a plain fetch takes one round trip, and not three:
//!
//! ```text
//! BEGIN; settings ─┐
//! SELECT …         ├─▶ server
//! ROLLBACK        ─┘
//! ```
//!
//! The request must only read. If an idle connection turns out to be closed, it is sent again on another.

use std::future::ready;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use kelir_core::{Error, Result};
use parking_lot::Mutex;
use tokio_postgres::Client;

use super::{Connection, Server};

/// Queues requests on a connection whose `BEGIN` has been queued.
pub(super) type AfterBegin<'a> = &'a (dyn Fn(&mut Connection) + Sync);

/// What follows the first request of a transaction.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Then {
    MoreRequests,
    /// The request is one statement, and the connection will only be released.
    Rollback,
}

/// Polls `request` once, which is when the client library queues its statements.
fn queued<T: Send + 'static>(mut request: BoxFuture<'static, T>) -> BoxFuture<'static, T> {
    match request.as_mut().now_or_never() {
        Some(answer) => ready(answer).boxed(),
        None => request,
    }
}

impl Server {
    /// A connection in a new transaction, and the coming answer to `request`.
    pub async fn connection_with<T: Send + 'static>(
        &self,
        then: Then,
        request: impl Fn(Arc<Client>) -> BoxFuture<'static, T> + Send + Sync,
    ) -> Result<(Connection, BoxFuture<'static, T>)> {
        let answer = Mutex::new(None);
        let send = |connection: &mut Connection| {
            *answer.lock() = connection.link.as_ref().map(|link| queued(request(link.client.clone())));
            if then == Then::Rollback {
                connection.queue_rollback();
            }
        };
        let mut connection = self.connection_sending("", &send).await?;
        let is_sent = answer.lock().is_some();
        if !is_sent {
            send(&mut connection);
        }
        let answer = answer.lock().take().ok_or(Error::Cancelled)?;
        Ok((connection, answer))
    }
}
