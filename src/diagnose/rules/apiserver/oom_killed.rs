use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "apiserver.oom-killed",
    area: Area::ApiServer,
    role: Role::Down,
    step: Step::ApiServers,
    title: "An API server is killed for using too much memory",
    meaning: "It exceeds its limit or the node's memory, usually while serving large unpaged lists. Its clients \
        then move to the other servers, which can go the same way.",
    impact: None,
    recovery: "Stop the client that lists so much. Failing that, raise the limit or use larger masters.",
    decisions: &[
        Decision::change(
            "One client makes large lists",
            "Scale that client down before anything else: it will do the same to the next \
                server.",
        ),
        Decision::change(
            "The container has a memory limit below its need",
            "Raise the limit, on one master at a time.",
        )
        .only(Setup::SelfManagedKubernetes),
        Decision::change(
            "The master itself is out of memory",
            "Move other pods off it, or resize the masters one at a time, each only \
             while the other etcd members are healthy.",
        ),
    ],
    fixed_when: Some(
        "Its restart count stands still, and its memory stays level for a quarter of an \
            hour.",
    ),
    link: links::FLOW_CONTROL,
    avoid: &[avoid::RESTART_MASTERS, avoid::MANIFESTS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    oom_killed_servers(cluster)
        .map(|(pod, container)| finding(cluster, pod, container))
        .collect()
}

fn finding(cluster: &Cluster<'_>, pod: Pod<'_>, container: Container<'_>) -> Finding {
    let mut summary = format!("kube-apiserver on {} was killed for memory", pod.node());
    if let Some(limit) = pod.spec().memory_limit(container.name()) {
        summary += &format!(" at its {limit} limit");
    }
    if let Some(client) = cluster.dominant_client() {
        summary += &format!(" while serving {}", client.name());
    }
    summary += &format!(" ({} restarts)", container.restarts());
    let finding = if pod.is_ready() {
        RULE.warning(summary)
    } else {
        RULE.critical(summary)
            .impact(cluster.servers().redundancy())
    };
    crashed(cluster, finding, pod, container)
        .part(Part::ApiServer(pod.node().to_owned()))
        .since(container.exited_at())
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn an_oom_kill_with_no_known_cause_is_its_own_root() {
        World::kubeadm()
            .oom_killed("master-2")
            .assert_root("apiserver.oom-killed", "master-2");
    }

    #[test]
    fn an_old_kill_is_history() {
        let last =
            json!({"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": ago(900)}});
        let status =
            json!({"name": "kube-apiserver", "ready": true, "restartCount": 9, "lastState": last});
        World::kubeadm()
            .patch(
                Kind::Pod,
                "kube-system/kube-apiserver-master-0",
                json!({"status": {"containerStatuses": [status]}}),
            )
            .assert_quiet();
    }
}
