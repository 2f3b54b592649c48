//! Firing alerts, each hung under the finding that explains it. They never change the verdict.

use crate::diagnose::{Cluster, Finding, Rule, catalogue, id_matches, walkthrough::Step};
use crate::model::alert::Alert;

#[derive(Clone, Debug)]
pub struct Placed {
    pub alert: Alert,
    /// Set for the control plane's alerts.
    pub step: Option<Step>,
    pub explained_by: Option<usize>,
}

const ELECTED: &[&str] = &["apiserver.no-leader", "apiserver.component-failing"];

/// By a part of the alert's name, first match wins: its step, and the ids of the findings that would explain it.
const KNOWN: &[(&str, Step, &[&str])] = &[
    ("etcdsigner", Step::Certificates, &["certificate.*"]),
    ("etcddatabase", Step::Etcd, &["etcd.quota-exceeded"]),
    ("etcdexcessive", Step::Etcd, &["etcd.quota-exceeded"]),
    (
        "etcdmembersdown",
        Step::Etcd,
        &[
            "etcd.member-unhealthy",
            "etcd.quorum-lost",
            "node.restarting",
        ],
    ),
    ("etcd", Step::Etcd, &["etcd.*", "overload.*"]),
    ("certificate", Step::Certificates, &["certificate.*"]),
    ("kubeaggregatedapi", Step::Admission, &["apiservice.*"]),
    ("webhook", Step::Admission, &["webhook.*"]),
    ("kubeapiterminated", Step::Admission, &["overload.*"]),
    (
        "kubeapierrorbudget",
        Step::ApiServers,
        &[
            "overload.*",
            "etcd.*",
            "webhook.*",
            "apiserver.*",
            "apiservice.*",
        ],
    ),
    (
        "kubeapi",
        Step::ApiServers,
        &["apiserver.*", "endpoint.*", "etcd.quorum-lost"],
    ),
    ("auditlog", Step::ApiServers, &["node.pressure"]),
    ("kubecontrollermanager", Step::ApiServers, ELECTED),
    ("kubescheduler", Step::ApiServers, ELECTED),
    (
        "controlplane",
        Step::Nodes,
        &["overload.*", "node.pressure"],
    ),
    ("kubenode", Step::Nodes, &["node.*"]),
    ("kubelet", Step::Nodes, &["node.*"]),
    ("nodeclock", Step::Nodes, &["node.clock-wrong"]),
    (
        "clusterversionoperator",
        Step::OperatorPod,
        &["operator.down"],
    ),
    (
        "clusteroperator",
        Step::Operators,
        &["operator.*", "upgrade.*"],
    ),
    ("clusterrelease", Step::Operators, &["upgrade.*"]),
    ("clusternotupgradeable", Step::Operators, &[]),
    ("apiremoved", Step::Operators, &[]),
    (
        "kubeversionmismatch",
        Step::Operators,
        &["upgrade.version-skew"],
    ),
    ("drain", Step::Operators, &["upgrade.*"]),
    (
        "poddisruptionbudget",
        Step::Operators,
        &["upgrade.drain-blocked"],
    ),
    ("haproxy", Step::Balancer, &["endpoint.*"]),
];

fn entry(name: &str) -> Option<&'static (&'static str, Step, &'static [&'static str])> {
    let name = name.to_lowercase();
    KNOWN.iter().find(|(part, ..)| name.contains(part))
}

/// The walkthrough step that an alert of this name is about.
pub fn step_of(name: &str) -> Option<Step> {
    entry(name).map(|(_, step, _)| *step)
}

/// The rules whose findings would explain an alert of this name.
pub fn rules_for(name: &str) -> Vec<&'static Rule> {
    let explanations = entry(name).map_or(&[][..], |(.., by)| by);
    catalogue::ALL
        .iter()
        .copied()
        .filter(|rule| explanations.iter().any(|by| id_matches(by, rule.id)))
        .collect()
}

pub(in crate::diagnose) fn place(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<Placed> {
    let alerts = cluster.state.alerts();
    let place = |alert: &Alert| {
        let label = |key| alert.labels.get(key).map(String::as_str);
        // The `pod` of an alert about a node or an operator is only the exporter.
        let about = ["node", "name", "deployment", "poddisruptionbudget"]
            .into_iter()
            .find_map(label);
        let known = entry(&alert.name);
        let explains = |finding: &Finding| {
            let is_about = |name: &str| finding.objects.iter().any(|id| &*id.name == name);
            match known {
                Some((.., by)) => {
                    by.iter().any(|by| id_matches(by, finding.rule.id))
                        && about.is_none_or(is_about)
                }
                None => about.or(label("pod")).is_some_and(is_about),
            }
        };
        Placed {
            alert: alert.clone(),
            step: known.map(|(_, step, _)| *step),
            explained_by: findings.iter().position(explains),
        }
    };
    let mut placed: Vec<_> = alerts.iter().map(place).collect();
    placed.sort_by_key(|placed| {
        (
            placed.step.is_none(),
            placed.alert.severity != "critical",
            placed.alert.name.clone(),
        )
    });
    placed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_that_the_table_names_exist() {
        for by in KNOWN.iter().flat_map(|(.., by)| *by) {
            assert!(
                catalogue::ALL.iter().any(|rule| id_matches(by, rule.id)),
                "{by}"
            );
        }
    }
}
