use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("node.clock-wrong");

/// Collecting the evidence and carrying it here takes some of this.
const TOLERANCE: Span = Span::minutes(3);

pub fn check(host: &Host<'_>) -> Option<Finding> {
    let finding = before_its_certificates(host).or_else(|| away_from_ours(host))?;
    Some(
        finding
            .part(machine(host))
            .evidence([seen(host, "date", text::timestamp(host.now))])
            .next([host.command(
                "timedatectl",
                &[],
                "Its time, and whether that is synchronised.",
            )])
            .part(Part::Clocks),
    )
}

fn before_its_certificates(host: &Host<'_>) -> Option<Finding> {
    let early = host.certificates_in_use().into_iter().find(|used| {
        used.needed_by.is_some() && used.leaf.certificate.not_before > host.now + TOLERANCE
    });
    let said = [Program::ApiServer, Program::Kubelet]
        .into_iter()
        .flat_map(|program| host.said(program))
        .find(|said| {
            said.mode() == Some(Mode::NotYetValid)
                && !said.has(Sign::ClientTurnedAway)
                && host.down().next().is_some()
        });
    let proof = match (early, said) {
        (Some(used), _) => seen(
            host,
            used.path,
            format!(
                "valid only from {}",
                text::timestamp(used.leaf.certificate.not_before)
            ),
        ),
        (None, said) => said?.evidence(),
    };
    let summary = format!(
        "the clock on {} is behind: it says {}, when its certificates are not yet valid",
        host.name(),
        text::timestamp(host.now)
    );
    Some(
        RULE.critical(summary)
            .evidence([proof])
            .explains(certificates(host)),
    )
}

fn away_from_ours(host: &Host<'_>) -> Option<Finding> {
    let lead = host.machine.taken? - host.machine.received?;
    if lead.abs() < TOLERANCE {
        return None;
    }
    let direction = if lead > Span::zero() {
        "ahead of"
    } else {
        "behind"
    };
    let finding = RULE
        .warning(format!(
            "the clock on {} is {} {direction} ours",
            host.name(),
            text::span(lead.abs())
        ))
        .inferred();
    let expires_between = |used: &CertificateUse<'_>| {
        (host.now - lead..host.now).contains(&used.leaf.certificate.not_after)
    };
    if host.certificates_in_use().iter().any(expires_between) {
        return Some(finding.explains(certificates(host)));
    }
    Some(finding)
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
