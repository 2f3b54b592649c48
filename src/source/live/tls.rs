//! TLS that reports the certificate it was shown, even one that does not verify.
//!
//! A certificate that fails ends the handshake, so nothing is ever sent over such a connection.

use std::sync::{Arc, LazyLock, OnceLock};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, NamedGroup, RootCertStore,
    SignatureScheme,
    client::{
        Resumption, WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use x509_parser::prelude::{FromDer, X509Certificate};

use crate::model::{
    Time,
    certificate::Certificate,
    probe::{Failure, FailureKind, Layer},
};

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds without a C++ toolchain"
    )]
    let mut provider = crypto::ring::default_provider();
    // Every probe shakes hands anew, and the default, P-384, costs both sides several times what X25519 does.
    provider.kx_groups.sort_by_key(|group| match group.name() {
        NamedGroup::X25519 => 0,
        NamedGroup::secp256r1 => 1,
        _ => 2,
    });
    Arc::new(provider)
});

/// How a server is recognised, and how we are.
#[derive(Clone)]
pub struct TlsTrust {
    /// `None` with `insecure-skip-tls-verify`.
    verifier: Option<Arc<dyn ServerCertVerifier>>,
    /// The kubeconfig's certificate authority.
    pub roots: Arc<[CertificateDer<'static>]>,
    pub client_certificate: Option<ClientCertificate>,
    /// The name that the server must have, if it is not the one that is dialled.
    pub server_name: Option<String>,
}

/// Whom a handshake is with.
#[derive(Clone, Copy, PartialEq)]
pub enum Handshake {
    /// It is offered HTTP/2, and shown the client certificate only if `identify` is set.
    Server {
        identify: bool,
    },
    Proxy,
}

impl TlsTrust {
    pub fn anyone() -> Self {
        Self {
            verifier: None,
            roots: Arc::new([]),
            client_certificate: None,
            server_name: None,
        }
    }

    /// The certificates of this PEM bundle, and no others.
    pub fn authority(pem: &[u8]) -> Result<Self, String> {
        let roots: Arc<[_]> = certificates_in(pem).into();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let verifier =
            WebPkiServerVerifier::builder_with_provider(Arc::new(store), PROVIDER.clone()).build();
        let verifier =
            verifier.map_err(|_| "its certificate authority holds no PEM certificate")?;
        Ok(Self {
            verifier: Some(verifier),
            roots,
            ..Self::anyone()
        })
    }

    /// The operating system's roots, and `extra`.
    pub fn system(extra: Vec<CertificateDer<'static>>) -> Result<Self, String> {
        let verifier =
            rustls_platform_verifier::Verifier::new_with_extra_roots(extra, PROVIDER.clone());
        let verifier = verifier.map_err(|error| {
            format!("the system's certificate authorities cannot be read: {error}")
        })?;
        Ok(Self {
            verifier: Some(Arc::new(verifier)),
            ..Self::anyone()
        })
    }

    pub fn verifies(&self) -> bool {
        self.verifier.is_some()
    }

    /// Settings for one handshake, and the verifier that can tell afterwards what the server presented.
    pub fn client_config(
        &self,
        handshake: Handshake,
    ) -> Result<(Arc<ClientConfig>, Arc<RecordingVerifier>), Error> {
        let verifier = Arc::new(RecordingVerifier {
            inner: self.verifier.clone(),
            roots: self.roots.clone(),
            presented: OnceLock::new(),
        });
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(verifier.clone());
        let mut config = match &self.client_certificate {
            Some(own) if handshake != (Handshake::Server { identify: false }) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(own.key.clone())))
            }
            _ => builder.with_no_client_auth(),
        };
        // A resumed session shows no certificate.
        config.resumption = Resumption::disabled();
        if handshake != Handshake::Proxy {
            config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        }
        Ok((Arc::new(config), verifier))
    }
}

