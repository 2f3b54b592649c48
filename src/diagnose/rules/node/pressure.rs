use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.pressure");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let workers = cluster
        .unquiet_nodes()
        .filter(|node| !cluster.is_master(node.name()) && node.pressures().next().is_some());
    cluster
        .masters
        .iter()
        .copied()
        .chain(workers)
        .filter_map(|node| finding(cluster, node))
        .collect()
}

fn finding(cluster: &Cluster<'_>, node: Node<'_>) -> Option<Finding> {
    let is_sign = |reason| {
        matches!(
            reason,
            "SystemOOM" | "EvictionThresholdMet" | "FreeDiskSpaceFailed"
        )
    };
    let events: Vec<_> = cluster
        .events()
        .iter()
        .filter(|event| is_sign(event.reason) && event.is_about(node.0))
        .collect();

    let lacks_memory = node.0.condition_if_true("MemoryPressure").is_some()
        || events
            .iter()
            .any(|event| event.reason == "SystemOOM" && cluster.age(event.last) < RECENT);
    let mut lacks = Vec::new();

    if lacks_memory {
        lacks.push("memory");
    }
    if node.0.condition_if_true("DiskPressure").is_some() {
        lacks.push("disk space");
    }
    if node.0.condition_if_true("PIDPressure").is_some() {
        lacks.push("process ids");
    }
    if lacks.is_empty() {
        return None;
    }

    let is_master = cluster.is_master(node.name());
    let mut summary = format!("{} is running out of {}", node.name(), lacks.join(" and "));
    let largest = cluster
        .masters
        .iter()
        .filter_map(|master| master.memory())
        .fold(0.0, f64::max);
    if is_master
        && lacks_memory
        && let Some(own) = node.memory()
        && own < largest * 0.8
    {
        summary += &format!(
            " (it has {}; other masters have {})",
            text::bytes(own),
            text::bytes(largest)
        );
    }
    // A worker evicts its way out of pressure, so it is a note while there is another, until it harms the platform.
    let finding = RULE
        .finding(
            Severity::warning_if(is_master || cluster.are_all_workers(&[node])),
            summary,
        )
        .on(node.name())
        .part(Part::Machine(node.name().to_owned()))
        .explains(Part::EtcdDisk(node.name().to_owned()))
        .each(node.pressures(), |finding, pressure| {
            finding
                .since(pressure.since())
                .evidence([Evidence::condition(node.0, pressure).into_proof()])
        })
        .each(events.into_iter().take(4), |finding, event| {
            finding
                .since(event.first())
                .evidence([Evidence::event(*event)])
        })
        .next([
            Shell(cluster).describe(&node.0.id),
            Shell(cluster).kubelet_log(node.name()),
        ]);
    Some(finding)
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
