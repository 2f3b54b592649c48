use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Policy;

static RULE: RuleId = RuleId("config.pods-refused");

/// Fewer are a policy that does its job.
const WIDESPREAD: usize = 3;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_cluster_wide = |part: &Part, mode| match part {
        Part::Policy(policy) => !matches!(policy, Policy::Quota(_) | Policy::LimitRange),
        Part::Webhook(_) => mode == Mode::Denied,
        _ => false,
    };
    let all = accusations(cluster, is_cluster_wide);
    all.into_iter()
        .filter_map(|one| finding(cluster, one.witnesses))
        .collect()
}

fn finding(cluster: &Cluster<'_>, mut refused: Vec<&Witness>) -> Option<Finding> {
    refused.retain(|witness| {
        let kind = &witness.object.kind;
        matches!(
            kind,
            Kind::ReplicaSet | Kind::Deployment | Kind::DaemonSet | Kind::StatefulSet
        ) && !cluster.has_lasted(witness.first, Span::days(1))
    });
    let namespaces: BTreeSet<_> = refused.iter().map(|one| &one.object.namespace).collect();
    let (count, names) = (namespaces.len(), text::some_of(&namespaces, 3));
    if count < WIDESPREAD {
        return None;
    }
    let mut finding = RULE.critical(format!("pods are refused in {count} namespaces: {names}"));
    for witness in refused.into_iter().take(4) {
        finding = finding
            .repeats(witness)
            .since(witness.first)
            .evidence([witness.evidence.clone()]);
    }
    Some(finding.subject("pods"))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn refused_in(namespaces: &[&str]) -> World {
        let refusal = "pods \"a\" is forbidden: ValidatingAdmissionPolicy 'owners' with \
             binding 'all' denied request: no such key: owner";
        namespaces
            .iter()
            .fold(World::kubeadm(), |world, namespace| {
                world.event(
                    Kind::ReplicaSet,
                    &format!("{namespace}/app-1"),
                    "FailedCreate",
                    refusal,
                    1,
                )
            })
    }

    #[test]
    fn a_policy_that_refuses_everyone_is_the_cause() {
        refused_in(&["a", "b", "c"])
            .assert_root("config.admission-refuses", "owners")
            .assert_cause("config.pods-refused", "config.admission-refuses");
    }

    #[test]
    fn one_that_refuses_a_team_or_two_does_its_job() {
        refused_in(&["a", "b"]).assert_quiet();
    }
}
