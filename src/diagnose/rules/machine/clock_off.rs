use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "node.clock-off",
    area: Area::Node,
    role: Role::Fault,
    step: Step::Nodes,
    title: "A master's clock is wrong",
    meaning: "Its certificates are not valid yet by its own clock, or its clock is minutes away \
              from ours. TLS, tokens and Leases all depend on the time. A board without a battery, \
              or a restored virtual machine, starts in the past.",
    impact: None,
    recovery: "Set the time and turn on time synchronisation. Renew no certificate until the clock \
              is right.",
    decisions: &[],
    fixed_when: None,
    link: links::CLOCKS,
    avoid: &[avoid::CERTIFICATES],
    check: |cluster| on_each_machine(cluster, check),
};

/// Collecting the evidence and carrying it here takes some of this.
const TOLERANCE: Span = Span::minutes(3);

fn check(host: &Host<'_>) -> Option<Finding> {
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
            .action(host.change(
                "If its clock is the wrong one",
                "Turn on time synchronisation, or else set the time by hand.",
                "sudo timedatectl set-ntp true",
                &[],
            ))
            .action(Action::from(&STEP_THE_CLOCK)),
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
            said.says(&["not yet valid"])
                && said.says(&[" is before "])
                && !said.says(&["Unable to authenticate"])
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
        (None, said) => logged(host, &said?),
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
            .assert_root("node.clock-off", "2026-06-01")
            .assert_cause("apiserver.not-running", "node.clock-off");
    }

    #[test]
    fn a_clock_that_runs_ahead_explains_an_expiry() {
        let mut machine = Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-370, -5))
            .machine();
        machine.received = Some(ago(0));
        machine.taken = Some(ago(-1));
        diagnose_machines([machine]).assert_first("certificate.file-expired");
        let mut machine = Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-300, 65))
            .machine();
        machine.received = Some(ago(0));
        machine.taken = Some(ago(-100 * 24 * 60));
        diagnose_machines([machine])
            .assert_only_root("node.clock-off", "ahead of")
            .assert_cause("certificate.file-expired", "node.clock-off");
    }

    #[test]
    fn a_certificate_issued_today_is_healthy() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (0, 365))
            .assert_quiet();
    }
}
