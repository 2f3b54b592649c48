use crate::testing::*;

#[test]
fn a_removed_flag_is_quoted() {
    let world = World::kubeadm().crash(
        API_SERVER,
        "master-0",
        "Error: unknown flag: --insecure-port",
    );
    world
        .assert_root("config.setting-refused", "--insecure-port")
        .assert_symptoms(&["apiserver.crash-loop"]);
}

#[test]
fn a_running_server_that_warns_of_a_flag_is_well() {
    World::kubeadm()
        .log(
            API_SERVER,
            "master-0",
            "Flag --a has been deprecated; unknown flag: --b",
            1,
        )
        .assert_quiet();
}

#[test]
fn a_socket_that_nobody_serves_is_no_fault_of_the_flags() {
    let words =
        "Error: dial unix /var/run/kmsplugin/socket.sock: connect: no such file or directory";
    let root = World::kubeadm()
        .crash(API_SERVER, "master-0", words)
        .diagnosed();
    assert_ne!(root.first().rule.id, "config.setting-refused");
    assert_ne!(root.first().confidence, Some(Confidence::Certain));
}

#[test]
fn it_is_certain_only_if_the_pod_has_the_flag() {
    let crashing =
        || World::kubeadm().crash(API_SERVER, "master-0", "Error: unknown flag: --profilling");
    crashing().diagnosed().assert_confidence(Confidence::Likely);
    let containers =
        json!([{"name": "kube-apiserver", "command": ["kube-apiserver", "--profilling=no"]}]);
    crashing()
        .patch(
            Kind::Pod,
            "kube-system/kube-apiserver-master-0",
            json!({"spec": {"containers": containers}}),
        )
        .diagnosed()
        .assert_confidence(Confidence::Certain);
}
