use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "certificate.file-expired",
    area: Area::Certificate,
    role: Role::Fault,
    step: Step::Certificates,
    title: "Certificates on a master have expired",
    meaning: "A certificate that the control plane presents or trusts has passed its end. \
              kubeadm's last a year, and only an upgrade or a renewal replaces them. Open \
              connections survive, so the outage may come at the next restart.",
    impact: None,
    recovery: "Renew them under the same CA, and restart the programs that use them.",
    decisions: &[],
    fixed_when: None,
    link: links::KUBEADM_CERTIFICATES,
    avoid: &[avoid::CERTIFICATES, avoid::RESET, avoid::SKIP_TLS],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Option<Finding> {
    let finding = of_the_files(host).or_else(|| of_the_logs(host))?;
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
                    .evidence([logged(host, &said)])
            })
            .next([list_certificates(host, first.path)])
            .actions(renewal(host, &expired)),
    )
}

/// An sos report has no certificate files.
fn of_the_logs(host: &Host<'_>) -> Option<Finding> {
    let has_files = host
        .certificates_in_use()
        .iter()
        .any(|used| used.needed_by == Some(Program::ApiServer));
    let (program, said) = complaint(host).filter(|(program, _)| {
        !has_files || *program == Program::Kubelet && host.has_expired_kubelet_certificate()
    })?;
    let summary = format!(
        "{} fails on a certificate that has expired: {}",
        subject(host, program),
        excerpt(&said)
    );
    Some(
        RULE.stops(host, program, certificates(host), summary)
            .shown_by(host, &said)
            .action(Action::manual(
                "Once you know which it is",
                "Renew it under the same CA, and restart the programs that use it.",
            )),
    )
}

/// A client from outside whose certificate has expired is no fault of this machine.
fn complaint<'a>(host: &Host<'a>) -> Option<(Program, Said<'a>)> {
    let is_it = |said: &Said<'_>| {
        said.says(&["certificate has expired", "is expired: "])
            && !said.says(&[" is before ", "Unable to authenticate", "webhook"])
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
                "certificate.file-expired",
                "apiserver.crt on master-0 expired 2d",
            )
            .assert_cause("apiserver.not-running", "certificate.file-expired");
    }

    #[test]
    fn the_kubelet_misses_its_bootstrap_file_only_because_of_it() {
        Master::kubeadm().certificate("/var/lib/kubelet/pki/kubelet-client-current.pem", "/etc/kubernetes/pki/ca.crt", &["system:node:master-0"], (-400, -35))
.kubelet_fails("failed to run Kubelet: unable to load bootstrap kubeconfig: stat /etc/kubernetes/bootstrap-kubelet.conf: no such file or directory").assert_root("certificate.file-expired", "kubelet-client-current.pem");
    }

    #[test]
    fn without_the_files_the_log_tells() {
        Master::kubeadm().says("kube-apiserver", "W0601 11:59:00.0 1 a.go:1] x509: certificate has expired or is not yet valid: current time A is after B")
.exits_on("kube-apiserver", NO_STORAGE).assert_root("certificate.file-expired", "is after");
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
            .assert_root("certificate.file-expired", "admin.conf")
            .assert_cause("apiserver.not-running", "certificate.file-expired");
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
}
