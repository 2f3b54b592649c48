use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.swap-on");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let host = process.host()?;
    let mut reasons = process.reasons.iter();
    let said = reasons.find(|said| said.says(&["with swap on is not supported"]))?;
    let (swaps, fstab) = (&host.system().swaps, &host.system().fstab);
    let entry = fstab.iter().find(|one| one.is_swap && one.is_automatic);
    let mut summary = format!("{process} refuses to start while swap is on");
    if !swaps.is_empty() {
        summary += &format!(" ({})", text::some_of(swaps, 2));
    }
    if let Some(entry) = entry {
        summary += &format!("; /etc/fstab:{} turns it on at each boot", entry.line);
    }
    let in_use = |swap| seen(host, "/proc/swaps", format!("{swap} is in use"));
    let finding = RULE
        .warning(summary)
        .part(process.machine())
        .next([host.command("swapon --show", &[], "The swap that is in use.")])
        .shown_by(host, said)
        .evidence(swaps.iter().map(in_use))
        .with("file", entry.map(|_| "/etc/fstab"));
    Some(finding.with("line", entry.map(|entry| entry.line.to_string())))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn with_swap() -> Master {
        Master::kubeadm()
            .file("/proc/swaps", "Filename Type\n/swap.img file")
            .file("/etc/fstab", "/swap.img none swap sw 0 0")
    }

    #[test]
    fn swap_explains_the_kubelet_and_its_pods() {
        with_swap()
            .kubelet_fails(
                "failed to run Kubelet: running with swap on is not supported, please disable swap",
            )
            .assert_root("node.swap-on", "/etc/fstab:1")
            .assert_confidence(Confidence::Certain)
            .assert_cause("node.service-down", "node.swap-on")
            .assert_cause("etcd.member-unhealthy", "node.service-down");
    }

    #[test]
    fn swap_that_the_kubelet_accepts_is_healthy() {
        with_swap().assert_quiet();
    }
}
