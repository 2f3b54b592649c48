use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("endpoint.unreachable-inside");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    // A call that only times out may have got through to a slow API.
    let all = accusations(cluster, |part, mode| {
        *part == Part::InsideEndpoint && mode != Mode::TimedOut
    });
    all.iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let has_one_caller = accusation
        .witnesses
        .iter()
        .map(|one| &one.object)
        .all_equal();
    // If only one add-on fails, it is that add-on's address that is wrong.
    let name = &accusation.witnesses[0].name;
    let is_the_control_plane = Operand::ELECTED
        .iter()
        .any(|one| name.starts_with(one.name));
    let is_shared = accusation.names().len() >= 2 || is_the_control_plane;
    if has_one_caller || !is_shared || !accusation.is_credible() {
        return None;
    }
    let mut complaints = accusation.witnesses[0].quote.complaints.iter();
    let address = complaints.find_map(|complaint| complaint.target.address())?;
    let (verb, who) = (accusation.mode.verb(), accusation.who());
    let summary = format!("the API's endpoint {address} {verb}, for {who}");
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .subject(format!("endpoint/{}", address.host))
        .needs(Need::out(Part::Endpoint))
        .needs(Need::out(Part::Api))
        .needs(Need::unwell(Part::Any(Class::ApiServer)))
        .needs(Need::unwell(Part::Etcd));
    Some(finding.next([accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn refused_at_the_endpoint() -> World {
        let error = "error retrieving resource lock: Get \"https://192.0.2.100:6443/apis/a\": \
             dial tcp 192.0.2.100:6443: connect: connection refused";
        World::kubeadm()
            .log(SCHEDULER, "master-0", error, 9)
            .log(SCHEDULER, "master-1", error, 9)
            .lease("kube-system", "kube-scheduler", "a", 9)
    }

    #[test]
    fn a_virtual_address_that_refuses_everyone_explains_the_lost_leader() {
        refused_at_the_endpoint()
            .assert_root("endpoint.unreachable-inside", "192.0.2.100:6443")
            .assert_cause("apiserver.no-leader", "endpoint.unreachable-inside");
    }

    #[test]
    fn a_crashing_api_server_is_the_better_explanation() {
        refused_at_the_endpoint()
            .crash(API_SERVER, "master-2", "panic: boom")
            .assert_root("apiserver.crash-loop", "master-2");
    }

    #[test]
    fn failed_calls_that_harm_nothing_are_no_finding() {
        refused_at_the_endpoint().leases_renewed(0).assert_quiet();
    }
}
