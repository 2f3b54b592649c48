use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.right-missing");

pub fn check(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    if !matches!(accusation.part, Part::Rights(_)) || !accusation.is_repeated() {
        return None;
    }
    // A starting API server refuses everyone until it has read the roles.
    let is_current = |last| !cluster.has_lasted(Some(last), Span::minutes(5));
    let mut witnesses = accusation.witnesses.clone();
    witnesses.retain(|witness| witness.is_platform && witness.last.is_none_or(is_current));
    let refusal_in = |witness: &&Witness| Refusal::parse(&witness.quote.text);
    let refusals: Vec<_> = witnesses.iter().filter_map(refusal_in).collect();
    let (who, refusal) = (&witnesses.first()?.name, refusals.first()?);
    let (user, verb, resource) = (&refusal.user, &refusal.verb, &refusal.resource);
    let summary = format!("{who} is forbidden to {verb} {resource}, as {user}");
    let is_built_in = user.starts_with("system:kube-")
        || (user.starts_with("system:serviceaccount:kube-system:")
            && user.ends_with("-controller"));
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .beyond_doubt()
        .subject(user)
        .with("has_default_role", is_built_in)
        .grants(&refusals);
    Some(finding.next([Shell(cluster).can_i(refusal), accusation.show(cluster)]))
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
