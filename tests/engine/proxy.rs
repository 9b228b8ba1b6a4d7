//! A link to the server that a test can slow down or cut.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

/// A proxy on the loopback address.
pub struct Proxy {
    pub url: String,
    bytes_left: Arc<AtomicUsize>,
    requests: Arc<Mutex<Requests>>,
}

/// What the clients have sent, with one entry for each time that they then waited for an answer.
#[derive(Default)]
struct Requests {
    round_trips: Vec<String>,
    is_answered: bool,
}

impl Requests {
    fn add(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        match self.round_trips.last_mut() {
            Some(last) if !self.is_answered => last.push_str(&text),
            _ => self.round_trips.push(text.into_owned()),
        }
        self.is_answered = false;
    }
}

/// How long so many bytes are held back.
type Delay = fn(usize) -> Duration;

async fn relay(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    delay: Delay,
    bytes_left: &AtomicUsize,
    on_passing: impl Fn(&[u8]),
) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        // The count wraps around, so only one connection is cut.
        if bytes_left.fetch_sub(read, SeqCst) < read {
            break;
        }
        if !delay(read).is_zero() {
            tokio::time::sleep(delay(read)).await;
        }
        on_passing(&buffer[..read]);
        if to.write_all(&buffer[..read]).await.is_err() {
            break;
        }
    }
}

impl Proxy {
    pub async fn to(url: &str, delay: Delay) -> Self {
        let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = url.replace(&server, &listener.local_addr().unwrap().to_string());
        let bytes_left = Arc::new(AtomicUsize::new(usize::MAX));
        let shared = bytes_left.clone();
        let requests = Arc::new(Mutex::new(Requests::default()));
        let shared_requests = requests.clone();
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let far = TcpStream::connect(&server).await.unwrap();
                let bytes_left = shared.clone();
                let requests = shared_requests.clone();
                [&near, &far].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
                let (near_in, near_out) = near.into_split();
                let (far_in, far_out) = far.into_split();
                tokio::spawn(async move {
                    let on_request = |bytes: &[u8]| requests.lock().unwrap().add(bytes);
                    let on_answer = |_: &[u8]| requests.lock().unwrap().is_answered = true;
                    tokio::select! {
                        () = relay(near_in, far_out, delay, &bytes_left, on_request) => {}
                        () = relay(far_in, near_out, delay, &bytes_left, on_answer) => {}
                    }
                });
            }
        });
        Self { url, bytes_left, requests }
    }

    /// What was sent in each round trip since the last call.
    pub fn take_round_trips(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap().round_trips)
    }

    /// Lets so many more bytes pass in either direction, and cuts the connection that brings the next.
    pub fn cut_after(&self, bytes: usize) {
        self.bytes_left.store(bytes, SeqCst);
    }
}
