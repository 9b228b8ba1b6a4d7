//! TLS with libpq's meaning of each `sslmode`.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use kelir_core::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::Socket;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;

fn unusable(what: impl Display, cause: impl Display) -> Error {
    Error::Query(format!("cannot use {what} for TLS: {cause}"))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unusable(file.display(), error))
}

#[derive(Clone)]
pub(super) struct Tls(MakeRustlsConnect);

impl MakeTlsConnect<Socket> for Tls {
    type Stream = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream;
    type TlsConnect = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;
    type Error = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Error;

    /// It is also asked for a Unix socket, which has no name and needs no TLS.
    fn make_tls_connect(&mut self, name: &str) -> Result<Self::TlsConnect, Self::Error> {
        MakeTlsConnect::<Socket>::make_tls_connect(
            &mut self.0,
            if name.is_empty() { "unnamed.invalid" } else { name },
        )
    }
}

pub(super) fn connector(settings: &Settings) -> Result<Tls> {
    let mode = settings.get("sslmode").unwrap_or("prefer");
    let root_file = settings.file("sslrootcert", ".postgresql/root.crt").filter(|_| mode != "disable");
    let trusted = match root_file {
        Some(file) if file != Path::new("system") => Some(certificates(&file)?),
        None if !mode.starts_with("verify") => None,
        _ => Some(rustls_native_certs::load_native_certs().certs),
    };
    let roots = trusted.map(|trusted| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted);
        roots
    });
    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // Anyone can get a certificate from a public authority, so with those the name must match.
    let checks_name = mode == "verify-full"
        || settings
            .file("sslrootcert", ".postgresql/root.crt")
            .is_none_or(|file| file == Path::new("system"));
    let verifier = Verifier { roots, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder
        .map_err(|error| unusable("this build", error))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let identity = settings
        .file("sslcert", ".postgresql/postgresql.crt")
        .zip(settings.file("sslkey", ".postgresql/postgresql.key"));
    Ok(Tls(MakeRustlsConnect::new(match identity {
        Some((certificate, key_file)) => {
            let key = PrivateKeyDer::from_pem_file(&key_file)
                .map_err(|error| unusable(key_file.display(), error))?;
            builder
                .with_client_auth_cert(certificates(&certificate)?, key)
                .map_err(|error| unusable(certificate.display(), error))?
        }
        None => builder.with_no_client_auth(),
    })))
}

#[derive(Debug)]
struct Verifier {
    /// With none, the link is encrypted but the server is taken on trust.
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if let Some(roots) = &self.roots {
            let own = ParsedCertificate::try_from(own)?;
            verify_server_cert_signed_by_trust_anchor(&own, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&own, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
