//! Connections to one server.

mod block;
mod capabilities;
mod errors;
mod link;
mod login;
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

use kelir_core::Result;

pub(crate) use self::block::Block;
pub(crate) use self::capabilities::Capabilities;
pub(crate) use self::errors::{DECLINED, REFUSED};
use self::link::Connector;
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
            pool: Arc::new(Pool::new(options.connections())),
            options,
            block_settings: None,
            open_blocks: AtomicUsize::new(0),
        };
        let connection = server.connection().await?;
        server.capabilities = Capabilities::read(&connection, &server).await?;
        connection.release().await;
        Ok(server)
    }
}
