use crate::diagnose::rules::prelude::*;
use crate::model::view::upgrade::{self, DisruptionBudget};

pub static RULE: Rule = Rule {
    id: "upgrade.drain-blocked",
    area: Area::Upgrade,
    role: Role::Down,
    step: Step::Operators,
    title: "A node cannot be drained",
    meaning: "A pod on it cannot be evicted, nearly always because its PodDisruptionBudget allows no disruption. \
        The pool waits, and after an hour reports itself degraded.",
    impact: Some("The node is not updated, and its pool waits."),
    recovery: "With the workload's owner, add a replica or relax the budget. The drain then goes on by itself.",
    decisions: &[
        Decision::change(
            "Another replica is unhealthy",
            "Have its owner repair it. The budget then allows the eviction.",
        ),
        Decision::change(
            "The budget can never allow an eviction",
            "With its owner, add a replica or relax the budget. For etcd or a guard pod, \
                never: repair the missing member.",
        ),
        Decision::look(
            "The pod is evicted, and stays Terminating",
            "No budget holds it. Look for a finalizer, a webhook that refuses updates \
             of pods, or a volume that the kubelet cannot unmount.",
        ),
    ],
    fixed_when: Some("The node is drained, and the pool moves on."),
    link: links::OPENSHIFT_DRAIN,
    avoid: &[avoid::FORCE_DRAIN],
    check,
};

const USUAL_DRAIN: Span = Span::minutes(20);

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let stuck: Vec<_> = cluster
        .unquiet_nodes()
        .filter(|node| is_stuck(cluster, *node))
        .collect();
    finding(cluster, &stuck).into_iter().collect()
}

fn is_stuck(cluster: &Cluster<'_>, node: Node<'_>) -> bool {
    let has_given_up = node.update_failed() && node.machine_config("reason").contains("drain");
    let is_draining = upgrade::is_draining(node) && node.not_ready().is_none();
    has_given_up
        || (is_draining
            && drain_began(cluster, node).is_some_and(|at| cluster.age(at) > USUAL_DRAIN))
}

fn drain_began(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Time> {
    let events = cluster
        .events()
        .iter()
        .filter(|event| matches!(event.reason, "Drain" | "Cordon") && event.is_about(node.0));
    events
        .map(|event| event.last)
        .max()
        .or(upgrade::tainted_at(node))
}

fn finding(cluster: &Cluster<'_>, stuck: &[Node<'_>]) -> Option<Finding> {
    let first = stuck.first()?;
    let refusals: Vec<_> = cluster
        .hits(Signature::EvictionRefused, Span::minutes(30))
        .collect();
    let mut holds = held_pods(cluster, stuck);
    holds.sort_by_key(|(pod, _)| refusals.iter().all(|(_, hit)| hit.key != pod.0.id.path()));
    let why = match (holds.first(), refusals.first()) {
        (Some((pod, budget)), _) => format!(
            "the disruption budget {} allows no eviction of {}",
            budget.object.id.path(),
            pod.name()
        ),
        (None, Some((_, hit))) => format!("the pod {} cannot be evicted", hit.key),
        (None, None) => "a pod cannot be evicted".to_owned(),
    };
    let nodes = match stuck {
        [only] => only.name().to_owned(),
        _ => text::count(stuck.len(), "node"),
    };
    let mut finding = RULE.warning(format!("{nodes} cannot be drained: {why}"));

    // The control plane's guards hold a drain on purpose while another master's copy is down.
    let guards = |operand: &Operand| {
        holds
            .iter()
            .any(|(_, budget)| budget.object.namespace() == operand.namespace)
    };
    if guards(Operand::ETCD) {
        finding = finding
            .needs(Need::unwell(Part::Any(Class::EtcdMember)))
            .recover_by(
                "This budget is protecting etcd's quorum. Repair the member that is down, \
                 and the drain goes on by itself.",
            )
            .avoid(
                "Do not override etcd's guard or delete its pod: draining this master now \
                 would lose quorum.",
            );
    } else if Operand::ALL.into_iter().any(guards) {
        finding = finding
            .recover_by(
                "This budget keeps enough of the control plane running. Repair the copy \
                 that is not ready on another master, and the drain goes on by itself.",
            )
            .avoid(
                "Do not change the guard's budget or delete its pod: a second master's \
                 copy would go down.",
            );
    } else {
        finding = finding.removable();
    }
    for (pod, budget) in holds.iter().take(3) {
        let counts = format!(
            "allows 0 disruptions: {} of {} pods healthy",
            budget.healthy_pods(),
            budget.expected_pods()
        );
        finding = finding
            .about(&budget.object.id)
            .see(&pod.0.id)
            .evidence([Evidence::fact(budget.object, counts)])
            .next([cluster.describe(&budget.object.id)]);
    }
    for node in stuck {
        let stated = format!(
            "machine-config state {}: {}",
            node.machine_config("state"),
            node.machine_config("reason")
        );
        finding = if holds.is_empty() {
            finding.about(&node.0.id)
        } else {
            finding.see(&node.0.id)
        };
        finding = finding
            .since(drain_began(cluster, *node))
            .evidence([Evidence::fact(node.0, stated)]);
    }
    let finding = finding
        .evidence(refusals.into_iter().take(2).map(Evidence::hit))
        .want(Scope::all(Kind::Pod).with_field("spec.nodeName", first.name()))
        .part(Part::Other("the drain".to_owned()))
        .explains(Part::Pools)
        .breaks(Part::Scheduling(Obstacle::NodesAway))
        .explains_operator("machine-config")
        .impact("The pool's update waits.".to_owned())
        .next([cluster.kubectl("get pdb -A", &[], "Budgets that allow no disruption.")]);
    let log = cluster.kubectl(
        "logs -n openshift-machine-config-operator deployment/machine-config-controller --tail=100",
        &[],
        "Which pod the drain waits for.",
    );
    Some(finding.next([log]))
}

