//! What the script collects, what it never lets out, and what it does when the machine is in a bad way.

use std::{collections::BTreeMap, io::Read, process::Output};

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    canaries::stored,
    common::{Process, assert_root, eventually},
    tree::{SCRIPT, Tree, executable},
};

const CANARY: &str = "CANARY";
const KEY: &str = "-----BEGIN EC PRIVATE KEY-----\nCANARYaaaaaaaaaaaaaaaaaaaaaaaaaa\nCANARY==\n\
    -----END EC PRIVATE KEY-----\n";

/// The text of each file, by its path on the machine.
pub fn unpack(output: &Output) -> BTreeMap<String, String> {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let mut files = BTreeMap::new();
    for entry in tar::Archive::new(&output.stdout[..]).entries().unwrap() {
        let mut entry = entry.unwrap();
        let mut text = String::new();
        entry.read_to_string(&mut text).unwrap();
        let path = entry.path().unwrap().display().to_string();
        files.insert(path.trim_start_matches("machine-cp-1").to_owned(), text);
    }
    files
}

fn certificate() -> String {
    rcgen::generate_simple_self_signed(["cp-1".to_owned()])
        .unwrap()
        .cert
        .pem()
}

/// A master with a canary in each file that must not be copied, or not whole.
fn master_with_canaries() -> Tree {
    let tree = Tree::master();
    let certificate = certificate();
    for path in [
        "/etc/kubernetes/pki/ca.key",
        "/etc/kubernetes/pki/misnamed.crt",
        "/etc/kubernetes/manifests/stray.key",
        "/var/lib/rancher/rke2/server/tls/server-ca.key",
        "/var/lib/rancher/rke2/server/token",
        "/var/lib/k0s/pki/ca.key",
        "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/a/tls.key",
    ] {
        tree.write(path, KEY);
    }
    tree.write(
        "/var/lib/kubelet/pki/kubelet-client-current.pem",
        format!("{certificate}{KEY}"),
    );
    tree.write(
        "/etc/kubernetes/pki/joined.crt",
        format!("{}{KEY}", certificate.trim_end()),
    );
    tree.write(
        "/etc/kubernetes/pki/cut.crt",
        format!("{}\n{KEY}", &certificate[..100]),
    );
    let kubeconfig = format!(
        "clusters:\n- cluster:\n    server: https://admin:CANARY@192.0.2.11:6443\nusers:\n- name: admin\n  user:\n    \
         client-certificate-data: {}\n    client-key-data: {}\n    token: CANARY\n    password: CANARY\n    \
         exec:\n      \
         args: [CANARY]\n",
        STANDARD.encode(format!("{certificate}{KEY}")),
        STANDARD.encode(KEY),
    );
    for path in [
        "/etc/kubernetes/admin.conf",
        "/etc/rancher/rke2/rke2.yaml",
        "/var/lib/kubelet/kubeconfig",
    ] {
        tree.write(path, &kubeconfig);
    }
    tree.write(
        "/etc/kubernetes/json.conf",
        r#"{"users":[{"user":{"token":"CANARY"}}]}"#,
    );
    for path in [
        "/etc/kubernetes/encryption.yaml",
        "/etc/kubernetes/manifests/encryption.yaml",
    ] {
        tree.write(
            path,
            "kind: EncryptionConfiguration\nkeys:\n- name: a\n  secret: CANARY\n",
        );
    }
    tree.write("/etc/kubernetes/tokens.csv", "CANARY,admin,1\n");
    tree.write(
        "/etc/kubernetes/manifests/kms.yaml",
        "kind: Pod\nspec:\n  containers:\n  - args:\n    - --client-secret=CANARY\n    - --vault-token\n    \
         - CANARY\n    \
         - --token-auth-file=/etc/kubernetes/tokens.csv\n    \
         - --encryption-provider-config=/etc/kubernetes/encryption.yaml\n    env:\n    - name: A\n      \
         value: CANARY\n    \
         - name: B\n      value: |\n        CANARY\n    - {name: C, value: CANARY}\n    - name: D\n      \
         value: \"folded\n        CANARY\"\n    name: kms\n",
    );
    tree.write(
        "/etc/kubernetes/manifests/one-line.yaml",
        "{\"kind\":\"Pod\",\"spec\":{\"containers\":[{\"args\":[\"--password\",\"CANARY\"],\"env\":[{\"name\":\"A\",\
         \"value\":\"a\\\"CANARY\"}]}]}}",
    );
    tree.write(
        "/etc/fstab",
        "//nas/a /mnt cifs username=a,password=CANARY 0 0\n//nas/b /b cifs pass=CANARY 0 0\n",
    );
    tree.write("/proc/cmdline", "quiet k3s.token=CANARY\n");
    let free_text = format!("{KEY}the line after the key");
    tree.log("kube-apiserver", &free_text);
    let journal = free_text
        .lines()
        .map(|line| format!("2026-01-01T00:00:00+0000 cp-1 kubelet[1]: {line}\n"));
    tree.prints("journalctl", &journal.collect::<String>());
    tree
}

