//! A program fails on a certificate whose file is not at hand.

use crate::diagnose::rules::prelude::*;

static EXPIRED: RuleId = RuleId("certificate.expired");
static OTHER_AUTHORITY: RuleId = RuleId("certificate.other-authority");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    // Where the files were read, their own dates and issuers tell.
    if process
        .host()
        .is_some_and(|host| has_its_files(host, process.program))
    {
        return None;
    }
    // Clients from outside, webhooks and aggregated APIs have certificates too.
    let is_its_own =
        |said: &Said<'_>| !said.has(Sign::ClientTurnedAway) && !said.says(&["webhook", ".svc"]);
    let is_untrusted = |said: &Said<'_>| {
        said.mode() == Some(Mode::UnknownAuthority) && process.program.is_a_static_pod()
    };
    let said = process
        .lines()
        .filter(is_its_own)
        .find(|said| said.has(Sign::ExpiredCertificate) || is_untrusted(said))?;
    let peer = if said.says(&[":2379", ":2380"]) {
        " on its connection to etcd"
    } else {
        ""
    };
    let summary = |what| {
        format!(
            "{} fails on {what} certificate{peer}: {}",
            process.name(),
            said.reason()
        )
    };
    let is_the_kubelets = process.program == Program::Kubelet;
    let finding = if said.has(Sign::ExpiredCertificate) {
        EXPIRED
            .warning(summary("an expired"))
            .with("is_the_kubelets", is_the_kubelets)
            .with("holders", (!is_the_kubelets).then_some(process.node))
    } else {
        OTHER_AUTHORITY.warning(summary("an untrusted"))
    };
    let seen_outside = [Part::Certificate(Holder::Api), Part::InsideEndpoint]
        .into_iter()
        .filter(|_| process.host().is_some());
    Some(
        finding
            .part(process.certificates())
            .each(seen_outside, Finding::explains)
            .quotes(process.cluster, &said),
    )
}

/// An sos report has none.
fn has_its_files(host: &Host<'_>, program: Program) -> bool {
    let is_unread = program == Program::Kubelet && host.has_expired_kubelet_certificate();
    !is_unread
        && host
            .certificates_in_use()
            .iter()
            .any(|used| used.needed_by == Some(Program::ApiServer))
}
