//! The public facts of an X.509 certificate.

use std::net::IpAddr;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use x509_parser::{pem::Pem, prelude::*};

use super::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    pub subject: String,
    pub issuer: String,
    pub names: Vec<String>,
    pub not_before: Time,
    pub not_after: Time,
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let (_, certificate) = X509Certificate::from_der(der).ok()?;
        let alternatives = certificate.subject_alternative_name().ok().flatten();
        let names = alternatives
            .iter()
            .flat_map(|extension| &extension.value.general_names);
        Some(Self {
            subject: common_name(certificate.subject()),
            issuer: common_name(certificate.issuer()),
            names: names.filter_map(host).take(50).collect(),
            not_before: Time::from_timestamp(certificate.validity().not_before.timestamp(), 0)?,
            not_after: Time::from_timestamp(certificate.validity().not_after.timestamp(), 0)?,
        })
    }

    /// The certificates of a base64-encoded PEM bundle, as `caBundle` and `tls.crt` hold them.
    pub fn from_bundle(encoded: &str) -> Vec<Self> {
        let blocks = pem_blocks(encoded).into_iter();
        blocks
            .filter_map(|pem| Self::from_der(&pem.contents))
            .collect()
    }
}

/// The common name that a CertificateSigningRequest's `spec.request` asks for.
pub fn requested_name(encoded: &str) -> Option<String> {
    let block = pem_blocks(encoded).into_iter().next()?;
    let (_, request) = X509CertificationRequest::from_der(&block.contents).ok()?;
    Some(common_name(&request.certification_request_info.subject))
}

/// Whether base64-encoded PEM holds certificates or a request for one, and no key.
pub fn is_public_pem(encoded: &str) -> bool {
    let bytes = STANDARD.decode(encoded).unwrap_or_default();
    let has = |word: &str| memchr::memmem::find(&bytes, word.as_bytes()).is_some();
    has("-----BEGIN CERTIFICATE") && !has("PRIVATE KEY")
}

fn pem_blocks(encoded: &str) -> Vec<Pem> {
    let bytes = STANDARD.decode(encoded).unwrap_or_default();
    Pem::iter_from_buffer(&bytes)
        .map_while(Result::ok)
        .collect()
}

fn common_name(name: &X509Name<'_>) -> String {
    name.iter_common_name()
        .find_map(|part| part.as_str().ok())
        .map_or_else(|| name.to_string(), str::to_owned)
}

fn host(name: &GeneralName<'_>) -> Option<String> {
    let address = match *name {
        GeneralName::DNSName(name) => return Some(name.to_owned()),
        GeneralName::IPAddress(&[a, b, c, d]) => IpAddr::from([a, b, c, d]),
        GeneralName::IPAddress(bytes) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
        _ => return None,
    };
    Some(address.to_string())
}
