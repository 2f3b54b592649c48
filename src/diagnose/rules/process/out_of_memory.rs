use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.out-of-memory");

/// A pod's status does not say whether its limit or its node's memory ran out.
pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, program) = (process.host()?, process.program);
    let is_its_kill = |said: &Said<'_>| {
        let victim = text::between(said.line, "(", ")").and_then(Program::named);
        said.has(Sign::OutOfMemory)
            && victim.is_some_and(|victim| host.process_of(victim) == program)
    };
    let said = host
        .said(Program::Kernel)
        .find(is_its_kill)
        .or_else(|| process.fails_on(Sign::OutOfMemory))?;
    let limit = host
        .machine
        .pods_of(program)
        .find_map(|(manifest, pod)| Some((&manifest.path, pod.memory_limit.as_ref()?)));
    let finding = match limit.filter(|_| !said.says(&["Out of memory: Killed"])) {
        Some((path, limit)) => {
            let summary = format!(
                "{} is OOM-killed at its memory limit of {limit}, set in {path}",
                subject(host, program)
            );
            RULE.misconfigures(host, program, summary)
                .subject(path)
                .edits(
                    program,
                    path,
                    format!("Raise or remove the memory limit in {path}"),
                )
        }
        None => {
            let summary = format!(
                "{} is out of memory, and {} is OOM-killed",
                host.name(),
                host.name_of(program)
            );
            RULE.stops(host, program, machine(host), summary)
        }
    };
    Some(finding.shown_by(host, &said).next([host.command(
        "ps -eo rss,comm --sort=-rss | head",
        &[],
        "What uses the most memory.",
    )]))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    const KILL: &str =
        "Memory cgroup out of memory: Killed process 912 (kube-apiserver) total-vm:1kB";

    #[test]
    fn a_limit_in_the_manifest_is_named() {
        Master::kubeadm()
            .edit(
                API_MANIFEST,
                "    command:",
                "    resources: {limits: {memory: 256Mi}}\n    command:",
            )
            .says("kernel", KILL)
            .stopped("kube-apiserver")
            .assert_root("node.out-of-memory", "256Mi")
            .assert_cause("apiserver.down", "node.out-of-memory");
    }

    #[test]
    fn an_application_that_is_killed_is_not_our_trouble() {
        Master::kubeadm()
            .says("kernel", &KILL.replace("kube-apiserver", "java"))
            .assert_quiet();
    }
}
