use crate::diagnose::catalogue::Setup;
use crate::diagnose::rules::prelude::*;
use crate::model::complaint::has_phrase;
use crate::model::view::upgrade::{self, DisruptionBudget};

static RULE: RuleId = RuleId("upgrade.drain-blocked");

const USUAL_DRAIN: Span = Span::minutes(20);

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut stuck: Vec<_> = cluster
        .unquiet_nodes()
        .filter(|node| is_stuck(cluster, *node))
        .collect();
    stuck.extend(refused_drains(cluster));
    if stuck.is_empty() {
        stuck.extend(
            failing_evictions(cluster)
                .filter_map(|event| cluster.node(event.about("name")))
                .take(1),
        );
    }
    finding(cluster, &stuck).into_iter().collect()
}

/// `kubectl drain` leaves no event. A node that is cordoned for its upgrade, and keeps such a pod, tells of it.
fn refused_drains<'a>(cluster: &Cluster<'a>) -> Vec<Node<'a>> {
    let is_refused = |node: &Node<'a>| {
        let holds = held_pods(cluster, &[*node]);
        let is_hopeless = holds.iter().any(|(_, budget)| budget.is_too_strict())
            || bare_pod(cluster, *node).is_some();
        let has_lasted = |long| node.cordoned_at().is_some_and(|at| cluster.age(at) > long);
        (is_hopeless && has_lasted(Span::minutes(1)))
            || (!holds.is_empty() && has_lasted(USUAL_DRAIN))
    };
    cluster
        .draining_for_an_upgrade()
        .filter(is_refused)
        .collect()
}

/// OpenShift and the clouds delete such a pod by force.
fn bare_pod<'a>(cluster: &Cluster<'a>, node: Node<'_>) -> Option<Pod<'a>> {
    let mut pods = cluster.state.all(&Kind::Pod).map(Pod);
    pods.find(|pod| pod.node() == node.name() && pod.is_bare())
        .filter(|_| Setup::SelfManagedKubernetes.fits(cluster))
}

/// Whatever drains a node outside OpenShift, a cloud's upgrade or an autoscaler, tells of it in the node's events.
fn failing_evictions<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = Event<'a>> {
    cluster.events_within(RECENT).filter(|event| {
        let node = cluster
            .node(event.about("name"))
            .filter(|node| event.is_about(node.0));
        let is_long_cordoned = |node: Node<'_>| {
            node.is_cordoned()
                && cluster.has_lasted(node.cordoned_at().or(Some(event.first())), USUAL_DRAIN)
        };
        event.is_warning()
            && has_phrase(event.message, "evict")
            && node.is_some_and(is_long_cordoned)
    })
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
        .filter(|event| !event.is_warning())
        .map(|event| event.last)
        .max()
        .or(node.cordoned_at())
        .or(upgrade::tainted_at(node))
}

fn finding(cluster: &Cluster<'_>, stuck: &[Node<'_>]) -> Option<Finding> {
    let first = stuck.first()?;
    let refusals = cluster.said(Sign::EvictionRefused, Span::minutes(30));
    let refused = |said: &Said<'_>| {
        let message = said.message();
        Some(format!(
            "{}/{}",
            text::between(&message, "-n \"", "\"")?,
            text::between(&message, "pods/\"", "\"")?
        ))
    };
    let refused: Vec<_> = refusals.iter().filter_map(refused).collect();
    let mut holds = held_pods(cluster, stuck);
    holds.sort_by_key(|(pod, _)| !refused.contains(&pod.0.id.path()));
    let event = failing_evictions(cluster).find(|event| event.is_about(first.0));
    let lingers = |pod: &Pod<'_>| {
        pod.node() == first.name() && pod.0.deleted().is_some_and(|at| cluster.age(at) > BLIP)
    };
    let lingering = cluster.state.all(&Kind::Pod).map(Pod).find(lingers);
    let bare = bare_pod(cluster, *first).filter(|_| holds.is_empty());
    let why = match (holds.first(), lingering, refused.first()) {
        _ if let Some(pod) = bare => format!(
            "the pod {} has no controller, so kubectl will not evict it",
            pod.0.id.path()
        ),
        (Some((pod, budget)), ..) => format!(
            "the disruption budget {} allows no eviction of {}",
            budget.object.id.path(),
            pod.name()
        ),
        (None, Some(pod), _) => {
            format!("the pod {} was evicted, and does not end", pod.0.id.path())
        }
        (None, None, Some(pod)) => format!("the pod {pod} cannot be evicted"),
        (None, None, None) => event.map_or("a pod cannot be evicted".to_owned(), |event| {
            log::reason(event.message)
        }),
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
        let too_strict = holds
            .iter()
            .find(|(_, budget)| budget.is_too_strict())
            .map(|(_, budget)| &budget.object.id);
        finding = finding
            .removable()
            .with("is_too_strict", too_strict.is_some());
        finding = finding.with("object", too_strict.or(bare.map(|pod| &pod.0.id)));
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
            .next([Shell(cluster).describe(&budget.object.id)]);
    }
    for node in stuck {
        let stated = match node.machine_config("state") {
            "" => "spec.unschedulable: true".to_owned(),
            state => format!(
                "machine-config state {state}: {}",
                node.machine_config("reason")
            ),
        };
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
        .evidence(event.map(Evidence::event))
        .evidence(refusals.into_iter().take(2).map(|said| said.evidence()))
        .want(Scope::pods_on(first.name()))
        .part(Part::Other("the drain".to_owned()))
        .explains(Part::Pools)
        .breaks(Part::Scheduling(Obstacle::NodesAway))
        .explains_operator("machine-config")
        .impact("The pool's update waits.".to_owned())
        .next([Shell(cluster).kubectl("get pdb -A", &[], "Budgets that allow no disruption.")]);
    let log = Shell(cluster).kubectl(
        "logs -n openshift-machine-config-operator deployment/machine-config-controller --tail=100",
        &[],
        "Which pod the drain waits for.",
    );
    Some(finding.next((cluster.flavor == Flavor::OpenShift).then_some(log)))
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
        .filter_map(|pod| Some((pod, *budgets.iter().find(|budget| budget.holds(pod))?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_budget_that_holds_the_drain_is_named() {
        let budget = json!({
            "spec": {"selector": {"matchLabels": {"app": "db"}}},
            "status": {"disruptionsAllowed": 0, "expectedPods": 1},
        });
        let reason = json!({
            "metadata": {"annotations": {"machineconfiguration.openshift.io/reason": "failed to drain node"}},
        });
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
        let budget = json!({
            "spec": {"selector": {"matchLabels": {"app": "guard"}}},
            "status": {"disruptionsAllowed": 0, "expectedPods": 3},
        });
        let reason = json!({
            "metadata": {"annotations": {"machineconfiguration.openshift.io/reason": "failed to drain node"}},
        });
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
        let budget = json!({
            "spec": {"selector": {"matchLabels": {"app": "guard"}}},
            "status": {"disruptionsAllowed": 0, "expectedPods": 3},
        });
        let reason = json!({
            "metadata": {"annotations": {"machineconfiguration.openshift.io/reason": "failed to drain node"}},
        });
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
