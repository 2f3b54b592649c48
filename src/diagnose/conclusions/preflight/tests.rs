use super::{Outcome, *};
use crate::{
    diagnose::{gate::Goal, upgrade::State},
    model::{metrics::MetricsSample, view::Operand},
    testing::*,
};

fn judged(world: World, to: &str) -> Preflight {
    let snapshot = world.snapshot();
    run(&snapshot.cluster(), &snapshot.diagnosis, to.parse().ok())
}

#[track_caller]
fn assert_check(world: World, to: &str, id: &str, outcome: Outcome, words: &str) -> Check {
    let checks = judged(world, to).checks;
    let found = checks
        .iter()
        .find(|check| check.id == id)
        .unwrap_or_else(|| panic!("no {id} in {checks:#?}"));
    assert!(
        found.outcome == outcome && found.summary.contains(words),
        "{found:#?}"
    );
    assert!(
        found.fix.is_some() || outcome > Outcome::Caution,
        "{found:#?}"
    );
    found.clone()
}

fn with_flag(world: World, flag: &str) -> World {
    let image = "registry.test/kube-apiserver:v1.33.4";
    let container =
        json!({"name": "kube-apiserver", "image": image, "command": ["kube-apiserver", flag]});
    world.patch(
        Kind::Pod,
        "kube-system/kube-apiserver-master-0",
        json!({"spec": {"containers": [container]}}),
    )
}

fn with_budget(allowed: i64) -> World {
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "cart"}}});
    let status = json!({"disruptionsAllowed": allowed, "currentHealthy": 1, "expectedPods": 1, "desiredHealthy": 1});
    let metadata = json!({"annotations": {"meta.helm.sh/release-name": "shop"}});
    let budget = json!({"metadata": metadata, "spec": spec, "status": status});
    World::kubeadm()
        .workload("shop/cart")
        .add(Kind::DisruptionBudget, "shop/cart", budget)
}

fn upgraded(world: World, node: &str, minutes: i64) -> World {
    let world = world.patch(
        Kind::Node,
        node,
        json!({"status": {"nodeInfo": {"kubeletVersion": "v1.32.1"}}}),
    );
    let programs = [
        "kube-apiserver",
        "kube-controller-manager",
        "kube-scheduler",
    ];
    programs.into_iter().fold(world, |world, name| {
        let containers = json!([{"name": name, "image": format!("registry.test/{name}:v1.32.1")}]);
        let pod = json!({"metadata": {"creationTimestamp": ago(minutes)}, "spec": {"containers": containers}});
        world.patch(Kind::Pod, &format!("kube-system/{name}-{node}"), pod)
    })
}

fn with_upgraded_masters(world: World, minutes: i64) -> World {
    ["master-0", "master-1", "master-2"]
        .into_iter()
        .fold(world, |world, master| upgraded(world, master, minutes))
}

#[test]
fn every_release_is_listed_up_to_the_newest() {
    assert_eq!(releases::reach(), "1.25 to 1.37");
    assert!((25..=37).all(|minor| releases::of(minor).is_some_and(|own| Version::parse(&own.etcd).is_some())));
    assert_eq!(releases::in_openshift(4, 18), Some(31));
}

#[test]
fn the_target_is_the_next_minor_version_and_no_other_may_be_skipped() {
    assert_eq!(judged(World::kubeadm(), "").to, "1.32".parse().ok());
    assert_check(
        World::kubeadm(),
        "1.32",
        "version-path",
        Outcome::Go,
        "one minor",
    );
    assert_check(
        World::kubeadm(),
        "1.31",
        "version-path",
        Outcome::Go,
        "within",
    );
    assert_check(
        World::kubeadm(),
        "1.33",
        "version-path",
        Outcome::Stop,
        "skips",
    );
    assert_check(
        World::kubeadm(),
        "1.31.1",
        "version-path",
        Outcome::Stop,
        "downgrade",
    );
    assert_check(
        World::openshift(),
        "1.32",
        "version-path",
        Outcome::Stop,
        "no version",
    );
}

#[test]
fn a_target_beyond_the_data_is_never_a_pass() {
    let newest = || World::kubeadm().at_version("v1.37.0");
    for id in ["removed-settings", "version-skew", "node-requirements"] {
        assert_check(newest(), "1.38", id, Outcome::Unknown, "1.25 to 1.37");
    }
    assert_eq!(
        judged(newest(), "1.38").outcome,
        Outcome::Caution,
        "{:#?}",
        judged(newest(), "1.38").checks
    );
}

