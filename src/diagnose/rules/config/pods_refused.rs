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
    accusations(cluster, is_cluster_wide)
        .iter()
        .filter_map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Option<Finding> {
    let is_a_new_workloads = |witness: &&&Witness| {
        let kinds = [
            Kind::ReplicaSet,
            Kind::Deployment,
            Kind::DaemonSet,
            Kind::StatefulSet,
        ];
        kinds.contains(&witness.object.kind) && !cluster.has_lasted(witness.first, Span::days(1))
    };
    let refused: Vec<_> = accusation
        .witnesses
        .iter()
        .filter(is_a_new_workloads)
        .collect();
    let namespaces: BTreeSet<_> = refused
        .iter()
        .map(|witness| &witness.object.namespace)
        .collect();
    if namespaces.len() < WIDESPREAD {
        return None;
    }
    let mut finding = RULE
        .critical(format!(
            "pods are refused in {} namespaces: {}",
            namespaces.len(),
            text::some_of(&namespaces, 3)
        ))
        .subject("pods")
        .impact("Workloads there cannot roll out, or replace a lost pod.".to_owned())
        .next([Shell(cluster).kubectl(
            "get events -A --field-selector reason=FailedCreate",
            &[],
            "Every refusal.",
        )]);
    for witness in refused.into_iter().take(4) {
        finding = finding
            .repeats(witness)
            .since(witness.first)
            .evidence([witness.evidence.clone()]);
    }
    Some(finding)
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
