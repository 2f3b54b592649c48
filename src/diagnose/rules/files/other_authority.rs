use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.other-authority");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let mut broken = host.trusts();
    broken.retain(|trust| !trust.holds());
    broken.sort_by_key(|trust| !host.is_down(trust.needed_by));
    let first = broken.first()?;
    let issuer = &first.chain.first()?.certificate.issuer;
    let summary = format!(
        "{} on {} is not signed by the CA in {}, but by another called {issuer:?}",
        first.path,
        host.name(),
        first.authority_path
    );
    let mut finding = RULE
        .stops(host, first.needed_by, certificates(host), summary)
        .subject(first.path)
        .explains(Part::InsideEndpoint)
        .explains(Part::Certificate(Holder::Api));
    for trust in &broken {
        finding = finding.takes_down(host, trust.needed_by).evidence([seen(
            host,
            trust.path,
            format!("no CA in {} issued it", trust.authority_path),
        )]);
    }
    let said = host.saying(
        first.needed_by,
        &[
            "unknown authority",
            "bad certificate",
            "unknown certificate authority",
        ],
    );
    // Of the two, the one that was written last has been replaced.
    let written = |path: &str| host.machine.files.get(path)?.modified;
    let replaced = written(first.path)
        .zip(written(first.authority_path))
        .map(|(own, theirs)| {
            if own < theirs {
                first.authority_path
            } else {
                first.path
            }
        });
    Some(
        finding
            .each(said, |finding, said| finding.shown_by(host, &said))
            .next([host.command(
                "sudo ls -lt --time-style=long-iso {} {}",
                &[first.path, first.authority_path],
                "Which of the two was replaced last.",
            )])
            .each(replaced, |finding, path| finding.replaces(host, path)),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn with_a_kubelet_certificate(authority: &str) -> Master {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-9, 300))
            .certificate(
                "/var/lib/kubelet/pki/kubelet-client-current.pem",
                authority,
                &["system:node:master-0"],
                (-9, 300),
            )
    }

    #[test]
    fn two_authorities_of_one_name_are_told_apart() {
        with_a_kubelet_certificate("/root/other-ca.crt").assert_root(
            "certificate.other-authority",
            "kubelet-client-current.pem on master-0 is not signed by the \
             CA in /etc/kubernetes/pki/ca.crt",
        );
    }

    #[test]
    fn the_clusters_own_authority_is_healthy() {
        with_a_kubelet_certificate("/etc/kubernetes/pki/ca.crt").assert_quiet();
    }
}
