use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.cgroup-drivers-differ");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    // A setting that is not there counts as its default.
    if host.machine.is_partial {
        return None;
    }
    let kubelet = host.setting(Program::Kubelet, &["--cgroup-driver", "cgroupDriver"]);
    let runtime = host.setting(Program::Runtime, &["SystemdCgroup", "cgroup_manager"]);
    let driver = kubelet.map_or("cgroupfs", |setting| &setting.value);
    let uses_systemd = runtime.is_some_and(|own| matches!(&*own.value, "true" | "systemd"));
    // Without the setting, containerd does not use systemd.
    let is_known = kubelet.is_some() && (runtime.is_some() || host.runtime_name() == "containerd");
    let differ = is_known && uses_systemd != (driver == "systemd");
    let theirs = match runtime {
        Some(setting) => format!("has {setting} at {}", setting.place()),
        None => "does not set SystemdCgroup".to_owned(),
    };
    let other = subject(host, Program::Runtime);
    let summary = format!("the kubelet's cgroup driver is {driver}, but {other} {theirs}");
    let victims: Vec<_> = host.down().collect();
    let failure = host.failing_on(&["cgroup driver", "expected cgroupsPath to be of format"]);
    // A newer kubelet asks the runtime for its driver, so a difference alone is no fault.
    let finding = if let Some((program, said)) = failure {
        let finding = RULE.misconfigures(host, program, summary);
        finding.shown_by(host, &said)
    } else if differ
        && host.layout() == Layout::Kubeadm
        && victims.first()?.is_a_static_pod()
        && host.loses_its_sandboxes()
    {
        let part = Part::Configuration(Program::Runtime.name());
        let finding = RULE.stops(host, victims[0], part, summary);
        finding.inferred().takes_all_down(host, &victims)
    } else {
        return None;
    };
    let edit = format!(
        "Make the runtime's cgroup driver {driver}, which in containerd's runc is SystemdCgroup"
    );
    let finding = match runtime {
        Some(setting) if setting.name == "SystemdCgroup" => finding
            .changes(setting, edit)
            .with("value", (driver == "systemd").to_string()),
        Some(setting) => finding.changes(setting, edit).with("value", driver),
        None => finding.edits(Program::Runtime, "/etc/containerd/config.toml", edit),
    };
    let settings = runtime.into_iter().chain(kubelet);
    Some(finding.each(settings, |finding, own| finding.blames_setting(host, own)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn differing() -> Master {
        Master::kubeadm().edit("/etc/containerd/config.toml", "true", "false")
    }

    #[test]
    fn containers_that_are_stopped_without_an_error() {
        differing()
            .exits_on(
                "etcd",
                r#"{"level":"info","msg":"received signal; shutting down"}"#,
            )
            .backs_off("kube-scheduler")
            .backs_off("etcd")
            .assert_root("config.cgroup-drivers-differ", "config.toml:2")
            .assert_confidence(Confidence::Likely)
            .assert_cause("etcd.member-unhealthy", "config.cgroup-drivers-differ");
    }

    #[test]
    fn a_difference_that_does_no_harm_is_healthy() {
        differing().assert_quiet();
    }

    #[test]
    fn the_setting_may_be_in_a_drop_in() {
        Master::kubeadm()
            .rename(
                "/etc/containerd/config.toml",
                "/etc/containerd/conf.d/10-runc.toml",
            )
            .exits_on(
                "etcd",
                r#"{"level":"info","msg":"received signal; shutting down"}"#,
            )
            .backs_off("kube-scheduler")
            .backs_off("etcd")
            .diagnosed()
            .assert_none("config.cgroup-drivers-differ");
    }
}
