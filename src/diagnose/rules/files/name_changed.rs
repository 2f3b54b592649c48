use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.name-changed");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let (path, chain) = host.kubelet_client_certificate()?;
    let subject = &chain.first()?.certificate.subject;
    let certified = subject.strip_prefix("system:node:")?;
    let stated = host.setting(Program::Kubelet, &["--hostname-override"]);
    let name = stated.map_or(&host.machine.name, |setting| &setting.value);
    let said = host.said(Program::Kubelet).find(|said| {
        // Any other refusal may be that of a server which has yet to load its roles.
        let asks_for_the_new_name = said
            .message()
            .replace('\\', "")
            .contains(&format!("nodes \"{name}\""));
        certified != name
            && (said.goes_on() || (said.is_current && asks_for_the_new_name))
            && said.says(&["forbidden"])
            && text::mentions(said.line, name)
    })?;
    let summary = format!(
        "the host name is now {name}, but the kubelet's certificate is for {certified}, so the API refuses it"
    );
    let finding = RULE
        .misconfigures(host, Program::Kubelet, summary)
        .explains(Part::Node(certified.to_owned()))
        .evidence([seen(host, path, format!("issued to {subject}"))])
        .shown_by(host, &said);
    let edit = format!("Set --hostname-override to {certified}");
    Some(match stated {
        Some(setting) => finding.changes(setting, edit).with("value", certified),
        None => finding.with("old_name", certified),
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn certified_as_old() -> Master {
        Master::kubeadm().certificate(
            "/var/lib/kubelet/pki/kubelet-client-current.pem",
            "/etc/kubernetes/pki/ca.crt",
            &["system:node:old"],
            (-9, 300),
        )
    }

    #[test]
    fn both_names_are_given() {
        certified_as_old()
            .says(
                "kubelet",
                concat!(
                    r#"E0601 11:59:00.0 7 a.go:1] nodes "master-0" is forbidden: node "#,
                    r#""old" is not allowed to modify node "master-0""#
                ),
            )
            .assert_root(
                "node.name-changed",
                "now master-0, but the kubelet's certificate is for old",
            );
    }

    #[test]
    fn a_node_that_a_cloud_names_is_healthy() {
        certified_as_old().assert_quiet();
    }

    #[test]
    fn an_override_is_not_undone_by_the_host_name() {
        certified_as_old()
            .file(
                "/var/lib/kubelet/kubeadm-flags.env",
                r#"KUBELET_KUBEADM_ARGS="--hostname-override=new""#,
            )
            .says(
                "kubelet",
                r#"E0601 11:59:00.0 7 a.go:1] nodes "new" is forbidden"#,
            )
            .assert_root("node.name-changed", "now new")
            .assert_advises("Set --hostname-override to old")
            .assert_never_advises("hostnamectl");
    }

    #[test]
    fn a_refusal_of_the_new_name_needs_no_repeating() {
        let refused = |node| {
            let line = format!(r#"E0601 11:59:55.0 7 a.go:1] err="nodes \"{node}\" is forbidden""#);
            certified_as_old().log("kubelet", &line, 5)
        };
        refused("master-0").assert_root("node.name-changed", "now master-0");
        refused("master-0.cloud.test").assert_quiet();
    }
}
