use crate::diagnose::rules::prelude::*;
use crate::model::complaint::Mode;

pub static RULE: Rule = Rule {
    id: "config.invalid-flag",
    area: Area::Config,
    role: Role::Fault,
    step: Step::ApiServers,
    title: "A static pod crashes on its configuration",
    meaning: "The process refuses a flag, a feature gate or a configuration file, and exits before it serves. It \
        will do the same on every master that gets this configuration.",
    impact: None,
    recovery: "Undo the change where it was made: the cluster configuration on OpenShift; on kubeadm, the file or \
        flag on that node and the ClusterConfiguration.",
    decisions: &[
        Decision::change(
            "The flag is mistyped, or this version no longer has it",
            "Correct it on this master, and see it start. Then correct it in the \
             installer's configuration, before that reaches another master.",
        )
        .only(Setup::NotOpenShift),
        Decision::change(
            "It came with a change to the cluster's configuration",
            "Undo that change there, not on the node. The operator rolls out a new revision.",
        )
        .only(Setup::OpenShift),
        Decision::change(
            "It names a file that the master has",
            "Mount that path into the pod.",
        )
        .only(Setup::Kubeadm),
    ],
    fixed_when: Some("The container stays up, and is ready."),
    link: links::KUBEADM_RECONFIGURE,
    avoid: &[avoid::REVISIONS, avoid::RESTART_MASTERS],
    check,
};

fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let crashing = Operand::ALL.into_iter().flat_map(|operand| {
        cluster
            .crashing(operand)
            .map(move |(pod, container)| (operand, pod, container))
    });
    let finding = |(operand, pod, container): (&Operand, Pod<'_>, Container<'_>)| {
        let stated = cluster
            .crash_signs(pod, container)
            .into_iter()
            .find(|(signature, _)| *signature == Signature::BadConfiguration);
        let names_a_setting = |words: &Evidence| {
            text::contains_any(
                &words.text,
                &["no such file or directory", " --", "must be", "is required"],
            ) || words.text.starts_with("--")
        };
        let last_words = cluster.last_words(pod, container).filter(|words| {
            let has_a_deeper_cause =
                Mode::of(&words.text).is_some_and(Mode::is_no_fault_of_a_setting);
            !container.was_oom_killed()
                && !has_a_deeper_cause
                && (stated.is_some() || names_a_setting(words))
        });
        let evidence = stated.map(|(_, evidence)| evidence).or(last_words)?;
        let summary = format!(
            "{} on {} refuses its configuration: {}",
            operand.name,
            pod.node(),
            text::brief(&log::gist(&evidence.text), 160)
        );
        let mut flags = pod
            .spec()
            .arguments()
            .filter(|argument| argument.starts_with("--"));
        let is_refused =
            |flag: &&str| text::mentions(&evidence.text, flag.split('=').next().unwrap_or(flag));
        let flag = flags
            .find(is_refused)
            .map(|flag| Evidence::fact(pod.0, flag).into_proof());
        let finding = crashed(
            cluster,
            RULE.warning(summary).evidence([evidence]).evidence(flag),
            pod,
            container,
        );
        Some(
            finding
                .part(Part::Configuration(operand.name))
                .breaks(Part::static_pod(operand.name, pod.node()))
                .explains(Part::Rollout(operand.name))
                .explains_operator(operand.name)
                .evidence(what_the_revision_changed(cluster, operand, pod)),
        )
    };
    crashing.filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_removed_flag_is_quoted() {
        let world = World::kubeadm().crash(
            API_SERVER,
            "master-0",
            "Error: unknown flag: --insecure-port",
        );
        world
            .assert_root("config.invalid-flag", "--insecure-port")
            .assert_symptoms(&["apiserver.crash-loop"]);
    }

    #[test]
    fn a_running_server_that_warns_of_a_flag_is_well() {
        World::kubeadm()
            .log(
                API_SERVER,
                "master-0",
                "Flag --a has been deprecated; unknown flag: --b",
                1,
            )
            .assert_quiet();
    }

    #[test]
    fn a_socket_that_nobody_serves_is_no_fault_of_the_flags() {
        let words =
            "Error: dial unix /var/run/kmsplugin/socket.sock: connect: no such file or directory";
        let root = World::kubeadm()
            .crash(API_SERVER, "master-0", words)
            .diagnosed();
        assert_ne!(root.first().rule.id, "config.invalid-flag");
        assert_ne!(root.first().confidence, Some(Confidence::Certain));
    }

    #[test]
    fn it_is_certain_only_if_the_pod_has_the_flag() {
        let crashing =
            || World::kubeadm().crash(API_SERVER, "master-0", "Error: unknown flag: --profilling");
        crashing().diagnosed().assert_confidence(Confidence::Likely);
        let containers =
            json!([{"name": "kube-apiserver", "command": ["kube-apiserver", "--profilling=no"]}]);
        crashing()
            .patch(
                Kind::Pod,
                "kube-system/kube-apiserver-master-0",
                json!({"spec": {"containers": containers}}),
            )
            .diagnosed()
            .assert_confidence(Confidence::Certain);
    }
}
