use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expiring");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = served(cluster);
    findings.extend(announced(cluster));
    findings
}

fn is_near(cluster: &Cluster<'_>, left: Span) -> bool {
    left.to_std()
        .ok()
        .is_none_or(|left| left <= cluster.thresholds().certificate_warning)
}

/// k3s and RKE2 warn of their own certificates, from four months ahead.
fn announced(cluster: &Cluster<'_>) -> Option<Finding> {
    let warnings = cluster
        .events_within(Span::days(1))
        .filter(|event| event.reason == "CertificateExpirationWarning");
    let dated = warnings.filter_map(|event| {
        let dates = event
            .message
            .split(" at ")
            .skip(1)
            .filter_map(|rest| parse_time(rest.get(..20)?));
        Some((dates.min()?, event))
    });
    let (end, event) = dated.min_by_key(|(end, _)| *end)?;
    let left = end - cluster.now;
    if !is_near(cluster, left) {
        return None;
    }
    let node = event.about("name");
    let when = if left > Span::zero() {
        format!("expires in {}", text::span(left))
    } else {
        format!("expired {}", cluster.ago(end))
    };
    let finding = RULE
        .warning(format!("a certificate on {node} {when}"))
        .about(&ObjectId::node(node))
        .evidence([Evidence::event(event)])
        .next(Shell(cluster).check_certificates(node))
        .next([Shell(cluster).describe(&ObjectId::node(node))])
        .with("holders", node);
    Some(if left > Span::zero() {
        finding
    } else {
        finding.breaks(Part::Any(Class::Certificate))
    })
}

fn served(cluster: &Cluster<'_>) -> Vec<Finding> {
    let probes = cluster
        .state
        .all_probes()
        .values()
        .filter_map(|history| history.latest.as_ref())
        .filter(|probe| probe.outcome.failure().is_none());
    let served = probes.filter_map(|probe| Some((probe, probe.certificate.as_ref()?)));
    let Some((probe, leaf)) =
        served.min_by_key(|(probe, leaf)| (leaf.not_after, probe.target.address().is_none()))
    else {
        return Vec::new();
    };
    let left = leaf.not_after - cluster.now;
    if left > (leaf.not_after - leaf.not_before) / 5 || !is_near(cluster, left) {
        return Vec::new();
    }
    let who = cluster.state.target_name(&probe.target);
    let finding = RULE.finding(
        Severity::critical_if(left < Span::hours(1)),
        format!(
            "the certificate served by {who} expires in {}",
            text::span(left)
        ),
    );
    let finding = if cluster.node(&who).is_some() {
        finding.on(&who).with("holders", &*who)
    } else {
        finding.subject(&who)
    };
    vec![
        finding
            .evidence([served_certificate(probe, leaf)])
            .next([inspect_certificate(cluster, probe)]),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn only_the_end_of_a_certificates_life_is_a_warning() {
        let serving = |age, life| {
            World::kubeadm()
                .served(age, life)
                .probed(ready(), [ready(), ready(), ready()])
        };
        serving(362, 365).assert_root("certificate.expiring", "expires in 3d");
        serving(1, 4).assert_healthy();
    }

    #[test]
    fn a_nodes_own_warning_counts_once_the_end_is_near() {
        let warned = |days: i64| {
            let message = format!(
                "client-kube-proxy.crt: certificate CN=a will expire within 120 days at {}",
                ago(-days * 24 * 60).format("%FT%TZ")
            );
            World::kubeadm().event(
                Kind::Node,
                "master-1",
                "CertificateExpirationWarning",
                &message,
                5,
            )
        };
        warned(100).assert_quiet();
        warned(2).assert_root("certificate.expiring", "master-1 expires in 2d");
    }
}
