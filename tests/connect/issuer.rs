//! A real OIDC issuer: Django OAuth Toolkit, behind TLS. It takes each refresh token only once.

use std::{
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
};

use serde_json::{Value, json};

use crate::{
    common::{Process, User, wait_until},
    rig::Authority,
};

const URL: &str = "https://127.0.0.1:5556";
const PLAIN_ADDRESS: &str = "127.0.0.1:5555";
const DJANGO: &str = "--settings=oidc_issuer --pythonpath=.";
/// Of "password".
const PASSWORD_HASH: &str = "md5$salt$67a1e09bb1f83f5007dc119c14d663aa";

pub struct Issuer {
    _servers: [Process; 2],
    files: User,
}

impl Issuer {
    /// The name that the API server gives to the issuer's one user.
    pub const USER: &str = "oidc:1";

    pub fn start(authority: &Authority) -> Self {
        let files = User::new();
        files.write("oidc_issuer.py", include_str!("oidc_issuer.py"));
        files.write("oidc_urls.py", include_str!("oidc_urls.py"));
        files.write("ca.crt", authority.certificate());
        files.write("server.pem", authority.server(&["127.0.0.1"]).pem());
        files.run_tool("openssl", "genrsa -out signing.key 2048");
        let accounts = json!([
            {"model": "auth.user", "pk": 1, "fields": {
                "username": "me", "password": PASSWORD_HASH, "last_login": "2020-01-01T00:00:00Z",
            }},
            {"model": "oauth2_provider.application", "pk": 1, "fields": {
                "client_id": "kubernetes", "client_secret": "secret",
                "hash_client_secret": false, "client_type": "confidential",
                "authorization_grant_type": "password", "algorithm": "RS256",
                "created": "2020-01-01T00:00:00Z", "updated": "2020-01-01T00:00:00Z",
            }},
        ]);
        files.write("accounts.json", accounts.to_string());
        files.run_tool("django-admin", &format!("migrate {DJANGO}"));
        files.run_tool("django-admin", &format!("loaddata accounts.json {DJANGO}"));

        let servers = [
            files.serve(
                "django-admin",
                &format!("runserver --noreload {PLAIN_ADDRESS} {DJANGO}"),
            ),
            files.serve(
                "socat",
                &format!(
                    "OPENSSL-LISTEN:5556,fork,reuseaddr,verify=0,cert=server.pem TCP:{PLAIN_ADDRESS}"
                ),
            ),
        ];
        wait_until("the issuer", || TcpStream::connect(PLAIN_ADDRESS).is_ok());
        Self {
            _servers: servers,
            files,
        }
    }

    pub fn api_server_flags(&self) -> String {
        format!(
            "--oidc-issuer-url={URL} --oidc-client-id=kubernetes --oidc-username-prefix=oidc: --oidc-ca-file={}",
            self.authority().display()
        )
    }

    fn authority(&self) -> PathBuf {
        self.files.path("ca.crt")
    }

    /// Logs in, and gives a kubeconfig's user that holds a refresh token, but no id-token yet.
    pub fn log_in(&self) -> Value {
        let form = "grant_type=password&username=me&password=password&scope=openid\
            &client_id=kubernetes&client_secret=secret";
        let mut stream = TcpStream::connect(PLAIN_ADDRESS).unwrap();
        let head = "POST /token/ HTTP/1.0\r\nContent-Type: application/x-www-form-urlencoded";
        write!(
            stream,
            "{head}\r\nContent-Length: {}\r\n\r\n{form}",
            form.len()
        )
        .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (_, body) = response.split_once("\r\n\r\n").unwrap();
        let tokens: Value = serde_json::from_str(body)
            .unwrap_or_else(|_| panic!("{}", self.files.read("django-admin.log")));
        assert!(tokens["refresh_token"].is_string(), "{tokens}");
        json!({"auth-provider": {"name": "oidc", "config": {
            "idp-issuer-url": URL, "idp-certificate-authority": self.authority(),
            "client-id": "kubernetes", "client-secret": "secret", "refresh-token": tokens["refresh_token"],
        }}})
    }
}
