//! The steps about the way to the API servers, and the machines that they run on.

use super::{RUNS_ELSEWHERE, StepState, Survey};
use crate::{
    diagnose::{Cluster, Evidence, Flavor, Topology, reading::standing, servers::probe_evidence},
    model::{
        Kind, Object, Scope,
        probe::{Probe, ServerState},
        text,
        view::{Operand, secret::CertificateSecret},
    },
};

fn endpoint_probe<'a>(cluster: &Cluster<'a>) -> Option<&'a Probe> {
    cluster.servers().endpoint?.latest.as_ref()
}

pub(super) fn condition(object: &Object, name: &str) -> Option<Evidence> {
    Some(Evidence::condition(object, object.condition(name)?))
}

pub fn access(cluster: &Cluster<'_>) -> Survey {
    let Some(probe) = endpoint_probe(cluster) else {
        return Survey::unknown("waiting for the first probe");
    };
    let survey = match (probe.outcome.failure(), cluster.state.failed_over_to()) {
        (Some(failure), None) => Survey::unknown(failure.to_string()),
        (Some(failure), Some(server)) => Survey::new(
            StepState::Warning,
            format!("{failure}; reading through {server}"),
        ),
        (None, _) => Survey::ok(format!(
            "DNS, TCP, TLS and credentials work ({} ms)",
            probe.millis
        ))
        .rests_on(cluster, &Scope::all(Kind::Node)),
    };
    survey.evidence([probe_evidence(cluster.api_host(), probe)])
}

pub fn api_servers(cluster: &Cluster<'_>) -> Survey {
    let servers = cluster.servers();
    if servers.seen_directly {
        let ready = servers.ready().count();
        let unseen = servers.all.iter().filter(|server| {
            server.state == ServerState::Unknown && server.pod.is_none() && server.planned.is_none()
        });
        let state = if servers.lost().next().is_some() {
            StepState::Critical
        } else if unseen.count() > 0 {
            StepState::Unknown
        } else {
            StepState::Ok
        };
        return Survey::new(state, format!("{ready} of {} are ready", servers.all.len()))
            .evidence(servers.direct_evidence());
    }

    let pods: Vec<_> = servers.all.iter().filter_map(|server| server.pod).collect();
    let survey = if !pods.is_empty() {
        let ready = pods.iter().filter(|pod| pod.is_ready()).count();
        Survey::ok(format!("{ready} of {} pods are ready", pods.len()))
            .evidence(pods.iter().filter_map(|pod| condition(pod.0, "Ready")))
    } else if cluster.topology() == Topology::Managed {
        return Survey::not_applicable(RUNS_ELSEWHERE);
    } else if endpoint_probe(cluster)
        .is_some_and(|probe| probe.outcome.state() == ServerState::Ready)
    {
        Survey::ok("the API is ready; its servers do not run as pods")
    } else {
        Survey::unknown("the API servers do not run as pods, and no probe reaches them")
    };
    survey.rests_on(
        cluster,
        &standing::static_pods(cluster, Operand::API_SERVER),
    )
}

pub fn nodes(cluster: &Cluster<'_>) -> Survey {
    let (ready, all) = cluster.ready_nodes();
    Survey::ok(format!("{ready} of {all} nodes are Ready"))
        .evidence(
            cluster
                .masters
                .iter()
                .filter_map(|node| condition(node.0, "Ready")),
        )
        .rests_on(cluster, &Scope::all(Kind::Node))
}

pub fn etcd(cluster: &Cluster<'_>) -> Survey {
    let members = cluster.members();
    let passes_its_check = endpoint_probe(cluster)
        .and_then(|probe| probe.outcome.checks())
        .is_some_and(|checks| checks.passed.iter().any(|check| check == "etcd"));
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
        .evidence(
            cluster
                .state
                .all(&Kind::Etcd)
                .filter_map(|etcd| condition(etcd, "EtcdMembersAvailable")),
        )
        .evidence(
            cluster
                .static_pods(Operand::ETCD)
                .filter_map(|pod| condition(pod.0, "Ready")),
        )
        .rests_on(cluster, &standing::static_pods(cluster, Operand::ETCD))
}

pub fn certificates(cluster: &Cluster<'_>) -> Survey {
    let valid_until = |end| format!("valid until {}", text::timestamp(end));
    let served = endpoint_probe(cluster).and_then(|probe| probe.certificate.as_ref());
    let of_the_api = served.map(|leaf| {
        let text = format!("issued by {}, {}", leaf.issuer, valid_until(leaf.not_after));
        Evidence::new("served certificate", text, None)
    });
    let is_managed = cluster.topology() == Topology::Managed;
    if cluster.flavor == Flavor::OpenShift && !is_managed {
        let mut rotated: Vec<_> = cluster
            .state
            .all(&Kind::Secret)
            .filter_map(CertificateSecret::new)
            .filter(|secret| secret.is_rotated_by_an_operator())
            .collect();
        rotated.sort_by_key(|secret| secret.not_after);
        let soonest = rotated
            .iter()
            .take(4)
            .map(|secret| Evidence::fact(secret.object, valid_until(secret.not_after)));
        return Survey::ok(format!(
            "{} rotating on time",
            text::count(rotated.len(), "certificate")
        ))
        .evidence(of_the_api)
        .evidence(soonest)
        .rests_on(
            cluster,
            &Scope::within(Kind::Secret, Operand::API_SERVER.namespace),
        );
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
    let from_inside: Vec<_> = cluster
        .state
        .all(&Kind::ConnectivityCheck)
        .filter(|check| check.name().contains("load-balancer-api"))
        .collect();
    let is_reached_from_inside = !from_inside.is_empty()
        && from_inside
            .iter()
            .all(|check| check.condition_if_true("Reachable").is_some());
    let probe = endpoint_probe(cluster);
    let survey = match probe.map(|probe| probe.outcome.state()) {
        Some(ServerState::Ready | ServerState::ShuttingDown) if servers.seen_directly => {
            Survey::ok("it agrees with the API servers behind it")
        }
        Some(ServerState::Ready | ServerState::ShuttingDown) => {
            Survey::ok("it is ready; the servers behind it cannot be reached from here")
        }
        Some(_) => Survey::unknown("our last probe through it failed"),
        None if is_reached_from_inside => Survey::ok("the cluster's own checks reach it"),
        None => Survey::unknown("no probe has passed through it"),
    };
    survey
        .evidence(probe.map(|probe| probe_evidence(cluster.api_host(), probe)))
        .evidence(servers.direct_evidence())
        .evidence(
            from_inside
                .iter()
                .filter_map(|check| condition(check, "Reachable")),
        )
}
