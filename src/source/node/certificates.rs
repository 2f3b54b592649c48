//! Reads the public half of PEM files and kubeconfigs.

use base64::{Engine, engine::general_purpose::STANDARD};
use x509_parser::{pem::Pem, prelude::*};

use crate::{
    model::{
        certificate::Certificate,
        machine::{FileCertificate, Kubeconfig},
    },
    source::quote,
};

const MAX_CERTIFICATES: usize = 20;

pub(super) fn from_pem(bytes: &[u8]) -> Vec<FileCertificate> {
    // A block that does not decode, such as a removed key, does not hide those after it.
    let blocks = Pem::iter_from_buffer(bytes)
        .take(2 * MAX_CERTIFICATES)
        .flatten();
    let certificates = blocks.filter(|block| block.label == "CERTIFICATE");
    certificates
        .filter_map(|block| from_der(&block.contents))
        .take(MAX_CERTIFICATES)
        .collect()
}

fn from_der(der: &[u8]) -> Option<FileCertificate> {
    let (_, parsed) = X509Certificate::from_der(der).ok()?;
    let mut found = FileCertificate {
        certificate: Certificate::from_der(der)?,
        key_id: None,
        authority_key_id: None,
    };
    let hex = |id: &KeyIdentifier<'_>| format!("{id:x}");
    for extension in parsed.extensions() {
        match extension.parsed_extension() {
            ParsedExtension::SubjectKeyIdentifier(id) => found.key_id = Some(hex(id)),
            ParsedExtension::AuthorityKeyIdentifier(authority) => {
                found.authority_key_id = authority.key_identifier.as_ref().map(hex);
            }
            _ => {}
        }
    }
    Some(found)
}

/// A kubeconfig's first cluster, and its first user's embedded certificate. Only these fields are looked at.
pub(super) fn kubeconfig(path: &str, text: &str) -> (Kubeconfig, Vec<FileCertificate>) {
    let field = |name: &str| {
        let mut pairs = text.lines().filter_map(|line| line.split_once(": "));
        let (_, value) = pairs.find(|(key, _)| key.trim_matches([' ', '-', '"']) == name)?;
        Some(value.trim_matches([' ', '"', '\'', ',']))
    };
    let embedded = |name| {
        let pem = STANDARD.decode(field(name).unwrap_or_default());
        from_pem(&pem.unwrap_or_default())
    };
    let kubeconfig = Kubeconfig {
        path: path.to_owned(),
        server: field("server").map(|server| quote(server, 300)),
        authorities: embedded("certificate-authority-data"),
        client_file: field("client-certificate").map(str::to_owned),
    };
    (kubeconfig, embedded("client-certificate-data"))
}
