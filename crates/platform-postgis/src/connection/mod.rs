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

use kelir_core::{Error, Result};

pub(crate) use self::block::Block;
pub(crate) use self::capabilities::Capabilities;
use self::distance::Distance;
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
    pub distance: Distance,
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
            distance: Distance::default(),
            pool: Arc::new(Pool::new(options.connections())),
            options,
            block_settings: None,
            open_blocks: AtomicUsize::new(0),
        };
        let connection = server.connection().await?;
        let client = connection.client()?;
        let reading = Capabilities::read(client);
        let outcome = match server.options.round_trip {
            Some(given) => reading.await.map(|found| (Distance::of_round_trip(given), found)),
            // Boxed, since its requests would swell the future of every caller.
            None => Box::pin(Distance::measure_during(client, reading)).await,
        };
        let (distance, capabilities) = outcome.map_err(|error| server.failed(&error))?;
        let Some(capabilities) = capabilities else {
            return Err(Error::Engine(format!(
                "{} has no PostGIS: run CREATE EXTENSION postgis in that database",
                server.address
            )));
        };
        server.capabilities = capabilities;
        server.distance = distance;
        connection.release_without_waiting().await;
        Ok(server)
    }

    /// `host:port`, with commas between several.
    pub fn hosts(&self) -> String {
        self.connector.hosts()
    }
}
