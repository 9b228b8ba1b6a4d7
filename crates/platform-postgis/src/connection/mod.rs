//! Connections to one server.

mod settings;
mod tls;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use kelir_core::{Error, Result};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::error::Elapsed;
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use self::settings::Settings;
use self::tls::Tls;
use crate::PostGisOptions;
use crate::generate::DECLINED;

/// Times in UTC, as here. No JIT, which PostGIS's high function costs would start for every query.
/// A check for a vanished client, unless the server's own is more frequent, so that no query outlives a
/// killed process. PostGIS on the path.
const SESSION: &str = "
SELECT set_config(name, value, false)
FROM (VALUES ('TimeZone', 'UTC'), ('DateStyle', 'ISO'), ('jit', 'off')) AS s(name, value)
WHERE current_setting(name, true) IS NOT NULL;
SELECT set_config(name, '100ms', false) FROM (VALUES ('client_connection_check_interval')) AS s(name)
WHERE current_setting(name, true)::interval NOT BETWEEN '1ms' AND '100ms' AND version() !~* 'windows|visual c';
SELECT set_config('search_path', concat_ws(',', nullif(current_setting('search_path'), ''), extnamespace::regnamespace), false)
FROM pg_extension WHERE extname = 'postgis'";

const FACTS: &str = "
SELECT (SELECT extversion FROM pg_extension WHERE extname = 'postgis'),
  has_database_privilege(current_database(), 'TEMP') AND current_setting('transaction_read_only') = 'off',
  current_setting('server_encoding') = 'UTF8', current_setting('server_version_num')::int >= 140000";

#[derive(Debug, Default)]
pub(crate) struct Facts {
    pub postgis_version: (u32, u32),
    pub allows_scratch_tables: bool,
    /// Only then does the collation `C` sort text as Arrow does.
    pub is_utf8: bool,
    /// Whether it can scan a stretch of a table's pages.
    pub scans_page_ranges: bool,
}

struct Link {
    client: Client,
    driver: AbortHandle,
    runtime: Handle,
}

pub(crate) struct Server {
    config: Config,
    tls: Tls,
    /// Where it is, without the password.
    pub address: String,
    pub facts: Facts,
    pub options: PostGisOptions,
    idle: Mutex<Vec<Link>>,
    /// All connections but one may be held for as long as a reader likes.
    streaming: Arc<Semaphore>,
    /// The last is held only for work that ends by itself, so whoever waits gets a turn.
    spare: Arc<Semaphore>,
}

/// The right to one connection.
pub(crate) struct Ticket {
    _permit: OwnedSemaphorePermit,
    pub may_stream: bool,
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}

