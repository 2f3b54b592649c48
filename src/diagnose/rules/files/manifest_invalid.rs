use crate::diagnose::rules::prelude::*;
use crate::model::machine::Manifest;

static RULE: RuleId = RuleId("config.manifest-invalid");

const REFUSALS: [&str; 2] = [
    "Could not process manifest",
    "Unable to process watch event",
];

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    on_each_machine(cluster, |host| {
        let manifests = host.machine.manifests.iter();
        Vec::from_iter(manifests.filter_map(|manifest| invalid(host, manifest)))
    })
}

fn invalid(host: &Host<'_>, manifest: &Manifest) -> Option<Finding> {
    let (path, program) = (&manifest.path, manifest.program?);
    let mut definitions = host.machine.pods_of(program);
    // The kubelet is the judge: its parser is not ours, and the file may have been repaired since.
    let is_left_running =
        host.state(program) == RunState::Running && !host.is_told_to_stop(program);
    if definitions.any(|(other, _)| other.path != *path) || is_left_running {
        return None;
    }
    let said = host.said(Program::Kubelet).find(|said| {
        said.says(&REFUSALS) && said.says(&[&format!("{path}\""), &format!("{path}:")])
    });
    let error = manifest.pod.as_ref().err();
    // A file that is saved in place is read once half written. Of a bad one, the kubelet complains every 20 s.
    let goes_on =
        |said: &Said<'_>| said.is_current && said.count > 1 && !said.says(&["watch event"]);
    let problem = match error {
        Some(error) => error.message.clone(),
        None => said.filter(goes_on)?.reason(),
    };
    let line = error.and_then(|error| error.line);
    let place = line.map_or_else(|| path.clone(), |line| format!("{path}:{line}"));
    let summary =
        format!("the manifest {place} on {host} is invalid, so {program} does not run: {problem}");
    let why = "The file, with its line numbers. A tab shows as ^I.";
    let finding = RULE
        .misconfigures(host, program, summary)
        .subject(&place)
        .evidence(error.map(|_| seen(host, &place, &problem)))
        .next([host.command("sudo cat -nT {}", &[path], why)])
        .each(said, |finding, said| finding.shown_by(host, &said))
        .edits(program, path, format!("Correct {place}"));
    let is_misaligned = error.is_some_and(|error| error.is_of_indentation);
    Some(finding.with("is_misaligned", is_misaligned))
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

    #[test]
    fn it_is_told_while_the_old_server_stops_and_not_before() {
        let edited = || Master::kubeadm().edit(API_MANIFEST, "    - --secure", "\t- --secure");
        edited().assert_quiet();
        edited()
            .stopping()
            .assert_root("config.manifest-invalid", "kube-apiserver.yaml:12");
    }
}
