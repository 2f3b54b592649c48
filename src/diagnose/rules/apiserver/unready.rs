use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "apiserver.unready",
    area: Area::ApiServer,
    role: Role::Down,
    step: Step::ApiServers,
    title: "An API server fails its readiness checks",
    meaning: "It answers, but /readyz names checks that fail, so the balancer should stop using it. This \
        includes a shutdown that outlasts its grace, or that overlaps another server's.",
    impact: None,
    recovery: "Ask the failing check's own path for the reason, or read the server's log.",
    decisions: &[
        Decision::look(
            "An etcd check fails",
            "Look at etcd first. The server becomes ready by itself once etcd works.",
        )
        .only(Setup::SelfManaged),
        Decision::look(
            "informer-sync or a poststarthook fails for minutes",
            "Its log names the resource that it cannot list: usually a conversion webhook \
                or an encryption key is missing.",
        ),
        Decision::change(
            "shutdown fails for longer than its grace",
            "Save its log, then stop that one container. The kubelet starts a new one.",
        )
        .only(Setup::StaticPods),
        ASK_THE_PROVIDER,
    ],
    fixed_when: Some("Its /readyz answers ok."),
    link: links::HEALTH_CHECKS,
    avoid: &[avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let is_unready = |server: &&Server<'_>| {
        matches!(
            server.state,
            ServerState::Unready | ServerState::ShuttingDown
        )
    };
    let finding = |server: &Server<'_>| {
        let outcome = &server.history?.latest.as_ref()?.outcome;
        let finding = server_at_fault(
            cluster,
            RULE.critical(format!(
                "the API server on {} is not ready: /readyz {outcome}",
                server.name
            )),
            server,
        );
        let finding = with_its_complaints(cluster, finding, server);
        let logs = server.pod.map(|pod| pod.log("kube-apiserver", false));
        let finding = finding
            .impact(cluster.servers().redundancy())
            .next([cluster.curl_readyz(server.address)]);
        Some(
            finding
                .next(logs.iter().map(|log| cluster.show_log(log)))
                .log(logs),
        )
    };
    cluster
        .servers()
        .lost()
        .filter(is_unready)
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
