//! Chooses each finding's cause.

use std::cmp::Reverse;

use itertools::Itertools;

use super::lineage;
use crate::diagnose::{
    Cluster, Finding, Role, Severity,
    map::{self, Blame, Need, Part, Threshold},
};
use crate::model::Span;

/// A symptom may be noticed this long before its cause is: conditions and Leases lag by different amounts.
pub(super) const SLACK: Span = Span::minutes(10);

/// Why one finding would explain another, the best reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Support {
    /// The cause accounts for the symptom's part, or is a deeper finding about it.
    SamePart,
    /// The symptom complains of the cause's part.
    Complaint,
    RunsOn,
    /// The symptom's message has the part's name.
    Mention,
    /// The part lies on the way of the symptom's failing calls.
    OnTheWay,
    Need,
    /// The cause is a fault of the same node, and both began together.
    SameNode,
    /// Only for a messenger, which has no cause of its own: it began just after the cause did.
    SameOnset,
}

/// Why one finding would explain another.
struct Reason {
    support: Support,
    /// Its place among the symptom's complaints or needs, of which the nearest comes first.
    distance: usize,
    part: Part,
    because: String,
}

impl Support {
    fn by(self, distance: usize, part: &Part, because: impl Into<String>) -> Option<Reason> {
        Some(Reason {
            support: self,
            distance,
            part: part.clone(),
            because: because.into(),
        })
    }
}

/// A finding, with what the map says of it.
struct Symptom<'f> {
    finding: &'f Finding,
    blames: Vec<Blame>,
    needs: Vec<Need>,
}

/// Sets `caused_by` and `because`.
pub fn link(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    let mut links = candidates(cluster, findings);
    // What can be removed chooses last, so that it is the root of any loop that it is in.
    links.sort_by_key(|(symptom, cause_at, reason)| {
        let cause = &findings[*cause_at];
        let is_about_the_part = cause.parts().contains(&reason.part);
        (
            findings[*symptom].links.is_removable,
            reason.support,
            cause.role == Role::Suspect,
            reason.distance,
            !cause.is_alarm(),
            Reverse(is_about_the_part),
            *cause_at,
        )
    });
    let mut deadlocked = Vec::new();
    for (at, cause, reason) in links {
        if findings[at].caused_by.is_some() || deadlocked.contains(&at) {
            continue;
        }
        if lineage(findings, cause).all(|ancestor| ancestor != at) {
            findings[at].caused_by = Some(cause);
            findings[at].because = Some(reason.because);
        } else if findings[at].links.is_removable {
            let needed = findings[cause].parts().first().unwrap_or(&reason.part);
            let deadlock =
                format!("This is a deadlock: it blocks {needed}, which it needs itself.");
            let impact = findings[at].impact.iter().chain([&deadlock]).join(" ");
            findings[at].impact = Some(impact);
            deadlocked.push(at);
        }
    }
}

