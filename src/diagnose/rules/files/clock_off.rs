use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.clock-wrong");

/// Collecting the evidence and carrying it here takes some of this.
const TOLERANCE: Span = Span::minutes(3);

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let finding = before_its_certificates(host).or_else(|| away_from_ours(host))?;
    let why = "Its time, and whether that is synchronised.";
    let finding = finding
        .evidence([seen(host, "date", text::timestamp(host.now))])
        .next([host.command("timedatectl", &[], why)]);
    Some(finding.part(machine(host)).part(Part::Clocks))
}

fn before_its_certificates(host: &Host<'_>) -> Option<Finding> {
    let measured = host.certificates_in_use().into_iter().find_map(|used| {
        let start = used.leaf.certificate.not_before;
        let validity = format!("valid only from {}", text::timestamp(start));
        let is_early = used.needed_by.is_some() && start > host.now + TOLERANCE;
        is_early.then(|| seen(host, used.path, validity))
    });
    let said = host
        .said(Program::ApiServer)
        .chain(host.said(Program::Kubelet))
        .find(|said| said.mode() == Some(Mode::NotYetValid) && !said.has(Sign::ClientTurnedAway))
        .filter(|_| host.down().next().is_some());
    let proof = measured.or(said.map(|said| said.evidence()))?;
    let now = text::timestamp(host.now);
    let summary = format!(
        "the clock on {host} is behind: it says {now}, when its certificates are not yet valid"
    );
    let finding = RULE.critical(summary).evidence([proof]);
    Some(finding.explains(certificates(host)))
}

fn away_from_ours(host: &Host<'_>) -> Option<Finding> {
    let lead = host.machine.taken? - host.machine.received?;
    if lead.abs() < TOLERANCE {
        return None;
    }
    let finding = RULE.warning(format!("the clock on {host} is {}", against_ours(lead)));
    let mut all = host.certificates_in_use().into_iter();
    let skipped = all.find(|used| (host.now - lead..host.now).contains(&used.not_after()));
    let expired = skipped.map(|_| certificates(host));
    Some(finding.inferred().each(expired, Finding::explains))
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn certificates_from_the_future_show_a_clock_in_the_past() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (400, 765))
            .exits_on("kube-apiserver", NO_STORAGE)
            .assert_root("node.clock-wrong", "2026-06-01")
            .assert_cause("apiserver.crash-loop", "node.clock-wrong");
    }

    #[test]
    fn a_clock_that_runs_ahead_explains_an_expiry() {
        let mut machine = Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-370, -5))
            .machine();
        machine.received = Some(ago(0));
        machine.taken = Some(ago(-1));
        diagnose_machines([machine]).assert_first("certificate.expired");
        let mut machine = Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-300, 65))
            .machine();
        machine.received = Some(ago(0));
        machine.taken = Some(ago(-100 * 24 * 60));
        diagnose_machines([machine])
            .assert_only_root("node.clock-wrong", "ahead of")
            .assert_cause("certificate.expired", "node.clock-wrong");
    }

    #[test]
    fn a_certificate_issued_today_is_healthy() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (0, 365))
            .assert_quiet();
    }
}
