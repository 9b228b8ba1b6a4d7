//! Opens a connection as libpq does: host by host and address by address, with TLS or without.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use kelir_core::{Error, Result};
use rand::seq::SliceRandom;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation};
use tokio_postgres::{Client, Config, Connection, SimpleQueryMessage};

use super::login::{Login, LoginStream, Negotiated, allowed_methods};
use super::settings::{Host, PasswordFile, Settings};
use super::socket::{Endpoint, SocketOptions, resolve};
use super::tls::{Encryption, Tls};
use super::transport::{Canceller, Failure, Retry, Transport};

const CONNECT_TIMEOUT_SECONDS: i32 = 10;
/// How long an abandoned socket stays open for its cancel request, which a pooler forwards only until then.
const MAX_TIME_TO_CLOSE: Duration = Duration::from_secs(1);

/// The values of `target_session_attrs` that a session meets.
const SESSION_ATTRIBUTES: &str = "
SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'standby' ELSE 'primary' END,
  CASE WHEN pg_catalog.current_setting('transaction_read_only')::bool THEN 'read-only' ELSE 'read-write' END";

/// Opens connections by one connection string.
pub(super) struct Connector {
    hosts: Vec<Host>,
    /// The startup message, without a password.
    config: Config,
    transport: Arc<Transport>,
    allowed_methods: Vec<&'static str>,
    requires_certificate: bool,
    /// The `target_session_attrs` of each pass over the hosts.
    targets: Vec<String>,
    shuffles: bool,
    /// For each address, from its socket to the end of the login.
    timeout: Option<Duration>,
    /// Why the password file is not used, which is told if connecting fails.
    password_file_fault: Option<String>,
}

pub(super) struct OpenError {
    pub error: Error,
    /// Whether the server or its pooler is full, so that a later attempt may succeed.
    pub too_many_connections: bool,
}

/// An open connection. Dropping it logs out.
pub(super) struct Link {
    pub client: Arc<Client>,
    abandoned: oneshot::Sender<()>,
}

impl Link {
    /// Cancels the running query in the background, and closes the socket.
    pub fn abandon(self) {
        // This fails only if the runtime has ended, and the socket with it.
        let _ = self.abandoned.send(());
    }
}

impl Connector {
    /// Reads the variables and the files that complete `conninfo`.
    pub fn new(conninfo: &str) -> Result<Self> {
        let settings = Settings::read(conninfo)?;
        let user = settings.user()?;
        let database = settings.get("dbname").unwrap_or(&user);
        let mut hosts = settings.hosts()?;
        let mut password_file_fault = None;
        if settings.get("password").is_none()
            && let Some(file) = settings.password_file()
        {
            match PasswordFile::read(&file) {
                Ok(passwords) => {
                    for host in &mut hosts {
                        let port = host.port.to_string();
                        host.password = passwords.find([
                            host.name_in_password_file(),
                            port.as_str(),
                            database,
                            user.as_str(),
                        ]);
                    }
                }
                Err(error) => password_file_fault = Some(format!("{} is not used: {error}", file.display())),
            }
        }
        let targets = match settings.get("target_session_attrs").unwrap_or("any") {
            "prefer-standby" => vec!["standby".to_owned(), "any".to_owned()],
            target => vec![target.to_owned()],
        };
        let timeout = settings.positive("connect_timeout", CONNECT_TIMEOUT_SECONDS)?;
        Ok(Self {
            hosts,
            config: startup_config(&settings, &user, database),
            transport: Arc::new(Transport {
                sockets: SocketOptions::new(&settings)?,
                tls: Tls::new(&settings)?,
            }),
            allowed_methods: allowed_methods(&settings)?,
            requires_certificate: settings.get("sslcertmode") == Some("require"),
            targets,
            shuffles: settings.get("load_balance_hosts") == Some("random"),
            timeout: timeout.map(|seconds| Duration::from_secs(seconds.into())),
            password_file_fault,
        })
    }

