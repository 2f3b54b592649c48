use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.component-failing");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for operand in Operand::ALL {
        for pod in cluster
            .static_pods(operand)
            .filter(|pod| !cluster.is_node_down(pod.node()))
        {
            if let Some(finding) =
                crashing(cluster, operand, pod).or_else(|| unready(cluster, operand, pod))
            {
                findings.push(finding.part(Part::Component(operand.name, pod.node().to_owned())));
            }
        }
    }
    findings
}

fn crashing<'a>(cluster: &Cluster<'a>, operand: &'static Operand, pod: Pod<'a>) -> Option<Finding> {
    // Its own container is read as a process, and the sidecars crash whenever that does.
    if pod.crashing_container(operand.name, cluster.now).is_some() {
        return None;
    }
    let container = pod
        .containers()
        .find(|container| container.is_crash_looping(cluster.now))?;
    let summary = format!(
        "{} on {} keeps crashing{}",
        container.name(),
        pod.node(),
        cause_of_crash(cluster, pod, container)
    );
    let finding = crashed(cluster, RULE.warning(summary), pod, container);
    Some(if cluster.has_just_recovered() {
        finding.pending()
    } else {
        finding
    })
}

fn unready(cluster: &Cluster<'_>, operand: &'static Operand, pod: Pod<'_>) -> Option<Finding> {
    let ready = pod.not_ready()?;
    if !Operand::ELECTED.contains(&operand)
        || pod.crashing_container(operand.name, cluster.now).is_some()
        || !cluster.has_lasted(ready.since(), BLIP)
    {
        return None;
    }
    let finding = RULE
        .warning(format!(
            "{} on {} is not ready: {}",
            operand.name,
            pod.node(),
            pod.trouble()
        ))
        .on(pod.node())
        .see(&pod.0.id)
        .since(ready.since())
        .each(cluster.witnesses_on(&pod.0.id), Finding::repeats)
        .evidence([Evidence::condition(pod.0, ready)])
        .next([Shell(cluster).describe(&pod.0.id)]);
    let is_planned = cluster.planned_restart(operand, pod.node()).is_some();
    Some(if is_planned {
        finding.planned()
    } else {
        finding
    })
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
