//! The client's certificate and its key.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pkcs8::EncryptedPrivateKeyInfo;
use pkcs8::der::Decode;
use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;

use super::{TlsError, read_pem, unusable};
use crate::connection::settings::Settings;

const ENCRYPTED_KEY_START: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";
const ENCRYPTED_KEY_END: &str = "-----END ENCRYPTED PRIVATE KEY-----";

/// As in libpq, a certificate that is not there is no error: the server decides whether it needs one.
pub(super) fn read(settings: &Settings, provider: &CryptoProvider) -> Result<Option<CertifiedKey>, TlsError> {
    let Some(file) = settings.tls_file("sslcert", "postgresql.crt") else {
        return Ok(None);
    };
    if settings.get("sslcertmode") == Some("disable")
        || !file.try_exists().map_err(|error| unusable(&file, error))?
    {
        return Ok(None);
    }
    let chain: Vec<CertificateDer<'static>> = read_pem(&file)?;
    if chain.is_empty() {
        return Err(unusable(&file, "it holds no certificate in PEM"));
    }
    let Some(key_file) = settings.tls_file("sslkey", "postgresql.key") else {
        return Err(unusable(&file, "its key is missing: set sslkey"));
    };
    let key = read_key(&key_file, settings.get("sslpassword")).map_err(|cause| unusable(&key_file, cause))?;
    let key = provider.key_provider.load_private_key(key).map_err(|error| unusable(&key_file, error))?;
    // The constructor that compares the key with the certificate refuses those of version 1.
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn read_key(file: &Path, password: Option<&str>) -> Result<PrivateKeyDer<'static>, String> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;

        let metadata = file.metadata().map_err(|error| error.to_string())?;
        // The group may read a key that root owns.
        let forbidden = if metadata.uid() == 0 { 0o037 } else { 0o077 };
        if metadata.mode() & forbidden != 0 {
            return Err("others have access to it, which `chmod 600` ends".into());
        }
    }
    let bytes = std::fs::read(file).map_err(|error| error.to_string())?;
    let text = String::from_utf8_lossy(&bytes).into_owned();
    if let Some(start) = text.find(ENCRYPTED_KEY_START) {
        let section = text[start..].split_inclusive(ENCRYPTED_KEY_END).next().unwrap_or_default();
        return decrypt(section, password.ok_or("it is encrypted: set sslpassword")?);
    }
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err("Kelir decrypts only PKCS #8, to which `openssl pkcs8 -topk8` converts it".into());
    }
    match PrivateKeyDer::from_pem_slice(&bytes) {
        Ok(key) => Ok(key),
        Err(_) => {
            PrivateKeyDer::try_from(bytes).map_err(|_| "it holds no private key in PEM or DER".to_owned())
        }
    }
}

fn decrypt(pem: &str, password: &str) -> Result<PrivateKeyDer<'static>, String> {
    let (_, der) = pkcs8::der::pem::decode_vec(pem.as_bytes()).map_err(|error| error.to_string())?;
    let encrypted = EncryptedPrivateKeyInfo::from_der(&der).map_err(|error| error.to_string())?;
    let key = encrypted
        .decrypt(password)
        .map_err(|_| "sslpassword is wrong, or the key needs `openssl pkcs8 -topk8` for a current cipher")?;
    Ok(PrivatePkcs8KeyDer::from(key.as_bytes().to_vec()).into())
}

/// Offers the certificate in one handshake, and notes whether the server asked for it.
#[derive(Debug)]
pub(super) struct Identity {
    key: Option<Arc<CertifiedKey>>,
    was_sent: AtomicBool,
}

impl Identity {
    pub fn new(key: Option<Arc<CertifiedKey>>) -> Self {
        Self { key, was_sent: AtomicBool::new(false) }
    }

    pub fn was_sent(&self) -> bool {
        self.was_sent.load(Ordering::Relaxed)
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let key = self.key.clone()?;
        self.was_sent.store(key.key.choose_scheme(schemes).is_some(), Ordering::Relaxed);
        Some(key)
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}
