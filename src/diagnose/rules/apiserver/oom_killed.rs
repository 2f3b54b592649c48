use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.oom-killed");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    oom_killed_servers(cluster)
        .map(|(pod, container)| finding(cluster, pod, container))
        .collect()
}

fn finding<'a>(cluster: &Cluster<'a>, pod: Pod<'a>, container: Container<'a>) -> Finding {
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
