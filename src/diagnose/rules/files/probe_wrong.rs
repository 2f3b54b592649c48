use crate::diagnose::rules::prelude::*;
use crate::model::{log::Level, machine::HttpProbe};

static RULE: RuleId = RuleId("config.probe-wrong");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let mut static_pods = host.down().filter(|program| program.is_a_static_pod());
    let program = static_pods.find(|program| host.is_lowest_to_fail(*program))?;
    let words = host.last_words(program);
    if words.is_some_and(|said| said.level >= Level::Fatal) || host.runs(program).is_empty() {
        return None;
    }
    let (manifest, pod) = host.machine.pods_of(program).next()?;
    let failing = |probe| Some((probe, obstacle(host, program, probe)?));
    let (probe, (problem, setting)) = pod.probes.iter().find_map(failing)?;
    let (path, field, line) = (&manifest.path, &probe.field, probe.line);
    let place = line.map_or_else(|| path.clone(), |line| format!("{path}:{line}"));
    let victim = subject(host, program);
    let summary = format!("the kubelet keeps killing {victim}: its {field} at {place} {problem}");
    let finding = RULE
        .misconfigures(host, program, summary)
        .inferred()
        .subject(&place)
        .evidence([seen(host, &place, &problem)])
        .each(setting, |finding, own| finding.blames_setting(host, own))
        .next([host.show_log(Program::Kubelet)]);
    let edit = format!("Make the probes and the flags of {path} agree");
    Some(match setting {
        Some(flag) if flag.value == "false" => finding.changes(flag, edit).with("is_spare", true),
        // Its clients know the usual port, so whichever side has left that goes back to it.
        Some(flag) if probe.port == program.default_port() => finding
            .changes(flag, edit)
            .with("value", probe.port.map(|port| port.to_string())),
        Some(flag) => finding
            .edits(program, path, edit)
            .with("line", "")
            .with("key", "port")
            .with("value", flag.value.rsplit(':').next()),
        None => finding.edits(program, path, edit),
    })
}

fn obstacle<'a>(
    host: &Host<'a>,
    program: Program,
    probe: &HttpProbe,
) -> Option<(String, Option<&'a Setting>)> {
    let anonymous = host.setting(program, &["--anonymous-auth"]);
    if let Some(flag) =
        anonymous.filter(|own| own.value == "false" && program == Program::ApiServer)
    {
        let problem = format!("has no credentials, and gets 401 because of {flag}");
        return Some((problem, Some(flag)));
    }
    if let Some(address) = probe.host.as_ref().and_then(|host| host.parse().ok())
        && host.system().has_address(address) == Some(false)
    {
        let problem = format!("asks {address}, which is not an address of this machine");
        return Some((problem, None));
    }
    let served = host.setting(program, &["--secure-port", "--listen-metrics-urls"])?;
    let port = probe.port?.to_string();
    let problem = format!("asks port {port}, but it has {served}");
    (!text::mentions(&served.value, &port)).then_some((problem, Some(served)))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn probed_on(port: u16) -> Master {
        Master::kubeadm().edit(
            API_MANIFEST,
            "    command:",
            &format!("    livenessProbe: {{httpGet: {{port: {port}}}}}\n    command:"),
        )
    }

    fn killed(master: Master) -> Master {
        master
            .says(
                "kube-apiserver",
                "I0601 11:59:00.0 1 a.go:1] Stopped listening on [::]:6443",
            )
            .backs_off("kube-apiserver")
    }

    #[test]
    fn a_port_that_changed_only_in_the_flag() {
        killed(probed_on(8443))
            .assert_root("config.probe-wrong", "asks port 8443")
            .assert_cause("apiserver.crash-loop", "config.probe-wrong");
    }

    #[test]
    fn a_probe_is_anonymous() {
        killed(probed_on(6443).flag("--anonymous-auth=false"))
            .assert_root("config.probe-wrong", "--anonymous-auth=false");
    }

    #[test]
    fn a_probe_that_agrees_is_healthy() {
        probed_on(6443).assert_quiet();
    }
}
