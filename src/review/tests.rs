use super::worse;
use crate::model::metrics::{Histogram, MetricsSample};
use std::sync::Arc;

use serde_json::Value;

use super::{
    baseline, diff,
    verify::{CheckResult, References, verify},
};
use crate::{
    model::{
        ClusterState, Observed,
        decoder::{Decoder, Detail},
    },
    testing::{Kind, Observation, Scope, World, ago, json, known, manifest},
};

fn state(objects: Vec<Value>) -> ClusterState {
    let decoder = Decoder {
        detail: Detail::Full,
        ..Decoder::default()
    };
    let lists = diff::COMPARED.map(|kind| Observation::Listed {
        scope: Scope::all(kind),
        objects: Vec::new(),
        as_of: None,
        problem: None,
    });
    let seen = objects
        .into_iter()
        .map(|json| Observation::Seen(Arc::new(decoder.admit(json).unwrap())));
    let mut state = ClusterState::default();
    lists
        .into_iter()
        .chain(seen)
        .for_each(|what| state.apply(Observed { at: ago(0), what }));
    state
}

fn crd(spec: Value, versions: &[&str]) -> Value {
    let schema = json!({"openAPIV3Schema": {"properties": {"spec": spec}}});
    let versions: Vec<_> = versions
        .iter()
        .map(|name| json!({"name": name, "served": true, "schema": schema}))
        .collect();
    manifest(
        &Kind::Crd,
        "widgets.shop.test",
        json!({"spec": {"group": "shop.test", "names": {"kind": "Widget"}, "versions": versions}}),
    )
}

fn risks(before: Vec<Value>, after: Vec<Value>) -> Vec<(&'static str, Vec<String>)> {
    let changes = diff::between(&state(before), &state(after)).changes;
    changes
        .into_iter()
        .filter_map(|change| Some((change.risk?, change.rejects)))
        .collect()
}

#[test]
fn a_tightened_schema_names_the_resources_that_it_would_reject() {
    let widget = |name, spec| {
        manifest(
            &Kind::new("Widget", "shop.test"),
            name,
            json!({"spec": spec, "status": {"phase": "Ready"}}),
        )
    };
    let old = crd(
        json!({"properties": {"size": {"type": "string"}, "colour": {}, "tier": {}}}),
        &["v1", "v1beta1"],
    );
    let new = crd(
        json!({"required": ["tier"], "properties": {"size": {"type": "integer"}, "tier": {"enum": ["gold"]}}}),
        &["v1"],
    );
    let before = vec![
        old,
        widget("a", json!({"size": "big", "tier": "gold"})),
        widget("b", json!({"size": 2})),
        widget("c", json!({"tier": "tin"})),
    ];
    let only = |name: &str| vec![name.to_owned()];
    let expected = [
        ("a field newly required", only("b")),
        ("a field removed", vec![]),
        ("a type changed", only("a")),
        ("values narrowed", only("c")),
        ("a version removed", vec![]),
    ];
    assert_eq!(risks(before, vec![new]), expected);
}

#[test]
fn without_schemas_a_new_generation_is_still_a_change() {
    let recorded = |generation: u32| {
        let mut json = crd(json!({"maximum": generation}), &["v1"]);
        json["metadata"]["generation"] = generation.into();
        let what = Observation::Seen(Arc::new(Decoder::default().admit(json).unwrap()));
        let mut state = state(Vec::new());
        state.apply(Observed { at: ago(0), what });
        state
    };
    let changes = |before, after| diff::between(&recorded(before), &recorded(after)).changes;
    assert!(changes(1, 1).is_empty());
    assert!(changes(1, 2)[0].detail.starts_with("its spec changed"));
}