/// The pods on these nodes that a budget keeps there.
fn held_pods<'a>(
    cluster: &Cluster<'a>,
    nodes: &[Node<'_>],
) -> Vec<(Pod<'a>, DisruptionBudget<'a>)> {
    let budgets: Vec<_> = DisruptionBudget::all(cluster.state)
        .filter(|budget| budget.allows_no_disruption())
        .collect();
    cluster
        .state
        .all(&Kind::Pod)
        .map(Pod)
        .filter(|pod| !pod.has_ended() && nodes.iter().any(|node| node.name() == pod.node()))
        .filter_map(|pod| Some((pod, *budgets.iter().find(|budget| budget.covers(pod))?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_budget_that_holds_the_drain_is_named() {
        let budget = json!({"spec": {"selector": {"matchLabels": {"app": "db"}}}, "status": {"disruptionsAllowed": 0, "expectedPods": 1}});
        let reason = json!({"metadata": {"annotations": {"machineconfiguration.openshift.io/reason": "failed to drain node"}}});
        let world = World::openshift()
            .updating("worker-0", "Degraded")
            .patch(Kind::Node, "worker-0", reason)
            .workload("shop/db");
        world
            .add(Kind::DisruptionBudget, "shop/db", budget)
            .assert_root(
                "upgrade.drain-blocked",
                "shop/db allows no eviction of db-1",
            );
    }

    #[test]
    fn the_guard_of_quorum_is_a_symptom_and_never_an_obstacle() {
        let budget = json!({"spec": {"selector": {"matchLabels": {"app": "guard"}}}, "status": {"disruptionsAllowed": 0, "expectedPods": 3}});
        let reason = json!({"metadata": {"annotations": {"machineconfiguration.openshift.io/reason": "failed to drain node"}}});
        let world = || {
            World::openshift()
                .crash(ETCD, "master-0", "panic: boom")
                .updating("master-1", "Degraded")
                .patch(Kind::Node, "master-1", reason.clone())
                .workload("openshift-etcd/guard")
                .moved_to("openshift-etcd/guard", "master-1")
                .add(
                    Kind::DisruptionBudget,
                    "openshift-etcd/guard",
                    budget.clone(),
                )
        };
        world()
            .assert_root("etcd.member-unhealthy", "master-0")
            .assert_cause("upgrade.drain-blocked", "etcd.member-unhealthy");
        let findings = world().snapshot().diagnosis.findings;
        let drain = findings
            .iter()
            .find(|finding| finding.rule.id == super::RULE.id)
            .unwrap();
        assert!(!format!("{:?}", drain.advice).contains("relax"));
    }

    #[test]
    fn a_budget_that_holds_no_drain_is_no_finding() {
        let budget = json!({"spec": {"selector": {}}, "status": {"disruptionsAllowed": 0, "expectedPods": 1}});
        World::openshift()
            .workload("shop/db")
            .add(Kind::DisruptionBudget, "shop/db", budget)
            .assert_quiet();
    }

    #[test]
    fn the_guard_of_the_api_servers_is_no_obstacle_either() {
        let budget = json!({"spec": {"selector": {"matchLabels": {"app": "guard"}}}, "status": {"disruptionsAllowed": 0, "expectedPods": 3}});
        let reason = json!({"metadata": {"annotations": {"machineconfiguration.openshift.io/reason": "failed to drain node"}}});
        let guard = "openshift-kube-apiserver/guard";
        World::openshift()
            .updating("master-1", "Degraded")
            .patch(Kind::Node, "master-1", reason)
            .workload(guard)
            .moved_to(guard, "master-1")
            .add(Kind::DisruptionBudget, guard, budget)
            .assert_root("upgrade.drain-blocked", guard)
            .assert_advises("Do not change the guard's budget")
            .assert_never_advises("relax");
    }
}
