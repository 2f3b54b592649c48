use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.cgroups-unusable",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "The kernel's cgroups do not suit the kubelet",
    meaning: "A controller that the kubelet needs is disabled, or the machine boots with a version \
              of cgroups that this release does not support. It often follows a new kernel or a \
              change of boot arguments.",
    impact: None,
    recovery: "Correct the kernel's boot arguments, and reboot that machine.",
    decisions: &[],
    fixed_when: None,
    link: links::CGROUPS,
    avoid: &[avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

const PHRASES: [&str; 9] = [
    "failed to find memory cgroup",
    "failed to find cpu",
    "failed to find pids cgroup",
    "using cgroup v1",
    "Cgroup subsystem not mounted",
    "missing required cgroups",
    "has some missing controllers",
    "mountpoint for cpu not found",
    "cgroup mountpoint does not exist",
];

fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, said) = host.failing_on(&PHRASES)?;
    let system = host.system();
    let mut summary = format!(
        "{} cannot use the kernel's cgroups: {}",
        subject(host, program),
        excerpt(&said)
    );
    let arguments = system.kernel_arguments.join(" ");
    if !arguments.is_empty() {
        summary += &format!("; the machine boots with {arguments}");
    }
    let edit = if said.says(&["cgroup v1"]) {
        "Boot with systemd.unified_cgroup_hierarchy=1. If that must wait, set \
         failCgroupV1 to false in the kubelet's configuration, which needs no \
         reboot."
    } else if said.says(&["memory"]) {
        "Add cgroup_enable=memory cgroup_memory=1 to the boot arguments: in cmdline.txt on a Raspberry Pi, and else in GRUB's."
    } else {
        "Remove each boot argument that disables a cgroup controller, or boot a kernel that has them all."
    };
    Some(
        RULE.stops(host, program, machine(host), summary)
            .next([host.command(
                "cat /proc/cmdline /sys/fs/cgroup/cgroup.controllers",
                &[],
                "The boot arguments, and the controllers that they leave.",
            )])
            .shown_by(host, &said)
            .evidence(system.disabled_cgroups.iter().map(|name| {
                seen(
                    host,
                    "cgroups",
                    format!("the {name} controller is disabled"),
                )
            }))
            .action(Action::manual("First", edit))
            .action(reboot(host, "Then")),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_disabled_controller_stops_k3s() {
        Master::k3s()
            .file("/proc/cmdline", "quiet cgroup_disable=memory")
            .service_fails("k3s", "failed to find memory cgroup (v2)")
            .assert_root("node.cgroups-unusable", "cgroup_disable=memory")
            .assert_cause("node.service-down", "node.cgroups-unusable");
    }

    #[test]
    fn a_new_kubelet_refuses_version_1() {
        Master::kubeadm().kubelet_fails("failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1").assert_root("node.cgroups-unusable", "cgroup v1");
    }

    #[test]
    fn an_argument_that_a_later_one_undoes_is_healthy() {
        Master::k3s()
            .file(
                "/proc/cmdline",
                "cgroup_disable=memory cgroup_enable=memory",
            )
            .assert_quiet();
    }
}
