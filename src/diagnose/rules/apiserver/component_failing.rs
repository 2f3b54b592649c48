use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.component-failing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for operand in Operand::ALL {
        for pod in cluster.static_pods(operand) {
            // Its own container is read as a process, and the sidecars crash whenever that does.
            if cluster.is_node_down(pod.node()) || cluster.is_crashing(operand, pod.node()) {
                continue;
            }
            let finding = crashing(cluster, pod).or_else(|| unready(cluster, operand, pod));
            let part = Part::Component(operand.name, pod.node().to_owned());
            findings.extend(finding.map(|finding| finding.part(part)));
        }
    }
    findings
}

fn crashing<'a>(cluster: &Cluster<'a>, pod: Pod<'a>) -> Option<Finding> {
    let mut containers = pod.containers();
    let sidecar = containers.find(|container| container.is_crash_looping(cluster.now))?;
    let cause = cause_of_crash(cluster, pod, sidecar);
    let summary = format!("{} on {} keeps crashing{cause}", sidecar.name(), pod.node());
    let finding = crashed(cluster, RULE.warning(summary), pod, sidecar);
    Some(finding.pending_if(cluster.has_just_recovered()))
}

fn unready(cluster: &Cluster<'_>, operand: &'static Operand, pod: Pod<'_>) -> Option<Finding> {
    let (ready, node) = (pod.not_ready()?, pod.node());
    if !Operand::ELECTED.contains(&operand) || !cluster.has_lasted(ready.since(), BLIP) {
        return None;
    }
    let summary = format!("{} on {node} is not ready: {}", operand.name, pod.trouble());
    let finding = RULE
        .warning(summary)
        .on(node)
        .see(&pod.0.id)
        .each(cluster.witnesses_on(&pod.0.id), Finding::repeats)
        .onset(Evidence::condition(pod.0, ready))
        .next([Shell(cluster).describe(&pod.0.id)]);
    Some(finding.planned_if(cluster.planned_restart(operand, node).is_some()))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_crashing_scheduler_explains_its_missing_leader() {
        let world = World::kubeadm()
            .crash(SCHEDULER, "master-0", "panic: boom")
            .lease("kube-system", "kube-scheduler", "a", 9);
        world
            .assert_root("apiserver.component-failing", "kube-scheduler")
            .assert_symptoms(&["apiserver.no-leader"]);
    }

    #[test]
    fn a_restart_is_no_failure() {
        World::kubeadm()
            .condition(
                Kind::Pod,
                "kube-system/kube-scheduler-master-0",
                "Ready=False",
                "",
                1,
            )
            .assert_quiet();
    }

    #[test]
    fn a_machine_shows_it_exited_just_after_its_api_server_came_back() {
        World::kubeadm()
            .probed_at(1, ready(), [refused(), ready(), ready()])
            .probed(ready(), [ready(), ready(), ready()])
            .with_machine(Master::kubeadm().exits_on("kube-scheduler", "leaderelection lost"))
            .diagnosed()
            .assert_pending("apiserver.component-failing");
    }
}
