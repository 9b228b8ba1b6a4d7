//! Finds and checks a chain from the server's certificate to a root, by the rules that libpq gets from OpenSSL.
//!
//! rustls follows the Web PKI's rules instead: it refuses version 1 and self-signed server certificates, and
//! trusts a root that has expired or may not sign.

use rustls::RootCertStore;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::UnixTime;
use rustls::server::ParsedCertificate;
use x509_cert::Version;
use x509_cert::der::asn1::ObjectIdentifier;
use x509_cert::time::Time;

use super::TlsError;
use super::trust::Trust;
use super::x509::{Algorithm, Certificate, RevocationList, is_same_name};

/// Bounds the search among certificates that sign each other.
const MAX_SIGNATURE_CHECKS: usize = 100;
const SERVER_AUTHENTICATION: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.1");
/// The extensions that may be critical: those checked here, and those that libpq accepts without a check.
const KNOWN_EXTENSIONS: [&str; 10] = [
    "2.5.29.15", // key usage
    "2.5.29.17", // subject alternative name
    "2.5.29.19", // basic constraints
    "2.5.29.30", // name constraints
    "2.5.29.31", // CRL distribution points
    "2.5.29.32", // certificate policies
    "2.5.29.33", // policy mappings
    "2.5.29.36", // policy constraints
    "2.5.29.37", // extended key usage
    "2.5.29.54", // inhibit any policy
];

fn describe(certificate: &Certificate, fault: &str) -> String {
    format!("the certificate of {:?} {fault}", certificate.fields.subject.to_string())
}

fn untrusted(certificate: &Certificate, fault: &str) -> TlsError {
    TlsError::Untrusted(describe(certificate, fault))
}

pub(super) struct Search<'a> {
    pub trust: &'a Trust,
    /// What the server sent beside its own certificate.
    pub intermediates: &'a [Certificate],
    pub algorithms: &'a [Algorithm],
    pub now: UnixTime,
}

