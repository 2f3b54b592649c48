use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("webhook.ca-expired");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    one_for_each_configuration(
        Webhook::all(cluster.state).filter_map(|webhook| finding(cluster, webhook)),
    )
}

fn finding(cluster: &Cluster<'_>, webhook: Webhook<'_>) -> Option<Finding> {
    let bundle = webhook.ca_bundle().into_iter();
    let last = bundle.max_by_key(|ca| ca.not_after)?;
    if last.not_after >= cluster.now {
        return None;
    }
    let (name, id) = (webhook.name(), &webhook.configuration.id);
    let end = expiry(cluster, last.not_after);
    let summary = format!("the caBundle of webhook {name} ({}) {end}", id.name);
    let expired = format!("caBundle: \"{}\" has expired", last.subject);
    let expired = Evidence::new(id, expired, Some(last.not_after)).into_proof();
    let finding = webhook_at_fault(cluster, &RULE, webhook, summary).onset(expired);
    Some(finding.evidence(calls_to(cluster, webhook)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_expired_bundle_is_found_before_any_call_fails() {
        let webhook = json!({"name": "a.guard.test", "clientConfig": {"caBundle": expired_bundle()}, "rules": []});
        World::kubeadm()
            .add(
                Kind::ValidatingWebhooks,
                "guard",
                json!({"webhooks": [webhook]}),
            )
            .assert_root("webhook.ca-expired", "guard")
            .assert_advises("Renew the webhook's certificate");
    }

    #[test]
    fn a_webhook_with_no_bundle_has_nothing_to_expire() {
        World::kubeadm().served_webhook("Fail").assert_quiet();
    }
}
