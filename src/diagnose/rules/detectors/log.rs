//! A program keeps logging a line.

use crate::diagnose::catalogue::when::{Blamed, Lines};
use crate::diagnose::rules::prelude::*;

/// Fewer are what any restart causes.
const USUAL_TIMES: u32 = 3;

pub fn check(cluster: &Cluster<'_>) -> Vec<Finding> {
    cluster
        .settings
        .rules()
        .filter_map(|rule| finding(cluster, rule, rule.when.log.as_ref()?))
        .collect()
}

fn finding(cluster: &Cluster<'_>, rule: &'static Rule, when: &Lines) -> Option<Finding> {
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
    let nodes: BTreeSet<_> = lines
        .iter()
        .filter_map(|said| said.node)
        .filter(|_| when.part != Some(Blamed::Etcd))
        .collect();
    let place = if nodes.is_empty() {
        String::new()
    } else {
        format!(" on {}", text::some_of(&nodes, 3))
    };
    let summary = rule.summary_with(&[
        ("process", &format!("{}{place}", loudest.speaker())),
        ("place", &place),
        ("count", &loudest.count.to_string()),
        ("words", &loudest.reason()),
    ]);
    let mut finding = rule
        .finding(rule.severity.unwrap_or(Severity::Warning), summary)
        .blames(when.part, loudest.node);
    finding = finding.each(nodes, |finding, node| finding.about(&ObjectId::node(node)));
    finding = finding
        .subject(rule.subject.as_deref().unwrap_or(loudest.speaker()))
        .rests_on(cluster, &lines);
    // It is why those of them that do not work do not.
    for process in cluster.failing_processes() {
        if when.part != Some(Blamed::Etcd)
            && process
                .lines()
                .any(|own| lines.iter().any(|said| said.line == own.line))
        {
            finding = finding.explains(part_of_process(&process));
        }
    }
    Some(finding)
}
