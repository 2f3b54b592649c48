use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.not-accepted");

pub fn check(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Certificate(holder) = &accusation.part else {
        return None;
    };
    let called = accusation
        .complaints()
        .filter_map(|one| one.target.address());
    let hosts: BTreeSet<_> = called.map(|address| &address.host).collect();
    let server = match holder {
        _ if !accusation.is_credible() => return None,
        // One Service's certificate is that webhook's or that API's own trouble.
        Holder::Services if hosts.len() < 2 => return None,
        Holder::Services => text::some_of(&hosts, 2),
        _ => holder.to_string(),
    };
    let (verb, who) = (accusation.mode.verb(), accusation.who());
    let summary = format!("{server} {verb}, for {who}: {}", accusation.words());
    let mut finding = accusation
        .finding(cluster, &RULE, summary)
        .subject(format!("certificate of {server}"));
    if let Holder::Host(address) = holder
        && let Some(setting) = setting_with(cluster, address)
    {
        finding = finding.set_by(cluster, &setting);
    }
    Some(finding.beyond_doubt().next([accusation.show(cluster)]))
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
