use crate::testing::*;

#[test]
fn a_damaged_log_explains_the_api_server() {
    Master::kubeadm()
        .etcd_fails("walpb: crc mismatch")
        .assert_root("etcd.data-corrupt", "/var/lib/etcd")
        .assert_cause("etcd.member-unhealthy", "etcd.data-corrupt")
        .assert_cause("apiserver.crash-loop", "etcd.member-unhealthy");
}

#[test]
fn sqlite_is_damaged_too() {
    Master::k3s()
        .service_fails(
            "k3s",
            "creating storage endpoint: database disk image is malformed",
        )
        .assert_root("etcd.data-corrupt", "disk image is malformed");
}

#[test]
fn k0s_repeats_its_childs_words() {
    let line = |text: &str| {
        format!(
            r#"time="2026-06-01 11:59:00" level=info msg="{text}" component=etcd stream=stderr"#
        )
    };
    Master::k0s()
        .says(
            "k0s",
            &line("panic: freepages: failed to get all reachable pages"),
        )
        .assert_root("etcd.data-corrupt", "/var/lib/k0s/etcd");
}

#[test]
fn a_log_that_etcd_repaired_is_healthy() {
    Master::kubeadm()
        .says(
            "etcd",
            r#"{"level":"warn","msg":"repaired WAL","error":"wal: unexpected EOF"}"#,
        )
        .assert_quiet();
}

#[test]
fn sound_data_is_not_called_corrupt() {
    for error in [
        "failed to open WAL: fileutil: file already locked",
        "failed to open database: timeout",
    ] {
        Master::kubeadm()
            .etcd_fails(error)
            .assert_root("etcd.member-unhealthy", error)
            .assert_never_advises("member remove");
    }
}

#[test]
fn the_steps_name_the_folder_that_the_member_uses() {
    let flags = [
        "--data-dir=/data/new",
        "--name=a",
        "--initial-advertise-peer-urls=https://192.0.2.11:2380",
        "--initial-cluster=a=https://192.0.2.11:2380,b=https://192.0.2.12:2380,c=https://192.0.2.13:2380",
        "--listen",
    ];
    Master::kubeadm()
        .edit(ETCD_MANIFEST, "--listen", &flags.join("\n    - "))
        .edit(
            ETCD_MANIFEST,
            "mountPath: /etc/kubernetes/pki",
            "mountPath: /data",
        )
        .edit(
            ETCD_MANIFEST,
            "path: /etc/kubernetes/pki",
            "path: /srv/etcd",
        )
        .etcd_fails("walpb: crc mismatch")
        .assert_root("etcd.data-corrupt", "/srv/etcd/new")
        .assert_advises("sudo mv /srv/etcd/new/member ")
        .assert_advises("snapshot save /data/new/");
}
