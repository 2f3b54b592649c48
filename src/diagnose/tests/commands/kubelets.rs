//! Stands in for the kubelets. It is the API server's egress proxy, so no address in a fixture is ever dialled.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::net::{UnixListener, UnixStream},
    sync::{Arc, Mutex},
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};

use super::{common::User, rig::Authority};
use crate::model::Json;

/// The answer to an `exec` that a kubelet would have run.
pub const EXEC_ARRIVED: &str = "the exec reached its container";

pub struct Kubelets {
    files: User,
    running: Arc<Mutex<Running>>,
}

#[derive(Clone, Default)]
struct Running {
    /// Of each kubelet that the API server can reach, as `HOST:PORT`.
    addresses: Vec<String>,
    /// By `NAMESPACE/POD/CONTAINER`.
    container_statuses: HashMap<String, Value>,
}

impl Kubelets {
    pub fn start() -> Self {
        let files = User::new();
        let socket = files.path("egress.sock");
        let connection =
            json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": socket}}});
        let selections =
            ["cluster", "controlplane"].map(|name| json!({"name": name, "connection": connection}));
        let egress = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": selections,
        });
        files.write("egress.json", egress.to_string());

        let listener = UnixListener::bind(socket).unwrap();
        let running = Arc::<Mutex<Running>>::default();
        let shared = running.clone();
        let tls = tls_config();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let running = shared.lock().unwrap().clone();
                let tls = tls.clone();
                thread::spawn(move || running.serve(stream, tls));
            }
        });
        Self { files, running }
    }

    /// For kube-apiserver.
    pub fn flag(&self) -> String {
        let path = self.files.path("egress.json");
        format!("--egress-selector-config-file={}", path.display())
    }

    pub fn load(&self, objects: &[Value], is_tunnel_down: bool) {
        let mut running = Running::default();
        for object in objects {
            if object["kind"] == "Node" && !is_silent(object) && !is_tunnel_down {
                for address in object.items("status.addresses") {
                    running
                        .addresses
                        .push(format!("{}:10250", address["address"].as_str().unwrap()));
                }
            }
            for list in ["status.initContainerStatuses", "status.containerStatuses"] {
                for status in object.items(list) {
                    let names = [
                        &object["metadata"]["namespace"],
                        &object["metadata"]["name"],
                        &status["name"],
                    ];
                    let path = names.map(|name| name.as_str().unwrap()).join("/");
                    running.container_statuses.insert(path, status.clone());
                }
            }
        }
        *self.running.lock().unwrap() = running;
    }
}

pub fn is_silent(node: &Value) -> bool {
    let mut conditions = node.items("status.conditions").iter();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "Unknown")
}

impl Running {
    fn serve(&self, mut stream: UnixStream, tls: Arc<ServerConfig>) -> io::Result<()> {
        if !self.addresses.contains(&read_target(&mut stream)?) {
            return stream.write_all(b"HTTP/1.1 502 No kubelet answers\r\n\r\n");
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let mut stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), stream);
        let (status, body) = match self.answer(&read_target(&mut stream)?) {
            Ok(body) => ("200 OK", body),
            Err(body) => ("400 Bad Request", body),
        };
        let length = body.len();
        write!(
            stream,
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close\r\n\
             \r\n{body}"
        )?;
        stream.flush()
    }

    /// Refuses what a kubelet refuses.
    fn answer(&self, target: &str) -> Result<&'static str, &'static str> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let (route, container) = path[1..].split_once('/').ok_or("no such route")?;
        if route == "logs" {
            return Ok("a line of the journal\n");
        }
        let status = self
            .container_statuses
            .get(container)
            .ok_or("the container is not available")?;
        let is_running = status["state"]["running"].is_object();
        let has_ended = status["state"]["terminated"].is_object();
        let ran_before = status["lastState"]["terminated"].is_object();
        match route {
            "containerLogs" if query.contains("previous=true") && !ran_before => {
                Err("no previous container")
            }
            "containerLogs" if is_running || has_ended || ran_before => Ok("a line of the log\n"),
            "containerLogs" => Err("the container is waiting to start"),
            "exec" if is_running => Err(EXEC_ARRIVED),
            "exec" => Err("the container does not run"),
            _ => Err("no such route"),
        }
    }
}

/// Reads the head of an HTTP request, and gives what it asks for.
fn read_target(stream: impl Read) -> io::Result<String> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    match head.first().and_then(|line| line.split(' ').nth(1)) {
        Some(target) => Ok(target.to_owned()),
        None => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn tls_config() -> Arc<ServerConfig> {
    let issued = Authority::new("kubelet-ca").server(&["kubelet"]);
    let certificate = CertificateDer::from_pem_slice(issued.certificate.as_bytes()).unwrap();
    let key = PrivateKeyDer::from_pem_slice(issued.key.as_bytes()).unwrap();
    #[expect(
        deprecated,
        reason = "ring is the provider that this crate builds with"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key);
    Arc::new(config.unwrap())
}
