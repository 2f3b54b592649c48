use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.not-accepted");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| matches!(part, Part::Certificate(_)))
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Certificate(holder) = &accusation.part else {
        return None;
    };
    let complaints = accusation
        .witnesses
        .iter()
        .flat_map(|witness| &witness.quote.complaints);
    let hosts: BTreeSet<_> = complaints
        .filter_map(|complaint| complaint.target.address())
        .map(|address| &address.host)
        .collect();
    // One Service's certificate is that webhook's or that API's own trouble.
    if !accusation.is_credible() || (*holder == Holder::Services && hosts.len() < 2) {
        return None;
    }
    let who = if *holder == Holder::Services {
        text::some_of(&hosts, 2)
    } else {
        holder.to_string()
    };
    let summary = format!(
        "{who} {}, for {}: {}",
        accusation.mode.verb(),
        accusation.who(),
        accusation.words()
    );
    let mut finding = accusation
        .finding(cluster, &RULE, summary)
        .beyond_doubt()
        .subject(format!("certificate of {who}"));
    if let Holder::Host(address) = holder
        && let Some(setting) = setting_with(cluster, host_of(address))
    {
        finding = finding.set_by(cluster, &setting);
    }
    Some(finding.next([accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_expired_ingress_certificate_explains_both_operators() {
        let error = |route| {
            format!(
                "Get \"https://{route}.apps.test/healthz\": x509: certificate has expired or is not yet valid"
            )
        };
        World::openshift()
            .event(Kind::Pod, "shop/cart-1", "Failed", &error("shop"), 1)
            .assert_quiet();
        World::openshift()
            .operator_says("authentication", &error("oauth"))
            .operator_says("console", &error("console"))
            .assert_root(
                "certificate.not-accepted",
                "the ingress router has an expired certificate",
            )
            .assert_cause("operator.degraded", "certificate.not-accepted");
    }
}
