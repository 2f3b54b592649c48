//! A real etcd, and real API servers behind a balancer, all on 127.0.0.1.
//!
//! The users `admin`, `oncall` and `narrow` have the tokens `NAME-token`. Only `admin` has rights at the start.
//! `oncall` is in the group `on-call`.
#![allow(dead_code, reason = "each test program uses a part of this")]

mod authority;
pub mod objects;
pub mod openshift;
mod relay;

use std::{
    fs::File,
    sync::{Arc, Mutex, Weak},
};

pub use authority::{Authority, Issued};
use rcgen::KeyPair;
use relay::Relay;
use serde_json::{Value, json};

use super::common::{self, Process, User, eventually, free_port};

pub const API_NAME: &str = "api.demo.test";

pub struct Server {
    pub port: u16,
    pub to_etcd: Relay,
    process: Option<Process>,
}

pub struct Rig {
    pub servers: Vec<Server>,
    pub balancer: Relay,
    pub etcd_port: u16,
    /// Signs the servers' certificates, and is trusted for those of clients.
    pub authority: Authority,
    extra_flags: String,
    _etcd: Process,
    /// The servers' folder.
    pub files: User,
    runtime: tokio::runtime::Runtime,
    _turn: File,
}

impl Rig {
    pub fn start(servers: usize) -> Self {
        Self::start_with(servers, Authority::new("demo-ca"), "")
    }

    /// With more flags for kube-apiserver.
    pub fn start_with(servers: usize, authority: Authority, extra_flags: &str) -> Self {
        let turn = wait_for_turn();
        let files = User::new();
        write_server_files(&files, &authority);
        let etcd_port = free_port();
        let etcd = start_etcd(&files, etcd_port);

        let runtime = tokio::runtime::Runtime::new().unwrap();
        let ports: Vec<u16> = (0..servers).map(|_| free_port()).collect();
        let server = |&port: &u16| Server {
            port,
            to_etcd: Relay::new(runtime.handle(), &[etcd_port]),
            process: None,
        };
        let mut rig = Self {
            servers: ports.iter().map(server).collect(),
            balancer: Relay::new(runtime.handle(), &ports),
            etcd_port,
            authority,
            extra_flags: extra_flags.to_owned(),
            _etcd: etcd,
            files,
            runtime,
            _turn: turn,
        };
        for at in 0..servers {
            rig.set_certificate(at, &rig.authority.server(&[API_NAME]));
            rig.launch(at);
        }
        for at in 0..servers {
            rig.await_ready(at);
        }
        rig
    }

    /// The server reloads it by itself, a moment later.
    pub fn set_certificate(&self, at: usize, issued: &Issued) {
        self.files.write(&format!("{at}.pem"), issued.pem());
    }

    fn launch(&mut self, at: usize) {
        let port = self.servers[at].port;
        let etcd = self.servers[at].to_etcd.port;
        // No endpoints are advertised, so that no address but loopback can be learned from this server.
        let flags = format!(
            "--bind-address=127.0.0.1 --secure-port={port} --advertise-address=127.0.0.1 \
             --endpoint-reconciler-type=none \
             --etcd-servers=http://127.0.0.1:{etcd} --service-cluster-ip-range=192.0.2.0/24 --cert-dir=. \
             --tls-cert-file={at}.pem --tls-private-key-file={at}.pem --client-ca-file=ca.crt \
             --token-auth-file=tokens.csv \
             --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount --shutdown-delay-duration=5s \
             --service-account-key-file=sa.key --service-account-signing-key-file=sa.key \
             --service-account-issuer=https://{API_NAME} \
             --enable-aggregator-routing --audit-policy-file=audit.json --audit-log-path={at}.audit {}",
            self.extra_flags
        );
        self.servers[at].process = Some(self.files.serve("kube-apiserver", &flags));
    }

    fn await_ready(&self, at: usize) {
        let answer = eventually(|| self.request_to(at, "GET", "/readyz", &Value::Null).ok());
        assert!(
            answer.is_some(),
            "{}",
            self.files.read("kube-apiserver.log")
        );
    }

    pub fn kill(&mut self, at: usize) {
        self.servers[at].process = None;
    }

    /// Kills the server if it runs, and starts it again.
    pub fn revive(&mut self, at: usize) {
        self.kill(at);
        self.launch(at);
        self.await_ready(at);
    }

    pub fn signal(&self, at: usize, signal: &str) {
        let id = self.servers[at]
            .process
            .as_ref()
            .unwrap()
            .0
            .id()
            .to_string();
        let status = self.files.tool("kill").args(["-s", signal, &id]).status();
        assert!(status.unwrap().success());
    }

    /// Has the balancer use only these servers.
    pub fn balance(&self, servers: &[usize]) {
        self.balancer.route(&self.ports(servers));
    }

