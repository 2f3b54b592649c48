use crate::diagnose::facts::machine::TIME_TO_STOP;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.manifest-missing");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let folder = host.layout().manifest_folder()?;
    // RKE2 writes its manifests anew at each start.
    if host.layout() == Layout::Rke2 || host.machine.is_partial {
        return None;
    }
    let is_absent = |program: &Program| program.is_a_static_pod() && host.unit(*program).is_none();
    let absent: Vec<_> = host.down().filter(is_absent).collect();
    wrong_folder(host, folder, &absent).or_else(|| moved_away(host, folder, absent))
}

fn wrong_folder(host: &Host<'_>, folder: &str, absent: &[Program]) -> Option<Finding> {
    let runs = host.state(Program::Kubelet) == RunState::Running;
    let file = &host.setting(Program::Kubelet, &["kind"])?.file;
    let stated = host.setting(Program::Kubelet, &["--pod-manifest-path", "staticPodPath"]);
    let (place, problem) = match stated {
        Some(setting) if setting.value.trim_end_matches('/') == folder => return None,
        Some(setting) => (setting.place(), format!("sets {setting}")),
        None => (file.clone(), "has no staticPodPath".to_owned()),
    };
    let program = absent.iter().copied().find(|&own| {
        runs && host.state(own) == RunState::Stopped && host.machine.pods_of(own).next().is_some()
    })?;
    let summary =
        format!("the kubelet on {host} does not read the manifests in {folder}: {place} {problem}");
    let finding = RULE
        .stops(host, program, Part::Configuration("kubelet"), summary)
        .takes_all_down(host, absent)
        .subject(&place)
        .evidence([seen(host, &place, problem)])
        .next([host.command("sudo cat -n {}", &[file], "The kubelet's configuration.")]);
    let edit = format!("Set staticPodPath to {folder}");
    Some(match stated {
        Some(setting) => finding.changes(setting, edit).with("value", folder),
        None => finding.edits(Program::Kubelet, file, edit),
    })
}

fn moved_away(host: &Host<'_>, folder: &str, mut missing: Vec<Program>) -> Option<Finding> {
    let (files, manifests) = (&host.machine.files, &host.machine.manifests);
    // A copy of a machine may have left the whole folder out.
    let was_listed = files.iter().any(|(path, file)| {
        // Only the script's own listing has dates.
        is_within(path, folder) || (path == "/etc/kubernetes" && file.modified.is_some())
    });
    missing.retain(|&program| {
        let mut listed = files.keys().filter(|path| is_within(path, folder));
        !listed.any(|path| file_name(path).starts_with(program.name()))
            && manifests.iter().all(|one| one.program != Some(program))
    });
    let first = *missing.first().filter(|_| was_listed)?;
    let names = text::some_of(missing.iter().map(|program| program.name()), 4);
    let mut summary = format!("{folder} on {host} has no manifest for {names}");
    if let Some(path) = host.copy_of_manifest(first) {
        summary += &format!("; there is one at {path}");
    }
    let why = "What the folder holds, and what lies beside it.";
    let finding = RULE
        .misconfigures(host, first, summary)
        .takes_all_down(host, &missing)
        .subject(folder)
        .evidence([seen(host, folder, format!("no file defines {names}"))])
        .next([host.command("sudo ls -la {} /etc/kubernetes", &[folder], why)])
        .with("has_no_pod", true);
    // Moving a manifest away and back is how a static pod is restarted.
    Some(finding.pending_if(host.manifests_changed_within(TIME_TO_STOP).is_some()))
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

    #[test]
    fn a_manifest_that_has_just_gone_is_the_cause_once_nobody_leads() {
        let mut machine = Master::kubeadm()
            .rename("/etc/kubernetes/manifests/kube-scheduler.yaml", "/root/a")
            .stopped("kube-scheduler")
            .says("kube-apiserver", "serving")
            .machine();
        machine.files.get_mut(ETCD_MANIFEST).unwrap().modified = Some(ago(1));
        let reading = Observation::Machine(machine.into());
        let world = || World::kubeadm().observe(reading.clone());
        world()
            .diagnosed()
            .assert_pending("config.manifest-missing");
        world()
            .lease("kube-system", "kube-scheduler", "a", 5)
            .assert_root("config.manifest-missing", "kube-scheduler")
            .assert_cause("apiserver.no-leader", "config.manifest-missing");
    }
}
