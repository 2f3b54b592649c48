use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("resource.namespace-stuck");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_stuck = |namespace: &&Object| {
        namespace
            .deleted()
            .is_some_and(|at| !cluster.is_within(Some(at), cluster.thresholds().resource_stuck))
    };
    let stuck: Vec<_> = cluster
        .state
        .all(&Kind::Namespace)
        .filter(is_stuck)
        .collect();
    let Some(first) = stuck.first() else {
        return Vec::new();
    };
    let why = first
        .conditions()
        .find(|condition| condition.is_true())
        .map(|condition| format!(": {}", log::reason(condition.message())));
    let names: Vec<_> = stuck.iter().map(|namespace| namespace.name()).collect();
    let finding = RULE
        .warning(format!(
            "{} cannot finish terminating{}",
            text::the("namespace", &names, 3),
            why.unwrap_or_default()
        ))
        .next([Shell(cluster).show(&first.id)]);
    vec![finding.each(&stuck, |finding, namespace| {
        let obstacles = namespace
            .conditions()
            .filter(|condition| condition.is_true())
            .map(|condition| Evidence::condition(namespace, condition));
        finding
            .each(
                namespace
                    .conditions()
                    .filter(|condition| condition.is_true()),
                |finding, obstacle| finding.says(obstacle.message(), &Origin::Unknown),
            )
            .about(&namespace.id)
            .part(Part::Object(namespace.id.clone()))
            .since(namespace.deleted())
            .evidence(obstacles)
            .evidence([Evidence::new(
                &namespace.id,
                "deleted then",
                namespace.deleted(),
            )])
    })]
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
