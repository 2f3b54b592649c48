use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "apiserver.kms-failing",
    area: Area::ApiServer,
    role: Role::Suspect,
    step: Step::ApiServers,
    title: "The API servers cannot use their KMS plugin",
    meaning: "They cannot encrypt or decrypt Secrets, and no pod of the plugin is seen to fail. It \
              runs outside the cluster, or its key or its own access to the key service is gone.",
    impact: None,
    recovery: "Check the plugin on the master, and that its key is enabled and may be used.",
    decisions: &[
        Decision::change(
            "The plugin's socket is missing or refuses",
            "Start the plugin on that master.",
        )
        .only(Setup::SelfManaged),
        Decision::change(
            "The key service refuses the plugin",
            "Renew the plugin's credentials, or give back its right to use the key.",
        ),
        Decision::change(
            "The key is disabled, or due for deletion",
            "Enable it again at once. Without it, the Secrets cannot be read from any \
                backup either.",
        ),
    ],
    fixed_when: Some("/readyz answers ok on every API server, and a Secret can be created."),
    link: links::KMS,
    avoid: &[avoid::ENCRYPTION, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let accusation =
        accusation_of_duty(cluster, Duty::Kms, |_| true).filter(Accusation::is_repeated);
    accusation
        .iter()
        .map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Finding {
    let summary = format!("{} fails: {}", accusation.part, accusation.words());
    let finding = accusation
        .finding(cluster, &RULE, summary)
        .beyond_doubt()
        .each(accusation.part.node(), Finding::on)
        .subject("KMS plugin");
    on_duty(cluster, finding, Duty::Kms)
        .impact("Secrets cannot be read or written.".to_owned())
        .next([ask_the_check(cluster), accusation.show(cluster)])
}

/// The check is kms-providers, or with KMS v1 one for each plugin, from kms-provider-0.
fn ask_the_check(cluster: &Cluster<'_>) -> Command {
    for checks in cluster
        .servers()
        .all
        .iter()
        .filter_map(Server::failed_checks)
    {
        if let Some(check) = checks
            .failed
            .iter()
            .find(|check| check.starts_with("kms-provider"))
        {
            return cluster.ask_check(check, &checks.path_of(check), "Why the KMS check fails.");
        }
    }
    cluster.kubectl(
        "get --raw '/readyz?verbose'",
        &[],
        "Whether a KMS check fails.",
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn world() -> World {
        let error = "failed to decrypt DEK: rpc error: code = Unavailable desc = key is disabled";
        World::kubeadm().log(API_SERVER, "master-1", error, 5)
    }

    fn failing(check: &str) -> World {
        world().probed(ready(), [ready(), unready(check), ready()])
    }

    #[test]
    fn a_failing_check_is_put_down_to_the_plugin() {
        failing("kms-providers")
            .assert_root("apiserver.kms-failing", "key is disabled")
            .assert_cause("apiserver.unready", "apiserver.kms-failing");
        world().assert_healthy();
    }

    #[test]
    fn the_command_asks_the_check_and_the_server_that_fail() {
        for check in ["kms-providers", "kms-provider-1"] {
            let root = failing(check).snapshot().diagnosis.findings.remove(0);
            assert_eq!(
                root.next[0].command,
                format!(
                    "kubectl --server https://127.0.0.11:6443 --tls-server-name api.test get --raw /readyz/{check}"
                )
            );
        }
    }
}
