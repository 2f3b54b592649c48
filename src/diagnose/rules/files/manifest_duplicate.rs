use crate::diagnose::facts::process::setting_named_in;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.manifest-duplicate");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    on_each_machine(cluster, |host| {
        let findings = Program::CONTROL_PLANE.map(|program| duplicate(host, program));
        findings.into_iter().flatten()
    })
}

fn duplicate(host: &Host<'_>, program: Program) -> Option<Finding> {
    let all = host.machine.pods_of(program);
    let mut pods = all
        .map(|(manifest, pod)| (&*manifest.path, pod))
        .sorted_by_key(|(path, _)| (!file_name(path).starts_with(program.name()), path.len()));
    let (original, pod) = pods.next()?;
    let (copy, copied_pod) =
        pods.find(|(_, other)| other.name == pod.name && other.namespace == pod.namespace)?;
    let name = file_name(original);
    let summary = format!(
        "{copy} on {host} defines {program} a second time, beside {name}, and the kubelet reads both"
    );
    let definition = format!("defines the pod {}/{}", pod.namespace, pod.name);
    let mut finding = RULE
        .warning(summary)
        .part(Part::Other(copy.to_owned()))
        .subject(copy)
        .evidence([original, copy].map(|path| seen(host, path, &definition)))
        .next([host.command("sudo diff {} {}", &[original, copy], "How the two differ.")])
        .acts_on(program)
        .with("duplicate", copy);
    // Unless the program objects to a line of the original, the copy is what it runs from.
    let words = host.last_words(program).map(|said| said.message());
    let culprit = words.and_then(|said| setting_named_in(host.machine.settings_of(program), &said));
    let settings_in = |path| {
        host.machine
            .settings
            .iter()
            .filter(move |own| own.file == path)
    };
    let is_new = |setting: &&Setting| {
        !settings_in(original).any(|own| own.name == setting.name && own.value == setting.value)
    };
    let added = settings_in(copy).find(is_new);
    let is_to_blame = match culprit {
        Some(setting) => is_new(&setting),
        None => {
            (copied_pod.image != pod.image || added.is_some()) && host.is_lowest_to_fail(program)
        }
    };
    if !is_to_blame {
        return Some(finding);
    }
    if let Some(setting) = culprit.or(added) {
        finding.summary += &format!("; only the copy has {setting}");
    }
    if culprit.is_none() {
        let path = added.and_then(|setting| host.host_path(setting));
        let certificate = path.filter(|path| host.machine.certificates.contains_key(path));
        let broken = certificate.map(|_| certificates(host));
        finding = finding.inferred().each(broken, Finding::explains);
    }
    let configuration = Part::Configuration(program.name());
    Some(finding.takes_down(host, program).explains(configuration))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_backup_brings_an_old_flag_back() {
        let backup = format!("{API_MANIFEST}.bak");
        Master::kubeadm()
            .copy(API_MANIFEST, &backup)
            .edit(&backup, "--secure-port", "--insecure-port")
            .exits_on("kube-apiserver", "Error: unknown flag: --insecure-port")
            .assert_root("config.manifest-duplicate", "kube-apiserver.yaml.bak")
            .assert_cause("config.setting-refused", "config.manifest-duplicate");
    }

    #[test]
    fn a_backup_that_does_no_harm_yet_is_a_warning() {
        Master::kubeadm()
            .copy(ETCD_MANIFEST, "/etc/kubernetes/manifests/old.yaml")
            .assert_root("config.manifest-duplicate", "old.yaml")
            .assert_verdict(Verdict::Warning);
    }

    #[test]
    fn the_kubelet_skips_a_dot_file() {
        Master::kubeadm()
            .copy(ETCD_MANIFEST, "/etc/kubernetes/manifests/.etcd.yaml.swp")
            .assert_quiet();
    }
}
