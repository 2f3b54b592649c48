//! Findings and incidents as one line each, and like findings folded into one.

use std::cmp::Reverse;

use super::{Status, Tone};
use crate::{
    diagnose::{Diagnosis, Finding, Severity, changes::Relation, map::Part},
    model::{Time, episode::Episode, text},
};

/// Indices of the diagnosis's findings. There is at least one.
#[derive(Debug, PartialEq)]
pub struct Group(pub Vec<usize>);

/// Each group stands where its first finding did.
pub fn fold(diagnosis: &Diagnosis, indices: impl IntoIterator<Item = usize>) -> Vec<Group> {
    let likeness = |index: usize| {
        let finding = &diagnosis.findings[index];
        let standing = (
            finding.is_alarm(),
            finding.is_pending(),
            finding.accepted.is_some(),
        );
        let is_of_heartbeats = finding.parts().contains(&Part::Heartbeats);
        (finding.rule.id, standing, is_of_heartbeats)
    };
    let mut groups: Vec<Group> = Vec::new();
    for index in indices {
        let is_alike = |group: &&mut Group| likeness(group.0[0]) == likeness(index);
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.0.push(index),
            None => groups.push(Group(vec![index])),
        }
    }
    groups
}

/// The indices of a root and its symptoms, which stand right after it.
pub fn tree(findings: &[Finding], root: usize) -> impl Iterator<Item = usize> {
    (root..findings.len()).take_while(move |&at| at == root || findings[at].caused_by.is_some())
}

/// All that follows from the root at `root`, however indirectly, the worst first.
pub fn symptoms(diagnosis: &Diagnosis, root: usize) -> Vec<usize> {
    let findings = &diagnosis.findings;
    let mut symptoms: Vec<_> = tree(findings, root).skip(1).collect();
    symptoms.sort_by_key(|&index| Reverse(findings[index].severity));
    symptoms
}

pub fn finding(finding: &Finding) -> Status {
    let (summary, severity) = (&finding.summary, severity(finding));
    Tone::from(severity).saying(match &finding.accepted {
        Some(why) if severity == Severity::Info => {
            return Tone::Quiet.saying(format!("{summary} (accepted: {why})"));
        }
        Some(_) => format!("{summary} (accepted, but not all that follows)"),
        None if finding.is_planned() || finding.awaits_a_fix => format!("{summary} (expected)"),
        None => summary.clone(),
    })
}

/// When each change in this relation to the finding was made, and what it was.
pub fn changes(finding: &Finding, relation: Relation) -> impl Iterator<Item = (Time, String)> {
    let changes = finding.changes.iter();
    let related = changes.filter(move |change| change.relation == relation);
    related.map(|change| (change.at, format!("{} {}", change.subject, change.text)))
}

/// Its text goes before the episode's length.
pub fn episode(episode: &Episode) -> Status {
    match episode.ended {
        Some(_) => Tone::Good.saying("over after"),
        None if episode.is_critical => Tone::Critical.saying("ongoing for"),
        None => Tone::Warning.saying("ongoing for"),
    }
}

/// A root is as bad as the worst that follows from it.
pub fn severity(finding: &Finding) -> Severity {
    match finding.caused_by {
        None => finding.tree_severity,
        Some(_) => finding.severity,
    }
}

impl Group {
    pub fn status(&self, diagnosis: &Diagnosis) -> Status {
        let (first, count) = (&diagnosis.findings[self.0[0]], self.0.len());
        if count == 1 {
            return finding(first);
        }
        let members = || self.0.iter().map(|&index| &diagnosis.findings[index]);
        let tone = Tone::from(members().map(severity).fold(Severity::Info, Ord::max));
        let names = members().filter_map(|member| member.subjects.first()?.rsplit('/').next());
        let unhealthy = |plural| format!("{count} {plural} are unhealthy");
        let what = match first.parts().first().filter(|_| first.is_alarm()) {
            _ if first.accepted.is_some() => format!("{} (×{count}, accepted)", first.rule.title),
            Some(Part::ClusterOperator(_)) => unhealthy("operators"),
            Some(Part::ApiServer(_)) => unhealthy("API servers"),
            Some(Part::EtcdMember(_)) => unhealthy("etcd members"),
            _ if first.parts().contains(&Part::Heartbeats) => {
                format!("{count} nodes do not renew their Leases")
            }
            _ => format!("{} (×{count})", first.rule.title),
        };
        tone.saying(format!("{what}: {}", text::some_of(names, 8)))
    }
}
