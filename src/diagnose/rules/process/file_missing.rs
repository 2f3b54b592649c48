use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.file-missing");

/// How an error ends, and what that means of the file.
const TROUBLES: [(&str, &str); 5] = [
    ("no such file or directory", "does not exist"),
    ("is not a file", "does not exist, or is not a file"),
    ("is not a directory", "does not exist, or is not a folder"),
    ("is a directory", "is a folder"),
    ("permission denied", "is denied to it"),
];

const BOOTSTRAP_FILE: &str = "bootstrap-kubelet.conf";

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let mut said = process.fails_on(Sign::FileUnreadable)?;
    // The kubelet turns to its bootstrap file only when its own kubeconfig is of no use.
    if let Some(host) = process.host().filter(|_| said.says(&[BOOTSTRAP_FILE])) {
        if host.has_expired_kubelet_certificate() {
            return None;
        }
        let own = host.saying(process.program, &["existing bootstrap client config"]);
        said = own
            .filter(|said| said.has(Sign::FileUnreadable))
            .unwrap_or(said);
    }
    let (phrase, state) = TROUBLES.into_iter().find(|(one, _)| said.says(&[one]))?;
    let seen_as = said.path_before(phrase)?;
    let transient = ["/proc", "/sys", "/run/containerd", "/var/run"];
    let is_transient = transient.iter().any(|folder| is_within(&seen_as, folder));
    let data = process.cluster.etcd_data_folder(process.node);
    let is_etcds = is_within(&seen_as, &data) && phrase.starts_with("no such");
    if is_transient || is_etcds {
        return None;
    }
    let setting = process.settings.iter().find(|own| own.value == seen_as);
    let on_the_machine = setting.and_then(|setting| process.host_path(setting));
    let path = on_the_machine.unwrap_or(seen_as);
    let mut summary = format!("{process} needs {path}, which {state}");
    if process.host().is_none() {
        summary += " in its container";
    }
    if let Some(setting) = setting {
        summary += &format!(" ({} at {})", setting.name, setting.place());
    } else if path.ends_with(BOOTSTRAP_FILE) {
        summary += "; it asks for that only because /etc/kubernetes/kubelet.conf or its client certificate is \
            missing or unusable";
    }
    let mut finding = process.misconfigured(&RULE, summary);
    if phrase != "permission denied" {
        if let Some(setting) = setting {
            finding = finding.corrects(process, setting, "", format!("Put {path} back"));
        }
        finding = finding
            .with("is_kubelet_config", path == KUBELET_CONFIG)
            .each(process.host(), |finding, host| {
                finding.replaces(host, &path)
            });
    }
    let why = "Whether it exists, and its owner, mode and label.";
    let list = |host: &Host<'_>| host.command("sudo ls -ldZ {}", &[&path], why);
    let finding = finding
        .subject(&path)
        .next(process.host().map(list))
        .quotes(process.cluster, &said);
    Some(finding.evidence(setting.map(|setting| process.stated(setting))))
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
            .assert_cause("apiserver.crash-loop", "config.file-missing");
    }

    #[test]
    fn a_volume_of_a_file_that_is_not_there() {
        Master::kubeadm()
            .cannot_start(
                "kube-apiserver",
                "MountVolume.SetUp failed: hostPath type check failed: \
                 /etc/audit.yaml is not a file",
            )
            .assert_root("config.file-missing", "/etc/audit.yaml");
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
        Master::kubeadm()
            .kubelet_fails(
                "failed to run Kubelet: unable to load bootstrap kubeconfig: stat \
                 /etc/kubernetes/bootstrap-kubelet.conf: no such file or directory",
            )
            .assert_root("config.file-missing", "bootstrap-kubelet.conf")
            .assert_advises("kubeadm kubeconfig user")
            .assert_advises("kubelet-client-current.pem")
            .assert_advises("sudo rm /etc/kubernetes/bootstrap-kubelet.conf")
            .assert_never_advises("Put it back");
    }

    #[test]
    fn a_missing_key_is_not_taken_for_a_slip_of_the_cas() {
        Master::kubeadm()
            .flag("--service-account-signing-key-file=/etc/kubernetes/pki/sa.key")
            .flag("--other-key-file=/etc/kubernetes/pki/ca.key")
            .file("/kubevitals/files", "9 1 /etc/kubernetes/pki/ca.key")
            .exits_on(
                "kube-apiserver",
                "Error: open /etc/kubernetes/pki/sa.key: no such file or directory",
            )
            .assert_root("config.file-missing", "sa.key")
            .assert_never_advises("Change its value");
    }
}
