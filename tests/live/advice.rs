//! The binary's advice, followed with the real kubectl: it reaches the right cluster, and its repair repairs.
//!
//! Every rule's commands are run in src/diagnose/tests/commands.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    common::{User, assert_root, condition, outcome, tools},
    rig::{Rig, SharedRig, openshift::KUBE_API_SERVER},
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

/// Runs the fix of the root with this id, as it is printed.
#[track_caller]
fn follow(user: &User, report: &Value, id: &str) {
    let mut findings = report["findings"].as_array().unwrap().iter();
    let steps = findings
        .find(|finding| finding["id"] == id)
        .and_then(|root| root["fix"]["steps"].as_array());
    for step in steps.unwrap_or_else(|| panic!("{id} has no fix in {report:#}")) {
        run(user, step["command"].as_str().unwrap());
    }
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
fn the_fix_lifts_an_orphaned_webhook() {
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
    follow(&user, &report, "webhook.unreachable");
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
fn the_fix_scales_dns_up_again() {
    let rig = cluster();
    rig.deployment("kube-system", "coredns");
    let path = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";
    rig.request("PATCH", path, json!({"spec": {"replicas": 0}}));
    rig.set_available("kube-system", "coredns", 0);
    let user = engineer(&rig);
    let report = check(&user);
    assert_root(&report, "network.component-down", "scaled to zero");
    run_all_that_read(&user, &report);
    follow(&user, &report, "network.component-down");
    assert_eq!(rig.request("GET", path, Value::Null)["spec"]["replicas"], 1);
}

fn openshift() -> Rig {
    let rig = Rig::start(1);
    rig.openshift();
    rig
}

/// Follows the fix of a fault that has just been made, and gives the object at `path` as it then is.
#[track_caller]
fn repaired(rig: &Rig, id: &str, path: &str) -> Value {
    let user = engineer(rig);
    follow(&user, &check(&user), id);
    rig.request("GET", path, Value::Null)
}

#[test]
#[ignore = "needs the test tools"]
fn on_openshift_the_fixes_change_the_operators_resource() {
    let rig = openshift();
    let spec_after = |id| repaired(&rig, id, KUBE_API_SERVER)["spec"].take();
    rig.request(
        "PATCH",
        KUBE_API_SERVER,
        json!({"spec": {"managementState": "Unmanaged"}}),
    );
    assert_eq!(
        spec_after("operator.unmanaged"),
        json!({"managementState": "Managed"})
    );

    let overrides = json!({"spec": {"unsupportedConfigOverrides": {"apiServerArguments": 3}}});
    rig.request("PATCH", KUBE_API_SERVER, overrides);
    let refused = condition(
        "TargetConfigControllerDegraded=True",
        "",
        "configmap/config: invalid",
        600,
    );
    rig.set_status(KUBE_API_SERVER, json!({"conditions": [refused]}));
    assert_eq!(
        spec_after("config.unsupported-override"),
        json!({"managementState": "Managed"})
    );

    let words =
        "Error: open /etc/kubernetes/static-pod-resources/tls.crt: no such file or directory";
    let crashing = json!({
        "name": "kube-apiserver", "ready": false, "restartCount": 9, "image": "a", "imageID": "a",
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "message": words}},
    });
    let status = json!({"containerStatuses": [crashing], "conditions": [condition("Ready=False", "", "", 900)]});
    rig.set_status(
        "/api/v1/namespaces/openshift-kube-apiserver/pods/kube-apiserver-master-0",
        status,
    );
    let reason = spec_after("revision.files-missing")["forceRedeploymentReason"].take();
    assert!(reason.as_str().unwrap().starts_with("repair-1"), "{reason}");
}

#[test]
#[ignore = "needs the test tools"]
fn on_openshift_the_fixes_approve_a_request_and_unpause_a_pool() {
    let rig = openshift();
    rig.node("worker-0", "worker");
    rig.set_node_ready("worker-0", false, 1800);
    let mut asked = rcgen::CertificateParams::default();
    asked
        .distinguished_name
        .push(rcgen::DnType::CommonName, "system:node:worker-0");
    let request = asked
        .serialize_request(&rcgen::KeyPair::generate().unwrap())
        .unwrap();
    let spec = json!({
        "request": STANDARD.encode(request.pem().unwrap()), "usages": ["client auth"],
        "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
    });
    let requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
    rig.create(
        requests,
        "CertificateSigningRequest",
        "csr-1",
        json!({"spec": spec}),
    );
    let request = repaired(
        &rig,
        "certificate.csr-pending",
        &format!("{requests}/csr-1"),
    );
    assert_eq!(request["status"]["conditions"][0]["type"], "Approved");

    rig.set_node_ready("worker-0", true, 1800);
    rig.define("MachineConfigPool", "machineconfiguration.openshift.io");
    rig.set_update("4.18.2", 600, false);
    let pools = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools";
    let pool =
        json!({"spec": {"paused": true}, "status": {"machineCount": 1, "updatedMachineCount": 0}});
    rig.create(pools, "MachineConfigPool", "master", pool);
    assert_eq!(
        repaired(&rig, "upgrade.pool-paused", &format!("{pools}/master"))["spec"]["paused"],
        false
    );
}
