use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("network.plugin-failing");

/// A node needs a few minutes to start its network plugin.
const START_UP: Span = Span::minutes(5);

/// One sign that a node's plugin fails.
struct Symptom<'a> {
    node: &'a str,
    evidence: Evidence,
    since: Option<Time>,
    /// An application's pod may simply ask for a network that does not exist.
    is_from_an_application: bool,
}

impl<'a> Symptom<'a> {
    fn new(node: &'a str, evidence: Evidence, since: Option<Time>) -> Self {
        Self {
            node,
            evidence,
            since,
            is_from_an_application: false,
        }
    }
}

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let conditions: Vec<_> = cluster.conditions_of(&["InstallerPodNetworking"]).collect();
    let (nodes, hosts) = (cluster.unquiet_nodes(), cluster.hosts().iter());
    let events = cluster.events_within(Span::minutes(10));
    let reported = conditions
        .iter()
        .filter_map(|one| Some(Symptom::new(one.node()?, one.evidence(), one.since)));
    let signs = nodes
        .filter_map(|node| sign_on_node(cluster, node))
        .chain(events.filter_map(|event| sign_in_event(cluster, event)))
        .chain(reported)
        .chain(hosts.filter_map(|host| sign_on_machine(cluster, host)));
    let mut by_node = BTreeMap::<&str, Vec<Symptom<'_>>>::new();
    for sign in signs {
        by_node.entry(sign.node).or_default().push(sign);
    }
    by_node.retain(|node, signs| {
        !cluster.is_serviced(node) && (signs.len() > 1 || !signs[0].is_from_an_application)
    });
    let first = by_node.values().next()?.first()?;
    let reason = log::reason(plugins_own_error(&first.evidence.text));
    let place = whereabouts(by_node.keys());
    let pods_there = Shell(cluster).kubectl(
        "get pods -A -o wide --field-selector {}",
        &[&format!("spec.nodeName={}", first.node)],
        "The network plugin's pod there, and what waits for it.",
    );
    let summary = format!("new pods{place} get no network: {reason}");
    let mut finding = RULE.warning(summary).next([pods_there]);
    for sign in by_node.into_values().flatten() {
        finding = finding
            .on(sign.node)
            .outage_of(Part::on_node(Duty::PodNetwork, sign.node))
            .says(&sign.evidence.text, &Origin::Node(sign.node.to_owned()))
            .since(sign.since)
            .evidence([sign.evidence]);
    }
    Some(on_duty(cluster, finding, Duty::PodNetwork).each(conditions, Finding::reported_by))
}

fn sign_on_node<'a>(cluster: &Cluster<'_>, node: Node<'a>) -> Option<Symptom<'a>> {
    let words = ["NetworkPluginNotReady", "cni plugin", "CNI"];
    let condition = node
        .not_ready()
        .filter(|ready| text::contains_any(ready.message(), &words))
        .or_else(|| node.0.condition_if_true("NetworkUnavailable"))?;
    let (evidence, since) = (Evidence::condition(node.0, condition), condition.since());
    // A master that is not Ready is an alarm at once, and so its cause must be.
    let is_urgent = node.is_master() && node.not_ready().is_some() && !node.is_joining();
    let counts = is_urgent || cluster.has_lasted(since, START_UP);
    counts.then(|| Symptom::new(node.name(), evidence, since))
}

/// Its Node, where that is known, says the same sooner.
fn sign_on_machine<'a>(cluster: &Cluster<'_>, host: &Host<'a>) -> Option<Symptom<'a>> {
    let said = host.saying(Program::Kubelet, &["NetworkPluginNotReady"])?;
    let is_up = !host.is_recent(host.system().booted, START_UP) && host.down().next().is_none();
    let counts = said.goes_on() && is_up && cluster.node(host.name()).is_none();
    counts.then(|| Symptom::new(host.name(), said.evidence(), said.first))
}

fn sign_in_event<'a>(cluster: &Cluster<'a>, event: Event<'a>) -> Option<Symptom<'a>> {
    let is_about_it = event.reason == "FailedCreatePodSandBox" && event.message.contains("network");
    if !is_about_it || event.last - event.first() < BLIP {
        return None;
    }
    let id = event.regarding();
    let node = match cluster.state.presence(&Kind::Pod, &id.namespace, &id.name) {
        Presence::Found(pod) if Pod(pod).is_pending() => Pod(pod).scheduled_to()?,
        Presence::Unknown => event.host()?,
        _ => return None,
    };
    Some(Symptom {
        is_from_an_application: platform_pods(cluster).all(|pod| pod.0.id != id),
        ..Symptom::new(node, Evidence::event(event), Some(event.first()))
    })
}

/// The runtime wraps the plugin's error in several of its own.
fn plugins_own_error(message: &str) -> &str {
    let leads = ["plugin type=", "NetworkPluginNotReady", "networking: "];
    let start = leads.iter().find_map(|lead| message.rfind(lead));
    &message[start.unwrap_or(0)..]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_failing_plugin_explains_the_pending_installer() {
        let message = "Pod \"installer-8-master-0\" on node \"master-0\" observed degraded networking: plugin failed";
        let world = World::openshift()
            .degraded(API_SERVER, "InstallerPodNetworking", message)
            .degraded(API_SERVER, "InstallerPodContainerWaiting", message);
        world
            .assert_root("network.plugin-failing", "master-0")
            .assert_symptoms(&["revision.installer-pending", "operator.degraded"]);
    }

    #[test]
    fn a_new_node_may_wait_for_its_plugin() {
        World::kubeadm()
            .second_worker()
            .condition(
                Kind::Node,
                "worker-0",
                "Ready=False",
                "NetworkPluginNotReady",
                1,
            )
            .assert_healthy();
    }
}
