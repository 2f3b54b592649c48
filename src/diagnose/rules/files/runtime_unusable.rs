use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.runtime-unusable");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, said) = host.failing_on(&["unknown service runtime.v1", "dial unix"])?;
    let is_away = host.is_down(Program::Runtime) && host.state(Program::Runtime) != RunState::Stuck;
    if program != Program::Kubelet || is_away {
        return None;
    }
    let disabled = host.setting(Program::Runtime, &["disabled_plugins"]);
    let finding = match disabled.filter(|setting| setting.value.contains("cri")) {
        _ if said.says(&["dial unix"]) => wrong_socket(host, &said),
        Some(setting) => cri_disabled(host, setting),
        None => cri_not_served(host, &said),
    };
    Some(finding.shown_by(host, &said))
}

fn unusable(host: &Host<'_>, why: &str) -> Finding {
    let summary = format!("{} {why}", subject(host, Program::Runtime));
    RULE.misconfigures(host, Program::Kubelet, summary)
}

fn wrong_socket(host: &Host<'_>, said: &Said<'_>) -> Finding {
    let (endpoint, reason) = (host.runtime_endpoint(), said.reason());
    let place = endpoint.map_or_else(|| "its configuration".to_owned(), Setting::place);
    let why = format!("runs, but not at the socket that the kubelet has from {place}: {reason}");
    let mut finding = unusable(host, &why);
    if let Some(setting) = endpoint {
        let edit = "Give the runtime's own socket".to_owned();
        finding = finding.blames_setting(host, setting).changes(setting, edit);
    }
    let socket = "unix:///run/containerd/containerd.sock";
    let is_containerd = host.runtime_name() == "containerd";
    finding.with("value", is_containerd.then_some(socket))
}

fn cri_disabled(host: &Host<'_>, setting: &Setting) -> Finding {
    let place = setting.place();
    let why = format!(
        "has its CRI plugin disabled, by {setting} at {place}, so the kubelet cannot start"
    );
    // That is all that a package's stock file has, so the machine's own settings are gone.
    let is_stock = host.machine.settings_of(Program::Runtime).count() == 1;
    let shared = (is_stock && host.is_control_plane()).then_some(&*setting.file);
    unusable(host, &why)
        .blames_setting(host, setting)
        .changes(setting, "Remove cri from disabled_plugins".to_owned())
        .with("is_cri_disabled", true)
        .with("shared", shared)
}

fn cri_not_served(host: &Host<'_>, said: &Said<'_>) -> Finding {
    let is_the_cause = |sample: &log::Sample| {
        sample.text.contains("failed to load plugin") && sample.text.contains("cri")
    };
    let log = host.machine.log(Program::Runtime);
    let failures = log.map_or_else(Vec::new, |log| host.said_in(log, is_the_cause));
    let reason = failures.first().unwrap_or(said).reason();
    let why = format!("does not serve the CRI API that the kubelet needs: {reason}");
    let edit =
        "Correct what keeps the CRI plugin from loading, or upgrade containerd to 1.6 or later";
    let finding = unusable(host, &why).next([host.show_log(Program::Runtime)]);
    finding.edits(Program::Runtime, "/etc/containerd/config.toml", edit.into())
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
