//! What is said while the lists are still arriving, in whichever order they do.

use std::sync::Arc;

use proptest::prelude::*;

use crate::diagnose::Snapshot;
use crate::{
    model::{ClusterState, Observed},
    testing::*,
};

/// Answers the wants one list at a time. Returns each verdict that was shown, with the scopes that had come by then.
fn load(world: World, seed: u64) -> Vec<(Verdict, Vec<Scope>)> {
    let whole = world.state();

    let mut keyframe = whole.keyframe(ago(0));
    keyframe.objects.clear();
    keyframe.other_facts.sources.clear();
    keyframe.other_facts.started = Some(ago(0));
    let mut state = ClusterState::from(keyframe);
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut listed = Vec::new();
    let mut shown = Vec::new();
    loop {
        let diagnosis = Snapshot::new(state.clone(), ago(0), Arc::default()).diagnosis;
        if diagnosis.settled {
            shown.push((diagnosis.verdict, listed.clone()));
        }
        if answer_logs(&mut state, &diagnosis.wants) {
            continue;
        }
        let open: Vec<_> = diagnosis
            .wants
            .scopes
            .into_iter()
            .filter(|(scope, _)| !state.has_answered(scope))
            .collect();
        let first = open.iter().map(|(_, want)| want.priority).min();
        let due: Vec<_> = open
            .into_iter()
            .filter(|(_, want)| Some(want.priority) == first)
            .collect();
        let Some((scope, _)) = dice.choice(due) else {
            return shown;
        };
        let objects = whole.in_scope(&scope).cloned().map(Arc::new).collect();
        listed.push(scope.clone());
        state.apply(Observed {
            at: ago(0),
            what: Observation::Listed {
                scope,
                objects,
                as_of: None,
                problem: None,
            },
        });
    }
}

fn stopped_gracefully(world: World, namespace: &str) -> World {
    let pod = format!("{namespace}/kube-apiserver-master-1");
    world
        .condition(Kind::Pod, &pod, "Ready=False", "", 1)
        .event(Kind::Pod, &pod, "ShutdownInitiated", "", 1)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, ..seeded() })]

    #[test]
    fn planned_work_raises_no_alarm_on_the_way(seed: u64) {
        let worlds = [
            World::openshift().upgrading(25).updating("master-1", "Working").node_down("master-1", 3),
            World::openshift().revision(8, 2, json!({})).rolling_out("master-1", 2),
            stopped_gracefully(World::openshift(), "openshift-kube-apiserver"),
            stopped_gracefully(World::kubeadm(), "kube-system"),
        ];
        for (at, world) in worlds.into_iter().enumerate() {
            let shown = load(world.probed(ready(), [ready(), refused(), ready()]), seed);
            let is_steady = shown.iter().all(|(verdict, _)| *verdict == Verdict::Healthy);
            prop_assert!(!shown.is_empty() && is_steady, "{at}: {shown:?}");
            prop_assert!(shown[0].1.contains(&Scope::all(Kind::Node)));
        }
    }

    #[test]
    fn a_healthy_verdict_waits_for_every_list_but_the_optional_ones(seed: u64) {
        let shown = load(World::openshift().probed(ready(), [ready(), ready(), ready()]), seed);
        let (verdict, at_first) = &shown[0];
        prop_assert_eq!(*verdict, Verdict::Healthy);
        let (_, at_last) = shown.last().unwrap();
        for scope in at_last {
            prop_assert!(at_first.contains(scope) || scope.kind == Kind::Secret, "{scope}");
        }
    }

    #[test]
    fn a_webhook_without_its_service_is_never_healthy_on_the_way(seed: u64) {
        let rules = json!([{"apiGroups": [""], "resources": ["pods"], "operations": ["CREATE"]}]);
        let service = json!({"namespace": "policy", "name": "gone"});
        let webhook = json!({
            "name": "a.test",
            "failurePolicy": "Fail",
            "rules": rules,
            "clientConfig": {"service": service},
        });
        let world = World::kubeadm().add(Kind::ValidatingWebhooks, "gate", json!({"webhooks": [webhook]}));
        let shown = load(world.probed(ready(), [ready(), ready(), ready()]), seed);
        prop_assert!(!shown.is_empty() && shown.iter().all(|(verdict, _)| *verdict != Verdict::Healthy), "{shown:?}");
    }

    #[test]
    fn a_worker_that_is_not_ready_is_never_healthy_on_the_way(seed: u64) {
        for world in [World::kubeadm(), World::openshift()] {
            let shown = load(world.node_down("worker-0", 30).probed(ready(), [ready(), ready(), ready()]), seed);
            let is_steady = shown.iter().all(|(verdict, _)| *verdict == Verdict::Warning);
            prop_assert!(!shown.is_empty() && is_steady, "{shown:?}");
        }
    }

    #[test]
    fn a_lost_master_is_told_before_the_workers_and_the_events_are_read(seed: u64) {
        for world in [World::kubeadm(), World::openshift()] {
            let world = world.node_down("master-1", 14).probed(ready(), [ready(), ready(), ready()]);
            let (verdict, listed) = load(world, seed).swap_remove(0);
            prop_assert_eq!(verdict, Verdict::Critical);
            prop_assert!(listed.iter().all(|scope| *scope != Scope::all(Kind::Node) && scope.kind != Kind::Event));
        }
    }
}
