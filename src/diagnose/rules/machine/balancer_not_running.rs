use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "endpoint.balancer-not-running",
    area: Area::Endpoint,
    role: Role::Down,
    step: Step::Balancer,
    title: "The load balancer on a master does not run",
    meaning: "kube-vip, keepalived or HAProxy has stopped or keeps failing on this machine. Unless \
              another master takes the address over, clients cannot reach the API servers.",
    impact: None,
    recovery: "Read its last words, and repair what they name.",
    decisions: &[],
    fixed_when: None,
    link: links::LOAD_BALANCER,
    avoid: &[avoid::RESTART_MASTERS],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    not_working(&RULE, host, Program::Balancer)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failed_unit_is_named() {
        Master::kubeadm()
            .append(
                "/sos_commands/systemd/systemctl_list-units_--all",
                "haproxy.service loaded failed failed",
            )
            .assert_root("endpoint.balancer-not-running", "haproxy");
    }

    #[test]
    fn a_balancer_that_is_only_installed_is_healthy() {
        Master::kubeadm()
            .append(UNIT_FILES, "haproxy.service disabled")
            .assert_quiet();
    }
}
