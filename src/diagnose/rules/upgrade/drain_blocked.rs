use crate::diagnose::catalogue::Setup;
use crate::diagnose::rules::prelude::*;
use crate::model::complaint::has_phrase;
use crate::model::view::upgrade::{self, DisruptionBudget};

static RULE: RuleId = RuleId("upgrade.drain-blocked");

const USUAL_DRAIN: Span = Span::minutes(20);

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let mut stuck: Vec<_> = cluster.unquiet_nodes().collect();
    stuck.retain(|node| is_stuck(cluster, *node));
    let draining = cluster.draining_for_an_upgrade();
    stuck.extend(draining.filter(|node| is_refused(cluster, *node)));
    if stuck.is_empty() {
        stuck.push(failing_evictions(cluster).next()?.0);
    }
    Some(finding(cluster, &stuck))
}

/// `kubectl drain` leaves no event. A node that is cordoned for its upgrade, and keeps such a pod, tells of it.
fn is_refused(cluster: &Cluster<'_>, node: Node<'_>) -> bool {
    let holds = held_pods(cluster, &[node]);
    let is_hopeless =
        holds.iter().any(|(_, budget)| budget.is_too_strict()) || bare_pod(cluster, node).is_some();
    let has_lasted = |long| node.cordoned_at().is_some_and(|at| cluster.age(at) > long);
    (is_hopeless && has_lasted(Span::minutes(1))) || (!holds.is_empty() && has_lasted(USUAL_DRAIN))
}

/// OpenShift and the clouds delete such a pod by force.
fn bare_pod<'a>(cluster: &Cluster<'a>, node: Node<'_>) -> Option<Pod<'a>> {
    let mut pods = cluster.pods();
    let bare = pods.find(|pod| pod.node() == node.name() && pod.is_bare());
    bare.filter(|_| Setup::SelfManagedKubernetes.fits(cluster))
}

/// Whatever drains a node outside OpenShift, a cloud's upgrade or an autoscaler, tells of it in the node's events.
fn failing_evictions<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = (Node<'a>, Event<'a>)> {
    cluster.events_within(RECENT).filter_map(|event| {
        let node = cluster.node(event.about("name"))?;
        let since = node.cordoned_at().or(Some(event.first()));
        let is_overdue = node.is_cordoned() && cluster.has_lasted(since, USUAL_DRAIN);
        let is_failure = event.is_warning() && has_phrase(event.message, "evict");
        (is_overdue && is_failure && event.is_about(node.0)).then_some((node, event))
    })
}

fn is_stuck(cluster: &Cluster<'_>, node: Node<'_>) -> bool {
    let has_given_up = node.update_failed() && node.machine_config("reason").contains("drain");
    let is_draining = upgrade::is_draining(node) && node.not_ready().is_none();
    let is_overdue = |began| cluster.age(began) > USUAL_DRAIN;
    has_given_up || (is_draining && drain_began(cluster, node).is_some_and(is_overdue))
}

