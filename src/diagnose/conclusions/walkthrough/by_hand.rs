//! The commands that answer each step by hand.

use super::Step;
use crate::diagnose::advice::Shell;
use crate::{
    diagnose::{Cluster, Command, Flavor},
    model::view::Operand,
};

pub fn commands(cluster: &Cluster<'_>, step: Step) -> Vec<Command> {
    if cluster.has_only_machines()
        && let Some(program) = step.program()
    {
        let hosts = cluster.hosts().iter();
        return hosts
            .flat_map(|host| [host.show_state(program), host.show_log(program)])
            .collect();
    }
    let kubectl = |template, why| Shell(cluster).kubectl(template, &[], why);
    match step {
        Step::Access => {
            let mut commands = readyz_of_the_endpoint(cluster);
            commands.push(kubectl(
                "auth can-i --list",
                "What your credentials may do.",
            ));
            commands
        }
        Step::Operators => vec![
            kubectl("get clusteroperators", "Every operator's conditions."),
            kubectl(
                "get clusterversion",
                "The cluster's version, and whether it is upgrading.",
            ),
        ],
        Step::Conditions => vec![
            kubectl(
                "get kubeapiserver cluster -o yaml",
                "Each controller's condition, without the delay.",
            ),
            kubectl("get etcd cluster -o yaml", "The same for etcd."),
        ],
        Step::OperatorPod => Operand::ALL[..2]
            .iter()
            .map(|operand| Shell(cluster).show_pods(operand.operator_namespace))
            .collect(),
        Step::ApiServers => {
            let mut commands = static_pods(cluster, Operand::API_SERVER);
            commands.extend(readyz_of_each_server(cluster));
            commands.push(kubectl(
                "get --raw '/readyz?verbose'",
                "The checks of whichever server answers.",
            ));
            commands
        }
        Step::Revisions => {
            vec![kubectl(
                "get kubeapiserver cluster -o jsonpath='{.status.nodeStatuses}'",
                "Each master's revision.",
            )]
        }
        Step::Nodes | Step::Versions => vec![kubectl(
            "get nodes -o wide",
            "Each node's state and version.",
        )],
        Step::Etcd => {
            let mut commands = static_pods(cluster, Operand::ETCD);
            commands.push(Shell(cluster).check_etcd());
            commands
        }
        Step::ControllerManager => leader(cluster, Operand::CONTROLLER_MANAGER),
        Step::Scheduler => leader(cluster, Operand::SCHEDULER),
        Step::Dns if cluster.flavor == Flavor::OpenShift => {
            vec![Shell(cluster).show_pods("openshift-dns")]
        }
        Step::Dns => vec![kubectl(
            "get pods -n kube-system -l k8s-app=kube-dns -o wide",
            "The DNS pods.",
        )],
        Step::PodNetwork => vec![
            kubectl(
                "get daemonsets -A",
                "Whether the network plugin runs on every node.",
            ),
            kubectl(
                "get events -A --field-selector reason=FailedCreatePodSandBox",
                "Pods that got no network.",
            ),
        ],
        Step::Certificates => vec![kubectl("get csr", "Requests that wait for approval.")],
        Step::Balancer => {
            let mut commands = readyz_of_the_endpoint(cluster);
            commands.extend(readyz_of_each_server(cluster));
            commands.push(kubectl(
                "get endpointslices -n default -l kubernetes.io/service-name=kubernetes",
                "The API servers that consider themselves up.",
            ));
            commands
        }
        Step::Admission => vec![
            kubectl(
                "get validatingwebhookconfigurations,mutatingwebhookconfigurations",
                "Every admission webhook.",
            ),
            kubectl("get apiservices", "Every API, and whether it is available."),
        ],
        Step::Extensions => vec![kubectl("get crds", "Every extension's definitions.")],
        Step::Events => vec![kubectl(
            "get events -A --field-selector type=Warning --sort-by=.lastTimestamp",
            "The warnings, in order.",
        )],
    }
}

/// A capture does not name its endpoint.
fn readyz_of_the_endpoint(cluster: &Cluster<'_>) -> Vec<Command> {
    if cluster.api_host().is_empty() {
        return Vec::new();
    }
    vec![Shell(cluster).curl_readyz(None)]
}

fn readyz_of_each_server(cluster: &Cluster<'_>) -> Vec<Command> {
    let servers = cluster.servers();
    if !servers.seen_directly {
        return Vec::new();
    }
    let addresses = servers.all.iter().filter_map(|server| server.address);
    addresses
        .map(|address| Shell(cluster).curl_readyz(Some(address)))
        .collect()
}

fn static_pods(cluster: &Cluster<'_>, operand: &'static Operand) -> Vec<Command> {
    if cluster.flavor == Flavor::OpenShift {
        return vec![Shell(cluster).show_pods(operand.namespace)];
    }
    let names: Vec<_> = cluster.static_pods(operand).collect();
    let Some(pod) = names.first() else {
        return Vec::new();
    };
    let Some(selector) = ["component", "k8s-app"]
        .iter()
        .find_map(|key| Some(format!("{key}={}", pod.0.label(key)?)))
    else {
        return Vec::new();
    };
    vec![Shell(cluster).kubectl(
        "get pods -n kube-system -l {} -o wide",
        &[&selector],
        "Its static pods.",
    )]
}

fn leader(cluster: &Cluster<'_>, operand: &'static Operand) -> Vec<Command> {
    let mut commands = static_pods(cluster, operand);
    commands.push(Shell(cluster).kubectl(
        "get leases -n kube-system",
        &[],
        "Who holds each leader Lease.",
    ));
    commands
}
