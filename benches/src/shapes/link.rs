//! A proxy on the loopback address that delays bytes and limits their rate, as a network would.
//!
//! It has threads of its own: a timer of the runtime is too coarse, and a busy contender would hold it up.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio_postgres::config::{Config, Host};

use crate::Result;

const CHUNK_BYTES: usize = 8192;
/// How far a sender may get ahead of the wire, which keeps the wire busy while the sender wakes up.
const MAX_BACKLOG: Duration = Duration::from_millis(2);

#[derive(Debug, Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Link {
    /// No proxy
    Loopback,
    /// A round trip of 4 ms, and 8 Mbit/s
    Slow,
    /// A round trip of 20 ms, and 100 Mbit/s
    Distant,
}

/// One direction of the link. All connections share its rate.
struct Wire {
    delay: Duration,
    bytes_per_second: f64,
    busy_until: Mutex<Instant>,
}

impl Wire {
    /// Reserves the wire, and returns when the last of the bytes will have been sent.
    fn reserve(&self, bytes: usize) -> Instant {
        let mut busy_until = self.busy_until.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now().max(*busy_until);
        *busy_until = start + Duration::from_secs_f64(bytes as f64 / self.bytes_per_second);
        *busy_until
    }
}

/// Passes bytes on in the background until either end closes. Bytes in flight do not delay those behind them.
fn relay(mut from: TcpStream, mut to: TcpStream, wire: Arc<Wire>) {
    let (sender, in_flight) = mpsc::channel::<(Instant, Vec<u8>)>();
    thread::spawn(move || {
        let mut buffer = [0; CHUNK_BYTES];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let sent = wire.reserve(length);
            if sender.send((sent + wire.delay, buffer[..length].to_vec())).is_err() {
                break;
            }
            thread::sleep(sent.saturating_duration_since(Instant::now() + MAX_BACKLOG));
        }
    });
    thread::spawn(move || {
        for (arrival, bytes) in in_flight {
            thread::sleep(arrival.saturating_duration_since(Instant::now()));
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        // This also ends the other direction. It fails only if the socket is closed already.
        let _ = to.shutdown(Shutdown::Both);
    });
}

fn forward(client: TcpStream, address: &str, up: &Arc<Wire>, down: &Arc<Wire>) -> io::Result<()> {
    let server = TcpStream::connect(address)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    relay(client.try_clone()?, server.try_clone()?, up.clone());
    relay(server, client, down.clone());
    Ok(())
}

impl Link {
    /// The URL that reaches the server at `url` through this link. A proxy lasts as long as the process.
    pub fn open(self, url: &str) -> Result<String> {
        let (delay, bytes_per_second) = match self {
            Link::Loopback => return Ok(url.to_owned()),
            Link::Slow => (Duration::from_millis(2), 1e6),
            Link::Distant => (Duration::from_millis(10), 12.5e6),
        };
        let config: Config = url.parse()?;
        let address = match (config.get_hosts(), config.get_ports()) {
            ([Host::Tcp(host)], [port]) if url.contains(&format!("{host}:{port}")) => {
                format!("{host}:{port}")
            }
            _ => return Err("--link needs a server's URL with one HOST:PORT".into()),
        };
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let proxied = url.replacen(&address, &listener.local_addr()?.to_string(), 1);
        let wire = || Arc::new(Wire { delay, bytes_per_second, busy_until: Mutex::new(Instant::now()) });
        let up = wire();
        let down = wire();
        thread::spawn(move || {
            for client in listener.incoming() {
                if let Err(error) = client.and_then(|client| forward(client, &address, &up, &down)) {
                    eprintln!("The proxy dropped a connection: {error}");
                }
            }
        });
        Ok(proxied)
    }
}
