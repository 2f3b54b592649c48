use crate::diagnose::{facts::servers::LUCKY_STREAK, rules::prelude::*};

static RULE: RuleId = RuleId("endpoint.unready-in-pool");

const WINDOW: Span = Span::seconds(13);
/// What the documented health check needs to eject a server.
const EJECTION: Span = Span::seconds(30);

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let (host, servers) = (cluster.api_host(), cluster.servers());
    let endpoint = servers.endpoint?;
    let probe = endpoint.last_fault.as_ref()?;
    let (outcome, checks) = (&probe.outcome, probe.outcome.checks());
    // A balancer is right to use a server whose /readyz passes.
    if checks.is_some_and(|checks| checks.passes_readyz()) {
        return None;
    }
    let window = servers.lost().next().map_or(WINDOW, |_| LUCKY_STREAK);
    let recent = endpoint.recent(cluster.clock, window);
    let failed: Vec<_> = recent.map(|sample| sample.state.is_fault()).collect();
    // The last failure, then a success, then an earlier failure: it comes and goes, rather than having ended.
    let alternates = failed.iter().dedup().filter(|failed| **failed).count() >= 2;
    let is_overdue = |server: &&Server<'_>| {
        let since = server.history.and_then(|history| history.failing_since);
        since.is_some_and(|since| probe.started - since > EJECTION)
    };
    let culprit = servers.lost().find(is_overdue).filter(|_| {
        servers.ready().next().is_some() && servers.endpoint_may_lead_to_a_lost_one(cluster)
    });
    // A server that has only just failed, or an election in etcd, explains a failure through the endpoint too.
    let has_been_well = |server: &Server<'_>| {
        let last_failed = server.history.and_then(|history| history.last_failed());
        !server.is_away() && last_failed.is_none_or(|at| cluster.clock - at > EJECTION)
    };
    let is_etcds = servers.seen_directly && checks.is_some_and(|checks| checks.etcd_fails());
    let is_unexplained = alternates
        && !is_etcds
        && servers.all.iter().all(has_been_well)
        && fault_of(probe) != Some(FailureKind::Expired);
    let summary = match culprit.map(|server| server.name) {
        Some(name) => format!("the balancer still sends connections to {name}, which fails"),
        None if is_unexplained && !servers.seen_directly => {
            format!("some connections through {host} fail: {outcome}")
        }
        None if is_unexplained && cluster.clock - probe.started < Span::seconds(7) => {
            format!("the balancer sends some connections astray: {outcome}")
        }
        None => return None,
    };
    let (failures, all) = (failed.iter().filter(|one| **one).count(), failed.len());
    let impact = format!("{failures} of the last {all} new connections failed.");
    let finding = RULE
        .critical(summary)
        .subject("endpoint")
        .part(Part::Endpoint)
        .evidence([probe_evidence(host, probe)])
        .evidence(servers.direct_evidence())
        .impact(impact);
    Some(finding.next([Shell(cluster).curl_readyz(None)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failing_server_that_is_not_ejected_is_a_symptom_of_its_own() {
        let servers = || [ready(), unready("etcd"), ready()];
        let world = World::kubeadm()
            .probed_at(2, ready(), servers())
            .probed(unready("etcd"), servers());
        world
            .assert_root("etcd.member-unhealthy", "master-1")
            .assert_symptoms(&["endpoint.unready-in-pool"]);
    }

    #[test]
    fn a_server_that_is_ejected_in_time_is_no_fault_of_the_balancers() {
        World::kubeadm()
            .probed(ready(), [ready(), unready("shutdown"), ready()])
            .assert_healthy();
    }
}