impl<'a> Search<'a> {
    /// A valid chain, from `server` to a root.
    pub fn chain(&self, server: &'a Certificate) -> Result<Vec<&'a Certificate>, TlsError> {
        let mut checks_left = MAX_SIGNATURE_CHECKS;
        self.extend(&[], server, &mut checks_left)
    }

    /// Depth first, since an authority may have several certificates of which only one is still valid.
    fn extend(
        &self,
        start: &[&'a Certificate],
        last: &'a Certificate,
        checks_left: &mut usize,
    ) -> Result<Vec<&'a Certificate>, TlsError> {
        let mut chain = start.to_vec();
        chain.push(last);
        if last.is_self_issued() && self.trust.roots.iter().any(|root| root.der == last.der) {
            self.check(&chain)?;
            return Ok(chain);
        }
        let mut failure = None;
        for issuer in self.trust.roots.iter().chain(self.intermediates) {
            let is_in_chain = chain.iter().any(|earlier| earlier.der == issuer.der);
            if is_in_chain || !is_same_name(&issuer.fields.subject, &last.fields.issuer) {
                continue;
            }
            if *checks_left == 0 {
                return Err(TlsError::Other(describe(last, "has too many possible issuers")));
            }
            *checks_left -= 1;
            let error = match last.signed.is_signed_by(&issuer.key, self.algorithms) {
                Some(true) => match self.extend(&chain, issuer, checks_left) {
                    Ok(whole) => return Ok(whole),
                    Err(error) => error,
                },
                Some(false) => continue,
                None => TlsError::Other(describe(last, "is signed by an algorithm that Kelir lacks")),
            };
            if failure.is_none() || matches!(error, TlsError::Other(_)) {
                failure = Some(error);
            }
        }
        Err(failure
            .unwrap_or_else(|| untrusted(last, "leads to no trusted root: set sslrootcert to the right one")))
    }

    fn check(&self, chain: &[&Certificate]) -> Result<(), TlsError> {
        for (i, &certificate) in chain.iter().enumerate() {
            self.check_alone(certificate)?;
            if i == 0 {
                check_server(certificate)?;
            } else {
                check_authority(certificate, &chain[1..i], i + 1 == chain.len())?;
            }
            if !self.trust.revocation_lists.is_empty() {
                self.check_revocation(certificate, chain.get(i + 1).copied().unwrap_or(certificate))?;
            }
        }
        if let [server, intermediates @ .., root] = chain
            && chain.iter().any(|certificate| certificate.has_name_constraints())
        {
            self.check_with_rustls(server, intermediates, root).map_err(|error| {
                TlsError::Other(describe(server, &format!("fails the name constraints: {error}")))
            })?;
        }
        Ok(())
    }

    fn is_past(&self, time: Time) -> bool {
        time.to_unix_duration().as_secs() <= self.now.as_secs()
    }

    fn check_alone(&self, certificate: &Certificate) -> Result<(), TlsError> {
        let validity = &certificate.fields.validity;
        if !self.is_past(validity.not_before) {
            return Err(untrusted(certificate, "is not valid yet"));
        }
        if self.is_past(validity.not_after) {
            return Err(untrusted(certificate, "has expired"));
        }
        if certificate.purposes.as_ref().is_some_and(|purposes| !purposes.0.contains(&SERVER_AUTHENTICATION))
        {
            return Err(untrusted(certificate, "is not meant for servers"));
        }
        for extension in certificate.fields.extensions.iter().flatten() {
            let id = extension.extn_id.to_string();
            if extension.critical && !KNOWN_EXTENSIONS.contains(&id.as_str()) {
                return Err(TlsError::Other(describe(
                    certificate,
                    &format!("has the unknown critical extension {id}"),
                )));
            }
        }
        Ok(())
    }

    /// A critical extension narrows what a list covers, so such a list does not show that a certificate is good.
    fn is_current_and_whole(&self, list: &RevocationList) -> bool {
        self.is_past(list.fields.this_update)
            && list.fields.next_update.is_none_or(|time| !self.is_past(time))
            && !list.fields.crl_extensions.iter().flatten().any(|extension| extension.critical)
    }

    fn check_revocation(&self, certificate: &Certificate, issuer: &Certificate) -> Result<(), TlsError> {
        let mut is_covered = false;
        for list in &self.trust.revocation_lists {
            let is_from_issuer = is_same_name(&list.fields.issuer, &issuer.fields.subject)
                && issuer.key_usage.is_none_or(|usage| usage.crl_sign())
                && list.signed.is_signed_by(&issuer.key, self.algorithms) == Some(true);
            if !is_from_issuer {
                continue;
            }
            let mut revoked = list.fields.revoked_certificates.iter().flatten();
            if revoked.any(|entry| entry.serial_number == certificate.fields.serial_number) {
                return Err(untrusted(certificate, "is revoked"));
            }
            is_covered |= self.is_current_and_whole(list);
        }
        if !is_covered {
            return Err(TlsError::Other(describe(
                certificate,
                "has no current revocation list in sslcrl or sslcrldir",
            )));
        }
        Ok(())
    }

    /// Name constraints are left to rustls, so a chain that has them must also meet its other rules.
    fn check_with_rustls(
        &self,
        server: &Certificate,
        intermediates: &[&Certificate],
        root: &Certificate,
    ) -> Result<(), rustls::Error> {
        let mut roots = RootCertStore::empty();
        roots.add(root.der.clone())?;
        let intermediates: Vec<_> = intermediates.iter().map(|certificate| certificate.der.clone()).collect();
        let server = ParsedCertificate::try_from(&server.der)?;
        verify_server_cert_signed_by_trust_anchor(&server, &roots, &intermediates, self.now, self.algorithms)
    }
}

fn check_server(certificate: &Certificate) -> Result<(), TlsError> {
    let usage = certificate.key_usage;
    if usage
        .is_none_or(|usage| usage.digital_signature() || usage.key_encipherment() || usage.key_agreement())
    {
        return Ok(());
    }
    Err(untrusted(certificate, "is not meant for servers"))
}

/// `below` are the authorities between this one and the server.
fn check_authority(certificate: &Certificate, below: &[&Certificate], is_root: bool) -> Result<(), TlsError> {
    let is_authority = match &certificate.constraints {
        Some(constraints) => constraints.ca,
        None => is_root && (certificate.fields.version == Version::V1 || certificate.key_usage.is_some()),
    };
    if !is_authority || certificate.key_usage.is_some_and(|usage| !usage.key_cert_sign()) {
        return Err(untrusted(certificate, "may not sign others"));
    }
    let max_depth = certificate.constraints.as_ref().and_then(|constraints| constraints.path_len_constraint);
    let depth = below.iter().filter(|authority| !authority.is_self_issued()).count();
    if max_depth.is_some_and(|max_depth| depth > usize::from(max_depth)) {
        return Err(untrusted(certificate, "allows fewer authorities below it"));
    }
    Ok(())
}
