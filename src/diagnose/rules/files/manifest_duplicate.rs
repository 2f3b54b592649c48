use crate::diagnose::facts::process::setting_named_in;
use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("config.manifest-duplicate");

pub fn check(host: &Host<'_>) -> Vec<Finding> {
    Program::CONTROL_PLANE
        .into_iter()
        .filter_map(|program| duplicate(host, program))
        .collect()
}

fn duplicate(host: &Host<'_>, program: Program) -> Option<Finding> {
    let mut pods: Vec<_> = host.machine.pods_of(program).collect();
    pods.sort_by_key(|(manifest, _)| {
        (
            !file_name(&manifest.path).starts_with(program.name()),
            manifest.path.len(),
        )
    });
    let ((original, pod), others) = pods.split_first()?;
    let (copy, copied_pod) = others
        .iter()
        .find(|(_, other)| (&other.name, &other.namespace) == (&pod.name, &pod.namespace))?;
    let summary = format!(
        "{} on {} defines {program} a second time, beside {}, and the kubelet reads both",
        copy.path,
        host.name(),
        file_name(&original.path)
    );
    let mut finding = RULE.warning(summary);
    if host.is_down(program) {
        // Unless the program objects to a line of the original, the copy is what it runs from.
        let culprit = host
            .last_words(program)
            .and_then(|said| setting_named_in(host.machine.settings_of(program), &said.message()));
        let is_in_the_original = |setting: &Setting| {
            host.machine.settings.iter().any(|own| {
                own.file == original.path
                    && (&own.name, &own.value) == (&setting.name, &setting.value)
            })
        };
        let only_in_the_copy = host
            .machine
            .settings
            .iter()
            .find(|setting| setting.file == copy.path && !is_in_the_original(setting));
        let differs = copied_pod.image != pod.image || only_in_the_copy.is_some();
        match culprit {
            Some(setting) if !is_in_the_original(setting) => {
                finding.summary += &format!("; only the copy has {setting}");
                finding = finding
                    .takes_down(host, program)
                    .explains(Part::Configuration(program.name()));
            }
            None if differs && host.is_lowest_to_fail(program) => {
                if let Some(setting) = only_in_the_copy {
                    finding.summary += &format!("; only the copy has {setting}");
                    if host
                        .host_path(setting)
                        .is_some_and(|path| host.machine.certificates.contains_key(&path))
                    {
                        finding = finding.explains(certificates(host));
                    }
                }
                finding = finding
                    .takes_down(host, program)
                    .explains(Part::Configuration(program.name()))
                    .inferred();
            }
            _ => {}
        }
    }
    Some(
        finding
            .part(Part::Other(copy.path.clone()))
            .subject(&copy.path)
            .evidence([original, copy].map(|manifest| {
                seen(
                    host,
                    &manifest.path,
                    format!("defines the pod {}/{}", pod.namespace, pod.name),
                )
            }))
            .next([host.command(
                "sudo diff {} {}",
                &[&original.path, &copy.path],
                "How the two differ.",
            )])
            .acts_on(program)
            .with("duplicate", &*copy.path),
    )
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
