use crate::diagnose::rules::prelude::*;
use crate::model::complaint::has_phrase;

static RULE: RuleId = RuleId("overload.client");

pub fn check(cluster: &Cluster<'_>) -> Option<Finding> {
    let client = cluster.dominant_client()?;
    let harm = signs_of_strain(cluster);
    if harm.is_empty() {
        return None;
    }
    let effect = match oom_killed_servers(cluster).next() {
        Some(_) => "runs kube-apiserver out of memory",
        None => "overloads the API servers",
    };
    let name = client.name();
    let killed = oom_killed_servers(cluster).map(|(pod, _)| Part::ApiServer(pod.node().into()));
    let mut finding = RULE
        .warning(format!("{name} {effect}: {}", client.load()))
        .subject(name)
        .part(Part::Other(name.to_owned()))
        .breaks(Part::ApiCapacity)
        .explains(Part::Etcd)
        .each(killed, Finding::explains)
        .since(client.since)
        .evidence(client.evidence.iter().take(3).cloned())
        .evidence(harm);
    let workload = client.workload.as_deref().unwrap_or_default();
    if let Some((kind, namespace, name)) = workload.split('/').collect_tuple() {
        let deployment = ObjectId::new(Kind::Deployment, namespace, name);
        let (names, why) = ([kind, name, namespace], "What was last rolled out there.");
        finding = finding
            .with("client", (kind == "deployment").then_some(&deployment))
            .next([Shell(cluster).kubectl("rollout history {} {} -n {}", &names, why)]);
    }
    Some(finding.next([queue_dump(cluster)]))
}

/// Harm that a heavy client could be doing. A busy client that hurts nobody is no finding.
fn signs_of_strain(cluster: &Cluster<'_>) -> Vec<Evidence> {
    let mut signs = shed_requests(cluster);
    for (pod, main) in oom_killed_servers(cluster) {
        // A node that is itself short of memory kills its API server whatever the clients do.
        let node = cluster.node(pod.node());
        if node.is_none_or(|node| node.pressures().next().is_none()) {
            signs.push(Evidence::fact(pod.0, main.describe()));
        }
    }
    let conditions = cluster.bad_conditions();
    let throttled = conditions.filter(|one| has_phrase(&one.message, "too many requests"));
    signs.extend(throttled.take(2).map(ControllerCondition::evidence));
    let timeouts = timed_out_requests(cluster, RECENT);
    if timeouts.iter().map(|one| u64::from(one.count)).sum::<u64>() >= 5 {
        signs.extend(timeouts.iter().take(2).map(Said::evidence));
    }
    signs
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