#[test]
fn a_sick_cluster_is_a_stop_and_an_unseen_one_is_unknown() {
    let sick = || World::kubeadm().node_down("master-1", 10);
    assert_check(sick(), "", "health", Outcome::Stop, "master-1");
    assert_check(
        sick(),
        "",
        "etcd-redundancy",
        Outcome::Unknown,
        "not every member",
    );
    let crashing = World::kubeadm().crash(Operand::ETCD, "master-1", "panic: no space");
    assert_check(crashing, "", "etcd-redundancy", Outcome::Stop, "2 of 3");
    assert_eq!(
        judged(World::kubeadm().without_any(Kind::Node), "").outcome,
        Outcome::Unknown
    );
}

#[test]
fn a_setting_stops_only_the_release_that_refuses_it() {
    let old = |flag| with_flag(World::kubeadm().at_version("v1.33.4"), flag);
    let check =
        |flag, to, outcome, words| assert_check(old(flag), to, "removed-settings", outcome, words);
    check(
        "--feature-gates=A=true,ElasticIndexedJob=true",
        "1.34",
        Outcome::Stop,
        "ElasticIndexedJob",
    );
    check(
        "--feature-gates=APIServerTracing=false",
        "1.34",
        Outcome::Stop,
        "APIServerTracing=false",
    );
    check(
        "--feature-gates=APIServerTracing=true",
        "1.34",
        Outcome::Go,
        "no flag",
    );
    check(
        "--feature-gates=ElasticIndexedJob=true",
        "1.33.5",
        Outcome::Go,
        "no flag",
    );
    // It is the kubelet's that goes in this release.
    check(
        "--register-schedulable=true",
        "1.34",
        Outcome::Go,
        "no flag",
    );
}

#[test]
fn an_old_kubelet_stops_the_step_that_would_leave_it_behind() {
    let lagging = |version| {
        World::kubeadm().patch(
            Kind::Node,
            "worker-0",
            json!({"status": {"nodeInfo": {"kubeletVersion": version}}}),
        )
    };
    assert_check(
        lagging("v1.28.9"),
        "1.32",
        "version-skew",
        Outcome::Stop,
        "1.28.9 on worker-0",
    );
    assert_check(
        lagging("v1.29.0"),
        "1.32",
        "version-skew",
        Outcome::Go,
        "too old",
    );
}

#[test]
fn a_removed_api_counts_only_if_it_was_called_and_goes_on_the_way() {
    let called = |release: &str| {
        let mut sample = MetricsSample::default();
        let labels = format!(
            r#"group="a.k8s.io",removed_release="{release}",resource="bs",subresource="",version="v1beta1""#
        );
        sample.read_line(&format!(
            "apiserver_requested_deprecated_apis{{{labels}}} 1"
        ));
        World::kubeadm().observe(crate::model::Observation::Metrics(Box::new(sample)))
    };
    assert_check(
        called("1.32"),
        "1.32",
        "removed-apis",
        Outcome::Stop,
        "a.k8s.io/v1beta1/bs",
    );
    assert_check(
        called("1.33"),
        "1.32",
        "removed-apis",
        Outcome::Go,
        "nothing calls",
    );
    assert_check(
        called(""),
        "1.32",
        "removed-apis",
        Outcome::Go,
        "nothing calls",
    );
    assert_check(
        World::kubeadm(),
        "1.32",
        "removed-apis",
        Outcome::Unknown,
        "/metrics",
    );
}

#[test]
fn what_would_hold_a_drain_is_named_with_its_owner_and_its_fix() {
    let check = assert_check(
        with_budget(0),
        "",
        "disruption-budgets",
        Outcome::Stop,
        "shop/cart allows no eviction, so worker-0",
    );
    assert_eq!(check.owner.as_deref(), Some("Helm release shop"));
    assert!(
        check.fix.unwrap().steps[1]
            .command
            .as_ref()
            .unwrap()
            .contains("patch poddisruptionbudget cart -n shop")
    );
    assert_check(
        with_budget(1),
        "",
        "disruption-budgets",
        Outcome::Go,
        "no disruption budget",
    );

    let bare = World::kubeadm().workload("shop/cart").patch(
        Kind::Pod,
        "shop/cart-1",
        json!({"metadata": {"ownerReferences": []}}),
    );
    assert_check(bare, "", "bare-pods", Outcome::Stop, "shop/cart-1");
}

#[test]
fn a_webhook_that_would_refuse_its_own_pod_is_a_stop() {
    let hooked = |policy| {
        World::kubeadm()
            .served_webhook(policy)
            .add(Kind::Namespace, "mesh", json!({}))
    };
    assert_check(
        hooked("Fail"),
        "",
        "webhooks",
        Outcome::Stop,
        "injector loses its last pod when worker-0",
    );
    assert!(
        judged(hooked("Ignore"), "")
            .checks
            .iter()
            .all(|check| check.outcome != Outcome::Stop)
    );
}

