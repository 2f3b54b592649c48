//! The servers that all cases share: an API server, proxies of each kind, and an OIDC issuer.

use std::{net::TcpStream, sync::Mutex};

use serde_json::json;

use crate::{
    common::{Process, User, free_port, wait_until},
    issuer::Issuer,
    rig::{API_NAME, Authority, Rig, objects::RBAC},
    sandbox::{self, IPV4, IPV6},
};

/// Resolves to the API server, whose certificate does not name it.
pub const ALIAS: &str = "alias.demo.test";
/// Resolves to an address where nothing listens, and then to the API server.
pub const HALF_DEAD_NAME: &str = "half-dead.demo.test";
/// A user that exists only to read the one node.
pub const READER: &str = "oncall";
pub const NODE: &str = "only-node";
/// The login that the guarded proxies want, as it stands in a URL.
pub const PROXY_LOGIN: &str = "me:pass.word";

/// The sandbox has every port to itself, so they are fixed.
pub mod port {
    /// The API server, on every address of the sandbox.
    pub const API: u16 = 6443;
    /// The API server, with nothing listening on the sandbox's IPv6 address.
    pub const API_IPV4_ONLY: u16 = 6444;
    pub const HTTP_PROXY: u16 = 3128;
    pub const GUARDED_HTTP_PROXY: u16 = 3129;
    pub const HTTPS_PROXY: u16 = 3130;
    pub const SOCKS_PROXY: u16 = 1080;
    pub const GUARDED_SOCKS_PROXY: u16 = 1081;
    /// `kubectl proxy`: plain HTTP, with credentials of its own.
    pub const KUBECTL_PROXY: u16 = 8001;
    /// As Rancher is: it ends TLS, speaks HTTP/1.1 only, and serves the API under `PREFIX`.
    pub const GATEWAY: u16 = 8443;
    pub const BEHIND_GATEWAY: u16 = 8002;
    pub const CLOSED: u16 = 9;
}
pub const PREFIX: &str = "/k8s/clusters/c-1";

pub struct Site {
    pub rig: Rig,
    pub issuer: Issuer,
    servers: Mutex<Vec<Process>>,
    files: User,
}

