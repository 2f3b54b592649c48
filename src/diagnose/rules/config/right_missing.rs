use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.right-missing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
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
    let is_a_built_in_controller =
        user.starts_with("system:serviceaccount:kube-system:") && user.ends_with("-controller");
    let refusals: Vec<_> = accusation
        .witnesses
        .iter()
        .filter(is_current)
        .filter_map(|witness| Refusal::parse(&witness.quote.text))
        .collect();
    let confirm = Shell(cluster).can_i(&refusal);
    Some(
        accusation
            .finding(cluster, &RULE, summary)
            .beyond_doubt()
            .subject(user)
            .with(
                "has_default_role",
                user.starts_with("system:kube-") || is_a_built_in_controller,
            )
            .grants(&refusals)
            .next([confirm, accusation.show(cluster)]),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_refused_scheduler_explains_its_missing_leader() {
        let line = concat!(
            r#"error retrieving resource lock: leases.coordination.k8s.io "kube-scheduler" is "#,
            r#"forbidden: User "system:kube-scheduler" cannot get resource "leases" in API group "#,
            r#""coordination.k8s.io" in the namespace "kube-system""#
        );
        let world = || World::kubeadm().log(SCHEDULER, "master-0", line, 9);
        world().assert_quiet();
        world()
            .lease("kube-system", "kube-scheduler", "a", 9)
            .assert_root("config.right-missing", "get leases.coordination.k8s.io")
            .assert_cause("apiserver.no-leader", "config.right-missing");
    }
}
