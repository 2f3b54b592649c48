//! The suggested kubectl and oc commands, run by the real programs in the incident that they were suggested for.
//!
//! The incidents are those of the rules' own tests, so a new rule is covered without a change here.

#[path = "../../../../tests/common/home.rs"]
mod common;
mod fixtures;
mod kubelets;
#[path = "../../../../tests/rig/mod.rs"]
#[allow(unused_imports, reason = "each test program uses a part of this")]
mod rig;
mod stage;

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use self::{kubelets::EXEC_ARRIVED, stage::Stage};
use crate::{
    diagnose::catalogue,
    model::text,
    testing::{
        API_SERVER, World,
        incident::{self, Incident, Suggestion},
    },
};

/// These rules' own steps are curl, openssl, ssh and the like, so nothing of theirs is run. The same goes for the
/// rules that fire only on a machine's own files, which need not be listed.
const NOT_REACHED: &[&str] = &[
    "apiserver.restarting",
    "certificate.serving-invalid",
    "client.clock-skew",
    "endpoint.balancer-down",
    "endpoint.dns-failed",
    "endpoint.port-blocked",
    "endpoint.tls-intercepted",
    "endpoint.unreachable",
    "endpoint.unready-in-pool",
    "endpoint.wrong-address",
    "etcd.quorum-lost",
    "node.suspected",
];

/// It would start a pod and wait for it.
const NOT_RUN: &str = "adm must-gather";

/// Parts of a command and of its output, where that is a failure only in form.
const EXPECTED: &[(&str, &str)] = &[
    (" exec ", EXEC_ARRIVED),
    // That there is none is an answer too.
    (" get csr", "No resources found"),
    // These namespaces are on every OpenShift, but not in the fixtures.
    (" -n openshift-ovn-kubernetes ", "No resources found"),
    (
        " -n openshift-machine-config-operator ",
        "No resources found",
    ),
    // The workload was found, but no fixture has older revisions.
    (" rollout undo ", "no rollout history found"),
    (" rollout undo ", "no last revision to roll back to"),
    // This server has no KMS plugin.
    (
        " /readyz/kms-providers ",
        "could not find the requested resource",
    ),
    (
        " /readyz/kms-provider-1 ",
        "could not find the requested resource",
    ),
    // Its fixture has the policy only in the message of a refusal.
    (" describe validatingadmissionpolicy owners", "not found"),
    (" patch validatingadmissionpolicybinding all", "not found"),
    // No fixture has a Secret's data, so there is nothing to extract and to put back.
    (" extract secret/pull-secret ", "not found"),
    (" set data secret/pull-secret ", "no such file"),
];

#[test]
#[ignore = "needs the test tools"]
fn every_suggested_command_works_in_its_incident() {
    let incidents = incident::gather(&[
        "diagnose::advice::",
        "diagnose::conclusions::advise::",
        "diagnose::rules::",
        "diagnose::tests::incidents::",
        "diagnose::tests::reasoning::",
    ]);
    let mut stage = Stage::start(&incidents);
    let mut tried = HashSet::new();

    let mut reached = BTreeSet::new();
    let mut faults = Vec::new();
    // A machine's files alone give no cluster to load.
    for incident in incidents
        .iter()
        .filter(|incident| !incident.objects.is_empty())
    {
        let mut is_loaded = false;
        for suggestion in incident
            .suggestions
            .iter()
            .filter(|suggestion| is_for_the_api(suggestion))
        {
            let Suggestion {
                rule,
                command,
                mutates,
            } = suggestion;
            if incident.is_api_down && !command.contains(" config view") {
                faults.push(format!("{}\n$ {command}\nThe API is down.", incident.test));
                continue;
            }
            reached.extend(rule.as_deref());
            if !tried.insert((command, rule.is_some(), circumstances(incident, command))) {
                continue;
            }
            if !is_loaded {
                stage.load(incident);
            }
            let (code, output) = stage.run(command);
            is_loaded = !mutates;
            if !has_worked(incident, suggestion, code, &output) {
                faults.push(format!("{}\n$ {command}\n{output}", incident.test));
            }
        }
    }
    println!(
        "{} incidents, {} commands of {} rules",
        incidents.len(),
        tried.len(),
        reached.len()
    );
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert_eq!(
        rules_not_reached(&incidents, &reached),
        NOT_REACHED,
        "update NOT_REACHED"
    );
}

