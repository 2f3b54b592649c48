use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.serving-invalid");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let servers = cluster.servers();
    let mut bad: Vec<_> = servers.all.iter().collect();
    bad.retain(|server| server.state == ServerState::BadCertificate);
    let Some(first) = bad.first() else {
        let probe = servers.endpoint?.last_fault.as_ref()?;
        let is_recent = cluster.clock - probe.started < Span::seconds(10);
        if !is_recent || servers.seen_directly || fault_of(probe) != Some(FailureKind::Expired) {
            return None;
        }
        return Some(finding(cluster, cluster.api_host(), probe)?.subject("endpoint"));
    };
    let probe = first.fault?;
    let names = || bad.iter().map(|server| server.name);
    let who = format!("the API server{}", whereabouts(names()));
    let has_expired = probe.certificate.as_ref()?.not_after < cluster.clock;
    let impact = format!(
        "New connections that reach it fail. {}",
        servers.redundancy()
    );
    let finding = finding(cluster, &who, probe)?
        .impact(impact)
        .with("holders", has_expired.then(|| Fact::from_iter(names())));
    Some(finding.each(&bad, |finding, server| {
        server_at_fault(cluster, finding, server)
    }))
}

fn finding(cluster: &Cluster<'_>, who: &str, probe: &Probe) -> Option<Finding> {
    let leaf = probe.certificate.as_ref()?;
    let (issuer, names) = (&leaf.issuer, text::some_of(&leaf.names, 2));
    let start = text::timestamp(leaf.not_before);
    let what = match fault_of(probe) {
        Some(FailureKind::Expired) if leaf.not_before > cluster.clock => {
            format!("that is not valid before {start}")
        }
        Some(FailureKind::Expired) => format!("that expired {}", cluster.ago(leaf.not_after)),
        Some(FailureKind::WrongName) => format!("for {names}, not for {}", cluster.api_host()),
        _ => format!("from \"{issuer}\", which the kubeconfig does not trust"),
    };
    let finding = RULE
        .critical(format!("{who} serves a certificate {what}"))
        .part(Part::Certificate(Holder::Api))
        .explains(Part::Endpoint)
        .evidence([served_certificate(probe, leaf)]);
    Some(finding.next([inspect_certificate(cluster, probe)]))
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
