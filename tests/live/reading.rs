//! What is read, and what is kept of it.

use serde_json::json;

use crate::{
    common::{source_state, wait_until},
    recording::recorded,
    rig::Rig,
    watched::Watched,
};

#[test]
#[ignore = "needs the test tools"]
fn no_secret_is_kept() {
    let rig = Rig::start(1);
    rig.openshift();
    let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": "canary-value"});
    let secret =
        json!({"metadata": {"annotations": applied}, "stringData": {"key": "canary-value"}});
    rig.create(
        "/api/v1/namespaces/openshift-kube-apiserver/secrets",
        "Secret",
        "canary",
        secret,
    );

    let Watched { watch, user, rig } = Watched::on(rig);
    rig.set_node_ready("master-0", false, 60);
    let report = watch.until_root("node.not-ready", "master-0");
    assert_eq!(user.run("snapshot base.kvr").0, 0);
    drop(watch);

    let records = ["run.kvr", "base.kvr"]
        .map(|name| recorded(&user, name))
        .concat();
    assert!(
        records.contains("\"canary\""),
        "the Secret's metadata was not read"
    );
    let kept = [report.to_string(), records, user.state_files()].concat();
    for secret in ["canary-value", "Y2FuYXJ5LXZhbHVl", "oncall-token"] {
        assert!(!kept.contains(secret), "{secret} was kept");
    }
}

#[test]
#[ignore = "needs the test tools"]
fn a_managed_cluster_is_healthy_only_once_it_has_a_node() {
    let rig = Rig::start(1);
    rig.shipped_roles();
    assert_eq!(rig.user("oncall").check("")["verdict"], "unknown");
    rig.node("worker-0", "worker");
    let report = rig.user("oncall").check("");
    assert_eq!(source_state(&report, "nodes"), Some("fresh"));
    assert_eq!(
        source_state(&report, "clusteroperators"),
        Some("not-served")
    );
    assert_eq!(report["verdict"], "healthy");
    assert_eq!(report["cluster"]["topology"], "managed");
}

#[test]
#[ignore = "needs the test tools"]
fn an_api_that_appears_later_is_read() {
    let cluster = Watched::start(1);
    wait_until("the log's word that it is missing", || {
        cluster
            .user
            .state_files()
            .contains("not-served source=clusteroperators")
    });
    cluster.rig.define("ClusterOperator", "config.openshift.io");
    cluster.rig.operator("dns", "4.18.1", Some("it is broken"));
    cluster.watch.until_root("operator.degraded", "dns");
}

/// After a restart, the server has forgotten the versions that the watches would resume from.
#[test]
#[ignore = "needs the test tools"]
fn watches_recover_from_a_restart_of_their_server() {
    let mut cluster = Watched::start(1);
    cluster.rig.revive(0);
    cluster.rig.set_node_ready("master-0", false, 60);
    cluster.watch.until_root("node.not-ready", "master-0");
}
