//! The commands that answer each step by hand.

use std::{collections::BTreeMap, sync::LazyLock};

use itertools::chain;

use super::Step;
use crate::{
    diagnose::{Cluster, Command, Flavor, advice::Shell},
    model::view::Operand,
};

/// By the step's id. They follow those that name this cluster's own servers and pods.
static GENERAL: LazyLock<BTreeMap<String, Vec<(String, String)>>> = LazyLock::new(|| {
    let file = include_str!("../../../../assets/catalogue/by-hand.toml");
    toml::from_str(file).expect("tests read the catalogue")
});

pub fn commands(cluster: &Cluster<'_>, step: Step) -> Vec<Command> {
    if cluster.has_only_machines()
        && let Some(program) = step.program()
    {
        let hosts = cluster.hosts().iter();
        let commands = hosts.flat_map(|host| [host.show_state(program), host.show_log(program)]);
        return commands.collect();
    }
    let (shell, servers) = (Shell(cluster), cluster.servers());
    // A capture does not name its endpoint.
    let endpoint = (!cluster.api_host().is_empty()).then(|| shell.curl_readyz(None));
    let probed = servers.all.iter().filter(|_| servers.seen_directly);
    let each_server = probed.filter_map(|server| Some(shell.curl_readyz(Some(server.address?))));
    let pods = |operand| static_pods(cluster, operand);
    let operator = |operand: &Operand| shell.show_pods(operand.operator_namespace);
    let own = match step {
        Step::Access => Vec::from_iter(endpoint),
        Step::OperatorPod => Operand::ALL.into_iter().take(2).map(operator).collect(),
        Step::ApiServers => chain(pods(Operand::API_SERVER), each_server).collect(),
        Step::Etcd => chain(pods(Operand::ETCD), [shell.check_etcd()]).collect(),
        Step::ControllerManager => Vec::from_iter(pods(Operand::CONTROLLER_MANAGER)),
        Step::Scheduler => Vec::from_iter(pods(Operand::SCHEDULER)),
        Step::Dns if cluster.flavor == Flavor::OpenShift => {
            return vec![shell.show_pods("openshift-dns")];
        }
        Step::Balancer => chain(endpoint, each_server).collect(),
        _ => Vec::new(),
    };
    let general = GENERAL.get(step.guide().id).into_iter().flatten();
    let general = general.map(|(arguments, why)| shell.kubectl_with(arguments, why));
    chain(own, general).collect()
}

fn static_pods(cluster: &Cluster<'_>, operand: &'static Operand) -> Option<Command> {
    if cluster.flavor == Flavor::OpenShift {
        return Some(Shell(cluster).show_pods(operand.namespace));
    }
    let pod = cluster.static_pods(operand).next()?;
    let by = |key| Some(format!("{key}={}", pod.0.label(key)?));
    let selector = by("component").or(by("k8s-app"))?;
    let list = "get pods -n kube-system -l {} -o wide";
    Some(Shell(cluster).kubectl(list, &[&selector], "Its static pods."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogue_names_only_steps() {
        for id in GENERAL.keys() {
            assert!(Step::ALL.iter().any(|step| step.guide().id == id), "{id}");
        }
    }
}
