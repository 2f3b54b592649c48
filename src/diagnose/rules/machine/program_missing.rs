use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.program-missing",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "A program of the control plane cannot be executed",
    meaning: "Its binary, or the runtime's runc, is missing, is not executable, or is for another \
              processor. A failed package upgrade is the usual cause.",
    impact: None,
    recovery: "Install the package again, in the version that the cluster runs.",
    decisions: &[],
    fixed_when: None,
    link: links::INSTALL_KUBEADM,
    avoid: &[avoid::RESET],
    check: |cluster| on_each_machine(cluster, check),
};

const PHRASES: [&str; 6] = [
    "Failed at step EXEC",
    "203/EXEC",
    "executable file not found",
    "exec format error",
    "binary not installed",
    "symbol lookup error",
];

fn check(host: &Host<'_>) -> Option<Finding> {
    let (program, said) = host.failing_on(&PHRASES)?;
    let summary = format!(
        "{} cannot be executed: {}",
        subject(host, program),
        excerpt(&said)
    );
    Some(RULE.misconfigures(host, program, summary).shown_by(host, &said).next([host.show_state(program)])
        .action(Action::manual("First", "Install what it names again, in the version that the cluster runs. For a container, check the manifest's image and command."))
        .action(host.restart("Then", program)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_runtime_without_runc_starts_no_pod() {
        Master::kubeadm()
            .cannot_start(
                "kube-apiserver",
                "failed to create shim task: exec: \"runc\": executable file not found in $PATH",
            )
            .assert_root("node.program-missing", "runc")
            .assert_cause("apiserver.not-running", "node.program-missing");
    }

    #[test]
    fn an_application_with_a_wrong_command_is_not_our_trouble() {
        Master::kubeadm().says("kubelet", r#"E0601 11:59:00.0 7 a.go:1] "Error syncing pod, skipping" err="failed to \"StartContainer\" for \"cart\" with RunContainerError: executable file not found" pod="shop/cart-1""#).assert_quiet();
    }
}
