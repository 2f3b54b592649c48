use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.runtime-unusable");

pub fn check(host: &Host<'_>) -> Option<Finding> {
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
            said.reason()
        );
        RULE.misconfigures(host, program, summary)
            .each(endpoint, |finding, setting| {
                finding.blames_setting(host, setting)
            })
            .each(endpoint, |finding, setting| {
                finding.changes(setting, "Give the runtime's own socket".to_owned())
            })
            .with(
                "value",
                (host.runtime_name() == "containerd")
                    .then_some("unix:///run/containerd/containerd.sock"),
            )
    } else if let Some(setting) = disabled {
        let summary = format!(
            "{runtime} has its CRI plugin disabled, by {setting} at {}, so the kubelet cannot start",
            setting.place()
        );
        RULE.misconfigures(host, program, summary)
            .blames_setting(host, setting)
            .changes(setting, "Remove cri from disabled_plugins".to_owned())
            .with("is_cri_disabled", true)
            // That is all that a package's stock file has, so the machine's own settings are gone.
            .with(
                "shared",
                (host.machine.settings_of(Program::Runtime).count() == 1
                    && host.is_control_plane())
                .then_some(&*setting.file),
            )
    } else {
        let is_the_cause = |sample: &log::Sample| {
            sample.text.contains("failed to load plugin") && sample.text.contains("cri")
        };
        let failures = host
            .machine
            .log(Program::Runtime)
            .map(|log| host.said_in(log, is_the_cause))
            .unwrap_or_default();
        let reason = failures.first().unwrap_or(&said).reason();
        RULE.misconfigures(
            host,
            program,
            format!("{runtime} does not serve the CRI API that the kubelet needs: {reason}"),
        )
        .next([host.show_log(Program::Runtime)])
        .edits(
            Program::Runtime,
            "/etc/containerd/config.toml",
            "Correct what keeps the CRI plugin from loading, or upgrade containerd to 1.6 or later"
                .to_owned(),
        )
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
                "failed to run Kubelet: validate service connection: validate CRI v1 runtime API for \
                     endpoint \"unix:///var/run/containerd/containerd.sock\": rpc error: code = \
                     Unimplemented desc = unknown service runtime.v1.RuntimeService",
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
            .kubelet_fails("failed to run Kubelet: validate service connection: validate CRI v1 runtime API for \
                 endpoint \"unix:///run/containerd.sock\": rpc error: code = Unavailable desc = \
                 connection error: desc = \"transport: Error while dialing: dial unix \
                 /run/containerd.sock: connect: no such file or directory\"")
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