#[test]
fn only_the_dangerous_direction_is_a_risk() {
    let hook = |policy| {
        vec![manifest(
            &Kind::ValidatingWebhooks,
            "w",
            json!({"webhooks": [{"name": "a", "failurePolicy": policy}]}),
        )]
    };
    let role = |verb| {
        vec![manifest(
            &Kind::ClusterRole,
            "r",
            json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]}),
        )]
    };
    assert_eq!(
        risks(hook("Ignore"), hook("Fail")),
        [("failurePolicy is now Fail", vec![])]
    );
    assert_eq!(risks(role("get"), role("*")), [("rights widened", vec![])]);
    assert_eq!(
        [
            risks(hook("Fail"), hook("Ignore")),
            risks(role("*"), role("get"))
        ]
        .concat(),
        []
    );
}

#[test]
fn what_one_side_could_not_read_is_not_removed() {
    let diff = diff::between(
        &state(vec![crd(json!({}), &["v1"])]),
        &ClusterState::default(),
    );
    assert!(diff.changes.is_empty());
    assert!(diff.not_compared[0].starts_with("1 of the customresourcedefinitions"));
}

#[test]
fn a_snapshot_hides_a_resources_text_and_is_still_judged_by_it() {
    let with_tier = |tier: Value| crd(json!({"properties": {"plan": tier}}), &["v1"]);
    let widget = |name: &str, plan| {
        manifest(
            &Kind::new("Widget", "shop.test"),
            name,
            json!({"spec": {"plan": plan}}),
        )
    };
    let stored = |schema: Value| {
        let whole = state(vec![
            with_tier(schema),
            widget("shop/a", "gold"),
            widget("shop/b", "tin7"),
        ]);
        let mut keyframe = baseline::for_storing(&whole, ago(0)).keyframe(ago(0));
        for object in &mut keyframe.objects {
            *object = serde_json::from_value(json!(object)).unwrap();
            Decoder {
                detail: Detail::Full,
                ..Decoder::default()
            }
            .readmit(Arc::make_mut(object));
        }
        ClusterState::from(keyframe)
    };
    let change = |before: &ClusterState, after: &ClusterState| {
        diff::between(before, after).changes.remove(0)
    };

    let free = stored(json!({}));
    assert!(!format!("{free:?}").contains("tin7"));
    for narrowed in [json!({"enum": ["gold"]}), json!({"pattern": "^[a-z]+$"})] {
        assert_eq!(change(&free, &stored(narrowed.clone())).rejects, ["shop/b"]);
        let untried = change(&free, &state(vec![with_tier(narrowed)]));
        assert!(
            untried.rejects.is_empty() && untried.detail.contains("not tried on shop/a, shop/b")
        );
    }
    let listed = stored(json!({"enum": ["gold", "tin7"]}));
    assert_eq!(
        change(&listed, &state(vec![with_tier(json!({"enum": ["gold"]}))])).rejects,
        ["shop/b"]
    );
}

#[test]
fn nothing_passes_that_was_not_observed() {
    let snapshot = World::kubeadm()
        .extension()
        .widget("a", json!({"status": {"phase": "Ready"}}))
        .snapshot();
    let minimum = |verbs| {
        state(vec![manifest(
            &Kind::ClusterRole,
            "m",
            json!({"rules": [{"apiGroups": ["shop.test"], "resources": ["widgets/status"], "verbs": verbs}]}),
        )])
    };
    let outcome = |minimum: Option<&ClusterState>| {
        verify(
            &snapshot,
            "shop.test",
            &References {
                minimum,
                ..References::default()
            },
        )
        .outcome
    };
    assert_eq!(outcome(None), CheckResult::NotVerified);
    assert_eq!(
        outcome(Some(&minimum(json!(["update"])))),
        CheckResult::Passed
    );
    assert_eq!(outcome(Some(&minimum(json!(["get"])))), CheckResult::Failed);
    assert_eq!(
        verify(&snapshot, "other.test", &References::default()).outcome,
        CheckResult::Failed
    );
}

