//! The roots and the revocation lists that the settings name.

use std::path::{Path, PathBuf};

use rustls::pki_types::{CertificateDer, CertificateRevocationListDer};

use super::x509::{Certificate, RevocationList};
use super::{TlsError, read_pem, unusable};
use crate::connection::settings::Settings;

#[derive(Debug)]
pub(super) struct Trust {
    pub roots: Vec<Certificate>,
    /// If there are any, each certificate of a chain needs a current list from its issuer.
    pub revocation_lists: Vec<RevocationList>,
    pub checks_name: bool,
}

impl Trust {
    /// With none, the link is encrypted but the server is not verified. A root file is used under any `sslmode`.
    pub fn read(settings: &Settings, mode: &str) -> Result<Option<Self>, TlsError> {
        let root_file = match settings.tls_file("sslrootcert", "root.crt") {
            Some(file) if file != Path::new("system") => Some(file),
            None if !mode.starts_with("verify") => return Ok(None),
            _ => None,
        };
        let roots: Vec<CertificateDer<'static>> = match &root_file {
            Some(file) => read_pem(file)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        // One odd certificate in a bundle must not block the others.
        let roots: Vec<_> = roots.iter().filter_map(|root| Certificate::parse(root).ok()).collect();
        if roots.is_empty() {
            return Err(match &root_file {
                Some(file) => unusable(file, "it holds no certificate in PEM"),
                None => {
                    TlsError::Other("the system has no root certificates: set sslrootcert to a file".into())
                }
            });
        }
        let mut files = Vec::new();
        if let Some(folder) = settings.get("sslcrldir") {
            files = hashed_lists(Path::new(folder))?;
        }
        if root_file.is_some() && files.is_empty() {
            files.extend(settings.tls_file("sslcrl", "root.crl"));
        } else {
            files.extend(settings.get("sslcrl").map(PathBuf::from));
        }
        let mut revocation_lists = Vec::new();
        for file in &files {
            let lists = read_lists(file)?;
            if lists.is_empty() {
                return Err(unusable(file, "it holds no revocation list in PEM"));
            }
            revocation_lists.extend(lists);
        }
        if let Some(file) = &root_file
            && !revocation_lists.is_empty()
        {
            // Once it checks revocation, OpenSSL also takes the lists among the roots.
            revocation_lists.extend(read_lists(file)?);
        }
        // Anyone can get a certificate from a public authority, so with those the name must match.
        let checks_name = mode == "verify-full" || root_file.is_none();
        Ok(Some(Self { roots, revocation_lists, checks_name }))
    }
}

fn read_lists(file: &Path) -> Result<Vec<RevocationList>, TlsError> {
    let lists: Vec<CertificateRevocationListDer<'static>> = read_pem(file)?;
    lists.iter().map(|list| RevocationList::parse(list).map_err(|error| unusable(file, error))).collect()
}

/// The files that `openssl rehash` makes for revocation lists, which end in `.r0`, `.r1` and so on.
fn hashed_lists(folder: &Path) -> Result<Vec<PathBuf>, TlsError> {
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(|error| unusable(folder, error))? {
        let file = entry.map_err(|error| unusable(folder, error))?.path();
        let number = file.extension().and_then(|extension| extension.to_str()?.strip_prefix('r'));
        if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
            files.push(file);
        }
    }
    if files.is_empty() {
        return Err(unusable(folder, "it holds no revocation list that `openssl rehash` has named"));
    }
    Ok(files)
}
