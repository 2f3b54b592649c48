use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "certificate.file-unusable",
    area: Area::Certificate,
    role: Role::Fault,
    step: Step::Certificates,
    title: "A certificate or key file cannot be loaded",
    meaning: "The file is empty or damaged, or the key belongs to another certificate. A full \
              disk, a power cut or half a renewal leaves such files.",
    impact: None,
    recovery: "Put the pair back from a backup, or issue the certificate again under the same CA.",
    decisions: &[],
    fixed_when: None,
    link: links::KUBEADM_CERTIFICATES,
    avoid: &[avoid::CERTIFICATES, avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, said) = host.failing_on(&UNUSABLE_PEM)?;
    let is_empty = |path: &&String| {
        host.machine.certificates[*path].is_empty()
            && host
                .machine
                .settings_of(program)
                .any(|setting| setting.value == **path)
    };
    let empty = host.machine.certificates.keys().find(is_empty);
    let pair = ["--tls-cert-file", "--cert-file"]
        .into_iter()
        .find_map(|flag| host.machine.setting(program, flag));
    let mut summary = format!(
        "{} cannot load a certificate or key: {}",
        subject(host, program),
        excerpt(&said)
    );
    if let Some(path) = empty {
        summary += &format!("; {path} holds no certificate");
    } else if let Some(setting) = pair.filter(|_| !said.message().contains('/')) {
        summary += &format!("; it serves {}", setting.value);
    }
    let finding = RULE
        .stops(host, program, certificates(host), summary)
        .shown_by(host, &said);
    if is_the_kubelets(host, said.line) {
        return Some(finding.actions(renew_the_kubelets(host)));
    }
    Some(
        finding
            .action(Action::manual(
                "If there is a backup",
                "Put the certificate and its key back together.",
            ))
            .action(Action::manual(
                "If it is a CA, or the service accounts' key",
                "Copy it from another master. A new one would lock every client out.",
            ))
            .action(Action::manual("Otherwise", reissue(host)))
            .action(restart_after_reissue(host, program)),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_empty_file_is_named() {
        Master::kubeadm()
            .file("/etc/kubernetes/pki/apiserver.crt", "")
            .exits_on(
                "kube-apiserver",
                "Error: tls: failed to find any PEM data in certificate input",
            )
            .assert_root("certificate.file-unusable", "apiserver.crt holds no")
            .assert_cause("apiserver.not-running", "certificate.file-unusable");
    }

    #[test]
    fn an_empty_file_that_nothing_loads_is_healthy() {
        Master::kubeadm()
            .file("/etc/kubernetes/pki/old.crt", "")
            .assert_quiet();
    }

    #[test]
    fn the_kubelets_own_certificate_has_its_own_repair() {
        Master::kubeadm().kubelet_fails("could not convert data from /var/lib/kubelet/pki/kubelet-client-current.pem: tls: failed to find any PEM data in certificate input")
.assert_root("certificate.file-unusable", "kubelet").assert_advises("kubeadm kubeconfig user").assert_never_advises("init phase certs");
    }
}
