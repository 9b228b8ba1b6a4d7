//! TCP and Unix sockets to a server.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use kelir_core::Result;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::settings::{Host, Settings};

/// With the system's defaults, a link that dies without a word would hold its query for two hours.
const KEEPALIVE_IDLE_SECONDS: i32 = 60;
const KEEPALIVE_INTERVAL_SECONDS: i32 = 10;

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// A socket that is ready for the startup message.
pub(super) struct Channel {
    pub stream: Box<dyn Stream>,
    pub is_encrypted: bool,
    /// The hash of the server's certificate, to which SCRAM binds the login.
    pub binding: Option<Vec<u8>>,
    pub sent_certificate: bool,
}

impl Channel {
    pub fn plain(stream: impl Stream + 'static) -> Self {
        Self { stream: Box::new(stream), is_encrypted: false, binding: None, sent_certificate: false }
    }
}

#[derive(Clone)]
pub(super) enum Endpoint {
    Tcp(SocketAddr),
    /// The path of a socket.
    Unix(String),
}

pub(super) async fn resolve(host: &Host) -> io::Result<Vec<Endpoint>> {
    if let Some(address) = host.address {
        return Ok(vec![Endpoint::Tcp(SocketAddr::new(address, host.port))]);
    }
    let path = format!("{}/.s.PGSQL.{}", host.name, host.port);
    if let Some(name) = path.strip_prefix('@') {
        // A zero byte marks Linux's abstract namespace.
        return Ok(vec![Endpoint::Unix(format!("\0{name}"))]);
    }
    if path.starts_with('/') {
        return Ok(vec![Endpoint::Unix(path)]);
    }
    let addresses = tokio::net::lookup_host((host.name.clone(), host.port)).await?;
    Ok(addresses.map(Endpoint::Tcp).collect())
}

pub(super) struct SocketOptions {
    keepalive: Option<TcpKeepalive>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has this option"))]
    user_timeout: Option<Duration>,
    /// The user who must run the server at the other end of a Unix socket.
    #[cfg_attr(not(unix), expect(dead_code, reason = "there are no Unix sockets"))]
    required_peer: Option<String>,
}

impl SocketOptions {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut keepalive = TcpKeepalive::new();
        if let Some(seconds) = settings.positive("keepalives_idle", KEEPALIVE_IDLE_SECONDS)? {
            keepalive = keepalive.with_time(Duration::from_secs(seconds.into()));
        }
        if let Some(seconds) = settings.positive("keepalives_interval", KEEPALIVE_INTERVAL_SECONDS)? {
            keepalive = keepalive.with_interval(Duration::from_secs(seconds.into()));
        }
        if let Some(count) = settings.positive("keepalives_count", 0)? {
            keepalive = keepalive.with_retries(count);
        }
        let user_timeout = settings.positive("tcp_user_timeout", 0)?;
        Ok(Self {
            keepalive: settings.positive("keepalives", 1)?.is_some().then_some(keepalive),
            user_timeout: user_timeout.map(|milliseconds| Duration::from_millis(milliseconds.into())),
            required_peer: settings.get("requirepeer").map(str::to_owned),
        })
    }

    pub async fn connect_tcp(&self, address: SocketAddr) -> io::Result<TcpStream> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        if let Some(keepalive) = &self.keepalive {
            SockRef::from(&socket).set_tcp_keepalive(keepalive)?;
        }
        #[cfg(target_os = "linux")]
        if self.user_timeout.is_some() {
            SockRef::from(&socket).set_tcp_user_timeout(self.user_timeout)?;
        }
        Ok(socket)
    }

    #[cfg(unix)]
    pub async fn connect_unix(&self, path: &str) -> io::Result<Channel> {
        use nix::unistd::{Uid, User};

        let socket = tokio::net::UnixStream::connect(path).await?;
        if let Some(required) = &self.required_peer {
            let id = socket.peer_cred()?.uid();
            let name = User::from_uid(Uid::from_raw(id))?.map(|user| user.name);
            if name.as_ref() != Some(required) {
                let name = name.unwrap_or_else(|| format!("the user {id}"));
                return Err(io::Error::other(format!("requirepeer is {required}, but it runs as {name}")));
            }
        }
        Ok(Channel::plain(socket))
    }

    #[cfg(not(unix))]
    pub async fn connect_unix(&self, _: &str) -> io::Result<Channel> {
        Err(io::Error::other("this system has no Unix sockets"))
    }
}
