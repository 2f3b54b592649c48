use crate::testing::*;

#[test]
fn an_expired_etcd_certificate_explains_the_crash_loop() {
    let line = "grpc: failed to connect to 127.0.0.1:2379: x509: certificate has expired or is not yet valid";
    World::kubeadm()
        .crash(API_SERVER, "master-1", line)
        .assert_root("certificate.expired", "master-1")
        .assert_symptoms(&["apiserver.crash-loop"]);
}

#[test]
fn a_ready_pod_may_log_what_it_likes() {
    World::kubeadm()
        .log(
            API_SERVER,
            "master-1",
            "x509: certificate signed by unknown authority",
            9,
        )
        .assert_quiet();
}
