use crate::diagnose::facts::process::setting_named_in;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.setting-refused");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    if process.state != RunState::Crashing {
        return None;
    }
    // The kubelet's word on why it cannot start a pod is not the program's own.
    let is_its_own =
        |said: &&Said<'_>| process.host().is_none() || said.program() == Some(process.program);
    let mut reasons = process.reasons.iter().filter(is_its_own);
    reasons.find_map(|said| refused(process, said))
}

fn refused(process: &Process<'_, '_>, said: &Said<'_>) -> Option<Finding> {
    let message = said.message();
    let setting = setting_named_in(process.settings.iter(), &message);
    let has_a_deeper_cause = (said.mode().is_some_and(Mode::is_no_fault_of_a_setting)
        && !said.has(Sign::DiskFailing))
        || said.has(Sign::FileUnreadable)
        || said.says(&["cgroup driver", "rpc error", "panic"]);
    let flag = setting.filter(|setting| setting.is_flag());
    let speaks_of_a_flag = if process.is_a_kube_program() {
        flag.is_some() || message.contains(" --") || message.starts_with("--")
    } else {
        // etcd and the services name their settings in many a line that is about something else.
        flag.is_some_and(|flag| message.contains(&flag.name))
    };
    if has_a_deeper_cause || !(said.has(Sign::SettingRefused) || speaks_of_a_flag) {
        return None;
    }
    let place = line_of_a_syntax_error(process, &message).or(setting.map(Setting::place));
    let culprit = setting.filter(|setting| place == Some(setting.place()));
    let what = match culprit {
        Some(setting) => &format!("{} at {}", setting.name, setting.place()),
        None => place.as_deref().unwrap_or("its configuration"),
    };
    let mut summary = format!("{process} refuses {what}: {}", said.reason());
    let is_a_file = |setting: &&Setting| {
        let mut ends = [".yaml", ".yml", ".json"].iter();
        setting.value.starts_with('/') && ends.any(|end| setting.value.ends_with(end))
    };
    let files = process.settings.iter().filter(is_a_file);
    let files = text::some_of(files.map(ToString::to_string), 3);
    if place.is_none() && message.contains("file") && !message.contains('/') && !files.is_empty() {
        summary += &format!("; it reads {files}");
    }
    let edit = match (&place, setting) {
        (_, Some(own @ Setting { name, value, .. }))
            if value.starts_with('/') && message.contains(value) =>
        {
            format!("Correct {value}, or remove {name} at {}", own.place())
        }
        (Some(place), _) => format!("Correct or remove the setting at {place}"),
        (None, _) => "Correct the setting that the message names".to_owned(),
    };
    let mut finding = process.misconfigured(&RULE, summary);
    finding = finding.each(setting, |finding, own| process.blames_setting(finding, own));
    if let Some(setting) = culprit {
        finding = finding.corrects(process, setting, &message, edit);
    } else if let Some((file, line)) = place.as_deref().and_then(|place| place.rsplit_once(':')) {
        let edited = finding.edits(process.program, file, edit);
        finding = edited.with("bad_line", line);
    }
    let finding = finding.with("is_kubelet_config", message.contains(KUBELET_CONFIG));
    Some(finding.quotes(process.cluster, said))
}

/// `yaml: line 7: …` or `config.toml: (7, 1): …` of a service's own file, which the message need not name.
fn line_of_a_syntax_error(process: &Process<'_, '_>, message: &str) -> Option<String> {
    let program = Some(process.program).filter(|program| !program.is_a_static_pod())?;
    let number = |lead| {
        text::between(message, lead, " ")?
            .trim_end_matches([':', ','])
            .parse()
            .ok()
    };
    let line: u32 = ["line ", "row ", ": ("].into_iter().find_map(number)?;
    let settings = process.settings.iter().filter(|own| own.program == program);
    let files: BTreeSet<_> = settings.map(|setting| setting.file.as_str()).collect();
    let named = files.iter().find(|file| message.contains(**file));
    let is_the_usual = |file: &&&str| file_name(file).starts_with("config.");
    let file = named.or(files.iter().find(is_the_usual))?;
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
            .assert_cause("apiserver.crash-loop", "config.setting-refused");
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
                "failed to run Kubelet: validate service connection: validate CRI v1 runtime API for \
                     endpoint \"unix:///run/containerd/containerd.sock\": rpc error: code = Unavailable desc = \
                     connection error: desc = \"transport: Error while dialing: dial unix \
                     /run/containerd/containerd.sock: connect: no such file or directory\"",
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

    #[test]
    fn containerd_may_give_the_line_and_the_column_in_brackets() {
        let words = "containerd: failed to load TOML: /etc/containerd/config.toml: (2, 5): was expecting token =";
        Master::kubeadm()
            .exits_on("containerd", words)
            .assert_root("config.setting-refused", "config.toml:2")
            .assert_advises("2s/^/#/");
    }
}
