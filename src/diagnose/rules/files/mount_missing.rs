use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.mount-missing");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let folders = host.folders();
    let is_needed = |mount: &str| {
        let overlaps = |folder: &&str| {
            is_within(folder, mount) || is_within(mount, folder) && *folder != "/run"
        };
        mount != "/" && mount.starts_with('/') && folders.iter().any(overlaps)
    };
    let mut automatic = host.system().fstab.iter().filter(|one| one.is_automatic);
    let entry = automatic.find(|one| one.is_mounted == Some(false) && is_needed(&one.mount))?;
    let (mount, device) = (&*entry.mount, &entry.device);
    let place = format!("/etc/fstab:{}", entry.line);
    let summary = format!("{mount} is not mounted on {host}, though {place} puts {device} there");
    let why = "Whether the disk is attached, and under which UUID.";
    let holds_etcd = is_within(folders.first()?, mount) && host.is_control_plane();
    let mut finding = RULE
        .finding(Severity::critical_if(holds_etcd), summary)
        .part(machine(host))
        .subject(mount)
        .evidence([seen(host, &place, format!("{device} {mount}"))])
        .next([host.command("lsblk -f", &[], why)]);
    if holds_etcd {
        finding = finding
            .takes_down(host, Program::Etcd)
            .explains(Part::EtcdDisk(host.name().to_owned()));
    }
    Some(finding.with("mount", mount))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn with_an_etcd_disk() -> Master {
        Master::kubeadm().file(
            "/etc/fstab",
            "/dev/sda1 / ext4 defaults 0 1\n/dev/sdb /var/lib/etcd xfs nofail 0 2",
        )
    }

    #[test]
    fn an_empty_folder_is_not_blamed_on_etcd() {
        with_an_etcd_disk()
            .etcd_fails("member 8e9e05c52164694d has already been bootstrapped")
            .assert_root("node.mount-missing", "/etc/fstab:2")
            .assert_cause("etcd.member-refused", "node.mount-missing");
    }

    #[test]
    fn a_mounted_disk_is_healthy() {
        with_an_etcd_disk()
            .append(DISKS, "/dev/sdb 100 10 9000000 10% /var/lib/etcd")
            .assert_quiet();
    }
}