#[test]
fn no_credential_leaves_the_machine() {
    let tree = master_with_canaries();
    for shell in ["sh", "bash"] {
        let files = unpack(&tree.script(shell));
        for (path, text) in &files {
            let decoded = text
                .split_whitespace()
                .filter_map(|word| STANDARD.decode(word).ok());
            let decoded: String = decoded
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .collect();
            assert!(
                !format!("{text}{decoded}").to_uppercase().contains(CANARY),
                "{path}:\n{text}"
            );
        }
    }
}

#[test]
fn what_stands_beside_a_credential_is_kept() {
    let tree = master_with_canaries();
    let files = unpack(&tree.script("sh"));
    assert!(files["/var/lib/kubelet/pki/kubelet-client-current.pem"].contains("BEGIN CERTIFICATE"));
    assert!(files["/etc/kubernetes/admin.conf"].contains("server: https://192.0.2.11:6443"));
    assert!(files["/etc/kubernetes/admin.conf"].contains("client-certificate-data: LS0t"));
    assert!(
        files["/sos_commands/logs/journalctl_--no-pager_--unit_kubelet"]
            .contains("the line after the key")
    );
    assert!(files["/kubevitals/files"].contains(" /etc/kubernetes/encryption.yaml"));
    let manifest = "/etc/kubernetes/manifests/kms.yaml";
    assert!(files[manifest].contains("--token-auth-file=/etc/kubernetes/tokens.csv"));
    assert_eq!(
        files[manifest].lines().count(),
        tree.read(manifest).lines().count()
    );
    for path in [manifest, "/etc/kubernetes/manifests/one-line.yaml"] {
        let pod: serde_json::Value = serde_saphyr::from_str(&files[path]).unwrap();
        assert_eq!(pod["kind"], "Pod");
    }
}

#[test]
fn a_copy_that_was_never_filtered_shows_and_stores_no_credential() {
    let tree = master_with_canaries();
    tree.log(
        "kube-apiserver",
        "Error: unknown flag: --vault-token=CANARY",
    );
    assert_eq!(tree.run("snapshot copy.kvr --from root").0, 0);
    let text = stored(&tree, "copy.kvr");
    assert!(
        text.contains("unknown flag") && !text.contains(CANARY),
        "{text}"
    );
    let (_, report) = tree.run("check -o json --from root");
    assert!(
        report.contains("unknown flag") && !report.contains(CANARY),
        "{report}"
    );
}

