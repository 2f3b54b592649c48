use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "resource.namespace-stuck",
    area: Area::Resource,
    role: Role::Messenger,
    step: Step::Extensions,
    title: "A namespace cannot finish terminating",
    meaning: "Its conditions say why: an API that cannot be discovered or listed, or content whose finalizers \
        remain.",
    impact: None,
    recovery: "Repair the API or the controller that the condition names. The namespace then goes by itself.",
    decisions: &[
        Decision::look(
            "Its condition names an API that fails discovery",
            "Look at that APIService. The namespace goes by itself once it works or \
             is deleted.",
        ),
        Decision::look(
            "It names resources or finalizers that remain",
            "List those resources, and read the log of their controller.",
        ),
    ],
    fixed_when: Some("The namespace is gone."),
    link: links::FINALIZERS,
    avoid: &[avoid::FINALIZERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
        .map(|condition| format!(": {}", text::brief(condition.message(), 140)));
    let names: Vec<_> = stuck.iter().map(|namespace| namespace.name()).collect();
    let finding = RULE
        .warning(format!(
            "{} cannot finish terminating{}",
            text::the("namespace", &names, 3),
            why.unwrap_or_default()
        ))
        .next([cluster.show(&first.id)]);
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