impl Site {
    pub fn start() -> Self {
        let files = User::new();
        sandbox::set_up(
            &files,
            &format!("{IPV4} {API_NAME} {ALIAS} {HALF_DEAD_NAME}\n{IPV6} {HALF_DEAD_NAME}\n"),
        );
        let authority = Authority::new("demo-ca");
        let certificate =
            authority.server(&[API_NAME, HALF_DEAD_NAME, IPV4, IPV6, "127.0.0.1", "::1"]);
        files.write("server.pem", certificate.pem());
        let issuer = Issuer::start(&authority);
        let rig = Rig::start_with(1, authority, &issuer.api_server_flags());
        rig.set_certificate(0, &certificate);
        rig.node(NODE, "worker");
        rig.create(
            "/api/v1/namespaces/default/serviceaccounts",
            "ServiceAccount",
            "reader",
            json!({}),
        );
        let readers = json!([
            {"kind": "User", "name": READER},
            {"kind": "User", "name": Issuer::USER},
            {"kind": "Group", "name": "readers"},
            {"kind": "ServiceAccount", "namespace": "default", "name": "reader"},
        ]);
        let rules =
            json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]);
        rig.create(
            &format!("{RBAC}/clusterroles"),
            "ClusterRole",
            "reader",
            json!({"rules": rules}),
        );
        let binding =
            json!({"roleRef": {"kind": "ClusterRole", "name": "reader"}, "subjects": readers});
        rig.create(
            &format!("{RBAC}/clusterrolebindings"),
            "ClusterRoleBinding",
            "reader",
            binding,
        );

        let site = Self {
            rig,
            issuer,
            servers: Mutex::default(),
            files,
        };
        sandbox::mount_service_account(
            &site.service_account_token(),
            &site.rig.authority.certificate(),
        );
        site.start_routes();
        site.start_proxies();
        site
    }

    /// Waits until the server that it starts listens on `port`.
    fn serve(&self, port: u16, program: &str, arguments: &str) {
        self.servers
            .lock()
            .unwrap()
            .push(self.files.serve(program, arguments));
        wait_until(program, || TcpStream::connect(("127.0.0.1", port)).is_ok());
    }

    fn start_routes(&self) {
        let server = format!("TCP:127.0.0.1:{},nodelay", self.rig.servers[0].port);
        let options = "fork,reuseaddr,nodelay,backlog=128";
        self.serve(
            port::API,
            "socat",
            &format!("TCP6-LISTEN:{},ipv6only=0,{options} {server}", port::API),
        );
        self.serve(
            port::API_IPV4_ONLY,
            "socat",
            &format!("TCP4-LISTEN:{},{options} {server}", port::API_IPV4_ONLY),
        );

        let cluster = json!({
            "server": format!("https://{IPV4}:{}", port::API),
            "certificate-authority": self.rig.files.path("ca.crt"),
        });
        self.files.log_in(cluster, json!({"token": "oncall-token"}));
        wait_until("the server's new certificate", || {
            self.files
                .tool("kubectl")
                .args(["get", "nodes"])
                .output()
                .unwrap()
                .status
                .success()
        });
        let proxy = "proxy --address=0.0.0.0 --accept-hosts=.*";
        self.serve(
            port::KUBECTL_PROXY,
            "kubectl",
            &format!("{proxy} --port={}", port::KUBECTL_PROXY),
        );
        self.serve(
            port::BEHIND_GATEWAY,
            "kubectl",
            &format!(
                "{proxy} --port={} --api-prefix={PREFIX}",
                port::BEHIND_GATEWAY
            ),
        );
        self.serve_tls(port::GATEWAY, "cert=server.pem", port::BEHIND_GATEWAY);
    }

    fn start_proxies(&self) {
        let (name, password) = PROXY_LOGIN.split_once(':').unwrap();
        self.files.write(
            "open.conf",
            format!(
                "Port {}\nMaxClients 500\nLogLevel Error\n",
                port::HTTP_PROXY
            ),
        );
        self.serve(port::HTTP_PROXY, "tinyproxy", "-d -c open.conf");
        self.files.write(
            "guarded.conf",
            format!(
                "Port {}\nLogLevel Error\nBasicAuth {name} {password}\n",
                port::GUARDED_HTTP_PROXY
            ),
        );
        self.serve(port::GUARDED_HTTP_PROXY, "tinyproxy", "-d -c guarded.conf");
        self.serve_tls(port::HTTPS_PROXY, "cert=server.pem", port::HTTP_PROXY);
        self.serve(
            port::SOCKS_PROXY,
            "microsocks",
            &format!("-p {}", port::SOCKS_PROXY),
        );
        self.serve(
            port::GUARDED_SOCKS_PROXY,
            "microsocks",
            &format!("-p {} -u {name} -P {password}", port::GUARDED_SOCKS_PROXY),
        );
    }

    fn serve_tls(&self, port: u16, options: &str, behind: u16) {
        let listen =
            format!("OPENSSL-LISTEN:{port},fork,reuseaddr,nodelay,backlog=128,verify=0,{options}");
        self.serve(
            port,
            "socat",
            &format!("{listen} TCP:127.0.0.1:{behind},nodelay"),
        );
    }

    /// Starts another TLS front for `kubectl proxy`, with these options of socat, and gives its port.
    pub fn front(&self, options: &str) -> u16 {
        let port = free_port();
        self.serve_tls(port, options, port::KUBECTL_PROXY);
        port
    }

    fn service_account_token(&self) -> String {
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {"expirationSeconds": 7200},
        });
        let answer = self.rig.request(
            "POST",
            "/api/v1/namespaces/default/serviceaccounts/reader/token",
            request,
        );
        answer["status"]["token"].as_str().unwrap().to_owned()
    }
}
