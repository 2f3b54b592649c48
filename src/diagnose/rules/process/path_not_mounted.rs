use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.path-not-mounted");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, program) = (process.host(), process.program);
    let said = process.fails_on(Sign::FileUnreadable)?;
    let path = said.path_before("no such file or directory")?;
    let mut settings = process.settings.iter().filter(|own| own.program == program);
    let setting = settings.find(|own| own.value == path && process.host_path(own).is_none())?;
    let (name, file, place) = (&setting.name, &setting.file, setting.place());
    let summary =
        format!("{process} cannot see {path}: {name} names it at {place}, but no volume mounts it");
    let exists = host.and_then(|host| host.machine.has_file(&path));
    let state = exists.map(|exists| {
        if exists {
            "exists"
        } else {
            "does not exist either"
        }
    });
    let edit = match host.map(Host::layout) {
        Some(Layout::Rke2) => {
            format!("Add {path} to {program}-extra-mount in /etc/rancher/rke2/config.yaml")
        }
        _ => format!("Add a hostPath volume and a volumeMount for {path} to {file}"),
    };
    let finding = process
        .blames_setting(process.misconfigured(&RULE, summary), setting)
        .quotes(process.cluster, &said)
        .evidence(host.zip(state).map(|(host, text)| seen(host, &path, text)))
        .corrects(process, setting, "", edit);
    Some(finding.with("path", (exists == Some(true)).then_some(path)))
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
