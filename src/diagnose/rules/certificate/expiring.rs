use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expiring");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = on_each_machine(cluster, |host| on_its_disk(cluster, host));
    findings.extend(served(cluster));
    findings.extend(announced(cluster));
    findings
}

fn is_near(cluster: &Cluster<'_>, left: Span) -> bool {
    let notice = cluster.thresholds().certificate_warning;
    left.to_std().ok().is_none_or(|left| left <= notice)
}

fn on_its_disk(cluster: &Cluster<'_>, host: &Host<'_>) -> Option<Finding> {
    let mut due = host.certificates_in_use();
    due.retain(|used| {
        let left = used.not_after() - host.now;
        let life = used.not_after() - used.leaf.certificate.not_before;
        (Span::zero()..life / 20).contains(&left) && is_near(cluster, left)
    });
    let first = due.iter().min_by_key(|used| used.not_after())?;
    let (path, left) = (first.path, text::span(first.not_after() - host.now));
    let mut summary = format!("the certificate {path} on {host} expires in {left}");
    if due.len() > 1 {
        summary += &format!(", and {} more soon after", due.len() - 1);
    }
    let finding = RULE.warning(summary).evidence([valid_until(host, first)]);
    Some(finding.renews(host, path, &due))
}

/// k3s and RKE2 warn of their own certificates, from four months ahead.
fn announced(cluster: &Cluster<'_>) -> Option<Finding> {
    let events = cluster.events_within(Span::days(1));
    let warnings = events.filter(|event| event.reason == "CertificateExpirationWarning");
    let dated = warnings.filter_map(|event| {
        let dates = event.message.split(" at ").skip(1);
        let end = dates.filter_map(|rest| parse_time(rest.get(..20)?)).min()?;
        is_near(cluster, end - cluster.now).then_some((end, event))
    });
    let (end, event) = dated.min_by_key(|(end, _)| *end)?;
    let node = event.about("name");
    let finding = RULE
        .warning(format!("a certificate on {node} {}", expiry(cluster, end)))
        .about_node(node)
        .evidence([Evidence::event(event)])
        .next(Shell(cluster).check_certificates(node))
        .next([Shell(cluster).describe(&ObjectId::node(node))])
        .with("holders", node);
    let broken = (end <= cluster.now).then_some(Part::Any(Class::Certificate));
    Some(finding.each(broken, Finding::breaks))
}

fn served(cluster: &Cluster<'_>) -> Option<Finding> {
    let histories = cluster.state.all_probes().values();
    let (probe, leaf) = histories
        .filter_map(|history| history.latest.as_ref())
        .filter(|probe| probe.outcome.failure().is_none())
        .filter_map(|probe| Some((probe, probe.certificate.as_ref()?)))
        .min_by_key(|(probe, leaf)| (leaf.not_after, probe.target.address().is_none()))?;
    let left = leaf.not_after - cluster.now;
    if left > (leaf.not_after - leaf.not_before) / 5 || !is_near(cluster, left) {
        return None;
    }
    let who = cluster.state.target_name(&probe.target);
    let end = expiry(cluster, leaf.not_after);
    let summary = format!("the certificate served by {who} {end}");
    let finding = RULE
        .finding(Severity::critical_if(left < Span::hours(1)), summary)
        .evidence([served_certificate(probe, leaf)])
        .next([inspect_certificate(cluster, probe)]);
    Some(match cluster.node(&who) {
        Some(_) => finding.on(&who).with("holders", &*who),
        None => finding.subject(&who),
    })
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

    #[test]
    fn a_week_of_a_year_is_a_warning() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-359, 6))
            .assert_root("certificate.expiring", "apiserver.crt")
            .assert_verdict(Verdict::Warning);
    }

    #[test]
    fn a_week_of_a_month_is_healthy() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-24, 6))
            .assert_quiet();
    }
}
