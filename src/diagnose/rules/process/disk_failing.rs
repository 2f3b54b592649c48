use crate::diagnose::rules::prelude::*;
use crate::{diagnose::facts::process::setting_named_in, model::machine::Filesystem};

static RULE: RuleId = RuleId("node.disk-failing");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process.fails_on(Sign::DiskFailing)?;
    // A container that writes where its manifest mounts nothing writable gets the same error from a sound disk.
    let is_its_own_line = process.host().is_none() || said.program() == Some(process.program);
    let may_be_a_volume =
        process.program.is_a_static_pod() && process.program != Program::Etcd && is_its_own_line;
    if may_be_a_volume
        && (process.host().is_none()
            || setting_named_in(process.settings.iter(), &said.message()).is_some())
    {
        return None;
    }
    let summary = format!("the disk fails under {}: {}", process.name(), said.reason());
    Some(finding(process.cluster, process.node, summary).quotes(process.cluster, &said))
}

pub fn measure(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let mut filesystems = host
        .folders()
        .into_iter()
        .filter_map(|folder| host.system().filesystem_of(folder));
    let read_only =
        filesystems.find(|filesystem| filesystem.is_read_only && filesystem.mount != "/run");
    let Filesystem { mount, device, .. } = read_only.filter(|_| host.down().next().is_some())?;
    let summary = format!("{mount} ({device}) on {} is mounted read-only", host.name());
    Some(finding(cluster, host.name(), summary).evidence([seen(
        host,
        "/proc/mounts",
        format!("{device} {mount} ro"),
    )]))
}

fn finding(cluster: &Cluster<'_>, node: &str, summary: String) -> Finding {
    let host = cluster.host(node);
    let kernel = host.and_then(|host| {
        host.saying(
            Program::Kernel,
            &["I/O error", "EXT4-fs error", "read-only", "XFS ("],
        )
    });
    RULE.warning(summary)
        .part(Part::Machine(node.to_owned()))
        .explains(Part::EtcdDisk(node.to_owned()))
        .evidence(kernel.map(|said| said.evidence()))
        .next(Shell(cluster).as_root_on(
            node,
            "journalctl -k -p warning -n 100 --no-pager",
            "What the kernel says of the disk.",
        ))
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
            .assert_cause("etcd.member-unhealthy", "node.disk-failing");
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
