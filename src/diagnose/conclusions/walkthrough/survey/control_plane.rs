//! The steps about the way to the API servers, and the machines that they run on.

use super::{RUNS_ELSEWHERE, StepState, Survey};
use crate::{
    diagnose::{Cluster, Evidence, Flavor, Topology, reading::standing, servers::probe_evidence},
    model::{
        Kind, Scope,
        probe::ServerState,
        text,
        view::{Operand, secret::CertificateSecret},
    },
};

pub fn access(cluster: &Cluster<'_>) -> Survey {
    let Some(probe) = cluster.endpoint_probe() else {
        return Survey::unknown("waiting for the first probe");
    };
    let survey = match (probe.outcome.failure(), cluster.state.failed_over_to()) {
        (Some(failure), None) => Survey::unknown(failure.to_string()),
        (Some(failure), Some(server)) => Survey::new(
            StepState::Warning,
            format!("{failure}; reading through {server}"),
        ),
        (None, _) => {
            let summary = format!("DNS, TCP, TLS and credentials work ({} ms)", probe.millis);
            Survey::ok(summary).rests_on(cluster, &Scope::all(Kind::Node))
        }
    };
    survey.evidence([probe_evidence(cluster.api_host(), probe)])
}

pub fn api_servers(cluster: &Cluster<'_>) -> Survey {
    let servers = cluster.servers();
    if servers.seen_directly {
        let mut unprobed = servers
            .all
            .iter()
            .filter(|server| server.state == ServerState::Unknown);
        let state = match servers.lost().next() {
            Some(_) => StepState::Critical,
            None if unprobed.any(|server| server.pod.is_none() && server.planned.is_none()) => {
                StepState::Unknown
            }
            None => StepState::Ok,
        };
        let (ready, all) = (servers.ready().count(), servers.all.len());
        let survey = Survey::new(state, format!("{ready} of {all} are ready"));
        return survey.evidence(servers.direct_evidence());
    }
    let pods = || servers.all.iter().filter_map(|server| server.pod);
    let ready = pods().filter(|pod| pod.is_ready()).count();
    let endpoint = cluster.endpoint_probe().map(|probe| probe.outcome.state());
    let survey = match (pods().count(), endpoint) {
        (all @ 1.., _) => Survey::ok(format!("{ready} of {all} pods are ready")),
        _ if cluster.topology() == Topology::Managed => {
            return Survey::not_applicable(RUNS_ELSEWHERE);
        }
        (0, Some(ServerState::Ready)) => {
            Survey::ok("the API is ready; its servers do not run as pods")
        }
        _ => Survey::unknown("the API servers do not run as pods, and no probe reaches them"),
    };
    let scope = standing::static_pods(cluster, Operand::API_SERVER);
    let survey = survey.conditions("Ready", pods().map(|pod| pod.0));
    survey.rests_on(cluster, &scope)
}

pub fn nodes(cluster: &Cluster<'_>) -> Survey {
    let (ready, all) = cluster.ready_nodes();
    Survey::ok(format!("{ready} of {all} nodes are Ready"))
        .conditions("Ready", cluster.masters.iter().map(|node| node.0))
        .rests_on(cluster, &Scope::all(Kind::Node))
}

pub fn etcd(cluster: &Cluster<'_>) -> Survey {
    let members = cluster.members();
    let checks = cluster
        .endpoint_probe()
        .and_then(|probe| probe.outcome.checks());
    let passes_its_check =
        checks.is_some_and(|checks| checks.passed.iter().any(|check| check == "etcd"));
    let survey = if let Some(member) = members.iter().find(|member| !member.is_known) {
        Survey::unknown(format!("nothing tells of the member on {}", member.name))
    } else if !members.is_empty() {
        let (all, up) = cluster.etcd_count();
        Survey::ok(format!("{up} of {all} members are up"))
    } else if passes_its_check {
        Survey::ok("the API server's etcd check passes; the members do not run as pods")
    } else {
        Survey::unknown("the datastore does not run as a pod, and no probe tests it")
    };
    survey
        .conditions("EtcdMembersAvailable", cluster.state.all(&Kind::Etcd))
        .conditions("Ready", cluster.static_pods(Operand::ETCD).map(|pod| pod.0))
        .rests_on(cluster, &standing::static_pods(cluster, Operand::ETCD))
}

pub fn certificates(cluster: &Cluster<'_>) -> Survey {
    let valid_until = |end| format!("valid until {}", text::timestamp(end));
    let served = cluster
        .endpoint_probe()
        .and_then(|probe| probe.certificate.as_ref());
    let of_the_api = served.map(|leaf| {
        let text = format!("issued by {}, {}", leaf.issuer, valid_until(leaf.not_after));
        Evidence::new("served certificate", text, None)
    });
    let is_managed = cluster.topology() == Topology::Managed;
    if cluster.flavor == Flavor::OpenShift && !is_managed {
        let secrets = cluster.state.all(&Kind::Secret);
        let mut rotated: Vec<_> = secrets.filter_map(CertificateSecret::new).collect();
        rotated.retain(|secret| secret.is_rotated_by_an_operator());
        rotated.sort_by_key(|secret| secret.not_after);
        let soonest = rotated.iter().take(4);
        let count = text::count(rotated.len(), "certificate");
        let scope = Scope::within(Kind::Secret, Operand::API_SERVER.namespace);
        return Survey::ok(format!("{count} rotating on time"))
            .evidence(of_the_api)
            .evidence(
                soonest.map(|secret| Evidence::fact(secret.object, valid_until(secret.not_after))),
            )
            .rests_on(cluster, &scope);
    }
    let Some(leaf) = served else {
        return Survey::unknown(
            "no certificate was served to us, and the API does not show the others",
        );
    };
    let others = if is_managed {
        "the provider renews the others"
    } else {
        "--node checks the others"
    };
    let left = text::span(leaf.not_after - cluster.now);
    Survey::ok(format!("the API's certificate has {left} left; {others}")).evidence(of_the_api)
}

pub fn balancer(cluster: &Cluster<'_>) -> Survey {
    let servers = cluster.servers();
    let checks = || {
        let all = cluster.state.all(&Kind::ConnectivityCheck);
        all.filter(|check| check.name().contains("load-balancer-api"))
    };
    let is_reached_from_inside = checks().next().is_some()
        && checks().all(|check| check.condition_if_true("Reachable").is_some());
    let probe = cluster.endpoint_probe();
    let survey = match probe.map(|probe| probe.outcome.state()) {
        Some(ServerState::Ready | ServerState::ShuttingDown) => {
            if servers.seen_directly {
                Survey::ok("it agrees with the API servers behind it")
            } else {
                Survey::ok("it is ready; the servers behind it cannot be reached from here")
            }
        }
        Some(_) => Survey::unknown("our last probe through it failed"),
        None if is_reached_from_inside => Survey::ok("the cluster's own checks reach it"),
        None => Survey::unknown("no probe has passed through it"),
    };
    survey
        .evidence(probe.map(|probe| probe_evidence(cluster.api_host(), probe)))
        .evidence(servers.direct_evidence())
        .conditions("Reachable", checks())
}
