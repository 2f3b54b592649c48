use crate::diagnose::rules::prelude::*;
use crate::model::machine::Filesystem;

static RULE: RuleId = RuleId("node.pressure");

const NEARLY_FULL_PERCENT: u8 = 95;
/// etcd allocates each file of its write-ahead log at once.
const WAL_FILE_BYTES: u64 = 64 << 20;

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process.lines().find(|said| said.has(Sign::DiskFull));
    let said = said.filter(|_| process.host().is_some() || process.state == RunState::Crashing)?;
    let finding = RULE.warning(format!(
        "{} finds its disk full: {}",
        process.name(),
        said.reason()
    ));
    let finding = finding
        .part(process.machine())
        .explains(Part::EtcdDisk(process.node.to_owned()));
    let finding = finding.quotes(process.cluster, &said);
    Some(finding.each(process.host(), with_the_repair))
}

pub fn measure(host: &Host<'_>) -> Option<Finding> {
    let complains = |program| {
        host.reasons(program)
            .chain(host.said(program))
            .any(|said| said.has(Sign::DiskFull))
    };
    let has_victims = host.down().any(complains);
    let folders = host.folders().into_iter().chain(has_victims.then_some("/"));
    let filesystems = folders.filter_map(|folder| host.system().filesystem_of(folder));
    let fullest = filesystems.min_by_key(|filesystem| std::cmp::Reverse(fullness(filesystem)));
    let fullest = fullest.filter(|filesystem| fullness(filesystem) >= NEARLY_FULL_PERCENT)?;
    Some(with_the_repair(measured(host, fullest, has_victims), host))
}

fn with_the_repair(finding: Finding, host: &Host<'_>) -> Finding {
    finding
        .next([host.command(
            "df -h; df -i",
            &[],
            "The blocks and inodes that each filesystem has left.",
        )])
        .avoid(
            "Do not prune images unless this machine can pull them again: those of a \
             stopped control plane count as unused.",
        )
}

fn fullness(filesystem: &Filesystem) -> u8 {
    filesystem
        .used_percent
        .max(filesystem.inodes_used_percent)
        .unwrap_or(0)
}

fn measured(host: &Host<'_>, filesystem: &Filesystem, has_victims: bool) -> Finding {
    let (mount, percent) = (&filesystem.mount, fullness(filesystem));
    let lacks_inodes = filesystem.inodes_used_percent > filesystem.used_percent;
    let (state, largest) = if lacks_inodes {
        (
            format!("has used {percent}% of its inodes"),
            "sudo du -x --inodes -d 3 {} | sort -n | tail",
        )
    } else {
        (
            format!("is {percent}% full"),
            "sudo du -xh -d 3 {} | sort -h | tail",
        )
    };
    let finding = RULE
        .warning(format!("the disk of {mount} on {} {state}", host.name()))
        .with("mount", &**mount)
        .subject(mount)
        .evidence([seen(
            host,
            "df",
            format!("{} at {mount} {state}", filesystem.device),
        )])
        .next([host.command(largest, &[mount], "What fills it.")]);
    // A full disk may have kept the programs from logging that it is full.
    let is_exhausted = filesystem
        .free_bytes
        .is_some_and(|free| free < WAL_FILE_BYTES)
        || filesystem.free_inodes == Some(0);
    if has_victims || is_exhausted {
        return finding
            .part(machine(host))
            .explains(Part::EtcdDisk(host.name().to_owned()));
    }
    finding
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_full_disk_explains_etcd_and_the_api_server() {
        Master::kubeadm()
            .append(DISKS, "/dev/sdb 9000 9000 0 100% /var")
            .etcd_fails("write /var/lib/etcd/member/wal/0.tmp: no space left on device")
            .assert_root("node.pressure", "/var on master-0 is 100% full")
            .assert_cause("etcd.member-unhealthy", "node.pressure")
            .assert_cause("apiserver.crash-loop", "etcd.member-unhealthy");
    }

    #[test]
    fn inodes_run_out_too() {
        Master::kubeadm()
            .file(
                "/sos_commands/filesys/df_-lPi",
                "Filesystem Inodes IUsed IFree IUse% Mounted on\n/dev/sda1 9 9 0 100% /",
            )
            .cannot_start(
                "kube-apiserver",
                "mkdir /var/lib/containerd/x: no space left on device",
            )
            .assert_root("node.pressure", "inodes");
    }

    #[test]
    fn a_full_disk_that_nothing_needs_is_healthy() {
        Master::kubeadm()
            .append(DISKS, "/dev/sr0 9000 9000 0 100% /media/cdrom")
            .assert_quiet();
    }
}
