//! How sure we are of each root. A wrong `certain` is the worst result there is, so it is given sparingly.

use crate::diagnose::{Cluster, Confidence, Finding, Role, Severity, map};
use crate::model::sync_state::SyncState;

pub fn judge(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    let is_root = |finding: &Finding| finding.caused_by.is_none();
    let incidents = findings
        .iter()
        .filter(|finding| is_root(finding) && finding.tree_severity > Severity::Info)
        .count();
    for root in findings.iter_mut().filter(|finding| is_root(finding)) {
        root.confidence = Some(match root.role {
            // With another root unexplained, one fault that we have not seen may lie beneath both.
            Role::Fault if incidents <= 1 && is_proven(cluster, root) => Confidence::Certain,
            Role::Fault => Confidence::Likely,
            Role::Down if blames_another(cluster, root) => Confidence::Possible,
            Role::Down => Confidence::Likely,
            Role::Suspect if root.links.witnesses >= 2 => Confidence::Likely,
            Role::Suspect | Role::Messenger => Confidence::Possible,
        });
        if root.role == Role::Messenger && root.is_alarm() {
            root.summary = format!(
                "{} (its cause was not found)",
                root.summary.trim_end_matches('.')
            );
        }
    }
}

/// By a measurement, from input that is whole and current.
fn is_proven(cluster: &Cluster<'_>, finding: &Finding) -> bool {
    let state = cluster.state;
    let is_whole = state.damaged_files().next().is_none()
        && state.machines().all(|machine| !machine.is_partial);
    is_whole
        && is_fresh(cluster, finding)
        && finding.evidence.iter().any(|evidence| evidence.is_proof)
}

fn is_fresh(cluster: &Cluster<'_>, finding: &Finding) -> bool {
    let objects = finding
        .objects
        .iter()
        .filter_map(|id| cluster.state.get(id));
    objects
        .filter_map(|object| cluster.state.source_of(object))
        .all(|source| source.state == SyncState::Fresh)
}

/// Whether it complains of a part of which nothing is known.
fn blames_another(cluster: &Cluster<'_>, finding: &Finding) -> bool {
    let blames = finding
        .links
        .quotes
        .iter()
        .flat_map(|quote| map::blame(cluster, quote));
    let is_another = |blamed: &map::Part| {
        let is_its_own = finding
            .parts()
            .iter()
            .chain(&finding.links.breaks)
            .any(|part| part.overlaps(blamed));
        !is_its_own
            && !matches!(blamed, map::Part::Service(_))
            && finding
                .parts()
                .iter()
                .any(|part| map::can_be_broken_by(part, blamed))
    };
    blames
        .filter(|blame| blame.is_target)
        .any(|blame| is_another(&blame.part))
}