#[test]
fn openshifts_own_gates_hold_only_a_minor_update() {
    let held = || {
        World::openshift().condition(
            Kind::ClusterOperator,
            "console",
            "Upgradeable=False",
            "fix the route",
            60,
        )
    };
    assert_check(
        held(),
        "4.19",
        "upgradeable",
        Outcome::Stop,
        "fix the route",
    );
    assert_check(held(), "4.18.9", "upgradeable", Outcome::Go, "no operator");

    let gates = json!({"data": {"ack-4.18-kube-1.32-api-removals-in-4.19": "Check your APIs."}});
    let gated = World::openshift().add(
        Kind::ConfigMap,
        "openshift-config-managed/admin-gates",
        gates,
    );
    assert_check(
        gated,
        "4.19",
        "admin-acks",
        Outcome::Stop,
        "ack-4.18-kube-1.32",
    );

    let paused = |pool| {
        World::openshift().add(
            Kind::MachineConfigPool,
            pool,
            json!({"spec": {"paused": true}}),
        )
    };
    assert_check(
        paused("master"),
        "",
        "paused-pools",
        Outcome::Stop,
        "master",
    );
    assert_check(
        paused("infra"),
        "",
        "paused-pools",
        Outcome::Caution,
        "infra",
    );
}

#[test]
fn a_kubeadm_upgrade_is_followed_from_node_to_node() {
    assert!(World::kubeadm().snapshot().diagnosis.upgrade.is_none());
    let begun = || upgraded(World::kubeadm(), "master-0", 3).cordoned("master-1", 1);
    begun().assert_healthy();
    let upgrade = begun().snapshot().diagnosis.upgrade.unwrap();
    assert_eq!((&*upgrade.from, &*upgrade.to), ("1.31.4", "1.32.1"));
    assert_eq!(upgrade.progress(), "done on 1 of 3 masters and progressing");
    assert_eq!(
        upgrade.answer(ago(0)),
        "master-1 has been draining for 60s. master-2 is next."
    );

    let upgrade = with_upgraded_masters(World::kubeadm(), 3)
        .snapshot()
        .diagnosis
        .upgrade
        .unwrap();
    assert_eq!(
        (upgrade.state, &*upgrade.next_node().unwrap().name),
        (State::Workers, "worker-0")
    );
}

#[test]
fn a_control_plane_left_halfway_is_a_finding_and_workers_that_lag_are_none() {
    upgraded(World::kubeadm(), "master-0", 90)
        .assert_root("upgrade.stalled", "master-1 still runs 1.31.4");
    let lagging = || with_upgraded_masters(World::kubeadm(), 900);
    lagging().assert_healthy();
    assert!(lagging().snapshot().diagnosis.upgrade.is_none());
}

#[test]
fn a_drain_that_cannot_end_blocks_the_upgrade() {
    let draining = |allowed, minutes| {
        with_upgraded_masters(with_budget(allowed), 9).cordoned("worker-0", minutes)
    };
    draining(1, 5).assert_healthy();
    draining(0, 0).assert_healthy();
    let evicted = json!({"metadata": {"deletionTimestamp": ago(0)}});
    draining(0, 5)
        .patch(Kind::Pod, "shop/cart-1", evicted)
        .assert_healthy();
    draining(0, 5).assert_root("upgrade.drain-blocked", "shop/cart");
    assert!(
        draining(0, 5)
            .snapshot()
            .diagnosis
            .upgrade
            .unwrap()
            .blocked
            .is_some()
    );
}

#[test]
fn waiting_for_a_version_holds_until_every_node_has_it() {
    let obstacles = |world: World, goal: &str| {
        let snapshot = world.snapshot();
        goal.parse::<Goal>()
            .unwrap()
            .obstacles(&snapshot.cluster(), &snapshot.diagnosis)
            .join("; ")
    };
    assert_eq!(obstacles(World::kubeadm(), "upgraded=1.31"), "");
    assert_eq!(
        obstacles(World::kubeadm(), "upgraded=1.32"),
        "the cluster runs 1.31.4, not 1.32"
    );
    assert_eq!(
        obstacles(
            with_upgraded_masters(World::kubeadm(), 900),
            "upgraded=1.32"
        ),
        "not yet at 1.32.0: worker-0"
    );
    assert_eq!(
        obstacles(World::openshift(), "upgraded=4.19.1"),
        "the cluster runs 4.18.1, not 4.19.1"
    );
    assert!("upgraded=soon".parse::<Goal>().is_err());
}