pub fn certificates_in(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

/// Our certificate, with its chain and key.
#[derive(Clone)]
pub struct ClientCertificate {
    key: Arc<CertifiedKey>,
    pub not_after: Time,
}

impl ClientCertificate {
    /// rustls' own loader takes only X.509 v3. kubectl takes v1 too, which MicroK8s and older OpenSSL issue.
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Self, String> {
        let chain = certificates_in(certificates);
        let Some(Ok((_, leaf))) = chain.first().map(|leaf| X509Certificate::from_der(leaf)) else {
            return Err("its client certificate is no PEM certificate".to_owned());
        };
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| "its client key is no unencrypted PEM key")?;
        let key = PROVIDER.key_provider.load_private_key(key).map_err(|_| {
            "its client key is none of RSA with 2048 to 4096 bits, ECDSA P-256 or P-384, and Ed25519"
        })?;
        if matches!(key.public_key(), Some(public) if *public != *leaf.public_key().raw) {
            return Err("its client key does not belong to its client certificate".to_owned());
        }
        let not_after =
            Time::from_timestamp(leaf.validity().not_after.timestamp(), 0).unwrap_or(Time::MAX_UTC);
        Ok(Self {
            key: Arc::new(CertifiedKey::new(chain, key)),
            not_after,
        })
    }
}

impl PartialEq for ClientCertificate {
    fn eq(&self, other: &Self) -> bool {
        self.key.cert == other.key.cert
    }
}

/// Verifies the server of one handshake, and keeps what it saw.
#[derive(Debug)]
pub struct RecordingVerifier {
    inner: Option<Arc<dyn ServerCertVerifier>>,
    roots: Arc<[CertificateDer<'static>]>,
    /// The server's certificate and what is wrong with it, if the handshake got that far.
    pub presented: OnceLock<(Option<Certificate>, Option<Failure>)>,
}

impl RecordingVerifier {
    /// What is wrong with a certificate that rustls has refused. `None` if kubectl would take it all the same.
    fn explain(
        &self,
        leaf: &CertificateDer<'_>,
        name: &ServerName<'_>,
        now: UnixTime,
        error: &Error,
    ) -> Option<Failure> {
        let failure = |kind, detail: &str| Some(Failure::new(Layer::Tls, kind, detail));
        let untrusted = |detail: &str| failure(FailureKind::Untrusted, detail);
        let parsed = ParsedCertificate::try_from(leaf).ok();
        let Some((parsed, certificate)) = parsed.zip(Certificate::from_der(leaf)) else {
            return untrusted("the certificate is no valid X.509 v3 certificate");
        };
        // The name comes first: another service's certificate is untrusted too, but its name says more.
        if verify_server_name(&parsed, name).is_err() {
            return failure(FailureKind::WrongName, "the certificate is for other names");
        }
        let validity = certificate.not_before.timestamp()..=certificate.not_after.timestamp();
        if !validity.contains(&now.as_secs().cast_signed()) {
            let detail = "the certificate has expired or is not yet valid";
            return failure(FailureKind::Expired, detail);
        }
        // Go accepts a server's own certificate as its CA, and some kubeconfigs rely on that.
        if self.roots.contains(leaf) {
            return None;
        }
        let issuer = certificate.issuer;
        untrusted(&match error {
            Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::BadSignature,
            ) => format!("the certificate's issuer \"{issuer}\" is not trusted"),
            other => format!("the certificate from \"{issuer}\" is not trusted: {other}"),
        })
    }
}

impl ServerCertVerifier for RecordingVerifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let certificate = Certificate::from_der(leaf);
        if let Some(inner) = &self.inner
            && let Err(error) = inner.verify_server_cert(leaf, intermediates, name, ocsp, now)
            && let Some(failure) = self.explain(leaf, name, now, &error)
        {
            self.presented.get_or_init(|| (certificate, Some(failure)));
            return Err(error);
        }
        self.presented.get_or_init(|| (certificate, None));
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match &self.inner {
            Some(inner) => inner.verify_tls12_signature(message, leaf, signature),
            // The signature of a certificate that nobody vouches for proves nothing, and rustls cannot read a v1.
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match &self.inner {
            Some(inner) => inner.verify_tls13_signature(message, leaf, signature),
            None => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
