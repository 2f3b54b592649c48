use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.dependency-failed");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let program = host.down().next()?;
    let (name, unit) = host.failed_dependency(program)?;
    let state = if unit.has_failed() {
        "has failed"
    } else {
        "does not finish starting"
    };
    let victim = subject(host, program);
    let summary = format!("{victim} does not start, because the unit {name} {state}");
    let why = "Why that unit does not come up.";
    let journal = host.command("sudo journalctl -b -u {} -n 100 --no-pager", &[name], why);
    let finding = RULE
        .stops(host, program, machine(host), summary)
        .subject(name)
        .evidence([seen(host, "systemctl", format!("{name} {state}"))]);
    Some(finding.next([journal]).with("dependency", name))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn with_failed(unit: &str) -> Master {
        Master::openshift().append(
            "/sos_commands/systemd/systemctl_list-units_--all",
            &format!("{unit}.service loaded failed failed"),
        )
    }

    #[test]
    fn the_bridge_comes_before_the_runtime() {
        with_failed("ovs-configuration")
            .stopped("crio")
            .stopped("kubelet")
            .stopped("etcd")
            .assert_root("node.dependency-failed", "ovs-configuration")
            .assert_cause("node.service-down", "node.dependency-failed");
    }

    #[test]
    fn an_unrelated_unit_is_not_blamed() {
        with_failed("dnf-makecache")
            .stopped("kubelet")
            .assert_root("node.service-stopped", "kubelet");
    }

    #[test]
    fn a_failure_that_stops_nothing_is_healthy() {
        with_failed("ovs-configuration").assert_quiet();
    }
}
