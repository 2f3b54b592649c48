use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.other-authority");

const REFUSALS: [&str; 3] = [
    "unknown authority",
    "bad certificate",
    "unknown certificate authority",
];

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let mut broken = host.trusts();
    broken.retain(|trust| !trust.holds());
    broken.sort_by_key(|trust| !host.is_down(trust.needed_by));
    let first = broken.first()?;
    let (path, authority) = (first.path, first.authority_path);
    let issuer = &first.chain.first()?.certificate.issuer;
    let summary = format!(
        "{path} on {host} is not signed by the CA in {authority}, but by another called {issuer:?}"
    );
    let mut finding = RULE.stops(host, first.needed_by, certificates(host), summary);
    for trust in &broken {
        let failure = format!("no CA in {} issued it", trust.authority_path);
        finding = finding
            .takes_down(host, trust.needed_by)
            .evidence([seen(host, trust.path, failure)]);
    }
    if let Some(said) = host.saying(first.needed_by, &REFUSALS) {
        finding = finding.shown_by(host, &said);
    }
    // Of the two, the one that was written last has been replaced.
    let written = |path: &str| host.machine.files.get(path)?.modified;
    if let (Some(own), Some(theirs)) = (written(path), written(authority)) {
        finding = finding.replaces(host, if own < theirs { authority } else { path });
    }
    let list = "sudo ls -lt --time-style=long-iso {} {}";
    let why = "Which of the two was replaced last.";
    let finding = finding.subject(path).explains_the_endpoint();
    Some(finding.next([host.command(list, &[path, authority], why)]))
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
