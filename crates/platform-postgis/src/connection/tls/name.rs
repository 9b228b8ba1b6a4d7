//! Whether a certificate is for a host, by libpq's rules.

use std::net::IpAddr;

use x509_cert::der::asn1::ObjectIdentifier;
use x509_cert::ext::pkix::name::GeneralName;

use super::TlsError;
use super::x509::{Certificate, attributes};

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");

/// The common name counts only if no alternative name is of the host's kind, a DNS name or an IP address.
pub(super) fn check(
    certificate: &Certificate,
    host: &str,
    may_use_common_name: bool,
) -> Result<(), TlsError> {
    let mut names = Vec::new();
    let mut addresses: Vec<IpAddr> = Vec::new();
    for name in &certificate.alternative_names {
        match name {
            GeneralName::DnsName(name) => names.push(name.to_string()),
            GeneralName::IpAddress(octets) => addresses.extend(ip_address(octets.as_bytes())),
            _ => {}
        }
    }
    let address = host.parse::<IpAddr>().ok();
    let lacks_kind = if address.is_some() { addresses.is_empty() } else { names.is_empty() };
    if lacks_kind && may_use_common_name {
        let common_name = attributes(&certificate.fields.subject).find(|(kind, _)| *kind == COMMON_NAME);
        names.extend(common_name.map(|(_, text)| String::from_utf8_lossy(text).into_owned()));
    }
    if names.iter().any(|name| matches(name, host))
        || address.is_some_and(|address| addresses.contains(&address))
    {
        return Ok(());
    }
    names.extend(addresses.iter().map(IpAddr::to_string));
    Err(TlsError::Untrusted(format!(
        "the server's certificate is not valid for name {host:?}, only for {names:?}"
    )))
}

fn ip_address(octets: &[u8]) -> Option<IpAddr> {
    match <[u8; 4]>::try_from(octets) {
        Ok(octets) => Some(IpAddr::from(octets)),
        Err(_) => <[u8; 16]>::try_from(octets).ok().map(IpAddr::from),
    }
}

/// A leading `*` stands for exactly one label.
fn matches(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(rest)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}
