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
    let objects = finding.objects.iter().filter_map(|id| state.get(id));
    let mut sources = objects.filter_map(|object| state.source_of(object));
    is_whole && sources.all(|source| source.state == SyncState::Fresh) && finding.has_proof()
}

/// Whether it complains of a part of which nothing is known.
fn blames_another(cluster: &Cluster<'_>, finding: &Finding) -> bool {
    let blames = finding.links.blames(cluster);
    let is_another = |blamed: &map::Part| {
        let mut parts = finding.parts().iter();
        !finding.links.affected().any(|part| part.overlaps(blamed))
            && !matches!(blamed, map::Part::Service(_))
            && parts.any(|part| map::can_be_broken_by(part, blamed))
    };
    blames
        .filter(|blame| blame.is_target)
        .any(|blame| is_another(&blame.part))
}
