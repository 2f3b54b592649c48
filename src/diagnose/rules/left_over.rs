//! Before a cluster is called healthy, what keeps coming and no rule claims is looked at.

use crate::diagnose::rules::prelude::*;
use crate::model::log::Level;

static ETCD: RuleId = RuleId("etcd.error-repeats");
static API_SERVER: RuleId = RuleId("apiserver.error-repeats");
static NODE: RuleId = RuleId("node.warning-repeats");

/// Restarts, elections and reboots are over well before this.
const LONG: Span = Span::minutes(5);
const OFTEN: u32 = 10;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut findings = errors(cluster);
    findings.extend(warnings(cluster));
    findings
}

fn errors(cluster: &Cluster<'_>) -> Vec<Finding> {
    let mut lines = cluster.said_lately(LONG, |sample| {
        sample.level >= Level::Error
            && sample.count >= OFTEN
            && !sample.phrases().has(Sign::Harmless)
    });
    lines.retain(|said| {
        said.duration() >= Some(LONG) && said.is_frequent(1) && cluster.still_holds(said)
    });
    lines.sort_by_key(|said| (!said.has(Sign::Panic), std::cmp::Reverse(said.count)));
    let finding = |program: Program| {
        let said = lines.iter().find(|said| said.program() == Some(program))?;
        // The others log errors on behalf of every client and application. etcd does not, and none panics for them.
        let (rule, severity): (&'static Rule, _) = match program {
            Program::Etcd => (&ETCD, Severity::Warning),
            _ => (&API_SERVER, Severity::warning_if(said.has(Sign::Panic))),
        };
        let (place, reason) = (whereabouts(said.node), said.reason());
        let summary = format!("{program}{place} keeps logging an error: {reason}");
        let finding = rule.finding(severity, summary).each(said.node, Finding::on);
        Some(finding.subject(program).rests_on(cluster, &[*said]))
    };
    Program::CONTROL_PLANE
        .into_iter()
        .filter(|program| program.is_a_static_pod())
        .filter_map(finding)
        .collect()
}

fn warnings(cluster: &Cluster<'_>) -> Option<Finding> {
    let keeps_coming = |event: &Event<'_>| {
        event.is_warning()
            && event.count() >= OFTEN.into()
            && event.last - event.first() >= RECENT
            && event.regarding().kind == Kind::Node
            && !Sign::Harmless.is_in(&event.to_string())
    };
    let events = cluster.events_within(LONG * 2).filter(keeps_coming);
    let event = events.min_by_key(|event| !cluster.is_master(event.about("name")))?;
    let node = event.about("name");
    let (kind, reason) = (event.reason, log::reason(event.message));
    let summary = format!("{node} keeps warning of {kind}: {reason}");
    let finding = NODE.finding(Severity::warning_if(cluster.is_master(node)), summary);
    let finding = finding.on(node).rests_on_event(event);
    Some(finding.next([Shell(cluster).describe(&event.regarding())]))
}
