//! Connections to one server.

mod block;
mod capabilities;
mod distance;
mod errors;
mod link;
mod login;
mod pipeline;
mod pool;
mod session_settings;
mod settings;
mod socket;
mod tls;
mod transaction;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use futures::FutureExt;
use kelir_core::{Error, Result};

pub(crate) use self::block::Block;
pub(crate) use self::capabilities::Capabilities;
pub(crate) use self::errors::{DECLINED, REFUSED};
use self::link::Connector;
pub(crate) use self::pipeline::Then;
pub(crate) use self::pool::PendingFetch;
use self::pool::Pool;
pub(crate) use self::session_settings::SessionSettings;
pub(crate) use self::transaction::Connection;
use crate::PostGisOptions;

pub(crate) struct Server {
    connector: Arc<Connector>,
    /// Where it is, without the password.
    pub address: String,
    pub capabilities: Capabilities,
    /// As given in the options, or else as measured on connecting.
    round_trip: Duration,
    pub options: PostGisOptions,
    pub pool: Arc<Pool>,
    /// Inside a [`Block`], the settings that its session had.
    block_settings: Option<SessionSettings>,
    open_blocks: AtomicUsize,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

impl Server {
    pub async fn connect(url: &str, options: PostGisOptions) -> Result<Self> {
        let connector = Connector::new(url)?;
        let mut server = Self {
            address: connector.address(),
            connector: Arc::new(connector),
            capabilities: Capabilities::default(),
            round_trip: Duration::ZERO,
            pool: Arc::new(Pool::new(options.connections())),
            options,
            block_settings: None,
            open_blocks: AtomicUsize::new(0),
        };
        let (connection, answer) =
            server.connection_with(Then::MoreRequests, |client| Capabilities::read(client).boxed()).await?;
        let Some(capabilities) = answer.await.map_err(|error| server.failed(&error))? else {
            return Err(Error::Engine(format!(
                "{} has no PostGIS: run CREATE EXTENSION postgis in that database",
                server.address
            )));
        };
        server.capabilities = capabilities;
        server.round_trip = match server.options.round_trip {
            Some(given) => given,
            None => {
                distance::round_trip(connection.client()?).await.map_err(|error| server.failed(&error))?
            }
        };
        connection.release_without_waiting().await;
        Ok(server)
    }

    /// `host:port`, with commas between several.
    pub fn hosts(&self) -> String {
        self.connector.hosts()
    }
}
