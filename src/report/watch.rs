//! What `watch` prints as text: the verdict, and the findings that have come, changed or gone.

use super::{
    document::{Block, Document, Tone},
    root_cause, summary,
};
use crate::diagnose::{Finding, Snapshot};
use crate::model::text;

/// With no `before`, every finding is new.
pub fn changes(before: Option<&Snapshot>, now: &Snapshot) -> Document {
    let old = before.map_or(&[][..], |before| &before.diagnosis.findings);
    let new = &now.diagnosis.findings;
    let mut document = Document::default();
    let (time, verdict) = (text::time_of_day(now.at), summary::one_line(&now.diagnosis));
    document.status(now.diagnosis.banner(), format!("{time} {verdict}"));

    if let Some(upgrade) = &now.diagnosis.upgrade {
        document.push(Block::nested(1, Tone::Note, upgrade.answer(now.at)));
    }
    for finding in new {
        let is_the_same = |earlier| standing(earlier, old) == standing(finding, new);
        if !old.iter().any(is_the_same) {
            document.push(root_cause::tree_row(finding, finding.depth + 1));
        }
    }
    for gone in old.iter().filter(|earlier| {
        !earlier.is_pending() && new.iter().all(|finding| finding.key() != earlier.key())
    }) {
        let text = format!("cleared: {}", gone.summary);
        document.push(Block::nested(1, Tone::Good, text));
    }
    document
}

/// All of a finding that makes it worth telling again.
fn standing<'f>(finding: &'f Finding, all: &[Finding]) -> impl PartialEq + use<'f> {
    let cause = finding.caused_by.map(|cause| all[cause].key());
    let identity = (finding.rule.id, &finding.subjects);
    (identity, finding.severity, finding.is_pending(), cause)
}

#[cfg(test)]
mod tests {
    use super::changes;
    use crate::{report::markdown, testing::*};

    #[test]
    fn only_what_changed_is_told_again() {
        let overdue = || World::openshift().certificate("kubelet-client", 27, 30);
        let (before, during) = (
            overdue().snapshot(),
            overdue().node_down("worker-0", 40).snapshot(),
        );
        let came = markdown::render(&changes(Some(&before), &during));
        assert!(
            came.contains("worker-0 stopped reporting") && !came.contains("rotation-overdue"),
            "{came}"
        );
        let went = markdown::render(&changes(Some(&during), &before));
        assert!(
            went.contains("cleared: worker-0") && !went.contains("rotation-overdue"),
            "{went}"
        );
    }
}
