//! Turns a kubeconfig's context into what a connection needs: a peer, and the headers that say who we are.
//!
//! The rules are kubectl's, and `tests/connect` compares the two. Nothing here writes a file or contacts an identity
//! provider, so the user's own kubectl is left as it was.

use std::{fs, sync::Arc};

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, Uri, header::AUTHORIZATION};
use kube::config::{AuthInfo, AuthProviderConfig, Cluster};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

use super::{
    client::Connection,
    dial::{Peer, Trail},
    kubeconfig::{AccessError, KubeContext},
    plugin,
    proxy::{Proxies, basic, is_loopback, secret_header, with_scheme},
    tls::{ClientCertificate, TlsTrust},
};
use crate::{
    model::{
        Time,
        probe::{Failure, ProbeTarget},
        text,
    },
    source::Prompts,
};

/// Where the cluster is, and who we are to it.
pub struct Access {
    pub peer: Peer,
    /// Authorization and impersonation.
    pub headers: HeaderMap,
    /// When the credential plugin must run again.
    pub renew_at: Option<Time>,
    uses_oidc: bool,
}

impl Access {
    /// Reads the files that the context names, and runs its credential plugin. `impersonate` is the value of `--as`.
    pub async fn new(
        context: &KubeContext,
        impersonate: Option<&str>,
        prompts: Prompts,
    ) -> Result<Self, AccessError> {
        let KubeContext { cluster, user, .. } = context;
        let invalid = |cause| AccessError::Invalid(context.name.clone(), cause);
        check_user(user).map_err(invalid)?;
        let mut access = Self {
            peer: peer(cluster).map_err(invalid)?,
            headers: impersonation(user, impersonate).map_err(invalid)?,
            renew_at: None,
            uses_oidc: false,
        };
        let is_local = is_loopback(access.peer.authority.host()) && cluster.proxy_url.is_none();
        if access.peer.trust.is_none() && !is_local {
            // Credentials never cross a network in the clear.
            return Ok(access);
        }

        let mut authorization = authorization(user).map_err(AccessError::Credentials)?;
        let mut certificate = client_certificate(user).map_err(invalid)?;
        if let (Some(exec), None, None) = (&user.exec, &authorization, &certificate) {
            let issued = plugin::run(exec, cluster, prompts).await;
            let issued = issued.map_err(AccessError::Credentials)?;
            authorization = issued.token.map(|token| bearer(token.expose_secret()));
            certificate = issued.certificate;
            access.renew_at = issued.renew_at;
        }
        if let Some(authorization) = authorization {
            let problem = "the token holds a line break or a control character".to_owned();
            let value = secret_header(&authorization).ok_or(AccessError::Credentials(problem))?;
            access.headers.insert(AUTHORIZATION, value);
        }
        if let Some(trust) = &mut access.peer.trust {
            trust.client_certificate = certificate;
        }
        access.uses_oidc = user.auth_provider.is_some();
        Ok(access)
    }

    /// A new connection, which carries our credentials only if `identifies` is set.
    pub async fn connect(
        &self,
        target: &ProbeTarget,
        identifies: bool,
        trail: &mut Trail,
    ) -> Result<Arc<Connection>, Failure> {
        let identity = identifies.then(|| self.headers.clone());
        Connection::open(&self.peer, target.address(), identity, trail).await
    }

    pub fn has_same_credentials(&self, other: &Self) -> bool {
        self.headers == other.headers && self.client_certificate() == other.client_certificate()
    }

    /// What to tell the user when the server answers 401.
    pub fn explain_rejection(&self, now: Time) -> String {
        if self.uses_oidc {
            return "the server rejects our OIDC id-token (401); \
                if it has expired, run any kubectl command to renew it"
                .to_owned();
        }
        match self.client_certificate() {
            Some(certificate) if certificate.not_after < now => format!(
                "the server rejects our client certificate (401), which expired at {}",
                text::timestamp(certificate.not_after)
            ),
            _ => "the server rejects our credentials (401)".to_owned(),
        }
    }

    pub fn client_certificate(&self) -> Option<&ClientCertificate> {
        self.peer.trust.as_ref()?.client_certificate.as_ref()
    }
}

/// The cluster's server. Without a scheme it is plain HTTP, as for `kubectl proxy`.
pub fn server_url(cluster: &Cluster) -> Result<Uri, String> {
    let server = cluster.server.as_deref();
    match with_scheme(server.ok_or("its cluster has no server")?).parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => Err("its server is no URL of the form https://HOST:PORT".to_owned()),
    }
}

fn peer(cluster: &Cluster) -> Result<Peer, String> {
    let url = server_url(cluster)?;
    let uses_tls = url.scheme_str() == Some("https");
    let trust = uses_tls.then(|| trust(cluster)).transpose()?;
    Peer::new(&url, trust, Proxies::new(cluster.proxy_url.as_deref())?)
}

