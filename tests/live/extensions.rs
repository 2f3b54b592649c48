//! A small extension is installed, broken and uninstalled.

use serde_json::{Value, json};

use crate::{
    common::{assert_root, condition},
    rig::{
        Rig,
        objects::{CRDS, versions},
    },
    watched::Watched,
};

const WIDGETS: &str = "/apis/shop.test/v1/widgets";
const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

fn controller_rules() -> Value {
    json!([{"apiGroups": ["shop.test"], "resources": ["widgets/status"], "verbs": ["update"]}])
}

/// A CRD, its controller, and one ready resource.
fn install(rig: &Rig) {
    let reading =
        json!([{"apiGroups": ["shop.test"], "resources": ["*"], "verbs": ["list", "watch"]}]);
    rig.grant(
        "widgets-reader",
        json!({"kind": "User", "name": "oncall"}),
        reading,
    );
    rig.namespace("shop");
    rig.define("Widget", "shop.test");
    let account = json!({"kind": "ServiceAccount", "namespace": "shop", "name": "widget-operator"});
    rig.grant("widgets", account, controller_rules());
    rig.deployment("shop", "widget-operator");
    rig.create(WIDGETS, "Widget", "a", json!({"spec": {"size": "big"}}));
    set_widget(rig, "Ready=True", "Done");
}

fn set_widget(rig: &Rig, ready: &str, reason: &str) {
    let status = json!({"conditions": [condition(ready, reason, "bad size", 600)]});
    rig.set_status(&format!("{WIDGETS}/a"), status);
}

fn installed() -> Watched {
    let rig = Rig::start(1);
    rig.masters();
    install(&rig);
    Watched::on(rig)
}

#[test]
#[ignore = "needs the test tools"]
fn each_step_of_an_install_can_be_waited_for() {
    let rig = Rig::start(1);
    rig.masters();
    let user = rig.user("oncall");
    let (code, said) = user.run("wait --for crd/widgets.shop.test --timeout 2s");
    assert!(code == 1 && said.contains("does not exist"), "{said}");
    install(&rig);
    for goal in [
        "crd/widgets.shop.test",
        "controller/shop.test",
        "widget/a",
        "healthy --stable 1s",
    ] {
        let (code, said) = user.run(&format!("wait --for {goal} --timeout 90s"));
        assert_eq!(code, 0, "{goal}: {said}");
    }
}

#[test]
#[ignore = "needs the test tools"]
fn a_second_run_knows_the_resources_without_reading_their_crd_again() {
    let rig = Rig::start(1);
    rig.masters();
    install(&rig);
    let user = rig.user("oncall");
    let (code, said) = user.run("wait --for widget/a --timeout 90s");
    assert_eq!(code, 0, "{said}");
    let first = user.run("resources");
    assert!(first.1.contains("Widget"), "{first:?}");

    let lists_of_crds = || {
        let is_one = |event: &&Value| {
            event["verb"] == "list"
                && event["stage"] == "RequestReceived"
                && event["objectRef"]["resource"] == "customresourcedefinitions"
        };
        rig.audit().iter().filter(is_one).count()
    };
    let before = lists_of_crds();
    assert_eq!(user.run("resources"), first);
    assert_eq!(lists_of_crds(), before + 1);

    rig.define("Gadget", "shop.test");
    let (code, said) = user.run("wait --for crd/gadgets.shop.test --timeout 90s");
    assert_eq!(code, 0, "{said}");
}

#[test]
#[ignore = "needs the test tools"]
fn a_controller_that_is_down_is_named() {
    let cluster = installed();
    cluster.rig.set_available("shop", "widget-operator", 0);
    cluster.expect_root("controller.unavailable", "widget-operator");
}

#[test]
#[ignore = "needs the test tools"]
fn a_degraded_resource_is_named_and_listed() {
    let cluster = installed();
    set_widget(&cluster.rig, "Ready=False", "InvalidSpec");
    cluster.expect_root("resource.degraded", "bad size");
    assert!(cluster.user.run("resources").1.contains("degraded  Widget"));
}

#[test]
#[ignore = "needs the test tools"]
fn an_exercise_of_the_extension_becomes_evidence() {
    let Watched { watch, user, rig } = Watched::start(1);
    assert_eq!(user.run("snapshot before.kvr").0, 0);
    install(&rig);
    assert_eq!(user.run("wait --for widget/a --timeout 90s").0, 0);
    rig.set_available("shop", "widget-operator", 0);
    watch.until_root("controller.unavailable", "widget-operator");
    set_widget(&rig, "Ready=False", "InvalidSpec");
    rig.set_available("shop", "widget-operator", 1);
    watch.until_root("resource.degraded", "bad size");
    set_widget(&rig, "Ready=True", "Done");
    watch.until_healthy();

    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": "minimum"},
        "rules": controller_rules(),
    });
    user.write("minimum.json", role.to_string());
    let (code, evidence) = user.run(
        "verify shop.test --baseline before.kvr --rbac minimum.json --exercise run.kvr -o markdown",
    );
    assert_eq!(code, 0, "{evidence}");
    for part in [
        "added customresourcedefinition/widgets.shop.test",
        "pinned by digest",
        "it was back after",
        "recovered",
        "## 6. Sign-off",
    ] {
        assert!(evidence.contains(part), "{part}: {evidence}");
    }
    assert_eq!(
        user.run("verify shop.test").0,
        3,
        "without its files, not all can be verified"
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_newly_required_field_is_shown_with_the_resource_that_lacks_it() {
    let Watched { user, rig, .. } = installed();
    assert_eq!(user.run("snapshot installed.kvr").0, 0);
    assert_eq!(user.run("diff installed.kvr").0, 0);
    let stricter = json!({"spec": {"versions": versions(json!({"required": ["tier"]}))}});
    rig.request("PATCH", &format!("{CRDS}/widgets.shop.test"), stricter);
    let (code, changes) = user.run("diff installed.kvr");
    assert_eq!(code, 1, "{changes}");
    assert!(
        changes.contains("newly required") && changes.contains("would reject a"),
        "{changes}"
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_webhook_that_an_uninstall_left_behind_is_named_until_it_is_deleted() {
    let Watched { watch, user, rig } = Watched::start(1);
    rig.namespace("shop");
    // The Service does not exist, so the server has nothing to dial.
    let webhook = json!({
        "name": "inject.shop.test", "sideEffects": "None", "admissionReviewVersions": ["v1"], "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "shop", "name": "hook"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    });
    rig.create(
        WEBHOOKS,
        "MutatingWebhookConfiguration",
        "injector",
        json!({"webhooks": [webhook]}),
    );
    let refusal = json!({
        "type": "Warning", "reason": "FailedCreate", "count": 9,
        "message": "failed calling webhook \"inject.shop.test\"",
        "involvedObject": {"kind": "ReplicaSet", "namespace": "shop", "name": "cart"},
    });
    rig.create(
        "/api/v1/namespaces/shop/events",
        "Event",
        "refused",
        refusal,
    );

    watch.until_root("webhook.unreachable", "injector");
    let report = user.check("");
    assert_root(&report, "webhook.unreachable", "does not exist");
    assert_eq!(
        report["findings"][0]["impact"],
        "No pod can be created; 1 workload is stuck."
    );
    rig.request("DELETE", &format!("{WEBHOOKS}/injector"), Value::Null);
    watch.until_healthy();
}
