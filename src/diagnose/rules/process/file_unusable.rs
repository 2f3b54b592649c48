use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.file-unusable");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process.fails_on(Sign::UnusablePem)?;
    let (host, message, reason) = (process.host(), said.message(), said.reason());
    let is_named = |path: &str| process.settings.iter().any(|setting| setting.value == path);
    let mut files = host.into_iter().flat_map(|host| &host.machine.certificates);
    let empty = files.find(|(path, chain)| chain.is_empty() && is_named(path));
    let flags = ["--tls-cert-file", "--cert-file"];
    let served = flags
        .iter()
        .find_map(|flag| Some(&*process.setting(flag)?.value));
    let mut summary = format!("{process} cannot load a certificate or key: {reason}");
    if let Some((path, _)) = empty {
        summary += &format!("; {path} holds no certificate");
    } else if let Some(path) = served.filter(|_| !message.contains('/')) {
        summary += &format!("; it serves {path}");
    }
    let mut finding = RULE.warning(summary).part(process.certificates());
    let mut words = message.split([' ', '"', ':']);
    let named = words.find(|word| word.starts_with('/'));
    if let Some((host, path)) = host.zip(empty.map(|(path, _)| &**path).or(named).or(served)) {
        finding = finding.replaces(host, path);
    }
    Some(finding.quotes(process.cluster, &said))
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
            .assert_cause("apiserver.crash-loop", "certificate.file-unusable");
    }

    #[test]
    fn an_empty_file_that_nothing_loads_is_healthy() {
        Master::kubeadm()
            .file("/etc/kubernetes/pki/old.crt", "")
            .assert_quiet();
    }

    #[test]
    fn the_kubelets_own_certificate_has_its_own_repair() {
        Master::kubeadm()
            .kubelet_fails(
                "could not convert data from /var/lib/kubelet/pki/kubelet-client-current.pem: \
                 tls: failed to find any PEM data in certificate input",
            )
            .assert_root("certificate.file-unusable", "kubelet")
            .assert_advises("kubeadm kubeconfig user")
            .assert_never_advises("init phase certs");
    }
}
