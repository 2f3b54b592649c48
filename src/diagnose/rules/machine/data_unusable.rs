use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "etcd.data-unusable",
    area: Area::Etcd,
    role: Role::Fault,
    step: Step::Etcd,
    title: "The datastore on a master cannot read its own files",
    meaning: "etcd's database, write-ahead log or snapshot is damaged, or k3s's SQLite file is. It \
              follows a power cut or a failing disk. No restart repairs it.",
    impact: None,
    recovery: "If the other members have quorum, replace this one. If it is the only one, restore a \
              backup. Keep a copy of the damaged folder either way.",
    decisions: &[],
    fixed_when: None,
    link: links::ETCD_RECOVERY,
    avoid: &[avoid::ETCD_DATA, avoid::RESET, avoid::RESTART_MASTERS],
    check: |cluster| on_each_machine(cluster, |host| check(cluster, host)),
};

fn check(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let said = host.damage_to_data()?;
    let folder = &host.data_folder();
    let store = if said.says(&["disk image", "not a database"]) {
        "SQLite"
    } else {
        "etcd"
    };
    let summary = format!(
        "the {store} data in {folder} on {} is corrupt: {}",
        host.name(),
        excerpt(&said)
    );
    Some(
        RULE.stops(
            host,
            said.speaker,
            Part::EtcdDisk(host.name().to_owned()),
            summary,
        )
        .takes_down(host, Program::Etcd)
        .subject(folder)
        .evidence([logged(host, &said).into_proof()])
        .next([host.show_log(said.speaker)])
        .next([host.command(
            "sudo ls -lR {}",
            &[folder],
            "Its files, with their sizes and dates.",
        )])
        .actions(match store {
            "etcd" => etcd::replace_member(cluster, host.name(), "It fails again on the same file"),
            _ => vec![etcd::restore_backup(
                cluster,
                host.name(),
                "It fails again on the same file",
            )],
        }),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_damaged_log_explains_the_api_server() {
        Master::kubeadm()
            .etcd_fails("walpb: crc mismatch")
            .assert_root("etcd.data-unusable", "/var/lib/etcd")
            .assert_cause("etcd.not-running", "etcd.data-unusable")
            .assert_cause("apiserver.not-running", "etcd.not-running");
    }

    #[test]
    fn sqlite_is_damaged_too() {
        Master::k3s()
            .service_fails(
                "k3s",
                "creating storage endpoint: database disk image is malformed",
            )
            .assert_root("etcd.data-unusable", "SQLite");
    }

    #[test]
    fn k0s_repeats_its_childs_words() {
        let line = |text: &str| {
            format!(
                r#"time="2026-06-01 11:59:00" level=info msg="{text}" component=etcd stream=stderr"#
            )
        };
        Master::k0s()
            .says(
                "k0s",
                &line("panic: freepages: failed to get all reachable pages"),
            )
            .assert_root("etcd.data-unusable", "/var/lib/k0s/etcd");
    }

    #[test]
    fn a_log_that_etcd_repaired_is_healthy() {
        Master::kubeadm()
            .says(
                "etcd",
                r#"{"level":"warn","msg":"repaired WAL","error":"wal: unexpected EOF"}"#,
            )
            .assert_quiet();
    }

    #[test]
    fn sound_data_is_not_called_corrupt() {
        for error in [
            "failed to open WAL: fileutil: file already locked",
            "failed to open database: timeout",
        ] {
            Master::kubeadm()
                .etcd_fails(error)
                .assert_root("etcd.not-running", error)
                .assert_never_advises("member remove");
        }
    }

    #[test]
    fn the_steps_name_the_folder_that_the_member_uses() {
        Master::kubeadm()
            .edit(
                ETCD_MANIFEST,
                "    - --listen",
                "    - --data-dir=/data/new\n    - --listen",
            )
            .edit(
                ETCD_MANIFEST,
                "mountPath: /etc/kubernetes/pki",
                "mountPath: /data",
            )
            .edit(
                ETCD_MANIFEST,
                "path: /etc/kubernetes/pki",
                "path: /srv/etcd",
            )
            .etcd_fails("walpb: crc mismatch")
            .assert_root("etcd.data-unusable", "/srv/etcd/new")
            .assert_advises("/srv/etcd/new/member aside")
            .assert_advises("copy /srv/etcd/new")
            .assert_never_advises("/var/lib/etcd/member");
    }
}
