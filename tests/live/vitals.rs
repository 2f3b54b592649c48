//! The vitals, from a real API server's /metrics and from a real Prometheus, as they reach a recording.

use serde_json::json;

use crate::{
    common::{free_port, source_state, wait_until},
    recording::recorded,
    rig::Rig,
};

#[test]
#[ignore = "needs the test tools"]
fn without_direct_probes_the_metrics_come_through_the_endpoint() {
    let rig = Rig::start(1);
    rig.masters();
    let user = rig.user("oncall");
    let _watch = user.watch("--no-direct-probes --record run.kvr");
    wait_until("two samples", || {
        recorded(&user, "run.kvr")
            .matches(r#""backend":"endpoint""#)
            .count()
            >= 2
    });
    assert_eq!(
        source_state(&user.check("--from run.kvr"), "/metrics"),
        Some("fresh")
    );
}

#[test]
#[ignore = "needs the test tools"]
fn prometheus_gives_the_figures_of_etcd_and_of_the_api_servers() {
    let rig = Rig::start(1);
    rig.masters();
    let user = rig.user("oncall");
    let target = |port| json!([{"targets": [format!("127.0.0.1:{port}")]}]);
    let jobs = json!([
        {"job_name": "etcd", "static_configs": target(rig.etcd_port)},
        {"job_name": "apiserver", "static_configs": target(rig.servers[0].port), "scheme": "https",
         "bearer_token": "admin-token", "tls_config": {"insecure_skip_verify": true}},
    ]);
    let config = json!({"global": {"scrape_interval": "2s"}, "scrape_configs": jobs});
    user.write("prometheus.json", config.to_string());
    let address = format!("127.0.0.1:{}", free_port());
    user.write(
        "config.toml",
        format!("[probes]\nprometheus = 'http://{address}'"),
    );
    let flags = format!(
        "--config.file=prometheus.json --storage.tsdb.path=tsdb --web.listen-address={address}"
    );
    let _prometheus = user.serve("prometheus", &flags);

    // A run asks once a minute, so each try is a new run.
    wait_until("every figure", || {
        // An etcd that nobody writes to has no fsync to time.
        rig.set_node_ready("master-0", true, 60);
        let _ = std::fs::remove_file(user.path("run.kvr"));
        let _watch = user.watch("--config config.toml --record run.kvr");
        wait_until("an answer", || {
            // The source is first loading, and then fresh or failed.
            recorded(&user, "run.kvr")
                .matches(r#""id":"prometheus""#)
                .count()
                >= 2
        });
        let text = recorded(&user, "run.kvr");
        [
            "api_requests",
            "api_in_flight",
            "etcd_size",
            "etcd_quota",
            "etcd_leader",
            "etcd_disk_sync",
        ]
        .iter()
        .all(|vital| text.contains(vital))
    });
}
