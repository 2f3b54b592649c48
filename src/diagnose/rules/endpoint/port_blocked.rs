use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.port-blocked",
    area: Area::Endpoint,
    role: Role::Fault,
    step: Step::Balancer,
    title: "Packets to the endpoint vanish",
    meaning: "Connections to the endpoint time out or find no route, while the API servers answer directly. A \
        firewall drops the port, or no machine holds the VIP.",
    impact: None,
    recovery: "Check firewall rules and security groups for the port, and which host holds the VIP.",
    decisions: &[
        Decision::change(
            "No machine holds the address",
            "Repair what announces it, such as keepalived or kube-vip.",
        ),
        Decision::change(
            "A machine holds it",
            "Open the port in the firewall or security group in front of it.",
        ),
    ],
    fixed_when: Some("/readyz answers ok through the endpoint."),
    link: links::LOAD_BALANCER,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |probe: &Probe| {
        let summary = format!(
            "connections to {} get no answer: its port is blocked, or nothing holds the address",
            endpoint_name(cluster, probe)
        );
        endpoint_at_fault(cluster, RULE.critical(summary), probe)
    };
    fault_of_the_path(cluster)
        .filter(|probe| is_silence(probe))
        .map(finding)
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_silent_endpoint_before_good_servers_is_a_blocked_port() {
        World::kubeadm()
            .probed(timed_out(), [ready(), ready(), ready()])
            .assert_root("endpoint.port-blocked", "blocked");
    }

    #[test]
    fn a_fault_that_has_passed_is_no_finding() {
        World::kubeadm()
            .probed_at(5, timed_out(), [ready(), ready(), ready()])
            .probed(ready(), [ready(), ready(), ready()])
            .assert_healthy();
    }
}