    /// `host:port`, with commas between several.
    pub fn hosts(&self) -> String {
        let hosts: Vec<_> = self.hosts.iter().map(Host::to_string).collect();
        hosts.join(",")
    }

    /// `host:port/database`, for messages.
    pub fn address(&self) -> String {
        format!("{}/{}", self.hosts(), self.config.get_dbname().unwrap_or_default())
    }

    /// Connects to the first host that answers and meets `target_session_attrs`.
    pub async fn open(&self) -> Result<Link, OpenError> {
        if Handle::try_current().is_err() {
            let error = Error::Query("PostGIS needs a Tokio runtime: use one, or `wait()`".into());
            return Err(OpenError { error, too_many_connections: false });
        }
        let hosts: Vec<&Host> = self.in_order(self.hosts.iter().collect());
        let mut failures = Vec::new();
        for target in &self.targets {
            for &host in &hosts {
                let endpoints = match self.in_time(resolve(host)).await {
                    Ok(resolved) => resolved.map_err(Failure::unreachable),
                    Err(failure) => Err(failure),
                };
                let endpoints = match endpoints {
                    Ok(endpoints) => self.in_order(endpoints),
                    Err(failure) => {
                        failures.push((host, failure));
                        continue;
                    }
                };
                for endpoint in endpoints {
                    // Boxed, since its TLS state would swell the future of every query.
                    let failure = match self.in_time(Box::pin(self.open_at(host, &endpoint, target))).await {
                        Ok(Ok(link)) => return Ok(link),
                        Ok(Err(failure)) | Err(failure) => failure,
                    };
                    let retry = failure.retry;
                    failures.push((host, failure));
                    if retry != Retry::NextEndpoint {
                        return Err(self.error(&failures));
                    }
                }
            }
        }
        Err(self.error(&failures))
    }

    fn in_order<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.shuffles {
            items.shuffle(&mut rand::rng());
        }
        items
    }

    async fn in_time<F: Future>(&self, work: F) -> Result<F::Output, Failure> {
        let Some(limit) = self.timeout else {
            return Ok(work.await);
        };
        tokio::time::timeout(limit, work).await.map_err(|_| {
            let seconds = limit.as_secs();
            let cause = format!(
                "no answer in {seconds} seconds; if it is only slow, raise connect_timeout in the URL"
            );
            Failure::new(cause, Retry::NextEndpoint)
        })
    }

    fn error(&self, failures: &[(&Host, Failure)]) -> OpenError {
        let mut causes = Vec::new();
        for (host, Failure { cause, .. }) in failures {
            let cause = if self.hosts.len() > 1 { format!("{host}: {cause}") } else { cause.clone() };
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
        causes.extend(self.password_file_fault.clone());
        OpenError {
            error: Error::Engine(format!("PostGIS at {}: {}", self.address(), causes.join("; "))),
            too_many_connections: failures.iter().any(|(_, failure)| failure.too_many_connections),
        }
    }

    async fn open_at(&self, host: &Host, endpoint: &Endpoint, target: &str) -> Result<Link, Failure> {
        let (first, second) = match endpoint {
            Endpoint::Tcp(_) => self.transport.tls.attempts,
            Endpoint::Unix(_) => (Encryption::Off, None),
        };
        let outcome = self.log_in(host, endpoint, first).await;
        let link = match (outcome, second) {
            (Err(earlier), Some(second)) if earlier.retry == Retry::OtherEncryption => {
                self.log_in(host, endpoint, second).await.map_err(|mut later| {
                    if later.cause != earlier.cause {
                        let way = if second == Encryption::Off { "without" } else { "with" };
                        later.cause = format!("{}; and {way} TLS: {}", earlier.cause, later.cause);
                    }
                    later
                })?
            }
            (outcome, _) => outcome?,
        };
        if target != "any" {
            check_target(&link.client, target).await?;
        }
        Ok(link)
    }

    async fn log_in(
        &self,
        host: &Host,
        endpoint: &Endpoint,
        encryption: Encryption,
    ) -> Result<Link, Failure> {
        let channel = self.transport.open(&host.name, endpoint, encryption).await?;
        let is_encrypted = channel.is_encrypted;
        // A server that offers no TLS has refused the only way there is.
        let has_other_way = is_encrypted || encryption == Encryption::Off;
        if self.requires_certificate && !channel.sent_certificate {
            let cause =
                "sslcertmode is require, but the server asked for no client certificate, or there is none";
            let retry = if encryption == Encryption::Off { Retry::OtherEncryption } else { Retry::Never };
            return Err(Failure::new(cause, retry));
        }
        let mut config = self.config.clone();
        if let Some(password) = &host.password {
            config.password(password);
        }
        let login = Login::new(self.allowed_methods.clone(), host.password.is_some());
        let is_accepted = login.is_accepted.clone();
        let connected = config.connect_raw(LoginStream { channel, login: Some(login) }, Negotiated).await;
        let (client, connection) = connected.map_err(|error| {
            // What fails after the login, such as a missing database, does not depend on the encryption.
            let may_retry = has_other_way && !is_accepted.load(Ordering::Relaxed);
            Failure::of_client(&error, if may_retry { Retry::OtherEncryption } else { Retry::Never })
        })?;
        let canceller = Canceller {
            transport: self.transport.clone(),
            host: host.name.clone(),
            endpoint: endpoint.clone(),
            encryption: if is_encrypted { Encryption::Required } else { Encryption::Off },
            token: client.cancel_token(),
        };
        let (sender, receiver) = oneshot::channel();
        tokio::spawn(drive(connection, receiver, canceller));
        Ok(Link { client: Arc::new(client), abandoned: sender })
    }
}

