use crate::testing::*;

#[test]
fn a_damaged_log_explains_the_member_and_its_api_server() {
    let world = World::kubeadm()
        .crash(ETCD, "master-2", "panic: walpb: crc mismatch")
        .crash(API_SERVER, "master-2", "Error creating leases");
    world
        .assert_root("etcd.data-corrupt", "master-2")
        .assert_symptoms(&["etcd.member-unhealthy", "apiserver.crash-loop"]);
}

#[test]
fn a_wrapper_proves_no_damage() {
    World::kubeadm()
        .crash(
            ETCD,
            "master-2",
            "failed to recover v3 backend: cannot allocate memory",
        )
        .assert_root("etcd.member-unhealthy", "cannot allocate memory")
        .assert_never_advises("member remove");
}

#[test]
fn a_member_that_repaired_its_log_and_runs_is_well() {
    World::kubeadm()
        .log(ETCD, "master-2", "walpb: crc mismatch", 1)
        .assert_quiet();
}
