use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.serving-invalid");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let servers = cluster.servers();
    let bad: Vec<_> = servers
        .all
        .iter()
        .filter(|server| server.state == ServerState::BadCertificate)
        .collect();
    let (probe, who) = match bad.first() {
        Some(first) => (
            first.fault,
            format!(
                "the API server on {}",
                text::some_of(bad.iter().map(|server| server.name), 3)
            ),
        ),
        None => {
            let recent = servers
                .endpoint
                .and_then(|endpoint| endpoint.last_fault.as_ref())
                .filter(|probe| cluster.clock - probe.started < Span::seconds(10));
            (
                recent.filter(|probe| {
                    !servers.seen_directly && fault_of(probe) == Some(FailureKind::Expired)
                }),
                cluster.api_host().to_owned(),
            )
        }
    };
    let Some((probe, leaf)) = probe.and_then(|probe| Some((probe, probe.certificate.as_ref()?)))
    else {
        return Vec::new();
    };
    let what = match fault_of(probe) {
        Some(FailureKind::Expired) if leaf.not_before > cluster.clock => {
            format!(
                "that is not valid before {}",
                text::timestamp(leaf.not_before)
            )
        }
        Some(FailureKind::Expired) => format!("that expired {}", cluster.ago(leaf.not_after)),
        Some(FailureKind::WrongName) => format!(
            "for {}, not for {}",
            text::some_of(&leaf.names, 2),
            cluster.api_host()
        ),
        _ => format!(
            "from \"{}\", which the kubeconfig does not trust",
            leaf.issuer
        ),
    };
    let finding = RULE
        .critical(format!("{who} serves a certificate {what}"))
        .part(Part::Certificate(Holder::Api))
        .explains(Part::Endpoint)
        .evidence([served_certificate(probe, leaf)]);
    let finding = finding.each(&bad, |finding, server| {
        server_at_fault(cluster, finding, server)
    });
    let finding = match bad.first() {
        Some(_) if leaf.not_after < cluster.clock => finding.with(
            "holders",
            Fact::from_iter(bad.iter().map(|server| server.name)),
        ),
        Some(_) => finding,
        None => finding.subject("endpoint"),
    };
    let impact = format!(
        "New connections that reach it fail. {}",
        servers.redundancy()
    );
    vec![
        finding
            .impact((!bad.is_empty()).then_some(impact))
            .next([inspect_certificate(cluster, probe)]),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn one_expired_server_explains_the_endpoints_failures() {
        let expired = || failed(Layer::Tls, FailureKind::Expired);
        World::kubeadm()
            .probed(expired(), [ready(), ready(), expired()])
            .assert_root("certificate.serving-invalid", "master-2");
    }

    #[test]
    fn a_dead_gateway_that_ends_tls_is_no_bad_certificate() {
        for kind in [FailureKind::WrongName, FailureKind::Untrusted] {
            let foreign = || failed(Layer::Tls, kind);
            World::kubeadm()
                .probed(refused(), [foreign(), foreign(), foreign()])
                .assert_root("endpoint.unreachable", "refused");
        }
    }

    #[test]
    fn servers_behind_a_proxy_with_its_own_name_are_no_fault() {
        let other = || failed(Layer::Tls, FailureKind::WrongName);
        World::kubeadm()
            .probed(ready(), [other(), other(), other()])
            .assert_healthy();
    }
}
