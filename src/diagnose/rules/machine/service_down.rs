use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.service-down",
    area: Area::Node,
    role: Role::Down,
    step: Step::Nodes,
    title: "The kubelet, the runtime or the distribution's service does not work",
    meaning: "It has failed, keeps restarting or does not get ready, as the machine itself shows. \
              Containers that already run carry on, but none is started again.",
    impact: None,
    recovery: "Read its last words, repair what they name, and restart it.",
    decisions: &[],
    fixed_when: None,
    link: links::DEBUG_CLUSTER,
    avoid: &[avoid::RESET, avoid::RESTART_MASTERS],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Vec<Finding> {
    let mut findings = Vec::from_iter(supervisor(host));
    findings.extend(
        [Program::Runtime, Program::Kubelet]
            .into_iter()
            .filter_map(|program| not_working(&RULE, host, program)),
    );
    findings
}

/// It starts the other programs, and then waits for them, so either side may be the cause.
fn supervisor(host: &Host<'_>) -> Option<Finding> {
    let finding = not_working(&RULE, host, Program::Supervisor)?;
    let node = || host.name().to_owned();
    if host.layout() == Layout::K3s {
        return Some(
            finding
                .impact(api_impact(host))
                .breaks(Part::ApiServer(node()))
                .breaks(Part::Kubelet(node()))
                .breaks(Part::EtcdMember(node())),
        );
    }
    if host.state(Program::Supervisor) == RunState::Stuck {
        return Some(finding.needs(Need::out(Part::EtcdMember(node()))));
    }
    let stopped = host.down().filter(|program| {
        *program != Program::Supervisor && host.state(*program) == RunState::Stopped
    });
    Some(
        finding
            .needs(Need::out(Part::EtcdMember(node())))
            .each(stopped, |finding, program| {
                finding.breaks(part_of(host, program))
            }),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn words_that_no_rule_knows_are_quoted() {
        Master::kubeadm()
            .kubelet_fails("the flux capacitor is cold")
            .assert_root("node.service-down", "flux capacitor")
            .assert_confidence(Confidence::Likely)
            .assert_cause("apiserver.not-running", "etcd.not-running");
    }

    #[test]
    fn rke2_waits_for_its_etcd() {
        Master::rke2()
            .unit("rke2-server", "activating start")
            .says(
                "rke2",
                r#"time="x" level=info msg="Waiting for etcd server to become available""#,
            )
            .etcd_fails("something new")
            .assert_root("etcd.not-running", "something new")
            .assert_cause("node.service-down", "etcd.not-running");
    }

    #[test]
    fn it_explains_the_node_that_the_api_calls_silent() {
        World::kubeadm()
            .node_down("master-0", 14)
            .with_machine(Master::kubeadm().kubelet_fails("the flux capacitor is cold"))
            .assert_root("node.service-down", "flux capacitor")
            .assert_cause("node.not-ready", "node.service-down");
    }

    #[test]
    fn every_distribution_is_healthy_while_all_runs() {
        for master in [
            Master::kubeadm(),
            Master::openshift(),
            Master::k3s(),
            Master::rke2(),
            Master::k0s(),
        ] {
            master.assert_quiet();
        }
    }
}
