use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "apiserver.kms-down",
    area: Area::ApiServer,
    role: Role::Down,
    step: Step::ApiServers,
    title: "The KMS plugin is down",
    meaning: "The API server beside it cannot encrypt or decrypt Secrets. It fails its \
              KMS health check, and after a restart it never becomes ready.",
    impact: None,
    recovery: "Correct what the plugin's last words name: its socket, its credentials or its key.",
    decisions: &[],
    fixed_when: None,
    link: links::KMS,
    avoid: &[avoid::RESTART_MASTERS, avoid::ENCRYPTION],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    for_failing_workloads(cluster, finding)
}

fn finding(
    cluster: &Cluster<'_>,
    workload: &FailingWorkload<'_>,
    purpose: Purpose<'_>,
) -> Option<Finding> {
    let Purpose::Kms = purpose else {
        return None;
    };
    let name = format!("the KMS plugin {}", workload.id.name);
    let finding = workload_down(
        cluster,
        &RULE,
        workload,
        &name,
        Severity::critical_if(workload.is_out()),
    )?;
    Some(finding.impact("The API server beside it cannot read or write Secrets.".to_owned()))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_dead_plugin_explains_its_api_server_and_no_other() {
        let world = || World::kubeadm().static_pods("kms-plugin");
        world().assert_quiet();
        world()
            .crashing(
                "kube-system/kms-plugin-master-1",
                "Error: listen unix /run/kms.sock: bind: address already in use",
            )
            .probed(ready(), [ready(), unready("kms-providers"), ready()])
            .assert_root("apiserver.kms-down", "master-1")
            .assert_cause("apiserver.unready", "apiserver.kms-down");
    }
}
