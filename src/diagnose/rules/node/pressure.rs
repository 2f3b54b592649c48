use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.pressure");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let workers = cluster
        .unquiet_nodes()
        .filter(|node| !cluster.is_master(node.name()) && node.pressures().next().is_some());
    let nodes = cluster.masters.iter().copied().chain(workers);
    nodes.filter_map(|node| finding(cluster, node)).collect()
}

fn finding(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Finding> {
    let signs = ["SystemOOM", "EvictionThresholdMet", "FreeDiskSpaceFailed"];
    let is_a_sign = |event: &Event<'_>| signs.contains(&event.reason) && event.is_about(node.0);
    let events: Vec<_> = cluster.events().iter().copied().filter(is_a_sign).collect();
    let has = |pressure| node.0.condition_if_true(pressure).is_some();
    let is_a_kill = |one: &Event<'_>| one.reason == "SystemOOM" && cluster.age(one.last) < RECENT;
    let lacks_memory = has("MemoryPressure") || events.iter().any(is_a_kill);
    let lacks = [
        lacks_memory.then_some("memory"),
        has("DiskPressure").then_some("disk space"),
        has("PIDPressure").then_some("process ids"),
    ];
    let lacks = lacks.iter().flatten().join(" and ");
    if lacks.is_empty() {
        return None;
    }
    let (name, is_master) = (node.name(), cluster.is_master(node.name()));
    let mut summary = format!("{name} is running out of {lacks}");
    let sizes = cluster.masters.iter().filter_map(|master| master.memory());
    let largest = sizes.fold(0.0, f64::max);
    let smaller = node.memory().filter(|own| *own < largest * 0.8);
    if let Some(own) = smaller.filter(|_| is_master && lacks_memory) {
        let (own, largest) = (text::bytes(own), text::bytes(largest));
        summary += &format!(" (it has {own}; other masters have {largest})");
    }
    // A worker evicts its way out of pressure, so it is a note while there is another, until it harms the platform.
    let severity = Severity::warning_if(is_master || cluster.are_all_workers(&[node]));
    let proof = |pressure| Evidence::condition(node.0, pressure).into_proof();
    let finding = RULE
        .finding(severity, summary)
        .on(name)
        .part(Part::Machine(name.to_owned()))
        .explains(Part::EtcdDisk(name.to_owned()))
        .each(node.pressures().map(proof), Finding::onset)
        .each(events.into_iter().take(4), Finding::rests_on_event)
        .next([Shell(cluster).describe(&node.0.id)]);
    Some(finding.next([Shell(cluster).kubelet_log(name)]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn memory_pressure_explains_an_oom_killed_api_server() {
        let world = World::openshift()
            .condition(Kind::Node, "master-0", "MemoryPressure=True", "low", 5)
            .oom_killed("master-0");
        world
            .assert_root("node.pressure", "master-0")
            .assert_symptoms(&["apiserver.oom-killed"]);
    }

    #[test]
    fn a_workers_pressure_is_a_note_until_it_keeps_the_platform_from_running() {
        let world = || {
            World::kubeadm().workload("kube-system/coredns").condition(
                Kind::Node,
                "worker-0",
                "DiskPressure=True",
                "full",
                30,
            )
        };
        world().assert_root("node.pressure", "worker-0");
        let world = || world().second_worker();
        world().assert_healthy();
        world()
            .unschedulable(
                "kube-system/coredns",
                "0/4 nodes are available: 1 node(s) had untolerated taint \
                 {node.kubernetes.io/disk-pressure: }.",
            )
            .assert_root("node.pressure", "worker-0")
            .assert_cause("network.component-down", "node.pressure");
    }

    #[test]
    fn only_what_the_node_lacks_is_to_be_freed() {
        let under = |pressure| {
            World::openshift()
                .condition(Kind::Node, "master-0", pressure, "", 9)
                .assert_root("node.pressure", "master-0")
        };
        under("DiskPressure=True")
            .assert_advises("Delete old logs")
            .assert_never_advises("Resize");
        under("MemoryPressure=True")
            .assert_advises("Resize")
            .assert_never_advises("Delete old logs");
    }
}
