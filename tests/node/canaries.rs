//! One table of secrets, which neither the script nor kubevitals itself may let out.

use std::io::Read;

use serde_json::json;

use crate::{script::unpack, tree::Tree};

/// It has no shape of its own, so only what stands around it can give it away.
const CANARY: &str = "canary7";

/// Each secret is between `«` and `»`. All else must be kept as it is.
const FREE_TEXT: &[&str] = &[
    "Authorization: Bearer «canary7» and Authorization: Basic «canary7»",
    "«Authorization: Token canary7»",
    "proxy http://bob:«canary7»@proxy:3128 refused",
    "https://me@corp.example:«ca/na@ry7»@proxy.example/a",
    "HTTPS_PROXY=«bob:canary7@proxy:3128» https_proxy=bob:«canary7»@proxy",
    "dial nats://«canary7»@nats:4222 and k3s:«canary7»@tcp(db:3306)/k3s",
    "k3s server --token «canary7» --etcd-s3-secret-key=«canary7» --debug",
    "kube-vip --peerPass «canary7» --bgppeers=«192.0.2.1:65000:canary7:false» --port=6443",
    r#"args ["--password","«canary7»"]"#,
    "curl -u root:«canary7» x",
    "AWS_SECRET_ACCESS_KEY=«canary7» ETCDCTL_USER=«root:canary7» GOMAXPROCS=2",
    r#"KUBELET_ARGS="--v=2 --pin=«canary7»""#,
    "name=tailscale,joinKey=«canary7»",
    "{User:a Password:«canary7» Port:3306}",
    "bad value password: «canary»",
    "secretKey: «canary7», licenseKey='«two canary7»'",
    r#"{"token": "«canary7»", "name": "A", "value": "«canary7»"}"#,
    r#"msg="{\"client_secret\":\"«canary7»\"}""#,
    "GET /a?«sig=canary7canary7»",
    "got «eyJcanary7aaaaaaaa.aaaaaaaaaaaa.canary7» and «sha256~canary7aaaaaaaaaaaaaaaaaaaa»",
    "«K10aaaaaaaaaaaaaaaaaaaaaaaa::server:canary7»",
    "join with '«abcdef.canary7890123456»', or «abcdef.canary7890123456», now",
    "&Container{Env:[]EnvVar{EnvVar{Name:A,Value:«canary7»,ValueFrom:nil,},}",
    "rejected «Zq4canary7Xw9p» of «AKIAAAAAAAAAAAAAAAAA»",
    "invalid bearer token, token lookup failed",
    "failed to get token: Unauthorized",
    r#"failed to get secret: secrets "a" not found"#,
    r#"cannot mount secret="kube-system/etcd-tls" key="a/b""#,
    "ExpiredToken: The security token is expired",
    "unknown flag: --tokn; --token is required; --tls-private-key-file=/etc/a/b.key",
    "--authorization-mode=Node,RBAK --feature-gates=Typo=true --etcd-servers=https://192.0.2.1:2379",
    "pulling docker://registry:8443/app:v1@sha256:00 for oauth:443",
    r#"User "oidc:alice@corp.example" cannot list; v3@v3.5.16/retry.go:63"#,
    "GET https://192.0.2.1:6443/apis/a/users/bob@corp.example from ssh://core@master-0",
    "pod coredns-668d6bf9bc-7x2k9 on 0a1b2c3d4e5f6a7b8c9d has StorageV1beta1Class",
];

/// A file of configuration, in the same notation. The script also drops the comments, which are all secret here.
const CONFIGURATION: &[(&str, &str)] = &[
    (
        "/etc/rancher/rke2/config.yaml",
        "#token: canary7\ntoken: «canary7»\n\"agent-token\": \"«two canary7»\"\nvpn-auth: «name=a,x=canary7»\n\
         next-years-setting: «canary7»\ndatastore-endpoint: «mysql://k3s:canary7@tcp(db:3306)/k3s»\n\
         server: https://192.0.2.10:9345 # canary7\netcd-extra-env:\n- \"PIN=«canary7»\"\nkubelet-arg:\n\
         - max-pods=250\n- pin=«canary7»\ndisable:\n- traefik\nnode-name: cp-1\n«a typo canary7»\n",
    ),
    (
        "/etc/containerd/config.toml",
        "version = 2\ndisabled_plugins = [\"cri\"]\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\n\
         \tauth=\"«canary7»\"\n  # password = \"canary7\"\n  header = { x = [\"«canary7»\"] }\n  \
         SystemdCgroup = true\n",
    ),
    (
        "/etc/k0s/k0s.yaml",
        "kind: ClusterConfig\nspec:\n  authPass: «12345678»\n  port: 6443\n  any: '«canary7»'\n",
    ),
    (
        "/etc/docker/daemon.json",
        "{\"log-level\": \"warn\", \"proxies\": {\"http-proxy\": \"«http://a:canary7@p»\"}, \"debug\": true}\n",
    ),
    (
        "/etc/default/kubelet",
        "KUBELET_EXTRA_ARGS=\"--v=2 --pin «canary7» \\\n--cgroup-driver=systemd --any=«canary7»\"\n\
         export PIN=«canary7»\n",
    ),
    (
        "/etc/kubernetes/manifests/kube-vip.yaml",
        "kind: Pod\nspec:\n  containers:\n  - name: kube-vip\n    image: a.test/kube-vip:v1\n    args:\n\
         \x20   - --bgppeers=«192.0.2.1:65000:canary7»\n    - --pin\n    - «canary7»\n    - --profilling=false\n\
         \x20   env:\n    - {name: A, value: «canary7»}\n    - name: B\n      value: \"«1234»\"\n",
    ),
];

