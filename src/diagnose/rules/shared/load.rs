//! Signs that the API servers are under strain.

use crate::diagnose::rules::prelude::*;
use crate::model::{metrics::Rates, probe::ProbeTarget};

/// The share of requests that may be shed or fail before it matters.
const TOLERATED_SHARE: f64 = 0.05;

/// Each server's latest rates, if they and those before them pass `test`. One bad minute is a restart or a cold cache.
pub fn sustained<'a>(
    cluster: &Cluster<'a>,
    test: impl Fn(&Rates) -> bool,
) -> impl Iterator<Item = (&'a str, &'a Rates)> {
    let refusals = cluster
        .said(Sign::OverQuota, RECENT)
        .into_iter()
        .filter_map(|said| said.last);
    let last_refused_write = refusals.max().map(|at| at - cluster.skew());
    cluster
        .state
        .metrics()
        .iter()
        .filter_map(move |(server, history)| {
            let latest = history
                .rates
                .back()
                .filter(|latest| cluster.clock - latest.at < Span::minutes(3))?;
            // Counters that span an outage describe that outage, which has a finding of its own.
            let last_fault = cluster
                .state
                .probes(&ProbeTarget::Backend(server.as_str().into()))
                .and_then(|probes| probes.last_failed());
            let outage = last_fault.max(last_refused_write);
            if outage.is_some_and(|at| latest.at - at < Span::minutes(4)) {
                return None;
            }
            (history
                .rates
                .iter()
                .rev()
                .take(2)
                .filter(|rates| test(rates))
                .count()
                == 2)
                .then_some((server.as_str(), latest))
        })
}

pub fn metric(server: &str, rates: &Rates, text: String) -> Evidence {
    Evidence::new(format!("/metrics of {server}"), text, Some(rates.at))
}

pub fn shed_requests(cluster: &Cluster<'_>) -> Vec<Evidence> {
    let is_shedding = |rates: &Rates| {
        rates.rejected + rates.server_errors > (rates.requests * TOLERATED_SHARE).max(1.0)
    };
    let evidence = |(server, rates): (&str, &Rates)| {
        let (all, rejected, failed) = (rates.requests, rates.rejected, rates.server_errors);
        metric(
            server,
            rates,
            format!(
                "of {all:.0} requests a second, {rejected:.1} are rejected and {failed:.1} fail"
            ),
        )
    };
    sustained(cluster, is_shedding).map(evidence).collect()
}

pub fn oom_killed_servers<'a>(
    cluster: &Cluster<'a>,
) -> impl Iterator<Item = (Pod<'a>, Container<'a>)> {
    let containers = cluster
        .static_pods(Operand::API_SERVER)
        .filter_map(|pod| Some((pod, pod.container("kube-apiserver")?)));
    containers.filter(|(_, main)| {
        main.was_oom_killed()
            && (main.is_crash_looping(cluster.now) || main.exited_within(cluster.now, RECENT))
    })
}

/// A health check waits for etcd, so it times out whenever a member restarts, and no client is the worse for it.
pub fn timed_out_requests<'a>(cluster: &Cluster<'a>, window: Span) -> Vec<Said<'a>> {
    let mut timeouts = cluster.still_said_by(Program::ApiServer, Sign::RequestTimeout, window);
    timeouts.retain(|said| !said.says(&["/readyz", "/livez", "/healthz"]));
    timeouts
}

/// Harm that a heavy client could be doing. A busy client that hurts nobody is no finding.
pub fn signs_of_strain(cluster: &Cluster<'_>) -> Vec<Evidence> {
    let timeouts = timed_out_requests(cluster, RECENT);
    let are_many = timeouts
        .iter()
        .map(|said| u64::from(said.count))
        .sum::<u64>()
        >= 5;
    // A node that is itself short of memory kills its API server whatever the clients do.
    let killed = oom_killed_servers(cluster).filter(|(pod, _)| {
        cluster
            .node(pod.node())
            .is_none_or(|node| node.pressures().next().is_none())
    });
    let throttled = cluster.bad_conditions().filter(|condition| {
        condition
            .message
            .to_lowercase()
            .contains("too many requests")
    });
    let mut signs = shed_requests(cluster);
    signs.extend(killed.map(|(pod, main)| Evidence::fact(pod.0, main.describe())));
    signs.extend(throttled.take(2).map(ControllerCondition::evidence));
    signs.extend(
        timeouts
            .into_iter()
            .filter(|_| are_many)
            .take(2)
            .map(|said| said.evidence()),
    );
    signs
}

pub fn queue_dump(cluster: &Cluster<'_>) -> Command {
    Shell(cluster).kubectl(
        "get --raw /debug/api_priority_and_fairness/dump_requests",
        &[],
        "Whose requests are waiting now.",
    )
}
