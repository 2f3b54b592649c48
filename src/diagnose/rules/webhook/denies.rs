use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("webhook.denies");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, mode| {
        matches!(part, Part::Webhook(_)) && mode == Mode::Denied
    })
    .iter()
    .filter_map(|accusation| finding(cluster, accusation))
    .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Webhook(name) = &accusation.part else {
        return None;
    };
    let Some(webhook) = Webhook::all(cluster.state).find(|webhook| webhook.name() == name) else {
        let summary = format!(
            "the webhook {name} denies {}: {}",
            accusation.who(),
            accusation.words()
        );
        return Some(
            accusation
                .finding(cluster, &RULE, summary)
                .subject(name)
                .next([accusation.show(cluster)]),
        );
    };
    // A product's webhook that refuses one of its own resources does its job.
    if !webhook.covers_built_in_kinds() && !accusation.is_credible() {
        return None;
    }
    let namespace =
        Some(&*accusation.witnesses[0].object.namespace).filter(|name| is_system_namespace(name));
    let id = &webhook.configuration.id;
    let summary = format!(
        "the webhook {} denies {}: {}",
        id.name,
        accusation.who(),
        accusation.words()
    );
    Some(
        accusation
            .finding(cluster, &RULE, summary)
            .beyond_doubt()
            .about(id)
            .with("namespace", namespace)
            .next([Shell(cluster).show(id), accusation.show(cluster)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const DENIAL: &str =
        "admission webhook \"inject.mesh.test\" denied the request: image is not signed";

    #[test]
    fn a_denial_of_the_platforms_pods_is_the_cause() {
        World::kubeadm()
            .served_webhook("Fail")
            .workload("kube-system/coredns")
            .not_created("kube-system/coredns", DENIAL)
            .assert_root("webhook.denies", "not signed")
            .assert_cause("network.component-down", "webhook.denies");
    }

    #[test]
    fn a_denial_of_an_applications_pods_is_no_finding() {
        World::kubeadm()
            .served_webhook("Fail")
            .workload("shop/cart")
            .not_created("shop/cart", DENIAL)
            .assert_quiet();
    }
}
