use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.service-stopped");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    // A service that needs a failed one stops with it.
    let program = host
        .down()
        .next()
        .filter(|program| host.state(*program) == RunState::Stopped)?;
    let (name, unit) = host
        .unit(program)
        .filter(|_| host.failed_dependency(program).is_none())?;
    let summary = match unit.why_not_started() {
        Some(state) => format!(
            "{} is stopped, and its unit is {state}, so it does not start at boot",
            subject(host, program)
        ),
        None => format!(
            "{} is stopped, though it did not fail",
            subject(host, program)
        ),
    };
    let states: Vec<_> = [&unit.active, &unit.file_state]
        .into_iter()
        .flatten()
        .map(String::as_str)
        .collect();
    Some(
        RULE.misconfigures(host, program, summary)
            .evidence([seen(
                host,
                "systemctl",
                format!("{name}.service: {}", states.join(", ")),
            )])
            .next([host.show_state(program), host.show_log(program)]),
    )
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