    pub fn ports(&self, servers: &[usize]) -> Vec<u16> {
        servers.iter().map(|at| self.servers[*at].port).collect()
    }

    /// The cluster's entry for a kubeconfig.
    pub fn cluster(&self) -> Value {
        let server = format!("https://127.0.0.1:{}", self.balancer.port);
        json!({"server": server, "tls-server-name": API_NAME, "certificate-authority": self.files.path("ca.crt")})
    }

    /// A home folder whose kubeconfig holds this user's token.
    pub fn user(&self, name: &str) -> User {
        let user = User::new();
        user.log_in(self.cluster(), json!({"token": format!("{name}-token")}));
        user
    }

    fn request_to(
        &self,
        at: usize,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<String, kube::Error> {
        let url = format!("https://127.0.0.1:{}", self.servers[at].port);
        let mut config = kube::Config::new(url.parse().unwrap());
        config.accept_invalid_certs = true;
        config.default_retry = false;
        config.auth_info.token = Some("admin-token".into());
        let content = if method == "PATCH" {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let body = if body.is_null() {
            Vec::new()
        } else {
            body.to_string().into_bytes()
        };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", content);
        let request = request.body(body).unwrap();
        self.runtime
            .block_on(async { kube::Client::try_from(config)?.request_text(request).await })
    }

    /// Sends a request as the administrator, and gives the answer. A kind that is not served yet is waited for.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Value) -> Value {
        let answer = eventually(|| match self.request_to(0, method, path, &body) {
            Err(kube::Error::Api(status)) if [404, 429].contains(&status.code) => None,
            answer => Some(answer),
        });
        let Some(answer) = answer else {
            panic!("{path} is not served")
        };
        serde_json::from_str(&answer.unwrap()).unwrap()
    }

    /// Runs these operations in one transaction of etcd's, behind the API servers' backs.
    pub fn etcd_transaction(&self, operations: &[Value]) {
        let url = format!("http://127.0.0.1:{}", self.etcd_port);
        let config = kube::Config::new(url.parse().unwrap());
        let body = json!({"success": operations}).to_string().into_bytes();
        let request = http::Request::post("/v3/kv/txn").body(body).unwrap();
        self.runtime
            .block_on(async { kube::Client::try_from(config)?.request_text(request).await })
            .unwrap();
    }

    /// The audit events of every request that kubevitals made.
    pub fn audit(&self) -> Vec<Value> {
        (0..self.servers.len())
            .flat_map(|at| self.audit_of(at))
            .collect()
    }

    pub fn audit_of(&self, at: usize) -> Vec<Value> {
        let log = self.files.read(&format!("{at}.audit"));
        let events = log
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events
            .filter(|event| {
                event["userAgent"]
                    .as_str()
                    .is_some_and(|agent| agent.starts_with("kubevitals/"))
            })
            .collect()
    }
}

/// One rig for several tests that only read. It runs for as long as one of them holds it.
pub struct SharedRig {
    start: fn() -> Rig,
    running: Mutex<Weak<Rig>>,
}

impl SharedRig {
    pub const fn new(start: fn() -> Rig) -> Self {
        Self {
            start,
            running: Mutex::new(Weak::new()),
        }
    }

    pub fn get(&self) -> Arc<Rig> {
        let mut running = self.running.lock().unwrap();
        let rig = running
            .upgrade()
            .unwrap_or_else(|| Arc::new((self.start)()));
        *running = Arc::downgrade(&rig);
        rig
    }
}

/// The servers are heavy, and their probes have deadlines, so one rig runs at a time.
fn wait_for_turn() -> File {
    let beside_the_tests = std::env::current_exe().unwrap().with_file_name("rig.lock");
    let lock = File::create(beside_the_tests).unwrap();
    lock.lock().unwrap();
    lock
}

pub fn start_etcd(files: &User, port: u16) -> Process {
    let client = format!("http://127.0.0.1:{port}");
    let peer = format!("http://127.0.0.1:{}", free_port());
    let flags = format!(
        "--data-dir=etcd --max-txn-ops=4096 --listen-client-urls={client} --advertise-client-urls={client} \
         --listen-peer-urls={peer}"
    );
    files.serve("etcd", &flags)
}

fn write_server_files(files: &User, authority: &Authority) {
    files.write("ca.crt", authority.certificate());
    let signer = KeyPair::generate().unwrap();
    files.write("sa.key", signer.serialize_pem() + &signer.public_key_pem());
    files.write(
        "tokens.csv",
        "admin-token,admin,0,system:masters\noncall-token,oncall,1,on-call\nnarrow-token,narrow,2\n",
    );
    let rules = json!([{"level": "None", "users": ["system:apiserver"]}, {"level": "Metadata"}]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    files.write("audit.json", policy.to_string());
}
