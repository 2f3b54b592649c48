use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.path-not-mounted");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let said = process.fails_on(Sign::FileUnreadable)?;
    let path = said.path_before("no such file or directory")?;
    let mut settings = process
        .settings
        .iter()
        .filter(|setting| setting.program == process.program);
    let setting =
        settings.find(|setting| setting.value == path && process.host_path(setting).is_none())?;
    let summary = format!(
        "{} cannot see {path}: {} names it at {}, but no volume mounts it",
        process.name(),
        setting.name,
        setting.place()
    );
    let on_the_machine = process.host().and_then(|host| {
        Some(seen(
            host,
            &path,
            if host.machine.has_file(&path)? {
                "exists"
            } else {
                "does not exist either"
            },
        ))
    });
    let may_exist = process
        .host()
        .is_some_and(|host| host.machine.has_file(&path) == Some(true));
    let edit = match process.host().map(Host::layout) {
        Some(Layout::Rke2) => format!(
            "Add {path} to {}-extra-mount in /etc/rancher/rke2/config.yaml",
            process.program
        ),
        _ => format!(
            "Add a hostPath volume and a volumeMount for {path} to {}",
            setting.file
        ),
    };
    let finding = process.blames_setting(process.misconfigured(&RULE, summary), setting);
    Some(
        finding
            .quotes(process.cluster, &said)
            .evidence(on_the_machine)
            .corrects(process, setting, "", edit)
            .with("path", may_exist.then_some(&*path)),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn the_flag_and_its_line_are_named() {
        Master::kubeadm()
            .flag("--oidc-ca-file=/etc/oidc/ca.pem")
            .exits_on(
                "kube-apiserver",
                "Error: open /etc/oidc/ca.pem: no such file or directory",
            )
            .assert_root("config.path-not-mounted", "kube-apiserver.yaml:10")
            .assert_cause("apiserver.crash-loop", "config.path-not-mounted");
    }

    #[test]
    fn a_log_within_the_container_is_healthy() {
        Master::kubeadm()
            .flag("--audit-log-path=/var/log/audit.log")
            .assert_quiet();
    }
}
