use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "certificate.rejected",
    area: Area::Certificate,
    role: Role::Fault,
    step: Step::Certificates,
    title: "A static pod fails on a certificate",
    meaning: "A control-plane pod that is not ready logs an expired or untrusted certificate on one of its own \
        connections, such as the API server's to etcd, or etcd's to its peers.",
    impact: None,
    recovery: "Check the dates and the CA of that node's certificates, and its clock. Renew what has expired.",
    decisions: &[],
    fixed_when: None,
    link: links::KUBEADM_CERTIFICATES,
    avoid: &[avoid::CERTIFICATES, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let pods = Operand::ALL
        .into_iter()
        .flat_map(|operand| cluster.static_pods(operand).map(move |pod| (operand, pod)));
    let finding = |(operand, pod): (&Operand, Pod<'_>)| {
        let container = pod
            .container(operand.name)
            .filter(|_| !pod.is_ready() && !cluster.is_node_down(pod.node()))?;
        let mut signs = cluster
            .crash_signs(pod, container)
            .into_iter()
            .filter(|(_, evidence)| !text::contains_any(&evidence.text, &["webhook", ".svc"]));
        let (signature, evidence) = signs.find(|(signature, _)| {
            matches!(
                signature,
                Signature::CertificateExpired | Signature::CertificateUntrusted
            )
        })?;
        let what = if signature == Signature::CertificateExpired {
            "an expired"
        } else {
            "an untrusted"
        };
        let peer = if text::contains_any(&evidence.text, &[":2379", ":2380"]) {
            " on its connection to etcd"
        } else {
            ""
        };
        let finding = RULE.warning(format!(
            "{} on {} fails on {what} certificate{peer}",
            operand.name,
            pod.node()
        ));
        let actions = if signature == Signature::CertificateExpired {
            vendor::renew_certificates(cluster, pod.node())
        } else {
            vec![Action::manual(
                "Its CA is not the one that the other masters have",
                "Give that master their CA, and certificates from it. Renewing under its own CA does not help.",
            )]
        };
        Some(crashed(
            cluster,
            finding
                .part(Part::Certificate(Holder::StaticPod(pod.node().to_owned())))
                .breaks(Part::static_pod(operand.name, pod.node()))
                .evidence([evidence])
                .actions(actions),
            pod,
            container,
        ))
    };
    pods.filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_expired_etcd_certificate_explains_the_crash_loop() {
        let line = "grpc: failed to connect to 127.0.0.1:2379: x509: certificate has expired or is not yet valid";
        World::kubeadm()
            .crash(API_SERVER, "master-1", line)
            .assert_root("certificate.rejected", "master-1")
            .assert_symptoms(&["apiserver.crash-loop"]);
    }

    #[test]
    fn a_ready_pod_may_log_what_it_likes() {
        World::kubeadm()
            .log(
                API_SERVER,
                "master-1",
                "x509: certificate signed by unknown authority",
                9,
            )
            .assert_quiet();
    }
}
