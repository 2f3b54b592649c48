use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("apiserver.unready");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let states = [ServerState::Unready, ServerState::ShuttingDown];
    let finding = |server: &Server<'_>| {
        let outcome = &server.history?.latest.as_ref()?.outcome;
        let how = format!("is not ready: /readyz {outcome}");
        let log = server.pod.map(|pod| pod.log("kube-apiserver", false));
        let finding = server_lost(cluster, &RULE, server, &how)
            .next([Shell(cluster).curl_readyz(server.address)]);
        Some(finding.offers(cluster, log))
    };
    let lost = cluster.servers().lost();
    lost.filter(|server| states.contains(&server.state))
        .filter_map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_failing_check_is_named() {
        World::kubeadm()
            .probed(ready(), [unready("informer-sync"), ready(), ready()])
            .assert_root("apiserver.unready", "informer-sync");
    }

    #[test]
    fn two_servers_shutting_down_together_is_no_rollout() {
        World::kubeadm()
            .probed(ready(), [unready("shutdown"), unready("shutdown"), ready()])
            .assert_first("apiserver.unready");
    }

    #[test]
    fn one_server_shutting_down_is_a_rollout() {
        World::kubeadm()
            .probed(ready(), [unready("shutdown"), ready(), ready()])
            .assert_healthy();
    }
}