fn drain_began(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Time> {
    let mut events = cluster.events().iter().filter(|event| !event.is_warning());
    let newest =
        events.find(|one| matches!(one.reason, "Drain" | "Cordon") && one.is_about(node.0));
    let marked = node.cordoned_at().or(upgrade::tainted_at(node));
    newest.map(|event| event.last).or(marked)
}

/// `stuck` is never empty.
fn finding(cluster: &Cluster<'_>, stuck: &[Node<'_>]) -> Finding {
    let first = stuck[0];
    let refusals = cluster.said(Sign::EvictionRefused, Span::minutes(30));
    let refused: Vec<_> = refusals.iter().filter_map(refused_pod).collect();
    let mut holds = held_pods(cluster, stuck);
    holds.sort_by_key(|(pod, _)| !refused.contains(&pod.0.id.path()));
    let mut events = failing_evictions(cluster).map(|(_, event)| event);
    let event = events.find(|event| event.is_about(first.0));
    let lingers = |pod: &Pod<'_>| {
        pod.node() == first.name() && pod.0.deleted().is_some_and(|at| cluster.age(at) > BLIP)
    };
    let bare = bare_pod(cluster, first).filter(|_| holds.is_empty());
    let why = if let Some((pod, budget)) = holds.first() {
        let (budget, pod) = (budget.object.id.path(), pod.name());
        format!("the disruption budget {budget} allows no eviction of {pod}")
    } else if let Some(pod) = bare.map(|pod| pod.0.id.path()) {
        format!("the pod {pod} has no controller, so kubectl will not evict it")
    } else if let Some(pod) = cluster.pods().find(lingers) {
        format!("the pod {} was evicted, and does not end", pod.0.id.path())
    } else if let Some(pod) = refused.first() {
        format!("the pod {pod} cannot be evicted")
    } else {
        log::reason(event.map_or("a pod cannot be evicted", |event| event.message))
    };
    let nodes = match stuck {
        [only] => only.name().to_owned(),
        _ => text::count(stuck.len(), "node"),
    };
    let mut finding = RULE.warning(format!("{nodes} cannot be drained: {why}"));
    let budgets = || holds.iter().map(|(_, budget)| budget);
    // The control plane's guards hold a drain on purpose while another master's copy is down.
    let guards =
        |operand: &Operand| budgets().any(|one| one.object.namespace() == operand.namespace);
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
        let too_strict = budgets().find(|budget| budget.is_too_strict());
        let object = too_strict.map(|one| one.object).or(bare.map(|pod| pod.0));
        finding = finding
            .removable()
            .with("is_too_strict", too_strict.is_some())
            .with("object", object.map(|object| &object.id));
    }
    for (pod, budget) in holds.iter().take(3) {
        let (healthy, expected) = (budget.healthy_pods(), budget.expected_pods());
        let counts = format!("allows 0 disruptions: {healthy} of {expected} pods healthy");
        finding = finding
            .about(&budget.object.id)
            .see(&pod.0.id)
            .evidence([Evidence::fact(budget.object, counts)])
            .next([Shell(cluster).describe(&budget.object.id)]);
    }
    for node in stuck {
        let reason = node.machine_config("reason");
        let stated = match node.machine_config("state") {
            "" => "spec.unschedulable: true".to_owned(),
            state => format!("machine-config state {state}: {reason}"),
        };
        finding = finding
            .each(holds.is_empty().then_some(&node.0.id), Finding::about)
            .see(&node.0.id)
            .since(drain_began(cluster, *node))
            .evidence([Evidence::fact(node.0, stated)]);
    }
    let log =
        "logs -n openshift-machine-config-operator deployment/machine-config-controller --tail=100";
    let log = Shell(cluster).kubectl(log, &[], "Which pod the drain waits for.");
    finding
        .evidence(event.map(Evidence::event))
        .evidence(refusals.iter().take(2).map(Said::evidence))
        .want(Scope::pods_on(first.name()))
        .part(Part::Other("the drain".to_owned()))
        .explains(Part::Pools)
        .breaks(Part::Scheduling(Obstacle::NodesAway))
        .explains_operator("machine-config")
        .impact("The pool's update waits.".to_owned())
        .next([Shell(cluster).kubectl("get pdb -A", &[], "Budgets that allow no disruption.")])
        .next((cluster.flavor == Flavor::OpenShift).then_some(log))
}

/// As `namespace/name`.
fn refused_pod(said: &Said<'_>) -> Option<String> {
    let message = said.message();
    let named = |lead| text::between(&message, lead, "\"");
    Some(format!("{}/{}", named("-n \"")?, named("pods/\"")?))
}

/// The pods on these nodes that a budget keeps there.
fn held_pods<'a>(
    cluster: &Cluster<'a>,
    nodes: &[Node<'_>],
) -> Vec<(Pod<'a>, DisruptionBudget<'a>)> {
    let mut budgets: Vec<_> = DisruptionBudget::all(cluster.state).collect();
    budgets.retain(|budget| budget.allows_no_disruption());
    cluster
        .pods()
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
