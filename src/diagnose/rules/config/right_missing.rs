use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Refusal;

pub static RULE: Rule = Rule {
    id: "config.right-missing",
    area: Area::Config,
    role: Role::Suspect,
    step: Step::Admission,
    title: "RBAC refuses a part of the platform",
    meaning: "A role or a binding that shipped with the cluster has been deleted or changed, or \
              was not updated with its component.",
    impact: None,
    recovery: "Apply that component's own RBAC again. An API server restores Kubernetes' default \
              roles when it starts.",
    decisions: &[
        Decision::change(
            "The role or its binding is gone",
            "Apply the RBAC that ships with that component's version.",
        ),
        Decision::change(
            "It is one of Kubernetes' own, named system:",
            "An API server restores it when it starts, unless its \
             rbac.authorization.kubernetes.io/autoupdate annotation is false. Restart \
             one, while the others are ready.",
        )
        .only(Setup::StaticPods),
        Decision::change(
            "It comes back and is removed again",
            "Find what removes it, such as a GitOps prune, and exempt it there.",
        ),
    ],
    fixed_when: Some("`auth can-i` answers yes for it."),
    link: links::RBAC,
    avoid: &[avoid::CLUSTER_ADMIN],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    accusations(cluster, |part, _| matches!(part, Part::Rights(_)))
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    // A starting API server refuses everyone until it has read the roles.
    let is_current = |witness: &&&Witness| {
        witness.is_platform
            && witness
                .last
                .is_none_or(|last| !cluster.has_lasted(Some(last), Span::minutes(5)))
    };
    let witness = accusation.witnesses.iter().find(is_current)?;
    let refusal = Refusal::parse(&witness.quote.text)?;
    let Refusal {
        user,
        verb,
        resource,
        ..
    } = &refusal;
    if !accusation.is_repeated() {
        return None;
    }
    let summary = format!(
        "{} is forbidden to {verb} {resource}, as {user}",
        witness.name
    );
    let confirm = cluster.can_i(&refusal);
    Some(
        accusation
            .finding(cluster, &RULE, summary)
            .beyond_doubt()
            .subject(user)
            .next([confirm, accusation.show(cluster)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_refused_scheduler_explains_its_missing_leader() {
        let line = r#"error retrieving resource lock: leases.coordination.k8s.io "kube-scheduler" is forbidden: User "system:kube-scheduler" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "kube-system""#;
        let world = || World::kubeadm().log(SCHEDULER, "master-0", line, 9);
        world().assert_quiet();
        world()
            .lease("kube-system", "kube-scheduler", "a", 9)
            .assert_root("config.right-missing", "get leases.coordination.k8s.io")
            .assert_cause("apiserver.no-leader", "config.right-missing");
    }
}
