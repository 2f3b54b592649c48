use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("overload.client");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let harm = signs_of_strain(cluster);
    let Some(client) = cluster.dominant_client().filter(|_| !harm.is_empty()) else {
        return Vec::new();
    };
    let victim = if oom_killed_servers(cluster).next().is_some() {
        "runs kube-apiserver out of memory"
    } else {
        "overloads the API servers"
    };
    let finding = RULE
        .warning(format!("{} {victim}: {}", client.name(), client.load()))
        .subject(client.name())
        .part(Part::Other(client.name().to_string()))
        .breaks(Part::ApiCapacity)
        .explains(Part::Etcd)
        .each(oom_killed_servers(cluster), |finding, (pod, _)| {
            finding.explains(Part::ApiServer(pod.node().to_owned()))
        })
        .since(client.since);
    let finding = finding
        .evidence(client.evidence.iter().take(3).cloned())
        .evidence(harm);
    let deployment = client
        .workload
        .as_deref()
        .and_then(|workload| workload.strip_prefix("deployment/")?.split_once('/'));
    let finding = finding.each(deployment, |finding, (namespace, name)| {
        finding.with("client", &ObjectId::new(Kind::Deployment, namespace, name))
    });
    let workload = client.workload.as_deref().and_then(|workload| {
        let [kind, namespace, name] = workload.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Shell(cluster).kubectl(
            "rollout history {} {} -n {}",
            &[kind, name, namespace],
            "What was last rolled out there.",
        ))
    });
    vec![
        finding
            .impact("Other clients' requests are slow, shed or cut off.".to_owned())
            .next(workload)
            .next([queue_dump(cluster)]),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_workload_behind_the_slow_lists_is_named() {
        let trace = r#"Trace[1]: "List" resource:pods,user-agent:scanner/v2,verb:LIST"#;
        let busy = || {
            World::kubeadm()
                .add(Kind::DaemonSet, "tools/scanner", json!({}))
                .log(API_SERVER, "master-0", trace, 20)
        };
        busy().assert_healthy();
        busy()
            .oom_killed("master-1")
            .assert_root("overload.client", "daemonset/tools/scanner")
            .assert_symptoms(&["apiserver.oom-killed"]);
    }
}
