use crate::diagnose::facts::places::Place;
use crate::diagnose::rules::prelude::*;
use crate::model::view::NetworkPolicy;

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
            let cut_off = by_policy.entry(&policy.id).or_default();
            cut_off.push((witness, victim));
        }
    }
    by_policy
        .into_iter()
        .filter_map(|(policy, cut_off)| finding(cluster, policy, cut_off))
        .collect()
}

/// Each with the workload or the Service that it cuts off.
fn policies_in_the_way<'a>(cluster: &Cluster<'a>, witness: &Witness) -> Vec<(&'a Object, Part)> {
    let complaints = witness.quote.complaints.iter();
    let mut lost = complaints.filter(|complaint| complaint.mode.is_about_the_network());
    let Some(Complaint { target, .. }) = lost.rfind(|one| one.target.peer().is_some()) else {
        return Vec::new();
    };
    let at_the_caller = cluster.pod(&witness.object).and_then(|caller| {
        let policy = suspected(cluster, caller, NetworkPolicy::limits_egress_from)?;
        Some((policy, Part::Workload(cluster.workload_of(caller)?)))
    });
    let at_the_target = target.peer().and_then(|address| {
        let Place::Pods { service, .. } = cluster.place(address) else {
            return None;
        };
        let mut pods = cluster
            .pods_behind(ServiceRef::of(service.as_ref()?))
            .into_iter();
        let policy =
            pods.find_map(|pod| suspected(cluster, pod, NetworkPolicy::limits_ingress_to))?;
        match target {
            Target::Resolver(_) => Some((policy, Part::everywhere(Duty::Dns))),
            _ => Some((policy, Part::Service(service?))),
        }
    });
    at_the_caller.into_iter().chain(at_the_target).collect()
}

fn suspected<'a>(
    cluster: &Cluster<'a>,
    pod: Pod<'a>,
    limits: fn(NetworkPolicy<'a>, Pod<'_>) -> bool,
) -> Option<&'a Object> {
    let written = |policy: &Object| policy.last_edit().map(|edit| edit.at).or(policy.created());
    let namespace = pod.0.namespace();
    let mut selecting = Vec::from_iter(cluster.state.within(&Kind::NetworkPolicy, namespace));
    selecting.retain(|policy| limits(NetworkPolicy(policy), pod));
    let newest = *selecting.iter().max_by_key(|policy| written(policy))?;
    (selecting.len() == 1 || !cluster.has_lasted(written(newest), NEW)).then_some(newest)
}

fn finding(
    cluster: &Cluster<'_>,
    policy: &ObjectId,
    cut_off: Vec<(&Witness, Part)>,
) -> Option<Finding> {
    let (witnesses, victims): (Vec<_>, BTreeSet<_>) = cut_off.into_iter().unzip();
    let accusation = Accusation::new(Part::Object(policy.clone()), Mode::Unreachable, witnesses);
    if !accusation.is_repeated() {
        return None;
    }
    let names = text::some_of(victims.iter().map(Part::to_string), 2);
    let (path, words) = (policy.path(), accusation.words());
    let summary = format!("the NetworkPolicy {path} seems to cut off {names}: {words}");
    let finding = accusation.finding(cluster, &RULE, summary);
    let finding = finding.repairs(policy).each(victims, Finding::breaks);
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
