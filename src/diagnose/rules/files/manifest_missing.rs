use crate::diagnose::facts::machine::TIME_TO_STOP;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.manifest-missing");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    // RKE2 writes its manifests anew at each start.
    let folder = host
        .layout()
        .manifest_folder()
        .filter(|_| host.layout() != Layout::Rke2 && !host.machine.is_partial)?;
    let is_absent = |program: &Program| program.is_a_static_pod() && host.unit(*program).is_none();
    let absent: Vec<_> = host.down().filter(is_absent).collect();
    // Moving a manifest away and back is how a static pod is restarted.
    let is_restart = host.manifests_changed_within(TIME_TO_STOP).is_some();
    let moved = || {
        moved_away(host, folder, &absent).map(|finding| {
            if is_restart {
                finding.pending()
            } else {
                finding
            }
        })
    };
    wrong_folder(host, folder, &absent).or_else(moved)
}

fn wrong_folder(host: &Host<'_>, folder: &str, absent: &[Program]) -> Option<Finding> {
    let kind = host
        .machine
        .setting(Program::Kubelet, "kind")
        .filter(|_| host.state(Program::Kubelet) == RunState::Running)?;
    let stated = ["--pod-manifest-path", "staticPodPath"]
        .into_iter()
        .find_map(|name| host.machine.setting(Program::Kubelet, name));
    let (place, problem) = match stated {
        Some(setting) if setting.value.trim_end_matches('/') == folder => return None,
        Some(setting) => (setting.place(), format!("sets {setting}")),
        None => (kind.file.clone(), "has no staticPodPath".to_owned()),
    };
    let program = *absent.iter().find(|program| {
        host.state(**program) == RunState::Stopped
            && host.machine.pods_of(**program).next().is_some()
    })?;
    let summary = format!(
        "the kubelet on {} does not read the manifests in {folder}: {place} {problem}",
        host.name()
    );
    Some(
        RULE.stops(host, program, Part::Configuration("kubelet"), summary)
            .each(absent, |finding, program| {
                finding.takes_down(host, *program)
            })
            .subject(&place)
            .evidence([seen(host, &place, problem)])
            .next([host.command(
                "sudo cat -n {}",
                &[&kind.file],
                "The kubelet's configuration.",
            )])
            .edits(
                Program::Kubelet,
                stated.map_or(&kind.file, |setting| &setting.file),
                format!("Set staticPodPath to {folder}"),
            )
            .each(stated, |finding, setting| {
                finding
                    .changes(setting, String::new())
                    .with("value", folder)
            }),
    )
}

fn moved_away(host: &Host<'_>, folder: &str, absent: &[Program]) -> Option<Finding> {
    let machine = host.machine;
    // A copy of a machine may have left the whole folder out.
    let was_listed = machine.files.iter().any(|(path, file)| {
        // Only the script's own listing has dates.
        is_within(path, folder) || (path == "/etc/kubernetes" && file.modified.is_some())
    });
    let has_no_file = |program: &Program| {
        let is_named =
            |path: &String| is_within(path, folder) && file_name(path).starts_with(program.name());
        !machine.files.keys().any(is_named)
            && machine
                .manifests
                .iter()
                .all(|manifest| manifest.program != Some(*program))
    };
    let missing: Vec<_> = absent.iter().copied().filter(has_no_file).collect();
    let first = *missing.first().filter(|_| was_listed)?;
    let names = text::some_of(missing.iter().map(|program| program.name()), 4);
    let mut summary = format!("{folder} on {} has no manifest for {names}", host.name());
    if let Some(path) = host.copy_of_manifest(first) {
        summary += &format!("; there is one at {path}");
    }
    Some(
        RULE.misconfigures(host, first, summary)
            .each(missing, |finding, program| {
                finding.takes_down(host, program)
            })
            .subject(folder)
            .evidence([seen(host, folder, format!("no file defines {names}"))])
            .next([host.command(
                "sudo ls -la {} /etc/kubernetes",
                &[folder],
                "What the folder holds, and what lies beside it.",
            )])
            .with("has_no_pod", true),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_manifest_that_was_moved_aside_is_found() {
        Master::kubeadm()
            .rename(ETCD_MANIFEST, "/etc/kubernetes/etcd.yaml")
            .stopped("etcd")
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root(
                "config.manifest-missing",
                "one at /etc/kubernetes/etcd.yaml",
            )
            .assert_cause("etcd.member-unhealthy", "config.manifest-missing");
    }

    #[test]
    fn a_kubelet_that_looks_elsewhere() {
        Master::kubeadm()
            .edit(KUBELET_CONFIG, "/manifests", "/manifest")
            .stopped("etcd")
            .stopped("kube-apiserver")
            .assert_root("config.manifest-missing", "config.yaml:3");
    }

    #[test]
    fn an_external_etcd_needs_no_manifest() {
        Master::kubeadm()
            .rename(ETCD_MANIFEST, "/root/etcd.yaml")
            .edit(API_MANIFEST, "127.0.0.1", "192.0.2.50")
            .stopped("etcd")
            .assert_quiet();
    }

    #[test]
    fn a_manifest_from_before_an_upgrade_is_not_put_back() {
        Master::kubeadm()
            .rename(ETCD_MANIFEST, "/etc/kubernetes/tmp/backup/etcd.yaml")
            .stopped("etcd")
            .assert_root("config.manifest-missing", "no manifest for etcd")
            .assert_never_advises("cp ");
    }

    #[test]
    fn a_copy_without_the_folder_shows_no_manifest_to_be_missing() {
        let mut master = Master::kubeadm().stopped("kube-scheduler");
        for name in [
            "etcd",
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
        ] {
            master = master.rename(&format!("/etc/kubernetes/manifests/{name}.yaml"), "/root/a");
        }
        master
            .says("kube-apiserver", "serving")
            .assert_root("apiserver.component-failing", "kube-scheduler");
    }
}
