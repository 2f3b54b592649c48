use crate::diagnose::rules::prelude::*;
use crate::model::machine::Manifest;

static RULE: RuleId = RuleId("config.manifest-invalid");

pub fn check(host: &Host<'_>) -> Vec<Finding> {
    host.machine
        .manifests
        .iter()
        .filter_map(|manifest| invalid(host, manifest))
        .collect()
}

fn invalid(host: &Host<'_>, manifest: &Manifest) -> Option<Finding> {
    let (path, program) = (&manifest.path, manifest.program?);
    let is_defined_elsewhere = host
        .machine
        .pods_of(program)
        .any(|(other, _)| other.path != *path);
    // The kubelet is the judge: its parser is not ours, and the file may have been repaired since.
    if is_defined_elsewhere || host.state(program) == RunState::Running {
        return None;
    }
    let names_it = |said: &Said<'_>| {
        said.line.contains(&format!("{path}\"")) || said.line.contains(&format!("{path}:"))
    };
    let said = host.said(Program::Kubelet).find(|said| {
        said.says(&[
            "Could not process manifest",
            "Unable to process watch event",
        ]) && names_it(said)
    });
    let (place, problem) = match &manifest.pod {
        Err(error) => (
            error
                .line
                .map_or_else(|| path.clone(), |line| format!("{path}:{line}")),
            error.message.clone(),
        ),
        // A file that is saved in place is read once half written. Of a bad one, the kubelet complains every 20 s.
        Ok(_) => {
            let said = said
                .filter(|said| said.is_current && said.count > 1 && !said.says(&["watch event"]))?;
            (path.clone(), said.reason())
        }
    };
    let measured = manifest.pod.is_err().then(|| seen(host, &place, &problem));
    let summary = format!(
        "the manifest {place} on {} is invalid, so {program} does not run: {problem}",
        host.name()
    );
    Some(
        RULE.misconfigures(host, program, summary)
            .subject(&place)
            .evidence(measured)
            .next([host.command(
                "sudo cat -nT {}",
                &[path],
                "The file, with its line numbers. A tab shows as ^I.",
            )])
            .each(said, |finding, said| finding.shown_by(host, &said))
            .edits(program, path, format!("Correct {place}"))
            .with(
                "is_misaligned",
                manifest
                    .pod
                    .as_ref()
                    .is_err_and(|error| error.is_of_indentation),
            ),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_syntax_error_has_its_line() {
        Master::kubeadm()
            .edit(API_MANIFEST, "    - --secure", "\t- --secure")
            .stopped("kube-apiserver")
            .assert_root("config.manifest-invalid", "kube-apiserver.yaml:12")
            .assert_cause("apiserver.down", "config.manifest-invalid");
    }

    #[test]
    fn valid_yaml_that_is_no_valid_pod_is_told_by_the_kubelet() {
        let line = format!(
            "E0601 11:59:00.0 7 file.go:187] \"Could not process manifest file\" err=\"invalid \
                 pod: volumeMounts[1].name: Not found\" path=\"{API_MANIFEST}\""
        );
        Master::kubeadm()
            .says("kubelet", &line)
            .stopped("kube-apiserver")
            .assert_root("config.manifest-invalid", "volumeMounts[1].name");
    }

    #[test]
    fn a_stray_note_is_healthy() {
        Master::kubeadm()
            .file("/etc/kubernetes/manifests/README", "Ask first: [")
            .assert_quiet();
    }
}
