//! A link to the server that a test can slow down or cut.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};

/// A proxy on the loopback address.
pub struct Proxy {
    pub url: String,
    bytes_left: Arc<AtomicUsize>,
}

/// How long so many bytes are held back.
type Delay = fn(usize) -> Duration;

async fn relay(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Delay, bytes_left: &AtomicUsize) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(read @ 1..) = from.read(&mut buffer).await {
        // The count wraps around, so only one connection is cut.
        if bytes_left.fetch_sub(read, SeqCst) < read {
            break;
        }
        if !delay(read).is_zero() {
            tokio::time::sleep(delay(read)).await;
        }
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
        tokio::spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let far = TcpStream::connect(&server).await.unwrap();
                let bytes_left = shared.clone();
                [&near, &far].iter().for_each(|socket| socket.set_nodelay(true).unwrap());
                let (near_in, near_out) = near.into_split();
                let (far_in, far_out) = far.into_split();
                tokio::spawn(async move {
                    tokio::select! {
                        () = relay(near_in, far_out, delay, &bytes_left) => {}
                        () = relay(far_in, near_out, delay, &bytes_left) => {}
                    }
                });
            }
        });
        Self { url, bytes_left }
    }

    /// Lets so many more bytes pass in either direction, and cuts the connection that brings the next.
    pub fn cut_after(&self, bytes: usize) {
        self.bytes_left.store(bytes, SeqCst);
    }
}