#[test]
#[ignore = "needs the test tools"]
fn a_command_that_cannot_work_is_caught() {
    let world = World::kubeadm()
        .node_down("master-1", 14)
        .crash(API_SERVER, "master-2", "")
        .workload("shop/cart")
        .not_started("shop/cart", "FailedMount", "");
    let incident = Incident {
        objects: world.manifests(),
        ..Incident::default()
    };
    let mut stage = Stage::start(&[]);
    stage.load(&incident);
    for (arguments, works) in [
        ("logs -n kube-system etcd-master-0", true),
        ("logs -n kube-system etcd-master-0 --previous", false),
        ("logs -n kube-system etcd-master-1", false),
        ("logs -n kube-system etcd-master-9", false),
        ("logs -n shop cart-1", false),
        ("exec -n kube-system etcd-master-0 -- etcdctl version", true),
        (
            "exec -n kube-system etcd-master-1 -- etcdctl version",
            false,
        ),
        ("exec -n kube-system kube-apiserver-master-2 -- true", false),
        ("get pods -n misspelt", false),
        ("get --raw /readyz/kms-providerz", false),
        ("get events -A --field-selector reason=FailedMount", true),
        ("get events -A --field-selector reason=Misspelt", false),
        ("get node master-0 -o jsonpath='{.misspelt}'", false),
    ] {
        let suggestion = Suggestion {
            rule: Some("any".into()),
            command: format!("kubectl {arguments}"),
            mutates: false,
        };
        let (code, output) = stage.run(&suggestion.command);
        assert_eq!(
            has_worked(&incident, &suggestion, code, &output),
            works,
            "{arguments}\n{output}"
        );
    }
}

fn is_for_the_api(suggestion: &Suggestion) -> bool {
    let command = &suggestion.command;
    // A pipe into etcdctl or to a machine is run on the real cluster.
    let needs_a_master =
        command.contains("| ssh ") || (command.contains(" etcdctl ") && command.contains('|'));
    (command.starts_with("kubectl ") || command.starts_with("oc "))
        && !command.contains(NOT_RUN)
        && !needs_a_master
}

/// A command is run again only where these differ.
#[derive(PartialEq, Eq, Hash)]
struct Circumstances<'a> {
    /// The kind and the containers' statuses of each object that it names.
    named: Vec<(&'a Value, &'a Value)>,
    /// Whether the kubelet of such a node or pod is out of reach.
    is_cut_off: bool,
}

fn circumstances<'a>(incident: &'a Incident, command: &str) -> Circumstances<'a> {
    let objects = || incident.objects.iter();
    let silent_nodes: Vec<_> = objects()
        .filter(|object| kubelets::is_silent(object))
        .map(|node| &node["metadata"]["name"])
        .collect();
    let mut found = Circumstances {
        named: Vec::new(),
        is_cut_off: false,
    };
    for object in objects() {
        let name = &object["metadata"]["name"];
        if command.split([' ', '/']).any(|word| name == word) {
            found
                .named
                .push((&object["kind"], &object["status"]["containerStatuses"]));
            found.is_cut_off |= incident.is_tunnel_down()
                || silent_nodes.contains(&name)
                || silent_nodes.contains(&&object["spec"]["nodeName"]);
        }
    }
    found
}

fn has_worked(incident: &Incident, suggestion: &Suggestion, code: i32, output: &str) -> bool {
    let command = format!("{} ", suggestion.command);
    if EXPECTED
        .iter()
        .any(|(part, answer)| command.contains(part) && output.contains(answer))
    {
        return true;
    }
    // That a namespace has no pods is an answer too, if the incident speaks of that namespace.
    if let Some(namespace) = text::between(output, "No resources found in ", " namespace")
        && command.contains("pods -n ")
    {
        let quoted = format!("\"{namespace}\"");
        return suggestion.rule.is_none()
            || incident
                .objects
                .iter()
                .any(|object| object.to_string().contains(&quoted));
    }
    if command.contains(" auth can-i ") && output == "no\n" {
        return true;
    }
    // The walkthrough lists what there is. A finding's command must show something.
    let shows_nothing = output.trim().is_empty()
        || output.contains("No resources found")
        || output.contains("items: []");
    code == 0 && !(shows_nothing && suggestion.rule.is_some() && !command.contains(" > "))
}

fn rules_not_reached(incidents: &[Incident], reached: &BTreeSet<&str>) -> Vec<&'static str> {
    let needs_a_machine = |id: &str| {
        let fires = |incident: &&Incident| incident.rules.iter().any(|rule| rule == id);
        let own: Vec<_> = incidents.iter().filter(fires).collect();
        !own.is_empty() && own.iter().all(|incident| incident.has_a_machine)
    };
    let mut ids: Vec<_> = catalogue::ALL.iter().map(|rule| rule.id).collect();
    ids.retain(|id| !reached.contains(id) && !needs_a_machine(id));
    ids.sort_unstable();
    ids
}
