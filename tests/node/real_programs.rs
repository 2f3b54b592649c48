//! A tree that real kubeadm wrote, broken in one way, with the logs that real etcd and kube-apiserver write on it.
//!
//! No kubelet runs. `start` stands in for it, and moves the manifest's paths into the tree and its ports to loopback.

use std::{fs, net::TcpListener};

use serde_json::Value;

use crate::{
    common::{Process, assert_root, eventually, tools},
    ssh::free_port,
    tree::Tree,
};

const API_SERVER: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

/// Runs those phases of `kubeadm init` that only write files. A dry run puts them all in one folder.
fn kubeadm() -> Tree {
    let tree = Tree::master();
    let config = format!(
        "apiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration\nlocalAPIEndpoint: {{advertiseAddress: \
         192.0.2.11}}\n\
         nodeRegistration: {{name: cp-1, criSocket: 'unix://{}'}}\n---\n\
         apiVersion: kubeadm.k8s.io/v1beta3\nkind: ClusterConfiguration\nkubernetesVersion: {}\n",
        tree.path("/none.sock").display(),
        kubeadm_version(&tree),
    );
    tree.user.write("kubeadm.yaml", config);
    let written = tree.path("/etc/kubernetes/pki");
    fs::create_dir_all(&written).unwrap();
    for phase in [
        ["certs", "all"],
        ["kubeconfig", "all"],
        ["control-plane", "all"],
        ["etcd", "local"],
    ] {
        let mut kubeadm = tree.user.program(tools::path("kubeadm").to_str().unwrap());
        kubeadm
            .args(["init", "phase"])
            .args(phase)
            .args(["--dry-run", "--config", "kubeadm.yaml"]);
        let output = kubeadm
            .env("KUBEADM_INIT_DRYRUN_DIR", &written)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    for file in fs::read_dir(&written).unwrap().flatten() {
        let name = file.file_name().into_string().unwrap();
        let folder = match name.rsplit_once('.') {
            Some((_, "yaml")) => "/etc/kubernetes/manifests",
            Some((_, "conf")) => "/etc/kubernetes",
            _ => continue,
        };
        fs::rename(file.path(), tree.path(folder).join(name)).unwrap();
    }
    tree
}

fn kubeadm_version(tree: &Tree) -> String {
    let mut kubeadm = tree.user.program(tools::path("kubeadm").to_str().unwrap());
    let output = kubeadm.args(["version", "-o", "short"]).output().unwrap();
    String::from_utf8(output.stdout)
        .unwrap()
        .trim()
        .split(['-', '+'])
        .next()
        .unwrap()
        .to_owned()
}

/// The ports that stand for 2379, 2380, 2381 and 6443.
struct Ports([u16; 4]);

impl Ports {
    fn new() -> Self {
        Self([(); 4].map(|()| free_port()))
    }
}

/// Starts a manifest's program. As in a container, it sees only the paths that are mounted.
fn start(tree: &Tree, name: &str, ports: &Ports) -> Process {
    let pod: Value =
        serde_saphyr::from_str(&tree.read(&format!("/etc/kubernetes/manifests/{name}.yaml")))
            .unwrap();
    let container = &pod["spec"]["containers"][0];
    let mounts = container["volumeMounts"].as_array().unwrap();
    let mut command = tree.user.program(tools::path(name).to_str().unwrap());
    for argument in container["command"].as_array().unwrap().iter().skip(1) {
        let (flag, value) = argument.as_str().unwrap().split_once('=').unwrap();
        // The tests' etcd is older than kubeadm's.
        if flag.contains("feature-gates") || flag.contains("progress-notify") {
            continue;
        }
        let mut value = value
            .replace(",https://192.0.2.11:2379", "")
            .replace("//192.0.2.11", "//127.0.0.1");
        if value.starts_with('/') {
            let is_mounted = mounts
                .iter()
                .any(|mount| value.starts_with(mount["mountPath"].as_str().unwrap()));
            let root = if is_mounted {
                tree.root.clone()
            } else {
                tree.user.path("image")
            };
            value = format!("{}{value}", root.display());
        } else if let Some(index) = ["2379", "2380", "2381", "6443"]
            .iter()
            .position(|port| value.ends_with(port))
        {
            value.replace_range(value.len() - 4.., &ports.0[index].to_string());
        }
        command.arg(format!("{flag}={value}"));
    }
    command.arg(if name == "etcd" {
        "--logger=zap"
    } else {
        "--bind-address=127.0.0.1"
    });
    let log = fs::File::create(tree.user.path(name)).unwrap();
    Process(
        command
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap(),
    )
}

fn output(tree: &Tree, name: &str) -> String {
    let roots = [tree.root.clone(), tree.user.path("image")];
    let text = fs::read_to_string(tree.user.path(name)).unwrap();
    roots
        .iter()
        .fold(text, |text, root| text.replace(root.to_str().unwrap(), ""))
}

#[track_caller]
fn until_it_says(tree: &Tree, name: &str, phrase: &str) {
    let has_said = eventually(|| output(tree, name).contains(phrase).then_some(())).is_some();
    assert!(has_said, "{}", output(tree, name));
    tree.log(name, &output(tree, name));
}

#[track_caller]
fn run_until_it_exits(tree: &Tree, name: &str, ports: &Ports) {
    let mut process = start(tree, name, ports);
    assert!(
        eventually(|| process.0.try_wait().unwrap()).is_some(),
        "{}",
        output(tree, name)
    );
    tree.log(name, &output(tree, name));
    tree.exited(&[name, "kube-apiserver"]);
}

fn add_flag(tree: &Tree, flag: &str) {
    tree.write(
        API_SERVER,
        tree.read(API_SERVER)
            .replace("    - --allow-", &format!("    - {flag}\n    - --allow-")),
    );
}

#[test]
#[ignore = "needs the test tools"]
fn what_kubeadm_wrote_is_healthy_and_none_of_its_keys_leaves() {
    let (tree, ports) = (kubeadm(), Ports::new());
    let _etcd = start(&tree, "etcd", &ports);
    until_it_says(&tree, "etcd", "serving client traffic");
    let _api_server = start(&tree, "kube-apiserver", &ports);
    until_it_says(&tree, "kube-apiserver", "Serving securely on");
    let report = tree.check("--this-node");
    assert_eq!(
        (&report["verdict"], &report["findings"]),
        (&"healthy".into(), &Value::Array(Vec::new()))
    );

    let tar = String::from_utf8_lossy(&tree.script("sh").stdout).into_owned();
    let (key, kubeconfig) = (
        tree.read("/etc/kubernetes/pki/ca.key"),
        tree.read("/etc/kubernetes/admin.conf"),
    );
    assert!(!tar.contains(key.lines().nth(2).unwrap()));
    assert!(!tar.contains(&kubeconfig.split_once("client-key-data: ").unwrap().1[100..160]));
}

#[test]
#[ignore = "needs the test tools"]
fn an_admission_plugin_that_was_removed() {
    let tree = kubeadm();
    tree.write(
        API_SERVER,
        tree.read(API_SERVER)
            .replace("=NodeRestriction", "=NodeRestriction,PodSecurityPolicy"),
    );
    run_until_it_exits(&tree, "kube-apiserver", &Ports::new());
    let line = tree
        .read(API_SERVER)
        .lines()
        .position(|line| line.contains("PodSecurityPolicy"))
        .unwrap()
        + 1;
    assert_root(
        &tree.check("--this-node"),
        "config.setting-refused",
        &format!("kube-apiserver.yaml:{line}"),
    );
}

#[test]
#[ignore = "needs the test tools"]
fn an_encryption_configuration_that_is_not_mounted() {
    let tree = kubeadm();
    tree.write(
        "/etc/kubernetes/enc/enc.yaml",
        "kind: EncryptionConfiguration\n",
    );
    add_flag(
        &tree,
        "--encryption-provider-config=/etc/kubernetes/enc/enc.yaml",
    );
    run_until_it_exits(&tree, "kube-apiserver", &Ports::new());
    assert_root(
        &tree.check("--this-node"),
        "config.path-not-mounted",
        "/etc/kubernetes/enc/enc.yaml",
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_key_that_is_gone() {
    let tree = kubeadm();
    fs::remove_file(tree.path("/etc/kubernetes/pki/sa.key")).unwrap();
    run_until_it_exits(&tree, "kube-apiserver", &Ports::new());
    assert_root(
        &tree.check("--this-node"),
        "config.file-missing",
        "/etc/kubernetes/pki/sa.key",
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_key_that_belongs_to_another_certificate() {
    let tree = kubeadm();
    tree.write(
        "/etc/kubernetes/pki/apiserver.key",
        tree.read("/etc/kubernetes/pki/front-proxy-client.key"),
    );
    run_until_it_exits(&tree, "kube-apiserver", &Ports::new());
    assert_root(
        &tree.check("--this-node"),
        "certificate.file-unusable",
        "does not match",
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_client_certificate_from_another_cluster() {
    let (tree, other, ports) = (kubeadm(), kubeadm(), Ports::new());
    for file in [
        "/etc/kubernetes/pki/apiserver-etcd-client.crt",
        "/etc/kubernetes/pki/apiserver-etcd-client.key",
    ] {
        tree.write(file, other.read(file));
    }
    let _etcd = start(&tree, "etcd", &ports);
    until_it_says(&tree, "etcd", "serving client traffic");
    run_until_it_exits(&tree, "kube-apiserver", &ports);
    assert_root(
        &tree.check("--this-node"),
        "certificate.other-authority",
        "apiserver-etcd-client.crt",
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_port_that_another_program_holds() {
    let (tree, mut ports) = (kubeadm(), Ports::new());
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    ports.0[3] = holder.local_addr().unwrap().port();
    run_until_it_exits(&tree, "kube-apiserver", &ports);
    let listener = format!(
        "LISTEN 0 1 127.0.0.1:{} *:* users:((\"nginx\",pid=7,fd=3))",
        ports.0[3]
    );
    tree.prints(
        "ss",
        &format!("State Recv-Q Send-Q Local Address:Port\n{listener}"),
    );
    assert_root(&tree.check("--this-node"), "node.port-taken", "nginx");
}

#[test]
#[ignore = "needs the test tools"]
fn a_write_ahead_log_with_a_damaged_record() {
    let (tree, ports) = (kubeadm(), Ports::new());
    let etcd = start(&tree, "etcd", &ports);
    until_it_says(&tree, "etcd", "serving client traffic");
    drop(etcd);
    let wal = tree.path("/var/lib/etcd/member/wal/0000000000000000-0000000000000000.wal");
    let mut bytes = fs::read(&wal).unwrap();
    let name = bytes
        .windows(4)
        .position(|window| window == b"cp-1")
        .unwrap();
    bytes[name] = b'x';
    fs::write(wal, bytes).unwrap();
    run_until_it_exits(&tree, "etcd", &ports);
    assert_root(&tree.check("--this-node"), "etcd.data-corrupt", "cp-1");
}
