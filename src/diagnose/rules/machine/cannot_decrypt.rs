use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "config.cannot-decrypt",
    area: Area::Config,
    role: Role::Fault,
    step: Step::ApiServers,
    title: "The API server cannot decrypt what etcd holds",
    meaning: "Its encryption configuration lacks a key that Secrets were written with, or its KMS \
              plugin does not answer. It cannot list Secrets, and so never gets ready.",
    impact: None,
    recovery: "Put the old key or provider back beside the new one, or start the KMS plugin.",
    decisions: &[],
    fixed_when: None,
    link: links::ENCRYPTION,
    avoid: &[avoid::ENCRYPTION, avoid::ETCD_DATA],
    check: |cluster| on_each_machine(cluster, check),
};

const PHRASES: [&str; 6] = [
    "no matching prefix found",
    "no matching key was found",
    "identity transformer tried to read encrypted data",
    "invalid padding on input",
    "failed to decrypt",
    "kms-provider",
];

fn check(host: &Host<'_>) -> Option<Finding> {
    let program = Program::ApiServer;
    let said = host.said(program).find(|said| {
        said.says(&PHRASES) && (said.goes_on() || host.is_down(host.process_of(program)))
    })?;
    let setting = host
        .machine
        .setting(program, "--encryption-provider-config");
    let file = setting.map_or("no --encryption-provider-config", |setting| &setting.value);
    let summary = format!(
        "{} cannot decrypt stored data with {file}: {}",
        subject(host, program),
        excerpt(&said)
    );
    Some(
        RULE.misconfigures(host, program, summary)
            .shown_by(host, &said)
            .evidence(setting.map(|setting| stated(host, setting)))
            .actions(repair(host)),
    )
}

fn repair(host: &Host<'_>) -> Vec<Action> {
    if host.layout() == Layout::OpenShift {
        return vec![Action::look(
            "If it began with a restore",
            "The operator manages the keys. Check that the snapshot and the static \
             pod resources came from the same backup.",
            None,
        )];
    }
    vec![
        Action::manual(
            "If it uses a KMS plugin",
            "Start the plugin, and check that it reaches its key.",
        ),
        Action::manual(
            "Otherwise",
            "Add each missing key and provider to the encryption configuration, from \
             a backup or another master. Keep those that it has, and their order.",
        ),
        host.restart("Then", Program::ApiServer),
    ]
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_key_that_was_dropped() {
        Master::kubeadm().file("/kubevitals/readyz", "[-]informer-sync failed\nstatus 500")
.says("kube-apiserver", "E0601 11:59:00.0 1 cacher.go:1] failed to list *core.Secret: unable to transform key: no matching prefix found")
.assert_root("config.cannot-decrypt", "no matching prefix").assert_cause("apiserver.not-running", "config.cannot-decrypt");
    }

    #[test]
    fn encryption_that_works_is_healthy() {
        Master::kubeadm()
            .flag("--encryption-provider-config=/etc/kubernetes/pki/enc.yaml")
            .assert_quiet();
    }
}
