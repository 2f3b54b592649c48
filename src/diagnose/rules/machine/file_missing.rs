use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.file-missing",
    area: Area::Config,
    role: Role::Fault,
    step: Step::ApiServers,
    title: "A file that the control plane needs is missing or unreadable",
    meaning: "A key, a certificate, a kubeconfig or a configuration file is not there, is a \
              folder, or may not be read. A volume of the type DirectoryOrCreate leaves a folder \
              where a file was meant.",
    impact: None,
    recovery: "Put the file back from a backup, or correct the path, its owner or its \
        SELinux label.",
    decisions: &[],
    fixed_when: None,
    link: links::PKI,
    avoid: &[avoid::RESET, avoid::CERTIFICATES],
    check: |cluster| on_each_machine(cluster, check),
};

/// How an error ends, what that means of the file, and its repair.
const TROUBLES: [(&str, &str, &str); 5] = [
    (NO_SUCH_FILE, "does not exist", PUT_BACK),
    (
        "is not a file",
        "does not exist, or is not a file",
        PUT_BACK,
    ),
    (
        "is not a directory",
        "does not exist, or is not a folder",
        PUT_BACK,
    ),
    (
        "is a directory",
        "is a folder",
        "Remove the empty folder, put the file there, and give its volume the type File.",
    ),
    (
        "permission denied",
        "is denied to it",
        "Correct its owner and mode. If SELinux enforces, `restorecon -R` repairs its label.",
    ),
];
const PUT_BACK: &str = "Put it back from a backup, or correct the path. A CA and the service \
    accounts' keys can be copied from another master, and must not be made \
    anew. Other certificates belong to one master.";

fn check(host: &Host<'_>) -> Option<Finding> {
    host.down().find_map(|program| {
        host.reasons(program)
            .find_map(|said| unreadable(host, program, said))
    })
}

fn unreadable<'a>(host: &Host<'a>, program: Program, mut said: Said<'a>) -> Option<Finding> {
    // The kubelet turns to its bootstrap file only when its own kubeconfig is of no use.
    if said.says(&["bootstrap-kubelet.conf"]) {
        if host.has_expired_kubelet_certificate() {
            return None;
        }
        said = host
            .saying(program, &["existing bootstrap client config"])
            .filter(|said| said.says(&[NO_SUCH_FILE]))
            .unwrap_or(said);
    }
    let (phrase, state, repair) = TROUBLES
        .into_iter()
        .find(|(phrase, ..)| said.says(&[phrase]))?;
    let seen_as = said.path_before(phrase)?;
    let is_transient = ["/proc", "/sys", "/run/containerd", "/var/run"]
        .iter()
        .any(|folder| is_within(&seen_as, folder));
    let is_etcds = host
        .folders_of(Program::Etcd)
        .iter()
        .any(|folder| is_within(&seen_as, folder))
        && phrase == NO_SUCH_FILE;
    if is_transient
        || is_etcds
        || said.says(&["dial unix", "symbol lookup"])
        || host.unmounted(program, &seen_as).is_some()
    {
        return None;
    }
    let setting = host
        .machine
        .settings_of(program)
        .find(|setting| setting.value == seen_as);
    let path = setting
        .and_then(|setting| host.host_path(setting))
        .unwrap_or(seen_as);
    let mut summary = format!("{} needs {path}, which {state}", subject(host, program));
    if let Some(setting) = setting {
        summary += &format!(" ({} at {})", setting.name, setting.place());
    } else if path.ends_with("bootstrap-kubelet.conf") {
        summary += "; it asks for that only because /etc/kubernetes/kubelet.conf or its client certificate is missing or unusable";
    }
    // The bootstrap file is deleted once a node has joined, and its token has long expired.
    let repair = if path.ends_with("bootstrap-kubelet.conf") {
        renew_the_kubelets(host)
    } else {
        vec![
            Action::manual("First", repair),
            host.restart("If it is not back five minutes later", program),
        ]
    };
    Some(
        RULE.misconfigures(host, program, summary)
            .subject(&path)
            .next([host.command(
                "sudo ls -ldZ {}",
                &[&path],
                "Whether it exists, and its owner, mode and label.",
            )])
            .shown_by(host, &said)
            .evidence(setting.map(|setting| stated(host, setting)))
            .actions(repair),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_file_in_a_mounted_folder_is_gone() {
        Master::kubeadm()
            .exits_on(
                "kube-apiserver",
                "Error: open /etc/kubernetes/pki/ca.crt: no such file or directory",
            )
            .assert_root("config.file-missing", "--client-ca-file at")
            .assert_cause("apiserver.not-running", "config.file-missing");
    }

    #[test]
    fn a_volume_of_a_file_that_is_not_there() {
        Master::kubeadm().cannot_start("kube-apiserver", "MountVolume.SetUp failed: hostPath type check failed: /etc/audit.yaml is not a file").assert_root("config.file-missing", "/etc/audit.yaml");
    }

    #[test]
    fn a_data_folder_with_another_owner() {
        Master::kubeadm()
            .etcd_fails("open /var/lib/etcd/.touch: permission denied")
            .assert_root("config.file-missing", "denied");
    }

    #[test]
    fn a_running_kubelet_may_miss_a_file() {
        Master::kubeadm()
            .says(
                "kubelet",
                "E0601 11:59:00.0 7 a.go:1] open /etc/cni/x: no such file or directory",
            )
            .assert_quiet();
    }

    #[test]
    fn the_bootstrap_file_is_not_to_be_put_back() {
        Master::kubeadm().kubelet_fails("failed to run Kubelet: unable to load bootstrap kubeconfig: stat /etc/kubernetes/bootstrap-kubelet.conf: no such file or directory")
.assert_root("config.file-missing", "bootstrap-kubelet.conf").assert_advises("kubeadm kubeconfig user").assert_advises("kubelet-client-current.pem").assert_never_advises("Put it back");
    }
}
