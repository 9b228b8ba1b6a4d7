//! What TLS needs of certificates and revocation lists.
//!
//! rustls parses neither in version 1, which is what `openssl` makes by the steps in PostgreSQL's manual.

use ring::digest;
use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm};
use x509_cert::TbsCertificate;
use x509_cert::crl::TbsCertList;
use x509_cert::der::asn1::{AnyRef, BitStringRef, ObjectIdentifier};
use x509_cert::der::{Decode, Encode, ErrorKind, Result, Tag, Tagged};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAltName};
use x509_cert::name::Name;
use x509_cert::spki::AlgorithmIdentifierRef;

pub(super) type Algorithm = &'static dyn SignatureVerificationAlgorithm;

const NAME_CONSTRAINTS: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.30");
const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");

/// The members of a sequence.
fn members(der: &[u8]) -> Result<Vec<AnyRef<'_>>> {
    Vec::from_der(der)
}

fn bits(value: AnyRef<'_>) -> Result<Vec<u8>> {
    Ok(value.decode_as::<BitStringRef<'_>>()?.raw_bytes().to_vec())
}

/// The envelope of a certificate or a revocation list.
#[derive(Debug)]
pub(super) struct Signed {
    content: Vec<u8>,
    algorithm: Vec<u8>,
    signature: Vec<u8>,
}

impl Signed {
    fn parse(der: &[u8]) -> Result<Self> {
        let members = members(der)?;
        let &[content, algorithm, signature] = members.as_slice() else {
            return Err(ErrorKind::Failed.into());
        };
        Ok(Self {
            content: content.to_der()?,
            algorithm: algorithm.value().to_vec(),
            signature: bits(signature)?,
        })
    }

    /// Whether `key` signed it, or `None` if none of `algorithms` can tell.
    pub fn is_signed_by(&self, key: &PublicKey, algorithms: &[Algorithm]) -> Option<bool> {
        let mut algorithms = algorithms.to_vec();
        algorithms.retain(|algorithm| algorithm.signature_alg_id()[..] == self.algorithm[..]);
        key.verify(&algorithms, &self.content, &self.signature)
    }
}

#[derive(Debug)]
pub(super) struct PublicKey {
    /// The whole `SubjectPublicKeyInfo`.
    pub der: Vec<u8>,
    algorithm: Vec<u8>,
    bits: Vec<u8>,
}

impl PublicKey {
    /// Reads nothing else, so that an odd certificate still serves where it is not verified.
    pub fn of_certificate(der: &[u8]) -> Result<Self> {
        let signed = Signed::parse(der)?;
        let fields = members(&signed.content)?;
        // The key follows the optional version, the serial number, algorithm, issuer, dates and subject.
        let key = fields.iter().skip_while(|field| field.tag().is_context_specific()).nth(5);
        let der = key.ok_or(ErrorKind::Failed)?.to_der()?;
        let parts = members(&der)?;
        let &[algorithm, key] = parts.as_slice() else {
            return Err(ErrorKind::Failed.into());
        };
        Ok(Self { algorithm: algorithm.value().to_vec(), bits: bits(key)?, der: der.clone() })
    }

    /// Whether the signature is right, or `None` if none of `algorithms` is for this kind of key.
    pub fn verify(&self, algorithms: &[Algorithm], message: &[u8], signature: &[u8]) -> Option<bool> {
        let algorithm =
            algorithms.iter().find(|algorithm| algorithm.public_key_alg_id()[..] == self.algorithm[..])?;
        Some(algorithm.verify_signature(&self.bits, message, signature).is_ok())
    }
}

#[derive(Debug)]
pub(super) struct Certificate {
    pub der: CertificateDer<'static>,
    pub signed: Signed,
    pub key: PublicKey,
    pub fields: TbsCertificate,
    pub constraints: Option<BasicConstraints>,
    pub key_usage: Option<KeyUsage>,
    pub purposes: Option<ExtendedKeyUsage>,
    pub alternative_names: Vec<GeneralName>,
}

impl Certificate {
    pub fn parse(der: &[u8]) -> Result<Self> {
        let signed = Signed::parse(der)?;
        let fields = TbsCertificate::from_der(&signed.content)?;
        Ok(Self {
            der: CertificateDer::from(der.to_vec()),
            key: PublicKey::of_certificate(der)?,
            constraints: fields.get::<BasicConstraints>()?.map(|(_, value)| value),
            key_usage: fields.get::<KeyUsage>()?.map(|(_, value)| value),
            purposes: fields.get::<ExtendedKeyUsage>()?.map(|(_, value)| value),
            alternative_names: fields.get::<SubjectAltName>()?.map(|(_, value)| value.0).unwrap_or_default(),
            signed,
            fields,
        })
    }

    pub fn is_self_issued(&self) -> bool {
        is_same_name(&self.fields.subject, &self.fields.issuer)
    }

    pub fn has_name_constraints(&self) -> bool {
        self.fields.extensions.iter().flatten().any(|extension| extension.extn_id == NAME_CONSTRAINTS)
    }
}

#[derive(Debug)]
pub(super) struct RevocationList {
    pub signed: Signed,
    pub fields: TbsCertList,
}

impl RevocationList {
    pub fn parse(der: &[u8]) -> Result<Self> {
        let signed = Signed::parse(der)?;
        let mut fields = members(&signed.content)?;
        // `x509-cert` insists on the version, which a list of version 1 leaves out.
        if fields.first().is_some_and(|field| field.tag() != Tag::Integer) {
            fields.insert(0, AnyRef::new(Tag::Integer, &[0])?);
        }
        let fields = TbsCertList::from_der(&fields.to_der()?)?;
        Ok(Self { signed, fields })
    }
}

/// Each attribute of a distinguished name, with its text.
pub(super) fn attributes(name: &Name) -> impl Iterator<Item = (ObjectIdentifier, &[u8])> {
    name.0.iter().flat_map(|part| part.0.iter()).map(|attribute| (attribute.oid, attribute.value.value()))
}

/// Names match whatever their case and their string types.
pub(super) fn is_same_name(a: &Name, b: &Name) -> bool {
    let fold = |(kind, text): (ObjectIdentifier, &[u8])| (kind, text.to_ascii_lowercase());
    attributes(a).map(fold).eq(attributes(b).map(fold))
}

/// The `tls-server-end-point` of RFC 5929: the certificate's hash by the function of its own signature,
/// and by SHA-256 in place of MD5 and SHA-1.
pub(super) fn channel_binding(certificate: &[u8]) -> Option<Vec<u8>> {
    let algorithm = members(certificate).ok()?.get(1)?.to_der().ok()?;
    let mut algorithm = AlgorithmIdentifierRef::from_der(&algorithm).ok()?;
    if algorithm.oid == RSA_PSS {
        // The hash function is its first parameter.
        let parameters: Vec<AnyRef<'_>> = algorithm.parameters?.decode_as().ok()?;
        algorithm = AlgorithmIdentifierRef::from_der(parameters.first()?.value()).ok()?;
    }
    // The first arm is MD5 and SHA-1. The others list the function with RSA, with ECDSA, and alone.
    let function = match algorithm.oid.to_string().as_str() {
        "1.2.840.113549.1.1.4" | "1.2.840.113549.1.1.5" | "1.2.840.10045.4.1" => &digest::SHA256,
        "1.2.840.113549.1.1.11" | "1.2.840.10045.4.3.2" | "2.16.840.1.101.3.4.2.1" => &digest::SHA256,
        "1.2.840.113549.1.1.12" | "1.2.840.10045.4.3.3" | "2.16.840.1.101.3.4.2.2" => &digest::SHA384,
        "1.2.840.113549.1.1.13" | "1.2.840.10045.4.3.4" | "2.16.840.1.101.3.4.2.3" => &digest::SHA512,
        _ => return None,
    };
    Some(digest::digest(function, certificate).as_ref().to_vec())
}
