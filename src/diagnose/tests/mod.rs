//! What holds across the rules. Each rule's own cases are in its file.

#[cfg(unix)]
mod commands;
mod first_verdict;
mod incidents;
mod real_lines;
mod reasoning;

use crate::model::ClusterState;
use std::sync::Arc;

use super::{changes::Relation, safety::Answer, *};
use crate::{model::alert::Alert, testing::*};

#[test]
fn the_healthy_clusters_raise_nothing() {
    for world in [
        World::kubeadm(),
        World::openshift(),
        World::kubeadm().extension(),
    ] {
        let diagnosis = world
            .probed(ready(), [ready(), ready(), ready()])
            .snapshot()
            .diagnosis;
        assert_eq!(
            (
                diagnosis.verdict,
                diagnosis.findings.len(),
                diagnosis.reboot.answer
            ),
            (Verdict::Healthy, 0, Answer::Yes)
        );
    }
}

#[test]
fn what_is_not_known_is_not_healthy() {
    World::kubeadm()
        .stale_since(Scope::all(Kind::Node), 5)
        .diagnosed()
        .assert_verdict(Verdict::Unknown);
    assert_eq!(
        Snapshot::new(ClusterState::default(), ago(0), Arc::default())
            .diagnosis
            .verdict,
        Verdict::Unknown
    );
}

#[test]
fn independent_faults_stay_separate_roots_the_worst_first() {
    let world = World::openshift()
        .certificate("kubelet-client", 27, 30)
        .node_down("master-1", 14);
    let roots: Vec<_> = world
        .snapshot()
        .diagnosis
        .findings
        .into_iter()
        .filter(|own| own.caused_by.is_none())
        .map(|own| own.rule.id)
        .collect();
    assert_eq!(roots, ["node.not-ready", "certificate.rotation-overdue"]);
}

#[test]
fn a_symptom_older_than_a_fault_is_not_its_doing() {
    let degraded = |minutes| {
        World::openshift().node_down("master-1", 14).condition(
            Kind::ClusterOperator,
            "console",
            "Degraded=True",
            "1 of 2 replicas are available",
            minutes,
        )
    };
    let cause = |world: World| {
        world
            .snapshot()
            .diagnosis
            .findings
            .last()
            .unwrap()
            .caused_by
    };
    assert_eq!((cause(degraded(12)), cause(degraded(600))), (Some(0), None));
}

#[test]
fn an_accepted_finding_leaves_the_verdict_until_it_expires() {
    let accepted_until = |minutes_ago| {
        let mut world = World::openshift().patch(
            Kind::Etcd,
            "cluster",
            json!({"spec": {"managementState": "Unmanaged"}}),
        );
        world.settings.accepted.push(Accepted {
            id: "operator.unmanaged".into(),
            subject: None,
            context: None,
            reason: "repair".into(),
            until: ago(minutes_ago).date_naive(),
        });
        world
    };
    accepted_until(0)
        .assert_healthy()
        .assert_first("operator.unmanaged");
    accepted_until(24 * 60).assert_root("operator.unmanaged", "etcd");
}

#[test]
fn a_change_is_implicated_only_when_the_evidence_names_it() {
    let edited = |minutes, spec| {
        json!({
            "metadata": {"managedFields": [{"manager": "kubectl-edit", "time": ago(minutes)}]},
            "spec": spec,
        })
    };
    let world = World::openshift().add(
        Kind::AuthenticationConfig,
        "cluster",
        edited(9, json!({"serviceAccountIssuer": "not a url"})),
    );
    let world = world
        .add(Kind::ProxyConfig, "cluster", edited(4, json!({})))
        .add(Kind::NetworkConfig, "cluster", edited(900, json!({})));
    let root = world
        .degraded(
            API_SERVER,
            "ConfigObservation",
            "cannot parse \"not a url\"",
        )
        .snapshot()
        .diagnosis
        .findings
        .remove(0);
    let changes: Vec<_> = root
        .changes
        .iter()
        .map(|change| (change.subject.as_str(), change.relation))
        .collect();
    assert_eq!(
        changes,
        [
            ("authentication/cluster", Relation::Implicated),
            ("proxy/cluster", Relation::Coincident)
        ]
    );
}

#[test]
fn alerts_hang_under_what_explains_them_and_leave_the_verdict_alone() {
    let alert =
        |name, node| json!({"state": "firing", "labels": {"alertname": name, "node": node}});
    let response = json!({
        "data": {
            "alerts": [
                alert("TenantSlow", "x"),
                alert("KubeNodeNotReady", "master-1"),
                alert("KubeNodeNotReady", "worker-9"),
                alert("Watchdog", ""),
            ],
        },
    });
    let firing = || Observation::Alerts(Alert::firing_in(&response).unwrap());
    World::kubeadm().observe(firing()).assert_healthy();
    let placed = World::kubeadm()
        .node_down("master-1", 20)
        .observe(firing())
        .snapshot()
        .diagnosis
        .alerts;
    let placed: Vec<_> = placed
        .iter()
        .map(|placed| (placed.alert.name.as_str(), placed.explained_by))
        .collect();
    assert_eq!(
        placed,
        [
            ("KubeNodeNotReady", Some(0)),
            ("KubeNodeNotReady", None),
            ("TenantSlow", None)
        ]
    );
}

#[test]
fn no_master_may_go_while_another_is_away_or_a_rollout_runs() {
    for world in [
        World::openshift().node_down("master-0", 1),
        World::openshift().rolling_out("master-0", 1),
        World::kubeadm().crash(ETCD, "master-1", ""),
    ] {
        assert_eq!(world.snapshot().diagnosis.reboot.answer, Answer::No);
    }
}

#[test]
fn the_shipped_roles_cover_every_source() {
    let documents: Vec<serde_json::Value> =
        serde_saphyr::from_multiple(include_str!("../../../assets/rbac.yaml")).unwrap();
    let rights: Vec<_> = documents
        .into_iter()
        .flat_map(|role| crate::model::view::rbac::Right::all_of(&object(role), ""))
        .collect();
    for api in reading::standing::kinds_read().filter_map(Kind::api) {
        assert!(
            rights.iter().any(|right| right.verb == "list"
                && right.group == api.group
                && right.resource == api.plural),
            "{}",
            api.plural
        );
        assert!(
            include_str!("../../../docs/security.md").contains(&*api.plural),
            "{} is not documented",
            api.plural
        );
    }
    assert!(
        rights
            .iter()
            .all(|right| ["get", "list", "watch"].contains(&right.verb.as_str()))
    );
}
