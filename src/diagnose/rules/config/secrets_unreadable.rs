use crate::diagnose::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.secrets-unreadable",
    area: Area::Config,
    role: Role::Suspect,
    step: Step::ApiServers,
    title: "The API server cannot decrypt what is stored",
    meaning: "Its encryption configuration lacks the key or the provider that wrote some objects. \
              It cannot list them, so after a restart it never becomes ready.",
    impact: None,
    recovery: "Give every API server every key that has been used. The first key \
        encrypts, and the others only decrypt.",
    decisions: &[
        Decision::change(
            "Another master, or a backup, has the missing key",
            "Add it to the encryption configuration, after the first key, and restart \
             the API servers one at a time.",
        )
        .only(Setup::NotOpenShift),
        Decision::look(
            "It began with a restore",
            "The operator manages the keys. Check that the snapshot and the static \
             pod resources came from the same backup.",
        )
        .only(Setup::OpenShift),
        Decision::look(
            "The key is nowhere",
            "Stop, and escalate: those objects can only be restored from an older \
             backup, or made again.",
        ),
        ASK_THE_PROVIDER,
    ],
    fixed_when: Some("Every API server is ready, and logs no new failure to decrypt."),
    link: links::ENCRYPTION,
    avoid: &[avoid::ENCRYPTION, avoid::ETCD_DATA],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let all = accusations(cluster, |part, _| *part == Part::Encryption);
    all.iter()
        .filter(|accusation| accusation.is_repeated())
        .map(|accusation| finding(cluster, accusation))
        .collect()
}

fn finding(cluster: &Cluster<'_>, accusation: &Accusation<'_>) -> Finding {
    let nodes: BTreeSet<_> = accusation
        .witnesses
        .iter()
        .filter(|witness| witness.quote.origin.is_an_api_server())
        .filter_map(|witness| witness.quote.origin.node())
        .collect();
    let place = if nodes.is_empty() {
        String::new()
    } else {
        format!(" on {}", text::some_of(&nodes, 3))
    };
    let summary = format!(
        "the encryption configuration{place} lacks a key: {}",
        accusation.words()
    );
    accusation
        .finding(cluster, &RULE, summary)
        .beyond_doubt()
        .subject("encryption configuration")
        .each(nodes, |finding, node| finding.about(&ObjectId::node(node)))
        .impact("Secrets that the missing key wrote cannot be read.".to_owned())
        .next([accusation.show(cluster)])
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_dropped_key_explains_a_server_whose_cache_never_fills() {
        let line = "E0601 failed to list *core.Secret: unable to transform key \"/registry/secrets/a/b\": no matching key was found for the provided AES transformer";
        let world = || World::kubeadm().log(API_SERVER, "master-1", line, 9);
        world().assert_healthy();
        world()
            .probed(ready(), [ready(), unready("informer-sync"), ready()])
            .assert_root("config.secrets-unreadable", "master-1")
            .assert_cause("apiserver.unready", "config.secrets-unreadable");
    }
}