impl Server {
    pub async fn connect(url: &str, options: PostGisOptions) -> Result<Self> {
        let settings = Settings::parse(url, |name| std::env::var(name).ok())?;
        let mut server = Self {
            config: settings.config()?,
            tls: tls::connector(&settings)?,
            address: settings.address(),
            facts: Facts::default(),
            idle: Mutex::default(),
            streaming: Arc::new(Semaphore::new(options.max_connections - 1)),
            spare: Arc::new(Semaphore::new(1)),
            options,
        };
        let link = server.open().await?;
        let messages = link.client.simple_query(FACTS).await.map_err(|error| server.failed(&error))?;
        let row = messages
            .iter()
            .find_map(|message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None });
        let fact = |i: usize| row.and_then(|row| row.get(i));
        let Some(version) = fact(0) else {
            return Err(Error::Engine(format!(
                "{} has no PostGIS: run CREATE EXTENSION postgis in that database",
                server.address
            )));
        };
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
        server.facts = Facts {
            postgis_version: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
            allows_scratch_tables: fact(1) == Some("t"),
            is_utf8: fact(2) == Some("t"),
            scans_page_ranges: fact(3) == Some("t"),
        };
        server.idle.lock().push(link);
        Ok(server)
    }

    /// The library's own timeout ends once a socket is open, so a server that then says nothing would be
    /// waited for without end. Each host may use that timeout up, and one more is left to log in.
    fn time_to_connect(&self) -> Duration {
        let turns = self.config.get_hosts().len() as u32 + 1;
        self.config.get_connect_timeout().map_or(Duration::MAX, |each| each.saturating_mul(turns))
    }

    async fn open(&self) -> Result<Link> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::Query("PostGIS needs a Tokio runtime: use one, or `wait()`".into()))?;
        let limit = self.time_to_connect();
        let silent = |_: Elapsed| {
            Error::Engine(format!(
                "PostGIS at {}: no answer in {} seconds; if it is only slow, raise connect_timeout in the URL",
                self.address,
                limit.as_secs()
            ))
        };
        let connected = tokio::time::timeout(limit, self.config.connect(self.tls.clone())).await;
        let (client, connection) = connected.map_err(silent)?.map_err(|error| self.failed(&error))?;
        // A broken connection also fails the client's next call, which is where it is reported.
        let driver = runtime.spawn(connection).abort_handle();
        // The server takes 0 for no limit.
        let milliseconds =
            self.options.statement_timeout.map(|timeout| timeout.as_millis().clamp(1, i32::MAX as u128));
        let timeout =
            milliseconds.map(|limit| format!("SET statement_timeout = {limit}")).unwrap_or_default();
        let setup = format!("{SESSION};\n{}\n;{timeout}", self.options.session_sql);
        client.batch_execute(&setup).await.map_err(|error| self.failed(&error))?;
        Ok(Link { client, driver, runtime })
    }

    pub async fn ticket(&self) -> Result<Ticket> {
        let (permit, may_stream) = tokio::select! {
            biased;
            permit = self.streaming.clone().acquire_owned() => (permit, true),
            permit = self.spare.clone().acquire_owned() => (permit, false),
        };
        Ok(Ticket { _permit: permit.map_err(Error::internal)?, may_stream })
    }

    /// A ticket that may stream, if one is free now.
    pub fn free_ticket(&self) -> Option<Ticket> {
        Some(Ticket { _permit: self.streaming.clone().try_acquire_owned().ok()?, may_stream: true })
    }

    pub async fn connection(self: &Arc<Self>, ticket: Ticket) -> Result<Connection> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(|link| !link.client.is_closed());
        let link = match idle {
            Some(link) => link,
            None => self.open().await?,
        };
        Ok(Connection { link: Some(link), server: self.clone(), _ticket: ticket })
    }

    pub fn failed(&self, error: &tokio_postgres::Error) -> Error {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
        let Some(refusal) = error.as_db_error() else {
            let causes: Vec<_> = causes.map(ToString::to_string).collect();
            return Error::Engine(format!("PostGIS at {}: {}", self.address, causes.join(": ")));
        };
        if let Some(reason) = declining(refusal.message()) {
            return Error::Declined(format!("PostGIS at {} {reason}", self.address));
        }
        let parts: Vec<_> =
            [Some(refusal.message()), refusal.detail(), refusal.hint()].into_iter().flatten().collect();
        let message = format!("PostGIS at {}: {}", self.address, parts.join("; "));
        if refusal.code().code().starts_with("22") { Error::Data(message) } else { Error::Engine(message) }
    }
}

/// Why the server cannot answer, if its `message` is about a value that the other platforms take.
fn declining(message: &str) -> Option<String> {
    let reason = match message.split(DECLINED).nth(1) {
        Some(reason) => reason,
        None if message.starts_with("value out of range: ") => "cannot let a float overflow or underflow",
        None if message.ends_with("0x00") => "cannot hold a zero byte in its text",
        None => return None,
    };
    Some(format!("{reason}; the local platform can"))
}

/// A connection in use. Unless it is released, dropping it cancels its query and closes it, which
/// also rolls back its scratch tables.
pub(crate) struct Connection {
    link: Option<Link>,
    pub server: Arc<Server>,
    _ticket: Ticket,
}

impl Connection {
    pub fn client(&self) -> Result<&Client> {
        self.link.as_ref().map(|link| &link.client).ok_or(Error::Cancelled)
    }

    /// Hands it back for the next query. No statement or transaction may be open.
    pub fn release(mut self) {
        self.server.idle.lock().extend(self.link.take());
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(Link { client, driver, runtime }) = self.link.take() {
            let (token, tls) = (client.cancel_token(), self.server.tls.clone());
            driver.abort();
            // Nobody is left to tell if this fails, and the server notices the closed socket anyway.
            runtime.spawn(async move { token.cancel_query(tls).await });
        }
    }
}