#[test]
fn it_changes_nothing_and_removes_its_copy() {
    let tree = Tree::master();
    let stage = tree.user.path("stage");
    tree.command("ss", &format!("echo \"$TMPDIR\" > '{}'", stage.display()));
    let listing = || {
        let files = walkdir::WalkDir::new(&tree.root)
            .sort_by_file_name()
            .into_iter()
            .flatten();
        files
            .map(|file| {
                (
                    file.metadata().unwrap().modified().unwrap(),
                    file.into_path(),
                )
            })
            .collect::<Vec<_>>()
    };
    let before = listing();
    unpack(&tree.script("sh"));
    assert_eq!(listing(), before);
    let stage = std::fs::read_to_string(stage).unwrap();
    assert!(
        stage.starts_with("/dev/shm/") || stage.starts_with("/run/"),
        "{stage}"
    );
    assert!(!std::path::Path::new(stage.trim()).exists());
}

#[test]
fn it_needs_no_room_in_the_temporary_folder() {
    let tree = Tree::master();
    let mut command = tree.user.program("bash");
    command
        .arg(SCRIPT)
        .env("KUBEVITALS_ROOT", &tree.root)
        .env("TMPDIR", tree.user.path("none"));
    assert!(unpack(&command.output().unwrap()).contains_key("/etc/kubernetes/manifests/etcd.yaml"));
}

#[test]
fn it_carries_on_past_what_is_missing_and_says_what_that_was() {
    let tree = Tree::master();
    tree.command("crictl", "echo 'connect: connection refused' >&2; exit 1");
    let files = unpack(&tree.script("sh"));
    let missing = &files["/kubevitals/missing"];
    assert!(
        missing.contains("df: not installed")
            && missing.contains("crictl ps -a: status 1: connect"),
        "{missing}"
    );
    assert!(files.contains_key("/sos_commands/networking/ip_-o_addr"));
}

#[test]
fn a_command_that_hangs_is_given_up_on() {
    let tree = Tree::master();
    tree.command("crictl", "exec sleep 600");
    assert!(unpack(&tree.script("sh"))["/kubevitals/missing"].contains("crictl ps -a: status 137"));
}

#[test]
fn a_command_that_is_killed_half_way_leaves_no_output() {
    let tree = Tree::master();
    tree.command(
        "crictl",
        "echo CONTAINER IMAGE CREATED STATE NAME; kill -9 $$",
    );
    assert!(!unpack(&tree.script("sh")).contains_key("/sos_commands/crio/crictl_ps_-a"));
}

#[test]
fn it_fails_loudly_when_a_filter_does() {
    let tree = Tree::master();
    executable(&tree.user.path("bin/awk"), "exit 2");
    let (code, said) = tree.run("check --this-node");
    assert!(
        code == 64 && said.contains("cannot stage its copy"),
        "{said}"
    );
}

#[test]
#[ignore = "needs user namespaces"]
fn it_fails_loudly_when_there_is_no_room_for_its_copy() {
    let tree = Tree::master();
    let mut command = tree.user.program("unshare");
    let small = format!("mount -t tmpfs -o size=16k t /dev/shm && sh {SCRIPT}");
    let output = command
        .args(["-rm", "sh", "-c", &small])
        .env("KUBEVITALS_ROOT", &tree.root)
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), output.stdout.len()),
        (Some(74), 0),
        "{output:?}"
    );
}

#[test]
fn a_tar_that_is_cut_anywhere_raises_no_alarm_and_is_not_healthy() {
    let tree = Tree::master();
    let whole = tree.script("sh").stdout;
    let used = whole.iter().rposition(|byte| *byte != 0).unwrap();
    for length in (600..used).step_by(570) {
        tree.user.write("cut.tar", &whole[..length]);
        let (code, said) = tree.run("check --from cut.tar");
        assert!(code == 3 || code == 64, "at {length}: {said}");
    }
}

