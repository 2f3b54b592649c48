use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expired");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let finding = of_the_files(host)?;
    Some(
        finding
            .part(certificates(host))
            .explains(Part::Certificate(Holder::Api))
            .explains(Part::InsideEndpoint),
    )
}

fn of_the_files(host: &Host<'_>) -> Option<Finding> {
    let all = host.certificates_in_use();
    let mut expired: Vec<_> = all
        .iter()
        .filter(|used| used.leaf.certificate.not_after <= host.now)
        .collect();
    expired.sort_by_key(|used| {
        (
            used.needed_by.is_none(),
            !used.leaf.is_self_signed(),
            used.needed_by != Some(Program::ApiServer),
        )
    });
    let first = expired.first()?;
    let end = first.leaf.certificate.not_after;
    let which = match &expired[..] {
        [only] => format!("the certificate {}", only.path),
        _ => format!("{} certificates", expired.len()),
    };
    let mut summary = format!(
        "{which} on {} expired {} ago",
        host.name(),
        text::span(host.now - end)
    );
    if expired.len() > 1 {
        summary += &format!(
            ": {}",
            text::some_of(expired.iter().map(|used| used.path), 4)
        );
    }
    let severity = expired
        .iter()
        .filter_map(|used| Some(severity_of(host, used.needed_by?)))
        .max();
    let mut finding = RULE.finding(severity.unwrap_or(Severity::Warning), summary);
    for program in expired.iter().filter_map(|used| used.needed_by) {
        finding = finding.breaks(part_of(host, program));
        if program == Program::Etcd {
            finding = finding.breaks(part_of(host, Program::ApiServer));
        }
    }
    let evidence = expired.iter().take(8).map(|used| {
        seen(
            host,
            used.path,
            format!(
                "valid until {}",
                text::timestamp(used.leaf.certificate.not_after)
            ),
        )
    });
    Some(
        finding
            .since(end)
            .subject(first.path)
            .evidence(evidence)
            .each(complaint(host), |finding, (program, said)| {
                finding
                    .takes_down(host, program)
                    .evidence([said.evidence()])
            })
            .next([list_certificates(host, first.path)])
            .renews(host, &expired),
    )
}

/// A client from outside whose certificate has expired is no fault of this machine.
fn complaint<'a>(host: &Host<'a>) -> Option<(Program, Said<'a>)> {
    let is_it = |said: &Said<'_>| {
        said.has(Sign::ExpiredCertificate)
            && !said.has(Sign::ClientTurnedAway)
            && !said.says(&["webhook"])
    };
    host.down()
        .find_map(|program| Some((program, host.said(program).find(is_it)?)))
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
