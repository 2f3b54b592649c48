//! A program fails on a certificate whose file is not at hand.

use crate::diagnose::rules::prelude::*;

static EXPIRED: RuleId = RuleId("certificate.expired");
static OTHER_AUTHORITY: RuleId = RuleId("certificate.other-authority");

pub fn read(process: &Process<'_, '_>) -> Option<Finding> {
    let (host, program) = (process.host(), process.program);
    // Where the files were read, their own dates and issuers tell.
    if host.is_some_and(|host| has_its_files(host, program)) {
        return None;
    }
    let said = process.lines().find(|said| {
        let is_untrusted = said.mode() == Some(Mode::UnknownAuthority) && program.is_a_static_pod();
        // Clients from outside, webhooks and aggregated APIs have certificates too.
        let is_its_own = !said.has(Sign::ClientTurnedAway) && !said.says(&["webhook", ".svc"]);
        is_its_own && (said.has(Sign::ExpiredCertificate) || is_untrusted)
    })?;
    let peer = if said.says(&[":2379", ":2380"]) {
        " on its connection to etcd"
    } else {
        ""
    };
    let reason = said.reason();
    let summary = |what| format!("{process} fails on {what} certificate{peer}: {reason}");
    let is_the_kubelets = program == Program::Kubelet;
    let mut finding = if said.has(Sign::ExpiredCertificate) {
        EXPIRED
            .warning(summary("an expired"))
            .with("is_the_kubelets", is_the_kubelets)
            .with("holders", (!is_the_kubelets).then_some(process.node))
    } else {
        OTHER_AUTHORITY.warning(summary("an untrusted"))
    };
    if host.is_some() {
        finding = finding.explains_the_endpoint();
    }
    let finding = finding.part(process.certificates());
    Some(finding.quotes(process.cluster, &said))
}

/// An sos report has none.
fn has_its_files(host: &Host<'_>, program: Program) -> bool {
    let is_unread = program == Program::Kubelet && host.has_expired_kubelet_certificate();
    let mut all = host.certificates_in_use().into_iter();
    !is_unread && all.any(|used| used.needed_by == Some(Program::ApiServer))
}
