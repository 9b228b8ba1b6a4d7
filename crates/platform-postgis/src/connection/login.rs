//! Checks how the server authenticates, before `tokio-postgres` answers it with a password.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use kelir_core::Result;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

use super::settings::{Settings, invalid};
use super::socket::Channel;

const METHODS: [&str; 7] = ["none", "password", "md5", "scram-sha-256", "gss", "sspi", "oauth"];

/// The authentication methods that `require_auth` allows.
pub(super) fn allowed_methods(settings: &Settings) -> Result<Vec<&'static str>> {
    let Some(list) = settings.get("require_auth") else {
        return Ok(METHODS.to_vec());
    };
    let is_negated = list.starts_with('!');
    let mut listed = Vec::new();
    for item in list.split(',') {
        let method = item.strip_prefix('!').unwrap_or(item);
        if item.starts_with('!') != is_negated || !METHODS.contains(&method) || listed.contains(&method) {
            return Err(invalid(format!(
                "require_auth must list some of {}, each once, with a ! before all or none",
                METHODS.join(", ")
            )));
        }
        listed.push(method);
    }
    Ok(METHODS.into_iter().filter(|method| listed.contains(method) != is_negated).collect())
}

/// Follows the server's messages until it accepts the login.
pub(super) struct Login {
    allowed_methods: Vec<&'static str>,
    has_password: bool,
    /// The start of a message that has not arrived in full.
    pending: Vec<u8>,
    is_method_checked: bool,
    pub is_accepted: Arc<AtomicBool>,
}

impl Login {
    pub fn new(allowed_methods: Vec<&'static str>, has_password: bool) -> Self {
        Self {
            allowed_methods,
            has_password,
            pending: Vec::new(),
            is_method_checked: false,
            is_accepted: Arc::default(),
        }
    }

    fn receive(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.pending.extend_from_slice(bytes);
        // A message is a tag, and then a length that counts itself.
        while let Some(&[tag, a, b, c, d]) = self.pending.first_chunk::<5>() {
            let end = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_add(1);
            let Some(body) = self.pending.get(5..end) else {
                break;
            };
            if tag == b'R'
                && let Some(&code) = body.first_chunk::<4>()
            {
                self.on_request(u32::from_be_bytes(code))?;
            }
            self.pending.drain(..end);
        }
        Ok(())
    }

    /// The first request settles the method: `tokio-postgres` fails unless the server then completes it.
    fn on_request(&mut self, code: u32) -> io::Result<()> {
        if !self.is_method_checked {
            self.check_method(code)
                .map_err(|cause| io::Error::new(io::ErrorKind::PermissionDenied, cause))?;
            self.is_method_checked = true;
        }
        if code == 0 {
            self.is_accepted.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn check_method(&self, code: u32) -> Result<(), String> {
        let method = match code {
            0 => "none",
            3 => "password",
            5 => "md5",
            10 => "scram-sha-256",
            _ => {
                return Err(
                    "the server asks for a login by GSSAPI, SSPI or another method that Kelir lacks".into()
                );
            }
        };
        if !self.allowed_methods.contains(&method) {
            return Err(format!(
                "the server's authentication method is {method}, which require_auth does not allow"
            ));
        }
        if code != 0 && !self.has_password {
            return Err("the server asks for a password: give it in the URL, PGPASSWORD or ~/.pgpass".into());
        }
        Ok(())
    }
}

/// The stream that `tokio-postgres` gets. A read fails if it brings a request that the [`Login`] refuses.
pub(super) struct LoginStream {
    pub channel: Channel,
    /// Gone once the server has accepted it.
    pub login: Option<Login>,
}

impl AsyncRead for LoginStream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let start = buffer.filled().len();
        std::task::ready!(Pin::new(&mut this.channel.stream).poll_read(cx, buffer))?;
        if let Some(login) = &mut this.login {
            login.receive(&buffer.filled()[start..])?;
            if login.is_accepted.load(Ordering::Relaxed) {
                this.login = None;
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for LoginStream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.get_mut().channel.stream).poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().channel.stream).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().channel.stream).poll_shutdown(cx)
    }
}

impl TlsStream for LoginStream {
    fn channel_binding(&self) -> ChannelBinding {
        self.channel.binding.clone().map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// Stands in for the TLS handshake, which is done by then or not wanted. `tokio-postgres` takes a channel
/// binding only from a stream that has passed through one.
pub(super) struct Negotiated;

impl TlsConnect<LoginStream> for Negotiated {
    type Stream = LoginStream;
    type Error = Infallible;
    type Future = Ready<Result<LoginStream, Infallible>>;

    fn connect(self, stream: LoginStream) -> Self::Future {
        ready(Ok(stream))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_arrives_byte_by_byte_is_refused_before_it_is_whole() {
        let mut login = Login::new(vec!["scram-sha-256"], true);
        for byte in b"R\0\0\0\x08\0\0\0" {
            login.receive(&[*byte]).unwrap();
        }
        assert!(login.receive(&[3]).unwrap_err().to_string().contains("method is password"));
    }
}
