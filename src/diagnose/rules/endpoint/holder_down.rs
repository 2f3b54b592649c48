use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.holder-down",
    area: Area::Endpoint,
    role: Role::Down,
    step: Step::Balancer,
    title: "The pods that hold the API's address are down",
    meaning: "kube-vip, keepalived or a balancer on the nodes announces the API's virtual address, \
              or passes its connections on. With none of them left, the API servers run but \
              nothing reaches them there.",
    impact: None,
    recovery: "Correct what its last words name; often the interface has been renamed. \
        Until then, give kubectl one master's address with --server, and the \
        API's name with --tls-server-name.",
    decisions: &[],
    fixed_when: None,
    link: links::LOAD_BALANCER,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    for_failing_workloads(cluster, finding)
}

fn finding(
    cluster: &Cluster<'_>,
    workload: &FailingWorkload<'_>,
    purpose: Purpose<'_>,
) -> Option<Finding> {
    let Purpose::ApiAddress = purpose else {
        return None;
    };
    let name = format!("{}, which holds the API's address,", workload.id.name);
    let finding = workload_down(
        cluster,
        &RULE,
        workload,
        &name,
        Severity::critical_if(workload.is_out()),
    )?;
    if !workload.is_out() {
        return Some(finding.impact(format!(
            "{} of {} pods can still hold the address.",
            workload.available, workload.wanted
        )));
    }
    let impact = "Clients that use the API's virtual address cannot reach it.".to_owned();
    Some(
        finding
            .breaks(Part::Endpoint)
            .breaks(Part::InsideEndpoint)
            .impact(impact),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn lost_on(nodes: &[&str]) -> World {
        nodes
            .iter()
            .fold(World::kubeadm().static_pods("kube-vip"), |world, node| {
                world.crashing(
                    &format!("kube-system/kube-vip-{node}"),
                    "Error: eth0 is not a valid interface",
                )
            })
    }

    #[test]
    fn the_last_holder_explains_the_dead_endpoint() {
        lost_on(&["master-0", "master-1", "master-2"])
            .probed(timed_out(), [ready(), ready(), ready()])
            .assert_root("endpoint.holder-down", "eth0")
            .assert_verdict(Verdict::Critical);
    }

    #[test]
    fn one_holder_of_three_is_a_warning() {
        lost_on(&["master-2"])
            .assert_root("endpoint.holder-down", "master-2")
            .assert_verdict(Verdict::Warning);
        lost_on(&[]).assert_quiet();
    }
}