/// Sends only parameters that PgBouncer takes, unless the user gives `options`.
fn startup_config(settings: &Settings, user: &str, database: &str) -> Config {
    let application = settings.get("application_name").or(settings.get("fallback_application_name"));
    let mut config = Config::new();
    config.user(user).dbname(database).application_name(application.unwrap_or("kelir"));
    if let Some(options) = settings.get("options") {
        config.options(options);
    }
    config.channel_binding(match settings.get("channel_binding") {
        Some("disable") => ChannelBinding::Disable,
        Some("require") => ChannelBinding::Require,
        _ => ChannelBinding::Prefer,
    });
    // With these the library leaves TLS to `Negotiated`, whatever the user's `sslmode` is.
    config.ssl_mode(SslMode::Require).ssl_negotiation(SslNegotiation::Direct);
    config
}

async fn check_target(client: &Client, target: &str) -> Result<(), Failure> {
    let answer = client.simple_query(SESSION_ATTRIBUTES).await;
    for message in answer.map_err(|error| Failure::of_client(&error, Retry::NextEndpoint))? {
        if let SimpleQueryMessage::Row(row) = message
            && (0..row.len()).any(|column| row.get(column) == Some(target))
        {
            return Ok(());
        }
    }
    Err(Failure::new(format!("it is not {target}, as target_session_attrs asks"), Retry::NextEndpoint))
}

/// Moves a connection's bytes until its [`Link`] is dropped or abandoned. A broken connection also fails the
/// client's next call, which is where it is reported.
async fn drive(
    mut connection: Connection<LoginStream, LoginStream>,
    mut abandoned: oneshot::Receiver<()>,
    canceller: Canceller,
) {
    let is_abandoned = tokio::select! {
        biased;
        signal = &mut abandoned => Some(signal.is_ok()),
        _ = &mut connection => None,
    };
    match is_abandoned {
        Some(true) => {
            let _ = tokio::time::timeout(MAX_TIME_TO_CLOSE, tokio::spawn(canceller.cancel())).await;
        }
        Some(false) => {
            let _ = connection.await;
        }
        None => {
            drop(connection);
            // The server may not have noticed the break, and still be running the query.
            if abandoned.await.is_ok() {
                Box::pin(canceller.cancel()).await;
            }
        }
    }
}
