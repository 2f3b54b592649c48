use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.service-stopped");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let program = host.down().next()?;
    // A service that needs a failed one stops with it.
    if host.state(program) != RunState::Stopped || host.failed_dependency(program).is_some() {
        return None;
    }
    let (name, unit) = host.unit(program)?;
    let detail = match unit.why_not_started() {
        Some(state) => &format!("and its unit is {state}, so it does not start at boot"),
        None => "though it did not fail",
    };
    let summary = format!("{} is stopped, {detail}", subject(host, program));
    let states = unit.active.iter().chain(&unit.file_state).join(", ");
    let stated = seen(host, "systemctl", format!("{name}.service: {states}"));
    let finding = RULE.misconfigures(host, program, summary);
    let next = [host.show_state(program), host.show_log(program)];
    Some(finding.evidence([stated]).next(next))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_kubelet_that_was_never_enabled() {
        Master::kubeadm()
            .edit(
                UNIT_FILES,
                "kubelet.service enabled",
                "kubelet.service disabled",
            )
            .stopped("kubelet")
            .stopped("kube-apiserver")
            .assert_root(
                "node.service-stopped",
                "kubelet on master-0 is stopped, and its unit is disabled",
            )
            .assert_cause("node.service-down", "node.service-stopped");
    }

    #[test]
    fn a_stopped_runtime_explains_the_kubelet() {
        Master::kubeadm().stopped("containerd").kubelet_fails(
            "failed to run Kubelet: validate service connection: validate CRI v1 runtime API for \
             endpoint \"unix:///run/containerd/containerd.sock\": rpc error: code = Unavailable desc = \
             connection error: desc = \"transport: Error while dialing: dial unix \
             /run/containerd/containerd.sock: connect: no such file or directory\"")
.assert_root("node.service-stopped", "containerd");
    }

    #[test]
    fn a_runtime_that_the_kubelet_does_not_use_may_be_off() {
        Master::kubeadm()
            .append(UNIT_FILES, "docker.service disabled")
            .assert_quiet();
    }
}