/// The index of a symptom, that of a finding which could explain it, and why.
fn candidates(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<(usize, usize, Reason)> {
    let mut links = Vec::new();
    if findings.len() < 2 {
        return links;
    }
    for (at, finding) in findings.iter().enumerate() {
        let symptom = Symptom::new(cluster, finding);
        for cause in (0..findings.len()).filter(|cause| *cause != at) {
            let reason = symptom.support_from(&findings[cause]);
            links.extend(reason.map(|reason| (at, cause, reason)));
        }
    }
    links
}
impl<'f> Symptom<'f> {
    fn new(cluster: &Cluster<'_>, finding: &'f Finding) -> Self {
        let parts = finding.parts();
        let is_possible = |Blame { part: blamed, .. }: &Blame| {
            parts.is_empty() || parts.iter().any(|part| map::can_be_broken_by(part, blamed))
        };
        let blames = finding.links.blames(cluster).filter(is_possible).collect();
        let mut needs = finding.links.needs.clone();
        needs.extend(parts.iter().flat_map(|part| map::needs(cluster, part)));
        Self {
            finding,
            blames,
            needs,
        }
    }

    /// The best reason to think that `cause` explains it.
    fn support_from(&self, cause: &Finding) -> Option<Reason> {
        if let Some(reason) = self.same_part(cause) {
            return Some(reason);
        }
        if self.finding.role == Role::Fault {
            return None;
        }
        if let Some(reason) = self.complaint(cause, true) {
            return Some(reason);
        }
        if self.is_older_than(cause) {
            return None;
        }
        self.runs_on(cause)
            .or_else(|| self.mention(cause))
            .or_else(|| self.complaint(cause, false))
            .or_else(|| self.need(cause))
            .or_else(|| self.same_node(cause))
            .or_else(|| self.same_onset(cause))
    }

    fn is_older_than(&self, cause: &Finding) -> bool {
        let onsets = cause.since.zip(self.finding.since);
        cause.links.has_exact_onset
            && onsets.is_some_and(|(cause, symptom)| cause > symptom + SLACK)
    }

    fn same_part(&self, cause: &Finding) -> Option<Reason> {
        let height = |finding: &Finding| (finding.role, !finding.links.is_first_hand());
        let is_deeper = height(cause) < height(self.finding);
        let part = self.finding.parts().iter().find(|part| {
            let is_among = |parts: &[Part]| parts.iter().any(|other| other.overlaps(part));
            if is_among(cause.parts()) {
                is_deeper
            } else {
                is_among(&cause.links.breaks) || is_among(&cause.links.explains)
            }
        })?;
        // A fault that we saw is not put down to a guess.
        if self.finding.role == Role::Fault && cause.role == Role::Suspect {
            return None;
        }
        let because = match part {
            Part::ClusterOperator(_) => "its conditions repeat the cause".to_owned(),
            _ => format!("the cause affects {part}"),
        };
        Support::SamePart.by(0, part, because)
    }

    fn complaint(&self, cause: &Finding, is_target: bool) -> Option<Reason> {
        let support = if is_target {
            Support::Complaint
        } else {
            Support::OnTheWay
        };
        let all = self.blames.iter().enumerate();
        let mut blames = all.filter(|(_, blame)| blame.is_target == is_target);
        blames.find_map(|(distance, blame)| {
            let (blamed, verb) = (&blame.part, blame.mode.verb());
            let part = cause.links.affected().find(|part| part.overlaps(blamed))?;
            let because = match blamed {
                Part::Any(_) if !is_target && matches!(part, Part::Scheduling(_)) => {
                    "its missing pods have no node to run on".to_owned()
                }
                Part::Any(_) if part.node().is_some() => {
                    format!("it waits for something that needs {part}")
                }
                Part::Scheduling(_) => "the scheduler finds no node for it".to_owned(),
                _ if is_target => format!("it complains that {blamed} {verb}"),
                _ => format!("its failing calls depend on {part}"),
            };
            support.by(distance, part, because)
        })
    }

    fn runs_on(&self, cause: &Finding) -> Option<Reason> {
        let nodes = &self.finding.links.nodes;
        let is_its_node = |part: &&Part| matches!(part, Part::Node(node) | Part::Machine(node) if nodes.contains(node));
        let part = cause.parts().iter().find(is_its_node)?;
        let own = self.finding.parts();
        let is_needed = cause.links.needs.iter().any(|need| own.contains(&need.on));
        let is_a_node = |part: &Part| matches!(part, Part::Node(_) | Part::Machine(_));
        if is_needed || own.iter().any(is_a_node) {
            return None;
        }
        Support::RunsOn.by(0, part, format!("it runs on {part}"))
    }

    fn mention(&self, cause: &Finding) -> Option<Reason> {
        let (own, quotes) = (self.finding.parts(), &self.finding.links.quotes);
        let part = cause.parts().iter().find(|part| {
            let may_follow = |own: &Part| map::can_be_broken_by(own, part) && own != *part;
            own.iter().all(may_follow) && quotes.iter().any(|quote| part.is_named_in(&quote.text))
        })?;
        Support::Mention.by(0, part, format!("its message names {part}"))
    }

    fn same_node(&self, cause: &Finding) -> Option<Reason> {
        let node = cause
            .links
            .node()
            .filter(|node| self.finding.links.node() == Some(node))?;
        let is_together = (self.finding.since? - cause.since?).abs() <= SLACK;
        if self.finding.role != Role::Down
            || cause.role != Role::Fault
            || !cause.is_alarm()
            || !is_together
        {
            return None;
        }
        let because = format!("it began with the cause, on {node}");
        Support::SameNode.by(0, cause.parts().first()?, because)
    }

    fn same_onset(&self, cause: &Finding) -> Option<Reason> {
        if self.finding.role != Role::Messenger || cause.role > Role::Down || !cause.is_alarm() {
            return None;
        }
        let delay = self.finding.since? - cause.since?;
        if delay < Span::zero() || delay > SLACK {
            return None;
        }
        let because = "it began just after, and nothing else explains it";
        Support::SameOnset.by(0, cause.parts().first()?, because)
    }

    fn need(&self, cause: &Finding) -> Option<Reason> {
        // With nothing said to join them, a note explains nothing unless it is planned work or has witnesses.
        // A fault in its grace period is no such note, if what needs it has already failed.
        let has_struck = cause.role == Role::Fault && cause.is_pending() && self.finding.is_alarm();
        if !cause.is_alarm() && !cause.is_planned() && cause.role != Role::Suspect && !has_struck {
            return None;
        }
        let is_an_outage = cause.severity == Severity::Critical || cause.is_planned();
        self.needs.iter().enumerate().find_map(|(distance, need)| {
            let own_parts_count = match need.when {
                Threshold::Unwell => !cause.is_planned(),
                Threshold::Out => is_an_outage,
                Threshold::Planned if cause.is_planned() => true,
                Threshold::Planned => return None,
            };
            let own = if own_parts_count { cause.parts() } else { &[] };
            let part = own
                .iter()
                .chain(&cause.links.breaks)
                .find(|part| part.overlaps(&need.on))?;
            Support::Need.by(distance, part, format!("it needs {part}"))
        })
    }
}
