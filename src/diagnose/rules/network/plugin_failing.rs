use crate::diagnose::{facts::machine::Host, rules::prelude::*};
use crate::model::machine::Program;

static RULE: RuleId = RuleId("network.plugin-failing");

/// A node needs a few minutes to start its network plugin.
const START_UP: Span = Span::minutes(5);

/// One sign that a node's plugin fails.
struct Symptom {
    evidence: Evidence,
    since: Option<Time>,
    /// An application's pod may simply ask for a network that does not exist.
    is_from_an_application: bool,
}

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let conditions: Vec<_> = cluster.conditions_of(&["InstallerPodNetworking"]).collect();
    let reported = conditions.iter().filter_map(|condition| {
        let sign = Symptom {
            evidence: condition.evidence(),
            since: condition.since,
            is_from_an_application: false,
        };
        Some((condition.node()?, sign))
    });
    let of_nodes = cluster
        .unquiet_nodes()
        .filter_map(|node| sign_on_node(cluster, node));
    let of_pods = cluster
        .events_within(Span::minutes(10))
        .filter_map(|event| sign_in_event(cluster, event));
    let mut by_node = BTreeMap::<&str, Vec<Symptom>>::new();
    let of_machines = cluster
        .hosts()
        .iter()
        .filter_map(|host| sign_on_machine(cluster, host));
    for (node, sign) in of_nodes.chain(of_pods).chain(reported).chain(of_machines) {
        by_node.entry(node).or_default().push(sign);
    }
    by_node.retain(|name, signs| {
        let is_planned = cluster
            .node(name)
            .is_some_and(|node| cluster.planned_work(node).is_some());
        !is_planned && (signs.len() > 1 || signs.iter().any(|sign| !sign.is_from_an_application))
    });
    let Some((first, [sign, ..])) = by_node
        .first_key_value()
        .map(|(node, signs)| (*node, signs.as_slice()))
    else {
        return Vec::new();
    };

    let summary = format!(
        "new pods on {} get no network: {}",
        text::some_of(by_node.keys(), 3),
        log::reason(plugins_own_error(&sign.evidence.text))
    );
    let pods_there = Shell(cluster).kubectl(
        "get pods -A -o wide --field-selector {}",
        &[&format!("spec.nodeName={first}")],
        "The network plugin's pod there, and what waits for it.",
    );
    let mut finding = RULE.warning(summary).next([pods_there]);
    for (node, signs) in by_node {
        finding = finding
            .on(node)
            .outage_of(Part::on_node(Duty::PodNetwork, node));
        for sign in signs {
            finding = finding
                .says(&sign.evidence.text, &Origin::Node(node.to_owned()))
                .since(sign.since)
                .evidence([sign.evidence]);
        }
    }
    vec![on_duty(cluster, finding, Duty::PodNetwork).each(conditions, Finding::reported_by)]
}

fn sign_on_node<'a>(cluster: &Cluster<'_>, node: Node<'a>) -> Option<(&'a str, Symptom)> {
    let blames_the_plugin = |ready: &Condition<'_>| {
        text::contains_any(
            ready.message(),
            &["NetworkPluginNotReady", "cni plugin", "CNI"],
        )
    };
    let condition = node
        .not_ready()
        .filter(blames_the_plugin)
        .or_else(|| node.0.condition_if_true("NetworkUnavailable"))?;
    // A master that is not Ready is an alarm at once, and so its cause must be.
    let is_urgent = node.is_master() && node.not_ready().is_some() && !node.is_joining();
    if !is_urgent && !cluster.has_lasted(condition.since(), START_UP) {
        return None;
    }
    let sign = Symptom {
        evidence: Evidence::condition(node.0, condition),
        since: condition.since(),
        is_from_an_application: false,
    };
    Some((node.name(), sign))
}

/// Its Node, where that is known, says the same sooner.
fn sign_on_machine<'a>(cluster: &Cluster<'_>, host: &Host<'a>) -> Option<(&'a str, Symptom)> {
    let said = host.saying(Program::Kubelet, &["NetworkPluginNotReady"])?;
    let is_starting = host.is_recent(host.system().booted, START_UP);
    if !said.goes_on()
        || is_starting
        || host.down().next().is_some()
        || cluster.node(host.name()).is_some()
    {
        return None;
    }
    let sign = Symptom {
        evidence: said.evidence(),
        since: said.first,
        is_from_an_application: false,
    };
    Some((host.name(), sign))
}

fn sign_in_event<'a>(cluster: &Cluster<'a>, event: Event<'a>) -> Option<(&'a str, Symptom)> {
    if event.reason != "FailedCreatePodSandBox"
        || !event.message.contains("network")
        || event.last - event.first() < BLIP
    {
        return None;
    }
    let id = event.regarding();
    let node = match cluster.state.presence(&Kind::Pod, &id.namespace, &id.name) {
        Presence::Found(pod) if Pod(pod).is_pending() => Pod(pod).scheduled_to()?,
        Presence::Unknown => event.host()?,
        _ => return None,
    };
    let is_from_an_application = platform_pods(cluster).all(|pod| pod.0.id != id);
    Some((
        node,
        Symptom {
            evidence: Evidence::event(event),
            since: Some(event.first()),
            is_from_an_application,
        },
    ))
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
