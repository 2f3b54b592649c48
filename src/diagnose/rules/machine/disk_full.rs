use super::prelude::*;
use crate::model::machine::Filesystem;

pub static RULE: Rule = Rule {
    id: "node.disk-full",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "A master's disk is full",
    meaning: "A filesystem that etcd, the runtime or the kubelet writes on has no blocks or no \
              inodes left, or soon will not. etcd exits on a failed write, and no container can be \
              created.",
    impact: None,
    recovery: "Free space or grow the filesystem. Old logs and old backups are safe to delete.",
    decisions: &[],
    fixed_when: None,
    link: links::NODE_PRESSURE,
    avoid: &[avoid::ETCD_DATA, avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

const NEARLY_FULL_PERCENT: u8 = 95;
/// etcd allocates each file of its write-ahead log at once.
const WAL_FILE_BYTES: u64 = 64 << 20;

fn check(host: &Host<'_>) -> Option<Finding> {
    let victims: Vec<_> = host
        .down()
        .filter_map(|program| Some((program, complaint(host, program)?)))
        .collect();
    let folders = host
        .folders()
        .into_iter()
        .chain(["/"].into_iter().filter(|_| !victims.is_empty()));
    let filesystems = folders.filter_map(|folder| host.system().filesystem_of(folder));
    let fullest = filesystems.min_by_key(|filesystem| std::cmp::Reverse(fullness(filesystem)));
    let finding = match fullest.filter(|filesystem| fullness(filesystem) >= NEARLY_FULL_PERCENT) {
        Some(filesystem) => measured(host, filesystem, !victims.is_empty()),
        None => {
            let (program, said) = victims.first()?;
            RULE.warning(format!(
                "{} finds its disk full: {}",
                subject(host, *program),
                excerpt(said)
            ))
            .part(machine(host))
        }
    };
    Some(finding
        .each(victims, |finding, (program, said)| finding.takes_down(host, program).shown_by(host, &said))
        .next([host.command("df -h; df -i", &[], "The blocks and inodes that each filesystem has left.")])
        .action(host.change("If the journal is large", "Trim it.", "sudo journalctl --vacuum-size=200M", &[]))
        .action(Action::manual("Otherwise", "Delete old logs and backups, or grow the filesystem. Delete nothing in etcd's data folder."))
        .action(host.restart("If the containers are not back five minutes later", Program::Runtime)).avoid("Do not prune images unless this machine can pull them again: those of a \
            stopped control plane count as unused."))
}

fn complaint<'a>(host: &Host<'a>, program: Program) -> Option<Said<'a>> {
    let is_it = |said: &Said<'_>| Signature::DiskFull.is_in(said.line);
    host.reasons(program).chain(host.said(program)).find(is_it)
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
            .assert_root("node.disk-full", "/var on master-0 is 100% full")
            .assert_cause("etcd.not-running", "node.disk-full")
            .assert_cause("apiserver.not-running", "etcd.not-running");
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
            .assert_root("node.disk-full", "inodes");
    }

    #[test]
    fn a_full_disk_that_nothing_needs_is_healthy() {
        Master::kubeadm()
            .append(DISKS, "/dev/sr0 9000 9000 0 100% /media/cdrom")
            .assert_quiet();
    }
}
