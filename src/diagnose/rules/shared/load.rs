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
    let state = cluster.state;
    let refusals = cluster.said(Sign::OverQuota, RECENT);
    let last_refusal = refusals.iter().filter_map(|said| said.last).max();
    let last_refusal = last_refusal.map(|at| at - cluster.skew());
    state.metrics().iter().filter_map(move |(server, history)| {
        let (latest, before) = history.rates.iter().rev().next_tuple()?;
        let is_current = cluster.clock - latest.at < Span::minutes(3);
        // Counters that span an outage describe that outage, which has a finding of its own.
        let probes = state.probes(&ProbeTarget::Backend(server.as_str().into()));
        let last_fault = probes.and_then(|probes| probes.last_failed());
        let outage = last_fault.max(last_refusal);
        let is_clear = outage.is_none_or(|at| latest.at - at >= Span::minutes(4));
        (is_current && is_clear && test(latest) && test(before))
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
        let text = format!(
            "of {all:.0} requests a second, {rejected:.1} are rejected and {failed:.1} fail"
        );
        metric(server, rates, text)
    };
    sustained(cluster, is_shedding).map(evidence).collect()
}

pub fn oom_killed_servers<'a>(
    cluster: &Cluster<'a>,
) -> impl Iterator<Item = (Pod<'a>, Container<'a>)> {
    cluster.static_pods(Operand::API_SERVER).filter_map(|pod| {
        let main = pod.container("kube-apiserver")?;
        let is_recent =
            main.is_crash_looping(cluster.now) || main.exited_within(cluster.now, RECENT);
        (main.was_oom_killed() && is_recent).then_some((pod, main))
    })
}

/// A health check waits for etcd, so it times out whenever a member restarts, and no client is the worse for it.
pub fn timed_out_requests<'a>(cluster: &Cluster<'a>, window: Span) -> Vec<Said<'a>> {
    let mut timeouts = cluster.still_said_by(Program::ApiServer, Sign::RequestTimeout, window);
    timeouts.retain(|said| !said.says(&["/readyz", "/livez", "/healthz"]));
    timeouts
}

pub fn queue_dump(cluster: &Cluster<'_>) -> Command {
    let dump = "get --raw /debug/api_priority_and_fairness/dump_requests";
    Shell(cluster).kubectl(dump, &[], "Whose requests are waiting now.")
}