#[test]
fn of_a_long_log_only_whole_lines_from_its_end_are_taken() {
    let tree = Tree::master();
    tree.log(
        "etcd",
        &(0..20_000)
            .map(|number| format!("line {number}\n"))
            .collect::<String>(),
    );
    let log = &unpack(&tree.script("sh"))["/var/log/pods/kube-system_etcd-cp-1_0a1b/etcd/4.log"];
    assert!(log.len() <= 256 << 10 && log.ends_with("line 19999\n"));
    assert!(chrono::DateTime::parse_from_rfc3339(log.split(' ').next().unwrap()).is_ok());
}

#[test]
fn node_script_prints_the_shipped_script() {
    assert_eq!(
        Tree::empty().run("node-script"),
        (0, std::fs::read_to_string(SCRIPT).unwrap())
    );
}

#[test]
fn its_tar_gives_the_same_diagnosis_as_this_node() {
    let tree = Tree::master();
    tree.exited(&["kube-apiserver"]);
    tree.log("kube-apiserver", "Error: unknown flag: --insecure-port");
    tree.user.write("machine.tar", tree.script("sh").stdout);
    for source in ["--from machine.tar", "--this-node"] {
        assert_root(
            &tree.check(source),
            "config.setting-refused",
            "--insecure-port",
        );
    }
}

#[test]
fn a_well_machine_alone_is_healthy_for_this_machine_only() {
    let (code, report) = Tree::master().run("check --this-node");
    assert!(
        code == 0 && report.contains("this machine only"),
        "{report}"
    );
}

#[test]
fn a_machine_of_which_little_is_known_is_not_healthy() {
    let tree = Tree::master();
    tree.command("crictl", "exit 1");
    assert_eq!(tree.check("--this-node")["verdict"], "unknown");
}

#[test]
fn a_machine_without_kubernetes_is_an_error() {
    let (code, said) = Tree::empty().run("check --this-node");
    assert!(code == 64 && said.contains("no Kubernetes"), "{said}");
}

#[test]
fn a_sudo_that_wants_a_password_is_named() {
    let tree = Tree::master();
    executable(&tree.user.path("bin/id"), "echo 1000");
    executable(
        &tree.user.path("bin/sudo"),
        "echo 'sudo: a password is required' >&2; exit 1",
    );
    let (code, said) = tree.run("check --this-node");
    assert!(
        code == 64 && said.contains("a password is required") && said.contains("node-script"),
        "{said}"
    );
}

#[test]
fn a_snapshot_that_was_stored_with_a_machine_still_opens() {
    let tree = Tree::empty();
    tree.user
        .write("stored.kvr", include_bytes!("../fixtures/machine-v2.kvr"));
    assert_root(
        &tree.check("--from stored.kvr"),
        "config.setting-refused",
        "--insecure-port",
    );
    tree.user
        .write("v3.kvr", include_bytes!("../fixtures/machine-v3.kvr"));
    assert_root(
        &tree.check("--from v3.kvr"),
        "config.setting-refused",
        "--audit-log-maxbackups",
    );
}

#[test]
#[ignore = "waits a minute for the second reading"]
fn a_machine_is_read_again_and_recorded_while_a_run_lasts() {
    let tree = Tree::master();
    tree.exited(&["kube-apiserver"]);
    let reports = tree.user.path("reports");
    let mut watch = tree.kubevitals("watch --this-node --record run.kvr");
    let _watch = Process(
        watch
            .stdout(std::fs::File::create(&reports).unwrap())
            .spawn()
            .unwrap(),
    );
    let has_said = |word| {
        eventually(|| {
            std::fs::read_to_string(&reports)
                .unwrap()
                .contains(word)
                .then_some(())
        })
        .is_some()
    };
    assert!(has_said("CRITICAL"));
    tree.exited(&[]);
    assert!(has_said("HEALTHY"));
    let is_recorded = || (tree.check("--from run.kvr")["verdict"] == "healthy").then_some(());
    assert!(eventually(is_recorded).is_some());
}

#[test]
fn a_machine_is_not_read_together_with_a_file() {
    assert_eq!(Tree::master().run("check --this-node --from root").0, 64);
}
