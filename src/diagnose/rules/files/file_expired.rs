use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expired");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let mut expired = host.certificates_in_use();
    expired.retain(|used| used.not_after() <= host.now);
    expired.sort_by_key(|used| {
        let is_the_servers = used.needed_by == Some(Program::ApiServer);
        (
            used.needed_by.is_none(),
            !used.leaf.is_self_signed(),
            !is_the_servers,
        )
    });
    let first = expired.first()?;
    let ago = text::span(host.now - first.not_after());
    let paths = text::some_of(expired.iter().map(|used| used.path), 4);
    let summary = match expired.len() {
        1 => format!("the certificate {paths} on {host} expired {ago} ago"),
        count => format!("{count} certificates on {host} expired {ago} ago: {paths}"),
    };
    let mut finding = RULE
        .warning(summary)
        .part(certificates(host))
        .explains_the_endpoint()
        .since(first.not_after())
        .evidence(expired.iter().take(8).map(|used| valid_until(host, used)));
    for program in expired.iter().filter_map(|used| used.needed_by) {
        finding.severity = finding.severity.max(severity_of(host, program));
        finding = finding.breaks(part_of(host, program));
        if program == Program::Etcd {
            finding = finding.breaks(part_of(host, Program::ApiServer));
        }
    }
    // A client from outside whose certificate has expired is no fault of this machine.
    let is_about_it = |said: &Said<'_>| {
        said.has(Sign::ExpiredCertificate)
            && !said.has(Sign::ClientTurnedAway)
            && !said.says(&["webhook"])
    };
    let complaint = |program| Some((program, host.said(program).find(is_about_it)?));
    if let Some((program, said)) = host.down().find_map(complaint) {
        finding = finding
            .takes_down(host, program)
            .evidence([said.evidence()]);
    }
    Some(finding.renews(host, first.path, &expired))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_expired_certificate_explains_the_api_server() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-367, -2))
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root(
                "certificate.expired",
                "apiserver.crt on master-0 expired 2d",
            )
            .assert_cause("apiserver.crash-loop", "certificate.expired");
    }

    #[test]
    fn the_kubelet_misses_its_bootstrap_file_only_because_of_it() {
        Master::kubeadm()
            .certificate(
                "/var/lib/kubelet/pki/kubelet-client-current.pem",
                "/etc/kubernetes/pki/ca.crt",
                &["system:node:master-0"],
                (-400, -35),
            )
            .kubelet_fails(
                "failed to run Kubelet: unable to load bootstrap kubeconfig: stat \
                 /etc/kubernetes/bootstrap-kubelet.conf: no such file or directory",
            )
            .assert_root("certificate.expired", "kubelet-client-current.pem");
    }

    #[test]
    fn without_the_files_the_log_tells() {
        Master::kubeadm()
            .says(
                "kube-apiserver",
                "W0601 11:59:00.0 1 a.go:1] x509: certificate has expired or is \
                 not yet valid: current time A is after B",
            )
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root("certificate.expired", "is after");
    }

    #[test]
    fn the_kubeconfigs_of_an_sos_report_stand_for_the_other_certificates() {
        Master::kubeadm()
            .certificate(
                "/etc/kubernetes/pki/client.crt",
                "/root/ca.crt",
                &["admin"],
                (-367, -2),
            )
            .embedded(
                "/etc/kubernetes/pki/client.crt",
                "/etc/kubernetes/admin.conf",
            )
            .says(
                "kube-apiserver",
                "W0601 11:59:00.0 1 a.go:1] x509: certificate has expired",
            )
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root("certificate.expired", "admin.conf")
            .assert_cause("apiserver.crash-loop", "certificate.expired");
    }

    #[test]
    fn an_old_copy_may_expire() {
        Master::kubeadm()
            .certificate(
                "/etc/kubernetes/pki/old/apiserver.crt",
                "/etc/kubernetes/pki/old/ca.crt",
                &["old"],
                (-400, -35),
            )
            .assert_quiet();
    }

    #[test]
    fn a_certificate_that_k3s_has_left_unused_may_expire() {
        let with_expired = |name: &str| {
            let path = format!("/var/lib/rancher/k3s/server/tls/{name}");
            Master::k3s().certificate(
                &path,
                "/var/lib/rancher/k3s/server/tls/client-ca.crt",
                &["a"],
                (-400, -35),
            )
        };
        with_expired("client-kube-proxy.crt").assert_quiet();
        with_expired("client-kube-apiserver.crt")
            .assert_root("certificate.expired", "client-kube-apiserver.crt");
    }
}
