//! The rights that kubevitals needs, and what it does with fewer.

use std::env;

use serde_json::{Value, json};

use crate::{
    common::{
        Process, User, assert_root, condition, free_port, outcome, outline, source_state, tools,
        wait_until,
    },
    openshift::start_prometheus,
    rig::{
        Authority, Rig, SharedRig,
        objects::{CRDS, RBAC, versions},
    },
    watched::Watched,
};

static BOUND: SharedRig = SharedRig::new(bound_as_documented);

/// An OpenShift cluster on which the commands of docs/security.md have been run.
fn bound_as_documented() -> Rig {
    let rig = Rig::start(1);
    rig.openshift_without_roles();
    for name in [
        "config-managed",
        "monitoring",
        "etcd-operator",
        "kube-controller-manager",
        "kube-controller-manager-operator",
        "kube-scheduler",
        "kube-scheduler-operator",
    ] {
        rig.namespace(&format!("openshift-{name}"));
    }

    let (_, rest) = include_str!("../../docs/security.md")
        .split_once("```sh\n")
        .unwrap();
    let (commands, _) = rest.split_once("```").unwrap();
    let admin = rig.user("admin");
    let path = format!("{}:{}", tools::bin().display(), env::var("PATH").unwrap());
    let mut shell = admin.program("bash");
    shell
        .args(["-ec", commands])
        .env("PATH", path)
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let (code, said) = outcome(shell.output().unwrap());
    assert_eq!(code, 0, "{said}");
    rig
}

/// Serves a real Prometheus as OpenShift serves Thanos: at a route, with a certificate from the ingress CA.
fn start_thanos(rig: &Rig, files: &User) -> [Process; 2] {
    let (prometheus, behind) = start_prometheus(files);
    let ingress = Authority::new("ingress");
    files.write("route.pem", ingress.server(&["127.0.0.1"]).pem());
    let port = free_port();
    let listen =
        format!("OPENSSL-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr,verify=0,cert=route.pem");
    let router = files.serve("socat", &format!("{listen} TCP:{behind}"));

    rig.operator("monitoring", "4.18.1", None);
    let names = json!({"kind": "Route", "plural": "routes"});
    let spec = json!({
        "group": "route.openshift.io",
        "scope": "Namespaced",
        "names": names,
        "versions": versions(json!({})),
    });
    rig.create(
        CRDS,
        "CustomResourceDefinition",
        "routes.route.openshift.io",
        json!({"spec": spec}),
    );
    rig.create(
        "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes",
        "Route",
        "thanos-querier",
        json!({"spec": {"host": format!("127.0.0.1:{port}")}}),
    );
    rig.create(
        "/api/v1/namespaces/openshift-config-managed/configmaps",
        "ConfigMap",
        "default-ingress-cert",
        json!({"data": {"ca-bundle.crt": ingress.certificate()}}),
    );
    [prometheus, router]
}

fn may(user: &User, request: &str) -> bool {
    let mut kubectl = user.tool("kubectl");
    kubectl
        .args(["auth", "can-i"])
        .args(request.split_whitespace());
    let output = kubectl.output().unwrap();
    match output.stdout.trim_ascii() {
        b"yes" => true,
        b"no" => false,
        _ => panic!("{request}: {output:?}"),
    }
}

fn states<'a>(report: &'a Value, list: &str) -> Vec<&'a str> {
    let entries = report[list].as_array().unwrap();
    entries
        .iter()
        .map(|entry| entry["state"].as_str().unwrap())
        .collect()
}

#[test]
#[ignore = "needs the test tools"]
fn the_shipped_roles_suffice_and_nothing_but_reads_is_sent() {
    let rig = bound_as_documented();
    let files = User::new();
    let _thanos = start_thanos(&rig, &files);
    let user = rig.user("oncall");
    wait_until("an alert through the route", || {
        user.check("")["alerts"][0].is_object()
    });
    let cluster = Watched::on(rig);
    wait_until("metrics", || {
        source_state(&cluster.user.check("--from run.kvr"), "/metrics") == Some("fresh")
    });

    let events = cluster.rig.audit();
    assert!(
        events
            .iter()
            .any(|event| event["objectRef"]["resource"] == "secrets")
    );
    for event in events {
        assert!(
            ["get", "list", "watch"].contains(&event["verb"].as_str().unwrap()),
            "{event}"
        );
        // Only the rig has a CRD for routes, which makes them look like an extension's resources.
        let lists_routes = event["verb"] == "list" && event["objectRef"]["resource"] == "routes";
        assert!(
            lists_routes || event["responseStatus"]["code"] != 403,
            "{event}"
        );
    }
}

