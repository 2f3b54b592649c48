//! Suspicions that no rule raises: a probe's first failure, and an incident that has only just cleared.

use crate::{
    diagnose::{
        Cluster, Evidence, Finding, Rule, Severity,
        advice::Shell,
        finding,
        servers::{is_silence, probe_evidence},
    },
    model::{
        Span, Time,
        probe::{Probe, ServerState},
    },
};

const AFTERMATH: Span = Span::seconds(30);
/// Probes that start this close together may all have left before a network failed.
const SAME_ROUND: Span = Span::milliseconds(500);

/// Adds them as pending findings. While something is critical, they would tell nothing new.
pub(super) fn add(cluster: &Cluster<'_>, findings: &mut Vec<Finding>, lacks_proof: bool) {
    if finding::worst(findings) == Severity::Critical {
        return;
    }
    let mut suspicions = failing_probes(cluster);
    let awaits_a_fix = findings.iter().any(|finding| finding.awaits_a_fix);
    // A fault that cannot be seen, or whose fix has yet to work, has not cleared.
    if !awaits_a_fix
        && finding::worst(findings) == Severity::Info
        && suspicions.is_empty()
        && !lacks_proof
    {
        suspicions.extend(just_cleared(cluster));
    }
    findings.extend(suspicions);
}

/// What was critical a moment ago may well come back.
fn just_cleared(cluster: &Cluster<'_>) -> Option<Finding> {
    let is_recent = |ended: Time| cluster.clock - ended < AFTERMATH;
    let mut episodes = cluster.state.episodes().iter();
    let episode =
        episodes.rfind(|episode| episode.is_critical && episode.ended.is_none_or(is_recent))?;
    let rule = cluster
        .settings
        .rules()
        .find(|rule| rule.id == episode.id)?;
    let (summary, at) = (&episode.summary, Some(episode.diagnosed_at));
    let finding = rule
        .info(format!(
            "recovered just now, and may yet come back: {summary}"
        ))
        .pending()
        .each(&episode.subjects, Finding::subject)
        .evidence([Evidence::new("the last incident", summary, at)]);
    Some(finding)
}

/// The rules wait for a second failure in a row, but the first is already on screen.
fn failing_probes(cluster: &Cluster<'_>) -> Vec<Finding> {
    let servers = cluster.servers();
    let mut suspicions = Vec::new();
    let mut suspect = |id, kind: &str, name: &str, probe: &Probe, severity| {
        let Some(rule) = Rule::find(id) else { return };
        let summary = format!("{name} has just failed /readyz ({})", probe.outcome);
        let finding = Finding::new(rule, severity, summary)
            .pending()
            .since(probe.started + cluster.skew())
            .evidence([probe_evidence(name, probe)])
            .next([Shell(cluster).curl_readyz(probe.target.address())]);
        suspicions.push(finding.subject(format!("{kind}/{name}")));
    };
    for server in &servers.all {
        let is_unconfirmed =
            server.state.is_fault() && server.fault.is_none() && server.planned.is_none();
        if is_unconfirmed
            && let Some(probe) = server.history.and_then(|history| history.latest.as_ref())
        {
            let id = match server.state {
                ServerState::Unready => "apiserver.unready",
                _ => "apiserver.down",
            };
            // Our own way to the masters may have gone, until another of them answers after this.
            let others = servers.all.iter().filter(|other| other.name != server.name);
            let answered = others
                .filter_map(|other| Some(other.history?.last_ready))
                .max();
            let is_alone = !is_silence(probe)
                || answered.is_none_or(|at| at > Some(probe.started + SAME_ROUND));
            let severity = Severity::critical_if(is_alone);
            suspect(id, "node", server.name, probe, severity);
        }
    }
    // A balancer needs some seconds to eject a server that restarts.
    if let Some(probe) = cluster.endpoint_probe()
        && probe.outcome.state().is_fault()
        && !servers.has_a_planned_restart(cluster)
    {
        let (id, host) = ("endpoint.unreachable", cluster.api_host());
        suspect(id, "endpoint", host, probe, Severity::Critical);
    }
    suspicions
}

#[cfg(test)]
mod tests {
    use crate::{
        model::{
            Span,
            probe::{Probe, ProbeTarget, Question},
        },
        testing::*,
    };

    fn probe(master: u8, seconds_ago: i64, outcome: Outcome) -> Observation {
        Observation::Probe(Box::new(Probe {
            target: ProbeTarget::Backend(format!("127.0.0.1{master}:6443").into()),
            question: Question::Readyz,
            started: ago(0) - Span::seconds(seconds_ago),
            millis: 4,
            resolved: Vec::new(),
            outcome,
            certificate: None,
            skew_seconds: None,
        }))
    }

    #[test]
    fn a_first_silence_withholds_healthy_only_once_another_master_has_answered() {
        let silent = || {
            World::kubeadm()
                .probed(ready(), [ready(), ready(), ready()])
                .observe(probe(1, 1, timed_out()))
        };
        silent()
            .diagnosed()
            .assert_verdict(Verdict::Healthy)
            .assert_pending("apiserver.down");
        silent()
            .observe(probe(0, 0, ready()))
            .diagnosed()
            .assert_verdict(Verdict::Unknown);
    }
}
