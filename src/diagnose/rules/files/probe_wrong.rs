use crate::diagnose::rules::prelude::*;
use crate::model::{log::Level, machine::HttpProbe};

static RULE: RuleId = RuleId("config.probe-wrong");

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let program = host
        .down()
        .find(|program| program.is_a_static_pod() && host.is_lowest_to_fail(*program))?;
    let was_killed = host
        .last_words(program)
        .is_none_or(|said| said.level < Level::Fatal)
        && !host.runs(program).is_empty();
    let (manifest, pod) = host
        .machine
        .pods_of(program)
        .next()
        .filter(|_| was_killed)?;
    let (probe, problem, setting) = pod.probes.iter().find_map(|probe| {
        let (problem, setting) = obstacle(host, program, probe)?;
        Some((probe, problem, setting))
    })?;
    let place = probe.line.map_or_else(
        || manifest.path.clone(),
        |line| format!("{}:{line}", manifest.path),
    );
    let edit = format!("Make the probes and the flags of {} agree", manifest.path);
    let summary = format!(
        "the kubelet keeps killing {}: its {} at {place} {problem}",
        subject(host, program),
        probe.field
    );
    let finding = RULE.misconfigures(host, program, summary);
    let finding = match setting {
        Some(setting) if setting.value == "false" => {
            finding.changes(setting, edit).with("is_spare", true)
        }
        // Its clients know the usual port, so whichever side has left that goes back to it.
        Some(setting) if probe.port == program.default_port() => finding
            .changes(setting, edit)
            .with("value", probe.port.map(|port| port.to_string())),
        Some(setting) => finding
            .edits(program, &manifest.path, edit)
            .with("line", "")
            .with("key", "port")
            .with("value", setting.value.rsplit(':').next()),
        None => finding.edits(program, &manifest.path, edit),
    };
    Some(
        finding
            .inferred()
            .subject(&place)
            .evidence([seen(host, &place, &problem)])
            .each(setting, |finding, setting| {
                finding.blames_setting(host, setting)
            })
            .next([host.show_log(Program::Kubelet)]),
    )
}

fn obstacle<'a>(
    host: &Host<'a>,
    program: Program,
    probe: &HttpProbe,
) -> Option<(String, Option<&'a Setting>)> {
    let setting = |name| host.machine.setting(program, name);
    if let Some(anonymous) = setting("--anonymous-auth")
        .filter(|setting| setting.value == "false" && program == Program::ApiServer)
    {
        return Some((
            format!("has no credentials, and gets 401 because of {anonymous}"),
            Some(anonymous),
        ));
    }
    if let Some(address) = probe.host.as_ref().and_then(|host| host.parse().ok())
        && host.system().has_address(address) == Some(false)
    {
        return Some((
            format!("asks {address}, which is not an address of this machine"),
            None,
        ));
    }
    let served = setting("--secure-port").or_else(|| setting("--listen-metrics-urls"))?;
    let port = probe.port?.to_string();
    (!text::mentions(&served.value, &port)).then(|| {
        (
            format!("asks port {port}, but it has {served}"),
            Some(served),
        )
    })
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
