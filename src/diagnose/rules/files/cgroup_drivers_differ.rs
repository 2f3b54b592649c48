use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.cgroup-drivers-differ");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    // A setting that is not there counts as its default.
    let machine = Some(host.machine).filter(|machine| !machine.is_partial)?;
    let kubelet = ["--cgroup-driver", "cgroupDriver"]
        .into_iter()
        .find_map(|name| machine.setting(Program::Kubelet, name));
    let runtime = ["SystemdCgroup", "cgroup_manager"]
        .into_iter()
        .find_map(|name| machine.setting(Program::Runtime, name));
    let failure = host.failing_on(&["cgroup driver", "expected cgroupsPath to be of format"]);
    let driver = kubelet.map_or("cgroupfs", |setting| &setting.value);
    let runtime_uses_systemd =
        runtime.is_some_and(|setting| matches!(setting.value.as_str(), "true" | "systemd"));
    // Without the setting, containerd does not use systemd.
    let is_known = kubelet.is_some() && (runtime.is_some() || host.runtime_name() == "containerd");
    let differ = is_known
        && runtime_uses_systemd != (driver == "systemd")
        && host.layout() == Layout::Kubeadm;
    // A newer kubelet asks the runtime for its driver, so a difference alone is no fault.
    let victims: Vec<_> = host.down().collect();
    let finding = match failure {
        Some((program, said)) => RULE
            .misconfigures(host, program, summary(host, driver, runtime))
            .shown_by(host, &said),
        None if differ && victims.first()?.is_a_static_pod() && host.loses_its_sandboxes() => RULE
            .stops(
                host,
                victims[0],
                Part::Configuration(Program::Runtime.name()),
                summary(host, driver, runtime),
            )
            .inferred()
            .each(victims, |finding, program| {
                finding.takes_down(host, program)
            }),
        None => return None,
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
    Some(
        finding.each(runtime.into_iter().chain(kubelet), |finding, setting| {
            finding.blames_setting(host, setting)
        }),
    )
}

fn summary(host: &Host<'_>, driver: &str, runtime: Option<&Setting>) -> String {
    let theirs = runtime.map_or_else(
        || "does not set SystemdCgroup".to_owned(),
        |setting| format!("has {setting} at {}", setting.place()),
    );
    format!(
        "the kubelet's cgroup driver is {driver}, but {} {theirs}",
        subject(host, Program::Runtime)
    )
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
