use std::cmp::Reverse;

use crate::diagnose::rules::prelude::*;
use crate::model::machine::Filesystem;

static RULE: RuleId = RuleId("node.pressure");

const NEARLY_FULL_PERCENT: u8 = 95;
/// etcd allocates each file of its write-ahead log at once.
const WAL_FILE_BYTES: u64 = 64 << 20;

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process.lines().find(|said| said.has(Sign::DiskFull));
    let said = said.filter(|_| process.host().is_some() || process.state == RunState::Crashing)?;
    let finding = RULE
        .warning(format!("{process} finds its disk full: {}", said.reason()))
        .part(process.machine())
        .explains(Part::EtcdDisk(process.node.to_owned()))
        .quotes(process.cluster, &said);
    Some(finding.each(process.host(), with_the_repair))
}

pub fn measure(host: &Host<'_>) -> Option<Finding> {
    let has_victims = host.down().any(|program| {
        let mut lines = host.reasons(program).chain(host.said(program));
        lines.any(|said| said.has(Sign::DiskFull))
    });
    let folders = host.folders().into_iter().chain(has_victims.then_some("/"));
    let disk = folders
        .filter_map(|folder| host.system().filesystem_of(folder))
        .min_by_key(|filesystem| Reverse(fullness(filesystem)))?;
    let mount = &*disk.mount;
    let percent = fullness(disk).filter(|percent| *percent >= NEARLY_FULL_PERCENT)?;
    let (state, largest) = if disk.inodes_used_percent > disk.used_percent {
        let largest = "sudo du -x --inodes -d 3 {} | sort -n | tail";
        (format!("has used {percent}% of its inodes"), largest)
    } else {
        let largest = "sudo du -xh -d 3 {} | sort -h | tail";
        (format!("is {percent}% full"), largest)
    };
    let measured = seen(host, "df", format!("{} at {mount} {state}", disk.device));
    let mut finding = RULE
        .warning(format!("the disk of {mount} on {host} {state}"))
        .with("mount", mount)
        .subject(mount)
        .evidence([measured])
        .next([host.command(largest, &[mount], "What fills it.")]);
    // A full disk may have kept the programs from logging that it is full.
    let lacks_bytes = disk.free_bytes.is_some_and(|free| free < WAL_FILE_BYTES);
    if has_victims || lacks_bytes || disk.free_inodes == Some(0) {
        finding = finding
            .part(machine(host))
            .explains(Part::EtcdDisk(host.name().to_owned()));
    }
    Some(with_the_repair(finding, host))
}

fn with_the_repair(finding: Finding, host: &Host<'_>) -> Finding {
    let why = "The blocks and inodes that each filesystem has left.";
    let warning = "Do not prune images unless this machine can pull them again: those of a \
        stopped control plane count as unused.";
    let free = host.command("df -h; df -i", &[], why);
    finding.next([free]).avoid(warning)
}

fn fullness(filesystem: &Filesystem) -> Option<u8> {
    filesystem.used_percent.max(filesystem.inodes_used_percent)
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
