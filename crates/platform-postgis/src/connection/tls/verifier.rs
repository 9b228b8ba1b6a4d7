//! Verifies the server in one handshake.

use std::sync::Arc;

use parking_lot::Mutex;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

use super::chain::Search;
use super::trust::Trust;
use super::x509::{Certificate, PublicKey};
use super::{TlsError, name};

#[derive(Debug)]
pub(super) struct Verifier {
    trust: Option<Arc<Trust>>,
    host: String,
    algorithms: WebPkiSupportedAlgorithms,
    rejection: Mutex<Option<TlsError>>,
}

fn parse(der: &CertificateDer<'_>) -> Result<Certificate, TlsError> {
    Certificate::parse(der)
        .map_err(|error| TlsError::Other(format!("cannot read the server's certificate: {error}")))
}

fn public_key(der: &CertificateDer<'_>) -> Result<PublicKey, Error> {
    PublicKey::of_certificate(der).map_err(|_| CertificateError::BadEncoding.into())
}

impl Verifier {
    pub fn new(trust: Option<Arc<Trust>>, host: &str, provider: &CryptoProvider) -> Self {
        let algorithms = provider.signature_verification_algorithms;
        Self { trust, host: host.to_owned(), algorithms, rejection: Mutex::new(None) }
    }

    /// Why the certificate was refused, which the errors of rustls have no words for.
    pub fn rejection(&self) -> Option<TlsError> {
        self.rejection.lock().take()
    }

    fn verify(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), TlsError> {
        let Some(trust) = self.trust.as_deref() else {
            return Ok(());
        };
        let server = parse(server)?;
        let intermediates = intermediates.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let search = Search { trust, intermediates: &intermediates, algorithms: self.algorithms.all, now };
        let chain = search.chain(&server)?;
        if trust.checks_name {
            // Name constraints are checked only against alternative names.
            let is_constrained = chain.iter().any(|certificate| certificate.has_name_constraints());
            name::check(&server, &self.host, !is_constrained)?;
        }
        Ok(())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Err(rejection) = self.verify(server, intermediates, now) {
            *self.rejection.lock() = Some(rejection);
            return Err(CertificateError::ApplicationVerificationFailure.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(server)?;
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        match scheme.and_then(|(_, algorithms)| key.verify(algorithms, message, signed.signature())) {
            Some(true) => Ok(HandshakeSignatureValid::assertion()),
            _ => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        server: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = SubjectPublicKeyInfoDer::from(public_key(server)?.der);
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
