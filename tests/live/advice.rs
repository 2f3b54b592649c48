//! The binary's advice, followed with the real kubectl: it reaches the right cluster, and its repair repairs.
//!
//! Every rule's commands are run in src/diagnose/tests/commands.

use serde_json::{Value, json};

use crate::{
    common::{User, assert_root, condition, outcome, tools},
    rig::{Rig, SharedRig},
};

/// Someone whose default kubeconfig leads nowhere, so that a command works only if it names the right one.
fn engineer(rig: &Rig) -> User {
    let user = rig.user("admin");
    user.write("prod", user.read("kubeconfig"));
    user.log_in(json!({"server": "https://127.0.0.1:1"}), json!({}));
    user
}

fn check(user: &User) -> Value {
    user.check("--kubeconfig prod")
}

#[track_caller]
fn run(user: &User, command: &str) {
    let path = format!(
        "{}:{}",
        tools::bin().display(),
        std::env::var("PATH").unwrap()
    );
    let (code, said) = outcome(
        user.program("sh")
            .env("PATH", path)
            .args(["-c", command])
            .output()
            .unwrap(),
    );
    assert_eq!(code, 0, "{command}\n{said}");
}

/// Runs every kubectl command that only reads, of every finding.
#[track_caller]
fn run_all_that_read(user: &User, report: &Value) {
    let mut commands = Vec::new();
    for finding in report["findings"].as_array().unwrap() {
        let steps = ["next", "procedure"]
            .into_iter()
            .flat_map(|list| finding[list].as_array().unwrap());
        commands.extend(
            steps
                .filter(|step| step["mutates"] != true)
                .filter_map(|step| step["command"].as_str()),
        );
    }
    // The rig has no kubelet.
    let needs_a_kubelet = |command: &str| command.contains(" logs ") || command.contains(" exec ");
    commands.retain(|command| command.starts_with("kubectl ") && !needs_a_kubelet(command));
    assert!(!commands.is_empty(), "{report}");
    for command in commands {
        run(user, command);
    }
}

/// The first command of the root's procedure that changes something.
fn repair(report: &Value) -> &str {
    let mut procedure = report["findings"][0]["procedure"]
        .as_array()
        .unwrap()
        .iter();
    let step = procedure.find(|step| step["mutates"] == true && step["command"].is_string());
    step.unwrap()["command"].as_str().unwrap()
}

fn cluster() -> Rig {
    let rig = Rig::start(1);
    rig.masters();
    rig
}

static WITH_A_LOST_NODE: SharedRig = SharedRig::new(|| {
    let rig = cluster();
    rig.set_node_ready("master-0", false, 900);
    rig
});

#[test]
#[ignore = "needs the test tools"]
fn the_procedure_lifts_an_orphaned_webhook() {
    let rig = cluster();
    let webhook = json!({
        "name": "pods.guard.test", "sideEffects": "None", "admissionReviewVersions": ["v1"], "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "default", "name": "gone"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    });
    let collection = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    rig.create(
        collection,
        "ValidatingWebhookConfiguration",
        "guard",
        json!({"webhooks": [webhook]}),
    );
    let refusal = json!({
        "type": "Warning", "reason": "FailedCreate", "count": 9,
        "message": "failed calling webhook \"pods.guard.test\"",
        "involvedObject": {"kind": "ReplicaSet", "namespace": "default", "name": "cart"},
    });
    rig.create(
        "/api/v1/namespaces/default/events",
        "Event",
        "refused",
        refusal,
    );
    let user = engineer(&rig);
    let report = check(&user);
    assert_root(&report, "webhook.unreachable", "guard");
    run_all_that_read(&user, &report);
    run(&user, repair(&report));
    assert_eq!(check(&user)["verdict"], "healthy");
}

#[test]
#[ignore = "needs the test tools"]
fn without_the_balancer_the_commands_go_to_a_server() {
    let mut rig = cluster();
    let user = engineer(&rig);
    assert_eq!(check(&user)["verdict"], "healthy");
    rig.balancer.stop();
    let report = check(&user);
    assert_root(&report, "endpoint.balancer-down", "refuses");
    run_all_that_read(&user, &report);
}

#[test]
#[ignore = "needs the test tools"]
fn with_a_lost_node_the_commands_work() {
    let rig = WITH_A_LOST_NODE.get();
    let user = engineer(&rig);
    let report = check(&user);
    assert_root(&report, "node.not-ready", "master-0");
    run_all_that_read(&user, &report);
}

#[test]
#[ignore = "needs the test tools"]
fn with_a_lost_node_the_commands_impersonate_whom_the_engineer_did() {
    let rig = WITH_A_LOST_NODE.get();
    let user = engineer(&rig);
    let report = user.check("--kubeconfig prod --as oncall");
    assert!(report.to_string().contains("prod --as oncall "), "{report}");
}

#[test]
#[ignore = "needs the test tools"]
fn the_commands_for_a_platform_workload_that_admission_refuses_work() {
    let rig = cluster();
    rig.deployment("kube-system", "coredns");
    let refused = condition(
        "ReplicaFailure=True",
        "FailedCreate",
        "pods \"a\" is forbidden: violates PodSecurity \"restricted:latest\": privileged",
        900,
    );
    let status = json!({
        "availableReplicas": 0,
        "readyReplicas": 0,
        "conditions": [condition("Available=False", "", "", 900), refused],
    });
    rig.set_status(
        "/apis/apps/v1/namespaces/kube-system/deployments/coredns",
        status,
    );
    let user = engineer(&rig);
    let report = check(&user);
    assert_root(&report, "config.admission-refuses", "coredns");
    run_all_that_read(&user, &report);
}

#[test]
#[ignore = "needs the test tools"]
fn the_procedure_scales_dns_up_again() {
    let rig = cluster();
    rig.deployment("kube-system", "coredns");
    let path = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";
    rig.request("PATCH", path, json!({"spec": {"replicas": 0}}));
    rig.set_available("kube-system", "coredns", 0);
    let user = engineer(&rig);
    let report = check(&user);
    assert_root(&report, "network.component-down", "scaled to zero");
    run_all_that_read(&user, &report);
    run(&user, repair(&report));
    assert_eq!(rig.request("GET", path, Value::Null)["spec"]["replicas"], 1);
}
