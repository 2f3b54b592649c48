//! Captures with more in them than a diagnosis needs.

use super::*;
use crate::model::{ClusterState, MAX_EVENTS, Observed, Presence, log::LogId, wants::Want};

fn pod(path: &str, spec: Value) -> Value {
    manifest(&Kind::Pod, path, json!({"spec": spec}))
}

/// More pods in `shop` than are read unasked, two of them on `worker-7`; and `others`.
fn crowded(others: Vec<Value>) -> Capture {
    let place = |at| if at < 2 { "worker-7" } else { "worker-1" };
    let pods =
        (0..=FEW_DEFERRED).map(|at| pod(&format!("shop/web-{at}"), json!({"nodeName": place(at)})));
    let text = list(pods.chain(others).collect::<Vec<_>>()).to_string();
    let bytes = tar(&[
        ("all.json", text.as_str()),
        (
            "namespaces/shop/pods/web-9/c/c/logs/current.log",
            "started\n",
        ),
    ]);
    let input = ArchiveInput::Stream(Box::new(bytes.as_slice()));
    load(input, "capture", &Decoder::default(), &|_| {}).unwrap()
}

fn state(capture: &Capture) -> ClusterState {
    let mut state = ClusterState::default();
    for what in capture.observations() {
        state.apply(Observed { at: ago(0), what });
    }
    state
}

fn wanting(scope: Scope) -> Wants {
    let mut wants = Wants::default();
    wants.add([scope], Want::PLATFORM);
    wants
}

#[test]
fn application_pods_are_unknown_until_they_are_wanted() {
    let service = manifest(&Kind::Service, "shop/web", json!({}));
    let mut capture = crowded(vec![service, pod("kube-system/dns", json!({}))]);
    let before = state(&capture);
    assert!(matches!(
        before.presence(&Kind::Pod, "shop", "web-3"),
        Presence::Unknown
    ));

    let wants = wanting(Scope::within(Kind::Pod, "shop"));
    assert!(capture.answer(&wants));
    let after = state(&capture);
    assert_eq!(after.within(&Kind::Pod, "shop").count(), FEW_DEFERRED + 1);
    assert!(matches!(
        after.presence(&Kind::Pod, "shop", "other"),
        Presence::Absent
    ));
    assert!(!capture.answer(&wants));
}

#[test]
fn a_narrow_want_reads_only_what_it_selects() {
    let mut capture = crowded(Vec::new());
    let scope = Scope::all(Kind::Pod).with_field("spec.nodeName", "worker-7");
    assert!(capture.answer(&wanting(scope.clone())));
    let state = state(&capture);
    assert_eq!(state.all(&Kind::Pod).count(), 2);
    assert!(state.is_fresh(&scope));
    assert!(!state.is_fresh(&Scope::within(Kind::Pod, "shop")));
}

#[test]
fn an_applications_log_is_read_when_it_is_wanted() {
    let mut capture = crowded(Vec::new());
    assert!(state(&capture).logs().is_empty());
    let log = LogId {
        namespace: "shop".into(),
        pod: "web-9".into(),
        container: "c".into(),
        previous: false,
    };
    let mut wants = Wants::default();
    wants.logs.insert(log.clone(), Default::default());
    assert!(capture.answer(&wants));
    assert_eq!(state(&capture).logs()[&log].tail, ["started"]);
}

#[test]
fn the_pods_of_whatever_the_cluster_marks_as_its_platform_are_read_unasked() {
    let service = json!({"namespace": "tools", "name": "s"});
    let marks = [
        pod(
            "tools/critical",
            json!({"priorityClassName": "system-cluster-critical"}),
        ),
        manifest(&Kind::DaemonSet, "tools/agent", json!({})),
        manifest(&Kind::Lease, "tools/leader", json!({})),
        manifest(
            &Kind::ApiService,
            "v1.a.example",
            json!({"spec": {"service": service}}),
        ),
        manifest(
            &Kind::MutatingWebhooks,
            "w",
            json!({"webhooks": [{"clientConfig": {"service": service}}]}),
        ),
        manifest(
            &Kind::ClusterOperator,
            "o",
            json!({"status": {"relatedObjects": [{"resource": "namespaces", "name": "tools"}]}}),
        ),
    ];
    for mark in marks {
        let state = state(&crowded(vec![mark.clone(), pod("tools/p", json!({}))]));
        assert!(state.find(&Kind::Pod, "tools", "p").is_some(), "{mark}");
        assert_eq!(state.within(&Kind::Pod, "shop").count(), 0);
    }
}

#[test]
fn events_past_the_cap_are_counted_though_they_name_no_kind() {
    let event = |at: usize| {
        let name = at.to_string();
        json!({"metadata": {"name": name}, "involvedObject": {}, "lastTimestamp": ago(at as i64)})
    };
    let items: Vec<_> = (0..MAX_EVENTS + 7).map(event).collect();
    let list = json!({"items": items, "kind": "EventList", "apiVersion": "v1"});
    let state = from_bytes(list.to_string()).unwrap().state;
    assert!(
        state.find(&Kind::Event, "", "0").is_some()
            && state.all(&Kind::Event).count() == MAX_EVENTS
    );
    assert!(
        state
            .notices()
            .iter()
            .any(|notice| notice.ends_with("7 were dropped."))
    );
}
