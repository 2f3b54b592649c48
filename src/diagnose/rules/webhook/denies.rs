use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("webhook.denies");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_a_denial = |part: &Part, mode| matches!(part, Part::Webhook(_)) && mode == Mode::Denied;
    let all = accusations(cluster, is_a_denial);
    all.iter().filter_map(|one| finding(cluster, one)).collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let Part::Webhook(name) = &accusation.part else {
        return None;
    };
    let (who, words) = (accusation.who(), accusation.words());
    let denial = |name: &str| {
        let summary = format!("the webhook {name} denies {who}: {words}");
        accusation.finding(cluster, &RULE, summary)
    };
    let Some(webhook) = Webhook::all(cluster.state).find(|webhook| webhook.name() == name) else {
        return Some(denial(name).subject(name).next([accusation.show(cluster)]));
    };
    // A product's webhook that refuses one of its own resources does its job.
    if !webhook.covers_built_in_kinds() && !accusation.is_credible() {
        return None;
    }
    let namespace = &*accusation.witnesses[0].object.namespace;
    let of_the_system = is_system_namespace(namespace).then_some(namespace);
    let id = &webhook.configuration.id;
    let finding = denial(&id.name).about(id).with("namespace", of_the_system);
    let next = [Shell(cluster).show(id), accusation.show(cluster)];
    Some(finding.beyond_doubt().next(next))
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
