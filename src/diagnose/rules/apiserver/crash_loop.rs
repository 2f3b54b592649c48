use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "apiserver.crash-loop",
    area: Area::ApiServer,
    role: Role::Down,
    step: Step::ApiServers,
    title: "An API server keeps crashing",
    meaning: "The container exits again and again. Its last lines say why: most often it cannot reach etcd, or a \
        new revision is bad.",
    impact: None,
    recovery: "Read the previous log. If it began with a new revision, undo the change that made that revision.",
    decisions: &[
        Decision::look(
            "Its last lines name etcd, or port 2379",
            "Look at etcd first. The API server comes back by itself once etcd works.",
        ),
        Decision::change(
            "They name a flag, a file or a certificate",
            "Undo that change where it was made, on this master only, and see it \
             start before you touch another.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "They name a flag, a file or a certificate",
            "Undo that change in the cluster's configuration. The operator rolls out \
             a new revision, one master at a time.",
        )
        .only(Setup::OpenShift),
        Decision::look(
            "It stops with no error of its own",
            "Its liveness probe or the kernel killed it: read the kubelet's log on that \
                node.",
        ),
    ],
    fixed_when: Some(
        "Its /readyz answers ok, and its restart count stands still for five minutes.",
    ),
    link: links::CRICTL,
    avoid: &[avoid::MANIFESTS, avoid::RESTART_MASTERS, avoid::REVISIONS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let finding = |(pod, container): (Pod<'_>, Container<'_>)| {
        let finding = RULE.critical(format!(
            "kube-apiserver on {} keeps crashing{}",
            pod.node(),
            cause_of_crash(cluster, pod, container)
        ));
        let finding = crashed(cluster, finding, pod, container)
            .evidence(what_the_revision_changed(cluster, Operand::API_SERVER, pod));
        finding
            .part(Part::ApiServer(pod.node().to_owned()))
            .conclusive()
            .impact(cluster.servers().redundancy())
    };
    cluster
        .crashing(Operand::API_SERVER)
        .filter(|(_, container)| !container.was_oom_killed())
        .map(finding)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn what_the_new_revision_changed_is_evidence() {
        let world = World::openshift()
            .revision(7, 600, json!({"v": "2"}))
            .revision(8, 20, json!({"v": "9"}))
            .rolling_out("master-0", 20);
        let world = world.patch(
            Kind::Pod,
            "openshift-kube-apiserver/kube-apiserver-master-0",
            json!({"metadata": {"labels": {"revision": "8"}}}),
        );
        let root = world
            .crash(API_SERVER, "master-0", "panic: boom")
            .assert_root("apiserver.crash-loop", "master-0");
        root.assert_evidence("config.yaml.v: 2 → 9");
    }

    #[test]
    fn old_restarts_are_history() {
        let last =
            json!({"terminated": {"reason": "Error", "exitCode": 137, "finishedAt": ago(900)}});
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

    #[test]
    fn a_container_that_a_reboot_ended_is_not_crashing() {
        let ended = |reason: &str| {
            let exit =
                json!({"terminated": {"exitCode": 255, "reason": reason, "finishedAt": ago(1)}});
            let status = json!({"name": "kube-apiserver", "ready": false, "restartCount": 3, "state": {"running": {"startedAt": ago(0)}}, "lastState": exit});
            World::kubeadm().patch(
                Kind::Pod,
                "kube-system/kube-apiserver-master-1",
                json!({"status": {"containerStatuses": [status]}}),
            )
        };
        ended("Unknown").assert_healthy();
        ended("Error").assert_root("apiserver.crash-loop", "master-1");
    }
}
