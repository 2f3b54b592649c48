use std::time::Duration;

use crate::diagnose::rules::prelude::*;

static RULE: RuleId = RuleId("certificate.expiring");

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    on_each_machine(cluster, |host| {
        finding(host, cluster.thresholds().certificate_warning)
    })
}

fn finding(host: &Host<'_>, notice: Duration) -> Option<Finding> {
    let is_due = |used: &&CertificateUse<'_>| {
        let certificate = &used.leaf.certificate;
        let left = certificate.not_after - host.now;
        let life = certificate.not_after - certificate.not_before;
        left.to_std().is_ok_and(|left| left <= notice) && left < life / 20
    };
    let all = host.certificates_in_use();
    let due: Vec<_> = all.iter().filter(is_due).collect();
    let first = due
        .iter()
        .min_by_key(|used| used.leaf.certificate.not_after)?;
    let end = first.leaf.certificate.not_after;
    let mut summary = format!(
        "the certificate {} on {} expires in {}",
        first.path,
        host.name(),
        text::span(end - host.now)
    );
    if due.len() > 1 {
        summary += &format!(", and {} more soon after", due.len() - 1);
    }
    Some(
        RULE.warning(summary)
            .subject(first.path)
            .evidence([seen(
                host,
                first.path,
                format!("valid until {}", text::timestamp(end)),
            )])
            .next([list_certificates(host, first.path)])
            .renews(host, &due),
    )
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    #[test]
    fn a_week_of_a_year_is_a_warning() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-359, 6))
            .assert_root("certificate.expiring", "apiserver.crt")
            .assert_verdict(Verdict::Warning);
    }

    #[test]
    fn a_week_of_a_month_is_healthy() {
        Master::kubeadm()
            .serving_certificate(&["192.0.2.11"], (-24, 6))
            .assert_quiet();
    }
}