fn with_secrets(row: &str) -> String {
    row.replace(['«', '»'], "")
}

fn redacted(row: &str) -> String {
    let parts = row.split(['«', '»']).enumerate();
    parts
        .map(|(at, part)| if at % 2 == 0 { part } else { "<redacted>" })
        .collect()
}

fn master() -> Tree {
    let tree = Tree::master();
    for (path, text) in CONFIGURATION {
        tree.write(path, with_secrets(text));
    }
    // The mark of an error makes kubevitals keep the line.
    let lines: Vec<_> = FREE_TEXT
        .iter()
        .map(|row| format!("error: {}", with_secrets(row)))
        .collect();
    tree.log("kube-apiserver", &lines.join("\n"));
    tree
}

/// The JSON lines of a snapshot.
pub fn stored(tree: &Tree, name: &str) -> String {
    let file = std::fs::read(tree.user.path(name)).unwrap();
    let start = file
        .windows(4)
        .position(|bytes| bytes == b"\x28\xb5\x2f\xfd");
    let mut text = Vec::new();
    // The stream is flushed, and never finished.
    let _ = zstd::Decoder::new(&file[start.unwrap()..])
        .unwrap()
        .read_to_end(&mut text);
    String::from_utf8(text).unwrap()
}

#[track_caller]
fn assert_stores_each_line_redacted(stored: &str) {
    for row in FREE_TEXT {
        let line = json!(format!("error: {}", redacted(row))).to_string();
        assert!(stored.contains(&line), "{line} is not in {stored}");
    }
    assert!(!stored.contains(CANARY), "{stored}");
}

#[test]
fn the_script_hides_each_secret_and_nothing_else() {
    let files = unpack(&master().script("sh"));
    let log = &files["/var/log/pods/kube-system_kube-apiserver-cp-1_0a1b/kube-apiserver/4.log"];
    let lines: Vec<_> = log
        .lines()
        .map(|line| line.split_once(" error: ").unwrap().1)
        .collect();
    for (line, row) in lines.iter().zip(FREE_TEXT) {
        assert_eq!(*line, redacted(row));
    }
    assert_eq!(lines.len(), FREE_TEXT.len());
    for (path, text) in CONFIGURATION {
        let expected = redacted(text);
        let without_comments = expected.lines().map(|line| line.split('#').next().unwrap());
        assert_eq!(
            files[*path].lines().collect::<Vec<_>>(),
            without_comments.collect::<Vec<_>>()
        );
    }
}

#[test]
fn kubevitals_does_the_same_to_a_copy_that_the_script_never_saw() {
    let tree = master();
    assert_eq!(tree.run("snapshot copy.kvr --from root").0, 0);
    let stored = stored(&tree, "copy.kvr");
    assert_stores_each_line_redacted(&stored);
    for kept in [
        "max-pods=250",
        "https://192.0.2.10:9345",
        "--profilling",
        "next-years-setting",
    ] {
        assert!(stored.contains(kept), "{kept} is not in {stored}");
    }
}

#[test]
fn and_to_the_messages_of_a_cluster() {
    let tree = Tree::empty();
    let conditions: Vec<_> = FREE_TEXT
        .iter()
        .map(|row| json!({"message": format!("error: {}", with_secrets(row))}))
        .collect();
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "a"},
        "status": {"conditions": conditions},
    });
    tree.user.write("node.json", node.to_string());
    assert_eq!(tree.run("snapshot node.kvr --from node.json").0, 0);
    assert_stores_each_line_redacted(&stored(&tree, "node.kvr"));
}

#[test]
fn what_an_earlier_release_stored_is_hidden_when_it_is_opened() {
    let tree = Tree::empty();
    tree.user
        .write("old.kvr", include_bytes!("../fixtures/secrets-v2.kvr"));
    assert!(stored(&tree, "old.kvr").matches(CANARY).count() >= 5);
    assert_eq!(tree.run("snapshot new.kvr --from old.kvr").0, 0);
    let stored = stored(&tree, "new.kvr");
    assert!(
        stored.contains("--pin") && !stored.contains(CANARY),
        "{stored}"
    );
}
