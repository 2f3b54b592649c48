use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.namespace-stuck");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut stuck: Vec<_> = cluster.state.all(&Kind::Namespace).collect();
    stuck.retain(|namespace| is_stuck_deleting(cluster, namespace));
    let first = stuck.first()?;
    let names: Vec<_> = stuck.iter().map(|namespace| namespace.name()).collect();
    let names = text::the("namespace", &names, 3);
    let mut summary = format!("{names} cannot finish terminating");
    if let Some(obstacle) = first.conditions().find(|condition| condition.is_true()) {
        summary += &format!(": {}", log::reason(obstacle.message()));
    }
    let mut finding = RULE.warning(summary).next([Shell(cluster).show(&first.id)]);
    for namespace in stuck {
        for obstacle in namespace.conditions().filter(|own| own.is_true()) {
            finding = finding
                .says(obstacle.message(), &Origin::Unknown)
                .evidence([Evidence::condition(namespace, obstacle)]);
        }
        let id = &namespace.id;
        finding = finding
            .about(id)
            .part(Part::Object(id.clone()))
            .onset(Evidence::new(id, "deleted then", namespace.deleted()));
    }
    Some(finding)
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn what_holds_it_is_quoted() {
        World::kubeadm()
            .terminating("old", "NamespaceContentRemaining", "1 pod remains")
            .assert_root("resource.namespace-stuck", "1 pod remains");
    }

    #[test]
    fn several_are_named_in_the_plural() {
        World::kubeadm()
            .terminating("a", "NamespaceContentRemaining", "1 pod remains")
            .terminating("b", "NamespaceContentRemaining", "1 pod remains")
            .assert_root("resource.namespace-stuck", "the namespaces a, b cannot");
    }

    #[test]
    fn a_deletion_needs_a_while() {
        World::kubeadm()
            .add(
                Kind::Namespace,
                "old",
                json!({"metadata": {"deletionTimestamp": ago(2)}}),
            )
            .assert_quiet();
    }
}