/// These need a kubelet, a fault or OpenShift's own servers, so the API server's authorizer is asked about them.
#[test]
#[ignore = "needs the test tools"]
fn the_shipped_roles_allow_the_reads_that_the_rig_cannot_bring_about() {
    let rig = BOUND.get();
    let review = |spec: Value| {
        let mut review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        review["spec"]["groups"] = json!(["on-call"]);
        let answer = rig.request(
            "POST",
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            review,
        );
        assert_eq!(answer["status"]["allowed"], true, "{}", answer["spec"]);
    };
    for path in [
        "/readyz/etcd",
        "/livez/etcd",
        "/debug/api_priority_and_fairness/dump_requests",
    ] {
        review(json!({"nonResourceAttributes": {"verb": "get", "path": path}}));
    }
    for attributes in [
        json!({"verb": "get", "resource": "pods", "subresource": "log"}),
        json!({"verb": "list", "group": "metrics.k8s.io", "resource": "nodes"}),
        // What Thanos asks, up to OpenShift 4.14 and after it.
        json!({"verb": "get", "resource": "namespaces"}),
        json!({
            "verb": "get",
            "group": "monitoring.coreos.com",
            "resource": "prometheuses",
            "subresource": "api",
            "name": "k8s",
        }),
    ] {
        review(json!({"resourceAttributes": attributes}));
    }
}

#[test]
#[ignore = "needs the test tools"]
fn the_shipped_roles_allow_no_write_and_no_other_secret() {
    let rig = BOUND.get();
    let user = rig.user("oncall");
    assert!(may(&user, "list secrets -n openshift-etcd"));
    for request in [
        "list secrets -A",
        "list secrets -n kube-system",
        "get secrets -n default",
        "get pods --subresource exec",
        "get nodes --subresource proxy",
        "create pods",
        "patch nodes",
        "delete leases -n kube-system",
        "impersonate users",
    ] {
        assert!(!may(&user, request), "{request}");
    }
}

#[test]
#[ignore = "needs the test tools"]
fn the_extensions_role_gathers_the_kinds_that_viewers_may_read() {
    let rig = bound_as_documented();
    rig.define("Widget", "shop.test");
    let degraded = json!({"conditions": [condition("Degraded=True", "Failed", "", 3600)]});
    rig.create(
        "/apis/shop.test/v1/widgets",
        "Widget",
        "a",
        json!({"status": degraded}),
    );
    let user = rig.user("oncall");
    let sees_widget = || user.check("")["findings"].to_string().contains("widget/a");
    assert!(!sees_widget());

    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let rules = json!([{"apiGroups": ["shop.test"], "resources": ["widgets"], "verbs": ["get", "list", "watch"]}]);
    rig.create(
        &format!("{RBAC}/clusterroles"),
        "ClusterRole",
        "widget-viewer",
        json!({"metadata": {"labels": labels}, "rules": rules}),
    );
    let admin = rig.user("admin");
    let flags = "--kubeconfig=kubeconfig --controllers=clusterrole-aggregation --secure-port=0 --leader-elect=false";
    let _controller = admin.serve("kube-controller-manager", flags);
    wait_until("the widget", sees_widget);
}

#[test]
#[ignore = "needs the test tools"]
fn with_few_rights_it_says_which_are_missing() {
    let rig = Rig::start(1);
    let rules = json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]);
    rig.grant("narrow", json!({"kind": "User", "name": "narrow"}), rules);
    let report = rig.user("narrow").check("");
    assert_root(&report, "client.rights-missing", "list");
    assert_eq!(source_state(&report, "apiservices"), Some("forbidden"));
    assert_eq!(
        source_state(&report, "clusteroperators"),
        Some("not-served")
    );
    assert_eq!(report["verdict"], "unknown", "{}", outline(&report));
    assert!(states(&report, "steps").contains(&"unknown"));
}

#[test]
#[ignore = "needs the test tools"]
fn the_first_releases_role_loses_only_the_newer_facts_and_is_told_which() {
    let rig = Rig::start(1);
    rig.masters();
    let role: Value = serde_saphyr::from_str(include_str!("../fixtures/role-v1.yaml")).unwrap();
    rig.grant(
        "older",
        json!({"kind": "User", "name": "narrow"}),
        role["rules"].clone(),
    );
    let older = rig.user("narrow");
    assert_eq!(older.check("")["findings"], json!([]));

    // Only a sick platform has its network policies read.
    rig.deployment("kube-system", "coredns");
    rig.set_available("kube-system", "coredns", 0);
    rig.set_node_ready("master-0", false, 600);
    let shipped = rig.user("oncall").check("");
    let report = older.check("");
    let findings = |report: &Value| -> Vec<Value> {
        let findings = report["findings"].as_array().unwrap();
        findings
            .iter()
            .map(|finding| finding["id"].clone())
            .collect()
    };
    let mut expected = findings(&shipped);
    expected.push(json!("client.rights-missing"));
    assert_eq!(findings(&report), expected, "{}", outline(&report));
    assert_eq!(report["verdict"], shipped["verdict"]);
    assert_eq!(
        report["findings"][expected.len() - 1]["summary"],
        "we lack the right to list networkpolicies.networking.k8s.io"
    );
    assert!(!states(&shipped, "sources").contains(&"forbidden"));
}
