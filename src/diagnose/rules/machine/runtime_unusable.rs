use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.runtime-unusable",
    area: Area::Config,
    role: Role::Fault,
    step: Step::Nodes,
    title: "The runtime runs, but does not serve the kubelet",
    meaning: "containerd's CRI plugin is disabled or failed to load, the runtime is too old for \
              this kubelet, or the kubelet is given a socket that nothing listens on. Docker's \
              containerd package ships a configuration that disables CRI.",
    impact: None,
    recovery: "Enable the CRI plugin, upgrade the runtime, or correct the kubelet's endpoint.",
    decisions: &[],
    fixed_when: None,
    link: links::RUNTIMES,
    avoid: &[avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    if host.is_down(Program::Runtime) && host.state(Program::Runtime) != RunState::Stuck {
        return None;
    }
    let (program, said) = host
        .failing_on(&["unknown service runtime.v1", "dial unix"])
        .filter(|(program, _)| *program == Program::Kubelet)?;
    let runtime = subject(host, Program::Runtime);
    let disabled = host
        .machine
        .setting(Program::Runtime, "disabled_plugins")
        .filter(|setting| setting.value.contains("cri"));
    let finding = if said.says(&["dial unix"]) {
        let endpoint = host.runtime_endpoint();
        let place = endpoint.map_or_else(|| "its configuration".to_owned(), Setting::place);
        let summary = format!(
            "{runtime} runs, but not at the socket that the kubelet has from {place}: {}",
            excerpt(&said)
        );
        RULE.misconfigures(host, program, summary)
            .each(endpoint, |finding, setting| {
                finding.blames_setting(host, setting)
            })
            .actions(host.edit(
                program,
                &format!("Give the runtime's own socket in {place}"),
            ))
    } else if let Some(setting) = disabled {
        let summary = format!(
            "{runtime} has its CRI plugin disabled, by {setting} at {}, so the kubelet cannot start",
            setting.place()
        );
        RULE.misconfigures(host, program, summary)
            .blames_setting(host, setting)
            .actions(host.edit(
                Program::Runtime,
                &format!(
                    "Remove cri from {}. If the kubelet's cgroupDriver is systemd, also set \
                     SystemdCgroup = true",
                    setting.place()
                ),
            ))
    } else {
        let failure = host.machine.log(Program::Runtime).and_then(|log| {
            log.lines
                .iter()
                .rfind(|line| line.says(&["failed to load plugin"]) && line.says(&["cri"]))
        });
        let reason = failure.map_or_else(
            || excerpt(&said),
            |line| text::brief(&crate::model::machine::message(&line.text), 200),
        );
        RULE.misconfigures(
            host,
            program,
            format!("{runtime} does not serve the CRI API that the kubelet needs: {reason}"),
        )
        .next([host.show_log(Program::Runtime)])
        .actions(host.edit(
            Program::Runtime,
            "Correct what keeps the CRI plugin from loading, or upgrade containerd to 1.6 or later",
        ))
    };
    Some(finding.shown_by(host, &said))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_package_disables_the_plugin() {
        Master::kubeadm()
            .file(
                "/etc/containerd/config.toml",
                "disabled_plugins = [\"cri\"]",
            )
            .kubelet_fails(
                "failed to run Kubelet: validate service connection: validate CRI v1 runtime API for endpoint \"unix:///var/run/containerd/containerd.sock\": rpc error: code = Unimplemented desc = unknown service runtime.v1.RuntimeService",
            )
            .assert_root("config.runtime-unusable", "config.toml:1")
            .assert_cause("node.service-down", "config.runtime-unusable");
    }

    #[test]
    fn a_socket_that_is_mistyped() {
        Master::kubeadm()
            .append(
                KUBELET_CONFIG,
                "containerRuntimeEndpoint: unix:///run/containerd.sock",
            )
            .kubelet_fails("failed to run Kubelet: validate service connection: validate CRI v1 runtime API for endpoint \"unix:///run/containerd.sock\": rpc error: code = Unavailable desc = connection error: desc = \"transport: Error while dialing: dial unix /run/containerd.sock: connect: no such file or directory\"")
            .assert_root("config.runtime-unusable", "config.yaml:4");
    }

    #[test]
    fn other_plugins_may_be_disabled() {
        Master::kubeadm()
            .append(
                "/etc/containerd/config.toml",
                "disabled_plugins = [\"zfs\"]",
            )
            .assert_quiet();
    }
}
