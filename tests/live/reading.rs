//! What is read, and what is kept of it.

use serde_json::json;

use crate::{
    common::{source_state, wait_until},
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

    let recorded = ["run.kvr", "base.kvr"]
        .map(|name| unpack(&std::fs::read(user.path(name)).unwrap()))
        .concat();
    assert!(
        recorded.contains("\"canary\""),
        "the Secret's metadata was not read"
    );
    let kept = [report.to_string(), recorded, user.state_files()].concat();
    for secret in ["canary-value", "Y2FuYXJ5LXZhbHVl", "oncall-token"] {
        assert!(!kept.contains(secret), "{secret} was kept");
    }
}

#[test]
#[ignore = "needs the test tools"]
fn the_table_of_nodes_gives_each_name_and_status() {
    let rig = Rig::start(1);
    rig.masters();
    for name in ["master-1", "master-2"] {
        rig.node(name, "master");
    }
    rig.node("worker-0", "worker");
    rig.set_node_ready("worker-0", false, 60);

    let user = rig.user("oncall");
    let mut recorded = String::new();
    // The table is asked for only until all Nodes have come, so a slow run may do without it.
    wait_until("a run that reads the table", || {
        user.run("check --record run.kvr");
        recorded = unpack(&std::fs::read(user.path("run.kvr")).unwrap());
        std::fs::remove_file(user.path("run.kvr")).unwrap();
        recorded.contains(r#""cells":["master-1","Ready""#)
    });
    assert!(recorded.contains(r#""cells":["worker-0","NotReady""#));
}

/// The text of a recording, read as docs/formats.md describes it.
fn unpack(file: &[u8]) -> String {
    const FILE_HEADER: usize = 25;
    const FRAME_HEADER: usize = 18;
    const KEYFRAME: u8 = 1;

    let mut frames = &file[FILE_HEADER..];
    let mut segments: Vec<Vec<u8>> = Vec::new();
    while let Some((header, rest)) = frames.split_first_chunk::<FRAME_HEADER>() {
        let length = u32::from_le_bytes(header[10..14].try_into().unwrap());
        let (payload, rest) = rest.split_at(length as usize);
        if header[0] == KEYFRAME {
            segments.push(Vec::new());
        }
        segments.last_mut().unwrap().extend(payload);
        frames = rest;
    }
    let mut text = Vec::new();
    for segment in segments {
        // A segment's stream is flushed but never ended, so the decoder reports an early end after all of its text.
        let _ = zstd::stream::copy_decode(&segment[..], &mut text);
    }
    String::from_utf8(text).unwrap()
}

#[test]
#[ignore = "needs the test tools"]
fn a_cluster_without_nodes_is_a_healthy_managed_one() {
    let rig = Rig::start(1);
    rig.shipped_roles();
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
