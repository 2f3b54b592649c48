use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.out-of-memory");
static API_SERVER: RuleId = RuleId("apiserver.oom-killed");

/// A pod's status does not say whether its limit or its node's memory ran out.
pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, program) = (process.host()?, process.program);
    let is_its_kill = |said: &Said<'_>| {
        let victim = text::between(said.line, "(", ")").and_then(Program::named);
        said.has(Sign::OutOfMemory)
            && victim.is_some_and(|victim| host.process_of(victim) == program)
    };
    let kill = host.said(Program::Kernel).find(is_its_kill);

    let mut pods = host.machine.pods_of(program);
    let limit = pods.find_map(|(manifest, pod)| Some((&manifest.path, pod.memory_limit.as_ref()?)));
    // Without the kernel's log, a program that has a limit and dies without a word is the likely victim.
    let is_likely =
        limit.is_some() && process.state == RunState::Crashing && process.reasons.is_empty();
    let is_some_kill = |said: &Said<'_>| is_likely && said.has(Sign::ContainerOutOfMemory);
    let said = kill
        .or_else(|| process.fails_on(Sign::OutOfMemory))
        .or_else(|| host.said(Program::Runtime).find(is_some_kill))?;
    let finding =
        if let Some((path, limit)) = limit.filter(|_| !said.says(&["Out of memory: Killed"])) {
            let summary =
                format!("{process} is OOM-killed at its memory limit of {limit}, set in {path}");
            let edit = format!("Raise or remove the memory limit in {path}");
            let finding = match program {
                // Its pod shows the same kill, and the two become one finding.
                Program::ApiServer => API_SERVER
                    .warning(summary)
                    .role(Role::Fault)
                    .part(part_of_process(process)),
                _ => process.misconfigured(&RULE, summary),
            };
            finding.subject(path).edits(program, path, edit)
        } else {
            let name = process.short_name();
            let summary = format!("{host} is out of memory, and {name} is OOM-killed");
            RULE.warning(summary).part(process.machine())
        };
    let why = "What uses the most memory.";
    let largest = host.command("ps -eo rss,comm --sort=-rss | head", &[], why);
    Some(finding.shown_by(host, &said).next([largest]))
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
            .assert_root("apiserver.oom-killed", "256Mi")
            .assert_cause("apiserver.down", "apiserver.oom-killed");
    }

    #[test]
    fn an_application_that_is_killed_is_not_our_trouble() {
        Master::kubeadm()
            .says("kernel", &KILL.replace("kube-apiserver", "java"))
            .assert_quiet();
    }

    #[test]
    fn the_runtimes_word_counts_only_against_a_program_with_a_limit() {
        let line = r#"level=info msg="TaskOOM event container_id:\"a710bd95\"""#;
        let killed = || {
            Master::kubeadm()
                .says("containerd", line)
                .backs_off("kube-apiserver")
        };
        let limit = "    resources: {limits: {memory: 60Mi}}\n    command:";
        let limited = killed()
            .edit(API_MANIFEST, "    command:", limit)
            .assert_root("apiserver.oom-killed", "60Mi");
        assert_eq!(
            limited.first().confidence,
            Some(crate::diagnose::Confidence::Likely)
        );
        killed().assert_root("apiserver.crash-loop", "master-0");
    }

    #[test]
    fn a_kill_that_the_pod_shows_too_is_one_finding_with_the_fix() {
        let limit = "    resources: {limits: {memory: 256Mi}}\n    command:";
        let master = Master::kubeadm()
            .edit(API_MANIFEST, "    command:", limit)
            .says("kernel", KILL)
            .stopped("kube-apiserver");
        let reading = Observation::Machine(master.machine().into());
        let world = || {
            World::kubeadm()
                .oom_killed("master-0")
                .observe(reading.clone())
        };
        let findings = world().snapshot().diagnosis.findings;
        let kills = findings.iter().filter(|one| one.rule.id.contains("oom"));
        assert_eq!(kills.count(), 1);
        world()
            .assert_root("apiserver.oom-killed", "256Mi")
            .assert_advises("Delete the limit");
    }

    #[test]
    fn a_machine_without_memory_is_the_nodes_fault() {
        Master::kubeadm()
            .says(
                "kernel",
                "Out of memory: Killed process 912 (kube-apiserver) total-vm:1kB",
            )
            .stopped("kube-apiserver")
            .assert_root("node.out-of-memory", "master-0");
    }
}
