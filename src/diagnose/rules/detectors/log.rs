//! A program keeps logging a line.

use crate::diagnose::catalogue::when::Blamed;
use crate::diagnose::rules::prelude::*;

/// Fewer are what any restart causes.
const USUAL_TIMES: u32 = 3;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    let rules = cluster.settings.rules();
    rules.filter_map(|rule| finding(cluster, rule)).collect()
}

fn finding(cluster: &Cluster<'_>, rule: &'static Rule) -> Option<Finding> {
    let when = rule.when.log.as_ref()?;
    let mut lines = cluster.said_lately(RECENT, |sample| {
        sample.count >= when.times.unwrap_or(USUAL_TIMES)
            && when.sign.is_none_or(|sign| sample.phrases().has(sign))
            && rule.matches(&sample.text)
    });
    // A distribution's own service may speak for any program.
    let is_its_program = |said: &Said<'_>| {
        when.is_about(said.speaker()) || said.program() == Some(Program::Supervisor)
    };
    lines.retain(|said| is_its_program(said) && said.is_frequent(4) && cluster.still_holds(said));
    lines.sort_by_key(|said| std::cmp::Reverse(said.count));
    let loudest = lines.first()?;
    // etcd as a whole is on no one node.
    let is_local = when.part != Some(Blamed::Etcd);
    let nodes = lines.iter().filter_map(|said| said.node);
    let nodes: BTreeSet<_> = nodes.filter(|_| is_local).collect();
    let place = whereabouts(&nodes);
    let mut finding = rule
        .detected(&[
            ("process", &format!("{}{place}", loudest.speaker())),
            ("place", &place),
            ("count", &loudest.count.to_string()),
            ("words", &loudest.reason()),
        ])
        .blames(when.part, loudest.node)
        .each(nodes, Finding::about_node)
        .subject(rule.subject.as_deref().unwrap_or(loudest.speaker()))
        .rests_on(cluster, &lines);
    // It is why those of them that do not work do not.
    let is_among_them = |own: Said<'_>| lines.iter().any(|said| said.line == own.line);
    for process in cluster.failing_processes() {
        if is_local && process.lines().any(is_among_them) {
            finding = finding.explains(part_of_process(&process));
        }
    }
    Some(finding)
}
