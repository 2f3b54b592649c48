use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.disk-failing",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "A master's disk fails, or is read-only",
    meaning: "Writes fail with an I/O error, or the kernel has remounted the filesystem read-only \
              after one. The storage beneath the machine is the usual cause.",
    impact: None,
    recovery: "Repair the storage first. Copy etcd's data elsewhere, then check the filesystem \
              while it is unmounted.",
    decisions: &[],
    fixed_when: None,
    link: links::DEBUG_CLUSTER,
    avoid: &[avoid::ETCD_DATA, avoid::RESTART_MASTERS],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    let failure = host
        .failing_on(&[
            "read-only file system",
            "input/output error",
            "structure needs cleaning",
        ])
        .filter(|(program, said)| !is_of_a_volume(host, *program, said));
    let mut filesystems = host
        .folders()
        .into_iter()
        .filter_map(|folder| host.system().filesystem_of(folder));
    let read_only = filesystems.find(|filesystem| {
        filesystem.is_read_only && filesystem.mount != "/run" && host.down().next().is_some()
    });
    let summary = match (read_only, &failure) {
        (Some(filesystem), _) => format!(
            "{} ({}) on {} is mounted read-only",
            filesystem.mount,
            filesystem.device,
            host.name()
        ),
        (None, Some((program, said))) => format!(
            "the disk fails under {}: {}",
            subject(host, *program),
            excerpt(said)
        ),
        (None, None) => return None,
    };
    let kernel = host.saying(
        Program::Kernel,
        &["I/O error", "EXT4-fs error", "read-only", "XFS ("],
    );
    Some(RULE.warning(summary).part(machine(host)).explains(Part::EtcdDisk(host.name().to_owned()))
        .evidence(read_only.map(|filesystem| seen(host, "/proc/mounts", format!("{} {} ro", filesystem.device, filesystem.mount))))
        .each(failure, |finding, (program, said)| finding.takes_down(host, program).shown_by(host, &said))
        .evidence(kernel.map(|said| logged(host, &said)))
        .next([host.show_log(Program::Kernel)])
        .action(Action::manual("First", format!("Copy {} to another machine, while it can be read.", host.data_folder())))
        .action(Action::manual("Once the storage works", "Check the filesystem while it is unmounted, and boot again. Do not just remount it.")).action(Action::manual("If the disk cannot be repaired", "Replace the machine. Its etcd member must be replaced too, or restored from a backup if it was the only one.")))
}

/// A container that writes where its manifest mounts nothing writable gets the same error from a sound disk.
fn is_of_a_volume(host: &Host<'_>, program: Program, said: &Said<'_>) -> bool {
    program > Program::Etcd
        && said.speaker == program
        && host.setting_named_in(program, &said.message()).is_some()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_filesystem_that_the_kernel_remounted_is_named() {
        Master::kubeadm()
            .file("/proc/mounts", "/dev/sda1 / ext4 ro,relatime 0 0")
            .etcd_fails("open /var/lib/etcd/.touch: read-only file system")
            .assert_root("node.disk-failing", "/dev/sda1")
            .assert_cause("etcd.not-running", "node.disk-failing");
    }

    #[test]
    fn a_read_only_volume_is_a_fault_of_the_manifest() {
        Master::kubeadm()
            .flag("--audit-log-path=/etc/kubernetes/pki/audit.log")
            .exits_on(
                "kube-apiserver",
                "Error: open /etc/kubernetes/pki/audit.log: read-only file system",
            )
            .assert_root("config.setting-refused", "--audit-log-path");
    }

    #[test]
    fn a_read_only_root_is_healthy_while_all_runs() {
        Master::openshift()
            .file("/proc/mounts", "/dev/sda1 / xfs ro 0 0")
            .assert_quiet();
    }
}
