//! TLS with libpq's meaning of each `ssl…` setting.

mod chain;
mod identity;
mod name;
mod trust;
mod verifier;
mod x509;

use std::fmt::Display;
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;
use std::sync::Arc;

use bytes::BytesMut;
use kelir_core::Result;
use rustls::client::Resumption;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use self::identity::Identity;
use self::trust::Trust;
use self::verifier::Verifier;
use super::settings::{Settings, invalid};
use super::socket::Channel;

const ALPN_PROTOCOL: &[u8] = b"postgresql";
/// A version's index is its minor number.
const VERSION_NAMES: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encryption {
    Off,
    IfOffered,
    Required,
}

#[derive(Clone, Debug)]
pub(super) enum TlsError {
    /// libpq would refuse this certificate too, and under `sslmode=prefer` go on without TLS.
    Untrusted(String),
    /// libpq might succeed, so going on without TLS could be less secure than libpq.
    Other(String),
}

impl From<io::Error> for TlsError {
    fn from(error: io::Error) -> Self {
        Self::Other(format!("error performing TLS handshake: {error}"))
    }
}

fn unusable(file: &Path, cause: impl Display) -> TlsError {
    TlsError::Other(format!("cannot use {} for TLS: {cause}", file.display()))
}

/// Each section of the type `T` in a PEM file.
fn read_pem<T: PemObject>(file: &Path) -> Result<Vec<T>, TlsError> {
    let bytes = std::fs::read(file).map_err(|error| unusable(file, error))?;
    T::pem_slice_iter(&bytes).collect::<Result<_, _>>().map_err(|_| unusable(file, "it is not valid PEM"))
}

pub(super) struct Tls {
    /// What `sslmode` tries first, and what after a refusal.
    pub attempts: (Encryption, Option<Encryption>),
    /// Whether the handshake starts without asking the server first.
    is_direct: bool,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
    provider: Arc<CryptoProvider>,
    // A fault in these files matters only to a connection that gets as far as a handshake.
    trust: Result<Option<Arc<Trust>>, TlsError>,
    client_key: Result<Option<Arc<CertifiedKey>>, TlsError>,
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>> {
    let minor = |keyword: &str, default: usize| match settings.get(keyword) {
        Some(name) => VERSION_NAMES
            .iter()
            .position(|known| known.eq_ignore_ascii_case(name))
            .ok_or_else(|| invalid(format!("{keyword} must be one of {}", VERSION_NAMES.join(", ")))),
        None => Ok(default),
    };
    let allowed = minor("ssl_min_protocol_version", 2)?..=minor("ssl_max_protocol_version", 3)?;
    let mut versions = Vec::new();
    for (minor, version) in [(3, &TLS13), (2, &TLS12)] {
        if allowed.contains(&minor) {
            versions.push(version);
        }
    }
    if versions.is_empty() {
        return Err(invalid(
            "ssl_min_protocol_version and ssl_max_protocol_version must allow TLSv1.2 or TLSv1.3",
        ));
    }
    Ok(versions)
}

impl Tls {
    pub fn new(settings: &Settings) -> Result<Self> {
        let has_system_roots = settings.get("sslrootcert") == Some("system");
        let mode = settings.get("sslmode").unwrap_or(if has_system_roots { "verify-full" } else { "prefer" });
        if has_system_roots && mode != "verify-full" {
            return Err(invalid(format!("sslrootcert=system needs sslmode=verify-full, not {mode}")));
        }
        let attempts = match mode {
            "disable" => (Encryption::Off, None),
            "allow" => (Encryption::Off, Some(Encryption::Required)),
            "prefer" => (Encryption::IfOffered, Some(Encryption::Off)),
            _ => (Encryption::Required, None),
        };
        let is_direct = settings.get("sslnegotiation") == Some("direct");
        if is_direct && attempts.0 != Encryption::Required {
            return Err(invalid(format!(
                "sslnegotiation=direct needs sslmode=require or stricter, not {mode}"
            )));
        }
        #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        Ok(Self {
            attempts,
            is_direct,
            sends_name: settings.get("sslsni").is_none_or(|value| value.starts_with('1')),
            versions: versions(settings)?,
            trust: Trust::read(settings, mode).map(|trust| trust.map(Arc::new)),
            client_key: identity::read(settings, &provider).map(|key| key.map(Arc::new)),
            provider,
        })
    }

    pub async fn negotiate(
        &self,
        mut socket: TcpStream,
        host: &str,
        encryption: Encryption,
    ) -> Result<Channel, TlsError> {
        if encryption == Encryption::Off {
            return Ok(Channel::plain(socket));
        }
        if !self.is_direct {
            let mut request = BytesMut::new();
            postgres_protocol::message::frontend::ssl_request(&mut request);
            socket.write_all(&request).await?;
            // Only one byte is read, so that nothing sent before the handshake passes for encrypted.
            match socket.read_u8().await? {
                b'S' => {}
                b'N' if encryption == Encryption::IfOffered => return Ok(Channel::plain(socket)),
                b'N' => return Err(TlsError::Other("the server does not support TLS".into())),
                _ => {
                    return Err(TlsError::Other(
                        "the server answered the request for TLS with an error".into(),
                    ));
                }
            }
        }
        self.handshake(socket, host).await
    }

    async fn handshake(&self, socket: TcpStream, host: &str) -> Result<Channel, TlsError> {
        let verifier = Arc::new(Verifier::new(self.trust.clone()?, host, &self.provider));
        let identity = Arc::new(Identity::new(self.client_key.clone()?));
        let connector = self.connector(verifier.clone(), identity.clone())?;
        // The verifier has the host. This name is only sent, and an IP address is not.
        let name = ServerName::try_from(host.to_owned())
            .unwrap_or_else(|_| ServerName::from(IpAddr::V4(Ipv4Addr::UNSPECIFIED)));
        let connected = connector.connect(name, socket).await;
        let stream = connected.map_err(|error| verifier.rejection().unwrap_or_else(|| error.into()))?;
        let session = stream.get_ref().1;
        if self.is_direct && session.alpn_protocol() != Some(ALPN_PROTOCOL) {
            return Err(TlsError::Other("the server does not support sslnegotiation=direct".into()));
        }
        let certificate = session.peer_certificates().and_then(|chain| chain.first());
        let binding = certificate.and_then(|certificate| x509::channel_binding(certificate));
        Ok(Channel {
            stream: Box::new(stream),
            is_encrypted: true,
            binding,
            sent_certificate: identity.was_sent(),
        })
    }

    fn connector(&self, verifier: Arc<Verifier>, identity: Arc<Identity>) -> Result<TlsConnector, TlsError> {
        let mut config = ClientConfig::builder_with_provider(self.provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_client_cert_resolver(identity);
        config.alpn_protocols = vec![ALPN_PROTOCOL.to_vec()];
        config.enable_sni = self.sends_name;
        config.resumption = Resumption::disabled();
        Ok(TlsConnector::from(Arc::new(config)))
    }
}