fn trust(cluster: &Cluster) -> Result<TlsTrust, String> {
    let authority = data_or_file(
        "certificate-authority",
        cluster.certificate_authority_data.as_deref(),
        cluster.certificate_authority.as_deref(),
    )?;
    let mut trust = match (authority, cluster.insecure_skip_tls_verify.unwrap_or(false)) {
        (Some(pem), false) => TlsTrust::authority(&pem)?,
        (None, false) => TlsTrust::system(Vec::new())?,
        (None, true) => TlsTrust::anyone(),
        (Some(_), true) => {
            return Err("it has both a certificate authority and insecure-skip-tls-verify".into());
        }
    };
    trust.server_name.clone_from(&cluster.tls_server_name);
    Ok(trust)
}

fn check_user(user: &AuthInfo) -> Result<(), String> {
    let has_token = user.token.is_some() || user.token_file.is_some();
    if has_token && user.username.is_some() {
        return Err("its user has both a token and a username".to_owned());
    }
    if user.exec.is_some() && user.auth_provider.is_some() {
        return Err("its user has both exec and an auth-provider".to_owned());
    }
    Ok(())
}

/// The value of the Authorization header, if the kubeconfig holds it or names its file.
fn authorization(user: &AuthInfo) -> Result<Option<SecretString>, String> {
    if let Some(path) = &user.token_file {
        match fs::read_to_string(path) {
            Ok(token) if !token.trim().is_empty() => return Ok(Some(bearer(token.trim()))),
            // The token in the kubeconfig stands in for its file.
            _ if user.token.is_some() => {}
            Ok(_) => return Err(format!("the token file {path} is empty")),
            Err(error) => return Err(format!("the token file {path} cannot be read: {error}")),
        }
    }
    if let Some(token) = &user.token {
        return Ok(Some(bearer(token.expose_secret())));
    }
    if let Some(name) = &user.username {
        let password = user.password.as_ref().map(ExposeSecret::expose_secret);
        return Ok(Some(basic(name, password.unwrap_or_default())));
    }
    user.auth_provider.as_ref().map(id_token).transpose()
}

fn bearer(token: &str) -> SecretString {
    format!("Bearer {token}").into()
}

/// The refresh token is never used. Many issuers accept it only once, and we do not write the kubeconfig, so using it
/// would log the user's kubectl out.
fn id_token(provider: &AuthProviderConfig) -> Result<SecretString, String> {
    if provider.name != "oidc" {
        return Err(format!(
            "the auth-provider {:?} was removed from kubectl; use that cloud's credential plugin",
            provider.name
        ));
    }
    let token = provider.config.get("id-token").filter(|id| !id.is_empty());
    let lack = "the kubeconfig has no OIDC id-token yet; run any kubectl command to get one";
    Ok(bearer(token.ok_or(lack)?))
}

fn client_certificate(user: &AuthInfo) -> Result<Option<ClientCertificate>, String> {
    let certificate = data_or_file(
        "client-certificate",
        user.client_certificate_data.as_deref(),
        user.client_certificate.as_deref(),
    )?;
    let Some(certificate) = certificate else {
        return Ok(None);
    };
    let key_data = user.client_key_data.as_ref();
    let key_data = key_data.map(ExposeSecret::expose_secret);
    let key = data_or_file("client-key", key_data, user.client_key.as_deref())?;
    let key = key.ok_or("its user has a client certificate, but no client-key")?;
    ClientCertificate::from_pem(&certificate, &key).map(Some)
}

/// The value of a field that may be given in base64, as `FIELD-data`, or as the path of a file.
fn data_or_file(
    field: &str,
    data: Option<&str>,
    path: Option<&str>,
) -> Result<Option<Vec<u8>>, String> {
    let bytes = match (data, path) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => Err(format!("it has both {field} and {field}-data")),
        // The decoder's error is left out, because it quotes a byte of what may be a key.
        (Some(data), None) => STANDARD
            .decode(data.replace(['\r', '\n'], ""))
            .map_err(|_| format!("its {field}-data is not base64")),
        (None, Some(path)) => {
            fs::read(path).map_err(|error| format!("its {field} {path} cannot be read: {error}"))
        }
    };
    bytes.map(Some)
}

fn impersonation(user: &AuthInfo, flag: Option<&str>) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    let mut add = |detail: &str, value: &str| {
        let name = HeaderName::try_from(format!("impersonate-{detail}")).ok();
        let header = name.zip(HeaderValue::from_str(value).ok());
        let (name, value) = header.ok_or(format!("{value:?} cannot be impersonated"))?;
        Ok::<_, String>(headers.append(name, value))
    };
    let name = flag.or(user.impersonate.as_deref());
    if let Some(name) = name {
        add("user", name)?;
    }
    if let Some(uid) = &user.impersonate_uid {
        add("uid", uid)?;
    }
    for group in user.impersonate_groups.iter().flatten() {
        add("group", group)?;
    }
    for (key, values) in user.impersonate_user_extra.iter().flatten() {
        let detail = format!("extra-{}", utf8_percent_encode(key, NON_ALPHANUMERIC));
        for value in values {
            add(&detail, value)?;
        }
    }
    if name.is_none() && !headers.is_empty() {
        return Err("its user impersonates a group, a UID or extra fields, but no user".into());
    }
    Ok(headers)
}
