use crate::diagnose::rules::prelude::*;
use crate::{diagnose::facts::process::setting_named_in, model::machine::Filesystem};

static RULE: RuleId = RuleId("node.disk-failing");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process.fails_on(Sign::DiskFailing)?;
    let names_a_setting = said.program() == Some(process.program)
        && setting_named_in(process.settings.iter(), &said.message()).is_some();
    // A container that writes where its manifest mounts nothing writable gets the same error from a sound disk.
    if process.is_a_kube_program() && (process.host().is_none() || names_a_setting) {
        return None;
    }
    let summary = format!("the disk fails under {process}: {}", said.reason());
    Some(finding(process.cluster, process.node, summary).quotes(process.cluster, &said))
}

pub fn measure(cluster: &Cluster<'_>) -> Vec<Finding> {
    on_each_machine(cluster, |host| {
        let folders = host.folders().into_iter();
        let mut filesystems = folders.filter_map(|folder| host.system().filesystem_of(folder));
        let read_only = filesystems.find(|one| one.is_read_only && one.mount != "/run");
        let Filesystem { mount, device, .. } =
            read_only.filter(|_| host.down().next().is_some())?;
        let summary = format!("{mount} ({device}) on {host} is mounted read-only");
        let mounted = seen(host, "/proc/mounts", format!("{device} {mount} ro"));
        Some(finding(cluster, host.name(), summary).evidence([mounted]))
    })
}

fn finding(cluster: &Cluster<'_>, node: &str, summary: String) -> Finding {
    let errors = ["I/O error", "EXT4-fs error", "read-only", "XFS ("];
    let host = cluster.host(node);
    let kernel = host.and_then(|host| host.saying(Program::Kernel, &errors));
    let journal = "journalctl -k -p warning -n 100 --no-pager";
    RULE.warning(summary)
        .part(Part::Machine(node.to_owned()))
        .explains(Part::EtcdDisk(node.to_owned()))
        .evidence(kernel.map(|said| said.evidence()))
        .next(Shell(cluster).as_root_on(node, journal, "What the kernel says of the disk."))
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
