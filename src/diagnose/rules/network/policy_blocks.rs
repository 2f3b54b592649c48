use crate::diagnose::facts::places::Place;
use crate::diagnose::rules::prelude::*;
use crate::model::{complaint::Target, view::NetworkPolicy};

static RULE: RuleId = RuleId("network.policy-blocks");

/// How long after its last edit a policy among several is still suspected.
const NEW: Span = Span::hours(6);

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    if cluster.state.all(&Kind::NetworkPolicy).next().is_none() {
        return Vec::new();
    }
    let mut by_policy = BTreeMap::<&ObjectId, Vec<(&Witness, Part)>>::new();
    for witness in cluster.witnesses() {
        for (policy, victim) in policies_in_the_way(cluster, witness) {
            by_policy
                .entry(&policy.id)
                .or_default()
                .push((witness, victim));
        }
    }
    by_policy
        .into_iter()
        .filter_map(|(policy, cut_off)| finding(cluster, policy, cut_off))
        .collect()
}

/// Each with the workload or the Service that it cuts off.
fn policies_in_the_way<'a>(cluster: &Cluster<'a>, witness: &Witness) -> Vec<(&'a Object, Part)> {
    let mut found = Vec::new();
    let Some(complaint) = witness.quote.complaints.iter().rfind(|complaint| {
        complaint.mode.is_about_the_network() && complaint.target.peer().is_some()
    }) else {
        return found;
    };
    if let Some(caller) = cluster
        .state
        .get(&witness.object)
        .filter(|object| object.id.kind == Kind::Pod)
        .map(Pod)
        && let Some(policy) = suspected(cluster, caller, NetworkPolicy::limits_egress_from)
        && let Some(workload) = cluster.workload_of(caller)
    {
        found.push((policy, Part::Workload(workload)));
    }
    if let Some(Place::Pods {
        service: Some(service),
        ..
    }) = complaint
        .target
        .peer()
        .map(|address| cluster.place(address))
    {
        let pods = cluster.pods_behind(ServiceRef::of(&service));
        if let Some(policy) = pods
            .iter()
            .find_map(|pod| suspected(cluster, *pod, NetworkPolicy::limits_ingress_to))
        {
            let is_dns = matches!(complaint.target, Target::Resolver(_));
            found.push((
                policy,
                if is_dns {
                    Part::everywhere(Duty::Dns)
                } else {
                    Part::Service(service)
                },
            ));
        }
    }
    found
}

fn suspected<'a>(
    cluster: &Cluster<'a>,
    pod: Pod<'a>,
    limits: fn(NetworkPolicy<'a>, Pod<'_>) -> bool,
) -> Option<&'a Object> {
    let written = |policy: &Object| policy.last_edit().map(|edit| edit.at).or(policy.created());
    let selecting: Vec<_> = cluster
        .state
        .within(&Kind::NetworkPolicy, pod.0.namespace())
        .filter(|policy| limits(NetworkPolicy(policy), pod))
        .collect();
    let newest = selecting
        .iter()
        .copied()
        .max_by_key(|policy| written(policy))?;
    (selecting.len() == 1 || !cluster.has_lasted(written(newest), NEW)).then_some(newest)
}

fn finding(
    cluster: &Cluster<'_>,
    policy: &ObjectId,
    cut_off: Vec<(&Witness, Part)>,
) -> Option<Finding> {
    let (witnesses, victims): (Vec<_>, BTreeSet<_>) = cut_off.into_iter().unzip();
    let accusation = Accusation {
        part: Part::Object(policy.clone()),
        mode: Mode::Unreachable,
        witnesses,
    };
    if !accusation.is_repeated() {
        return None;
    }
    let names = text::some_of(victims.iter().map(Part::to_string), 2);
    let summary = format!(
        "the NetworkPolicy {} seems to cut off {names}: {}",
        policy.path(),
        accusation.words()
    );
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .about(policy)
        .with("object", policy)
        .each(victims, Finding::breaks);
    Some(finding.next([Shell(cluster).show(policy), accusation.show(cluster)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_default_deny_explains_a_webhook_that_times_out() {
        let error = "failed calling webhook \"inject.mesh.test\": Post \
             \"https://hook.mesh.svc:443/\": context deadline exceeded";
        let world = || {
            World::kubeadm().served_webhook("Fail").add(
                Kind::NetworkPolicy,
                "mesh/deny",
                json!({"spec": {"podSelector": {}}}),
            )
        };
        world().assert_quiet();
        world()
            .event(Kind::Deployment, "shop/cart", "FailedCreate", error, 1)
            .assert_root("network.policy-blocks", "mesh/deny")
            .assert_cause("webhook.unreachable", "network.policy-blocks");
    }
}
