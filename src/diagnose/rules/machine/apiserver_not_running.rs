use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "apiserver.not-running",
    area: Area::ApiServer,
    role: Role::Down,
    step: Step::ApiServers,
    title: "The API server, the controller manager or the scheduler does not run on a master",
    meaning: "Its container has stopped, keeps failing or does not get ready, as the machine \
              itself shows. The controller manager and the scheduler exit by design when they lose \
              the API.",
    impact: None,
    recovery: "Read its last words, and repair what they name.",
    decisions: &[],
    fixed_when: None,
    link: links::CRICTL,
    avoid: &[avoid::RESET, avoid::RESTART_MASTERS, avoid::MANIFESTS],
    check: |cluster| on_each_machine(cluster, check),
};

fn check(host: &Host<'_>) -> Vec<Finding> {
    let needs_the_api = |finding: Finding| {
        finding
            .needs(Need::out(part_of(host, Program::ApiServer)))
            .needs(Need::out(Part::InsideEndpoint))
    };
    let clients = [Program::ControllerManager, Program::Scheduler]
        .into_iter()
        .filter_map(|program| not_working(&RULE, host, program));
    api_server(host)
        .into_iter()
        .chain(clients.map(needs_the_api))
        .collect()
}

fn api_server(host: &Host<'_>) -> Option<Finding> {
    let checks = host
        .system()
        .readyz
        .iter()
        .flat_map(|readyz| &readyz.failed_checks);
    Some(
        not_working(&RULE, host, Program::ApiServer)?
            .needs(Need::out(part_of(host, Program::Etcd)))
            .evidence(checks.map(|check| seen(host, "/readyz", format!("{check} fails"))))
            .impact(api_impact(host)),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_scheduler_follows_the_api_server() {
        Master::kubeadm()
            .exits_on("kube-apiserver", "Error: something new")
            .stopped("kube-scheduler")
            .assert_root("apiserver.not-running", "something new")
            .assert_cause("apiserver.not-running", "apiserver.not-running");
    }

    #[test]
    fn each_program_is_a_finding_of_its_own() {
        let master = Master::kubeadm()
            .stopped("kube-controller-manager")
            .stopped("kube-scheduler");
        let findings = World::kubeadm()
            .with_machine(master)
            .snapshot()
            .diagnosis
            .findings;
        assert_ne!(findings[0].key(), findings[1].key());
    }

    #[test]
    fn a_rollout_stops_it_on_purpose() {
        World::openshift()
            .revision(8, 2, json!({}))
            .rolling_out("master-0", 2)
            .with_machine(Master::openshift().stopped("kube-apiserver"))
            .assert_healthy();
    }

    #[test]
    fn it_goes_deeper_than_a_probe() {
        World::kubeadm()
            .probed(ready(), [refused(), ready(), ready()])
            .with_machine(Master::kubeadm().exits_on("kube-apiserver", "Error: something new"))
            .assert_root("apiserver.not-running", "something new")
            .assert_cause("apiserver.down", "apiserver.not-running");
    }

    #[test]
    fn a_server_that_shuts_down_on_purpose_is_healthy() {
        Master::kubeadm()
            .file("/kubevitals/readyz", "[-]shutdown failed\nstatus 500")
            .assert_quiet();
    }
}