#[test]
fn an_exercise_tells_what_lagged_and_for_how_long() {
    let template = json!({"spec": {"serviceAccountName": "widget-operator"}});
    let controller = |available| {
        known(
            Kind::Deployment,
            "shop/widget-operator",
            json!({"spec": {"template": template}, "status": {"availableReplicas": available}}),
        )
    };
    let widget = |phase| {
        known(
            Kind::new("Widget", "shop.test"),
            "shop/a",
            json!({"status": {"phase": phase}}),
        )
    };
    let world = World::kubeadm()
        .extension()
        .widget("a", json!({"status": {"phase": "Ready"}}));
    let story = [
        (9, controller(0)),
        (8, widget("Pending")),
        (5, controller(1)),
        (2, widget("Ready")),
    ];
    let recorded = story
        .into_iter()
        .fold(world, |world, (minutes, object)| {
            world.observe_at(ago(minutes), Observation::Seen(Arc::new(object)))
        })
        .snapshot();
    let told = verify(
        &recorded,
        "shop.test",
        &References {
            exercise: Some(&recorded),
            ..References::default()
        },
    )
    .exercise
    .unwrap();
    assert_eq!(told[1], "it was back after 4m");
    assert!(
        told[2].starts_with("widget/shop/a")
            && told[2].ends_with("recovered 3m after the controller"),
        "{told:?}"
    );
}

#[test]
fn manifests_are_compared_only_with_what_they_name_and_without_the_servers_defaults() {
    let mut live = crd(
        json!({"properties": {"size": {"type": "integer"}}}),
        &["v1alpha1", "v1"],
    );
    let defaults = json!({
        "spec": {"conversion": {"strategy": "None"}, "names": {"listKind": "WidgetList"}},
        "status": {"storedVersions": ["v1alpha1"]},
    });
    let unapplied = |mut json: Value| {
        json["metadata"]["creationTimestamp"] = Value::Null;
        state(vec![json])
    };
    let same = unapplied(live.clone());
    crate::testing::merge(&mut live, defaults);
    let before = state(vec![
        live,
        manifest(&Kind::Crd, "others.shop.test", json!({})),
    ]);
    let unchanged = diff::between(&before, &same);
    assert!(
        unchanged.changes.is_empty() && unchanged.not_compared.is_empty(),
        "{unchanged:?}"
    );

    let next = unapplied(crd(
        json!({"properties": {"size": {"type": "integer"}}}),
        &["v1"],
    ));
    let details: Vec<_> = diff::between(&before, &next)
        .changes
        .into_iter()
        .map(|change| change.detail)
        .collect();
    assert_eq!(
        details,
        ["version v1alpha1 is gone, which the API server refuses while it is in storedVersions"]
    );
}

#[test]
fn what_is_worse_afterwards_is_said_and_what_was_so_before_is_not() {
    let with_latency = |world: World, seconds| {
        let latency = Histogram {
            buckets: vec![(seconds, 1000.0)],
            count: 1000.0,
        };
        let sample = MetricsSample {
            latency,
            ..MetricsSample::default()
        };
        world
            .observe(Observation::Metrics(Box::new(sample)))
            .snapshot()
    };
    let widget = |status| {
        let conditions = json!([{"type": "Ready", "status": status, "reason": "Failed", "lastTransitionTime": ago(1)}]);
        World::kubeadm()
            .extension()
            .widget("w", json!({"status": {"conditions": conditions}}))
    };
    let before = with_latency(widget("True"), 0.1);
    let after = with_latency(widget("False").node_down("worker-0", 30), 0.5);
    let subjects: Vec<_> = worse::between(&before, &after)
        .into_iter()
        .map(|worse| worse.subject)
        .collect();
    for subject in ["node.not-ready", "widget/", "the API's latency"] {
        assert!(
            subjects.iter().any(|own| own.starts_with(subject)),
            "{subjects:?}"
        );
    }
    assert!(
        worse::between(&after, &after).is_empty() && worse::between(&after, &before).is_empty()
    );
}
