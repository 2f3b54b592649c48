use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.setting-refused",
    area: Area::Config,
    role: Role::Fault,
    step: Step::ApiServers,
    title: "A program on a master refuses its configuration",
    meaning: "It exits on a flag, a feature gate, an admission plugin or a configuration file. The \
              setting is mistyped, or the new version no longer has it.",
    impact: None,
    recovery: "Correct or remove the setting at the line that is named.",
    decisions: &[],
    fixed_when: None,
    link: links::KUBEADM_RECONFIGURE,
    avoid: &[avoid::MANIFESTS, avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

/// How flag parsers, validators and decoders refuse.
const REFUSALS: [&str; 31] = [
    "unknown flag",
    "unknown shorthand flag",
    "flag provided but not defined",
    "flag needs an argument",
    "bad flag syntax",
    "invalid argument \"",
    "invalid argument \\\"",
    "invalid value",
    "invalid boolean",
    "Invalid value",
    "Unsupported value",
    "Required value",
    "feature gate",
    "is unknown",
    "unknown admission plugin",
    "unknown field",
    "unknown command",
    "does not take any arguments",
    "is not a valid",
    "failed to verify flags",
    "invalid configuration",
    "failed to validate kubelet",
    "yaml: ",
    "toml: ",
    "TOML",
    "cannot unmarshal",
    "no kind ",
    "error while parsing",
    "failed to decode",
    "must be specified",
    "Incorrect Usage",
];

fn check(host: &Host<'_>) -> Option<Finding> {
    host.down()
        .filter(|program| host.state(*program) == RunState::Crashing)
        .find_map(|program| refused(host, program))
}

fn refused(host: &Host<'_>, program: Program) -> Option<Finding> {
    let said = host
        .last_words(program)
        .filter(|said| said.speaker == program)?;
    let message = said.message();
    let setting = host.setting_named_in(program, &message);
    let is_of_something_else = said.says(&UNUSABLE_PEM)
        || said.says(&[
            NO_SUCH_FILE,
            "is a directory",
            "permission denied",
            "cgroup v1",
            "with swap on",
            "cgroup driver",
            "kernel flag",
            "kernel parameter",
            "tcp ",
            "rpc error",
            "dial unix",
            "no space left",
            "input/output error",
            "x509: ",
            "deadline exceeded",
            "panic",
        ]);
    let names_a_flag = setting.is_some_and(|setting| {
        setting.is_flag() && program > Program::Etcd
            || message.contains(&setting.name) && setting.is_flag()
    });
    if is_of_something_else || !(said.says(&REFUSALS) || names_a_flag) {
        return None;
    }
    let place = line_of_a_syntax_error(host, program, &message).or(setting.map(Setting::place));
    let summary = match (&place, setting) {
        (Some(place), Some(setting)) if *place == setting.place() => format!(
            "{} refuses {} at {place}: {}",
            subject(host, program),
            setting.name,
            excerpt(&said)
        ),
        (Some(place), _) => format!(
            "{} refuses {place}: {}",
            subject(host, program),
            excerpt(&said)
        ),
        (None, _) => format!(
            "{} refuses its configuration: {}",
            subject(host, program),
            excerpt(&said)
        ),
    };
    let edit = match (&place, setting) {
        (_, Some(setting))
            if setting.value.starts_with('/') && message.contains(&setting.value) =>
        {
            format!(
                "Correct {}, or remove {} at {}",
                setting.value,
                setting.name,
                setting.place()
            )
        }
        (Some(place), _) => format!("Correct or remove the setting at {place}"),
        (None, _) => "Correct the setting that the message names".to_owned(),
    };
    Some(
        RULE.misconfigures(host, program, summary)
            .each(setting, |finding, setting| {
                finding.blames_setting(host, setting)
            })
            .shown_by(host, &said)
            .actions(host.edit(program, &edit)),
    )
}

/// `yaml: line 7: …` of a service's own file, which the message need not name.
fn line_of_a_syntax_error(host: &Host<'_>, program: Program, message: &str) -> Option<String> {
    let after =
        text::between(message, "line ", " ").or_else(|| text::between(message, "row ", " "))?;
    let line: u32 = after
        .trim_end_matches([':', ','])
        .parse()
        .ok()
        .filter(|_| program < Program::Etcd)?;
    let files: BTreeSet<_> = host
        .machine
        .settings_of(program)
        .map(|setting| setting.file.as_str())
        .collect();
    let named = files.iter().find(|file| message.contains(**file));
    let file = named.or_else(|| {
        files
            .iter()
            .find(|file| file_name(file).starts_with("config."))
    })?;
    Some(format!("{file}:{line}"))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_mistyped_flag_has_its_line() {
        Master::kubeadm()
            .flag("--profilling=false")
            .exits_on("kube-apiserver", "Error: unknown flag: --profilling")
            .assert_root(
                "config.setting-refused",
                "--profilling at /etc/kubernetes/manifests/kube-apiserver.yaml:10",
            )
            .assert_cause("apiserver.not-running", "config.setting-refused");
    }

    #[test]
    fn a_flag_that_the_new_kubelet_has_lost() {
        Master::kubeadm()
            .file(
                "/var/lib/kubelet/kubeadm-flags.env",
                "KUBELET_KUBEADM_ARGS=\"--network-plugin=cni\"",
            )
            .kubelet_fails("failed to parse kubelet flag: unknown flag: --network-plugin")
            .assert_root("config.setting-refused", "kubeadm-flags.env:1");
    }

    #[test]
    fn a_syntax_error_of_the_runtime_explains_the_kubelet() {
        Master::kubeadm()
            .exits_on(
                "containerd",
                "containerd: failed to load TOML: /etc/containerd/config.toml: line 2: bad key",
            )
            .kubelet_fails(
                "failed to run Kubelet: validate service connection: validate CRI v1 runtime API for endpoint \"unix:///run/containerd/containerd.sock\": rpc error: code = Unavailable desc = connection error: desc = \"transport: Error while dialing: dial unix /run/containerd/containerd.sock: connect: no such file or directory\"",
            )
            .assert_root("config.setting-refused", "config.toml:2");
    }

    #[test]
    fn on_k3s_the_line_is_in_its_own_file() {
        Master::k3s()
            .append(
                "/etc/rancher/k3s/config.yaml",
                "kube-apiserver-arg:\n- insecure-port=0",
            )
            .exits_on("k3s", "Error: unknown flag: --insecure-port")
            .assert_root("config.setting-refused", "k3s/config.yaml:3");
    }

    #[test]
    fn a_deprecated_flag_is_healthy() {
        Master::kubeadm()
            .says(
                "kubelet",
                "Flag --pod-infra-container-image has been deprecated, and is an invalid value",
            )
            .assert_quiet();
    }
}
