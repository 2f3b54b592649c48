//! Chooses each finding's cause.

use std::cmp::Reverse;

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

struct Link {
    symptom: usize,
    cause: usize,
    support: Support,
    /// Its place among the symptom's complaints or needs, of which the nearest comes first.
    distance: usize,
    part: Part,
    because: String,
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
    links.sort_by_key(|link| {
        let cause = &findings[link.cause];
        let is_about_the_part = cause.parts().contains(&link.part);
        (
            findings[link.symptom].links.is_removable,
            link.support,
            cause.role == Role::Suspect,
            link.distance,
            !cause.is_alarm(),
            Reverse(is_about_the_part),
            link.cause,
        )
    });
    let mut deadlocked = Vec::new();
    for link in links {
        if findings[link.symptom].caused_by.is_some() || deadlocked.contains(&link.symptom) {
            continue;
        }
        let closes_a_loop = lineage(findings, link.cause).any(|ancestor| ancestor == link.symptom);
        let needed = findings[link.cause]
            .parts()
            .first()
            .unwrap_or(&link.part)
            .to_string();
        let symptom = &mut findings[link.symptom];
        if !closes_a_loop {
            symptom.caused_by = Some(link.cause);
            symptom.because = Some(link.because);
        } else if symptom.links.is_removable {
            let deadlock =
                format!("This is a deadlock: it blocks {needed}, which it needs itself.");
            symptom.impact = Some(
                symptom
                    .impact
                    .as_ref()
                    .map_or_else(|| deadlock.clone(), |impact| format!("{impact} {deadlock}")),
            );
            deadlocked.push(link.symptom);
        }
    }
}

fn candidates(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<Link> {
    let mut links = Vec::new();
    if findings.len() < 2 {
        return links;
    }
    for (at, finding) in findings.iter().enumerate() {
        let symptom = Symptom::new(cluster, finding);
        for (cause_at, cause) in findings.iter().enumerate() {
            if cause_at == at {
                continue;
            }
            if let Some((support, distance, part, because)) = symptom.support_from(cause) {
                links.push(Link {
                    symptom: at,
                    cause: cause_at,
                    support,
                    distance,
                    part,
                    because,
                });
            }
        }
    }
    links
}

type Reason = (Support, usize, Part, String);

impl<'f> Symptom<'f> {
    fn new(cluster: &Cluster<'_>, finding: &'f Finding) -> Self {
        let mut blames: Vec<_> = finding
            .links
            .quotes
            .iter()
            .flat_map(|quote| map::blame(cluster, quote))
            .collect();
        blames.retain(|blame| {
            finding.parts().is_empty()
                || finding
                    .parts()
                    .iter()
                    .any(|part| map::can_be_broken_by(part, &blame.part))
        });
        let mut needs = finding.links.needs.clone();
        needs.extend(
            finding
                .parts()
                .iter()
                .flat_map(|part| map::needs(cluster, part)),
        );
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
        Some((Support::SamePart, 0, part.clone(), because))
    }

    fn complaint(&self, cause: &Finding, is_target: bool) -> Option<Reason> {
        let mut blames = self
            .blames
            .iter()
            .enumerate()
            .filter(|(_, blame)| blame.is_target == is_target);
        blames.find_map(|(distance, blame)| {
            let part = affected(cause).find(|part| part.overlaps(&blame.part))?;
            let (support, because) = match (&blame.part, is_target) {
                (Part::Any(_), false) if matches!(part, Part::Scheduling(_)) => (
                    Support::OnTheWay,
                    "its missing pods have no node to run on".to_owned(),
                ),
                (Part::Any(_), _) if part.node().is_some() => (
                    if is_target {
                        Support::Complaint
                    } else {
                        Support::OnTheWay
                    },
                    format!("it waits for something that needs {part}"),
                ),
                (Part::Scheduling(_), _) => (
                    Support::Complaint,
                    "the scheduler finds no node for it".to_owned(),
                ),
                (_, true) => (
                    Support::Complaint,
                    format!("it complains that {} {}", blame.part, blame.mode.verb()),
                ),
                (_, false) => (
                    Support::OnTheWay,
                    format!("its failing calls depend on {part}"),
                ),
            };
            Some((support, distance, part.clone(), because))
        })
    }

    fn runs_on(&self, cause: &Finding) -> Option<Reason> {
        let nodes = &self.finding.links.nodes;
        let is_its_node = |part: &&Part| matches!(part, Part::Node(node) | Part::Machine(node) if nodes.contains(node));
        let part = cause.parts().iter().find(is_its_node)?;
        let is_needed = |need: &Need| self.finding.parts().contains(&need.on);
        if cause.links.needs.iter().any(is_needed)
            || self
                .finding
                .parts()
                .iter()
                .any(|own| matches!(own, Part::Node(_) | Part::Machine(_)))
        {
            return None;
        }
        Some((
            Support::RunsOn,
            0,
            part.clone(),
            format!("it runs on {part}"),
        ))
    }

    fn mention(&self, cause: &Finding) -> Option<Reason> {
        let is_named = |part: &&Part| {
            self.finding
                .links
                .quotes
                .iter()
                .any(|quote| part.is_named_in(&quote.text))
        };
        let is_possible = |part: &&Part| {
            self.finding
                .parts()
                .iter()
                .all(|own| map::can_be_broken_by(own, part) && own != *part)
        };
        let part = cause.parts().iter().filter(is_possible).find(is_named)?;
        Some((
            Support::Mention,
            0,
            part.clone(),
            format!("its message names {part}"),
        ))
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
        Some((
            Support::SameNode,
            0,
            cause.parts().first()?.clone(),
            format!("it began with the cause, on {node}"),
        ))
    }

    fn same_onset(&self, cause: &Finding) -> Option<Reason> {
        if self.finding.role != Role::Messenger || cause.role > Role::Down || !cause.is_alarm() {
            return None;
        }
        let delay = self.finding.since? - cause.since?;
        if delay < Span::zero() || delay > SLACK {
            return None;
        }
        let because = "it began just after, and nothing else explains it".to_owned();
        Some((
            Support::SameOnset,
            0,
            cause.parts().first()?.clone(),
            because,
        ))
    }

    fn need(&self, cause: &Finding) -> Option<Reason> {
        // With nothing said to join them, a note explains nothing unless it is planned work or has witnesses.
        if !cause.is_alarm() && !cause.is_planned() && cause.role != Role::Suspect {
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
            Some((
                Support::Need,
                distance,
                part.clone(),
                format!("it needs {part}"),
            ))
        })
    }
}

fn affected(finding: &Finding) -> impl Iterator<Item = &Part> {
    finding.parts().iter().chain(&finding.links.breaks)
}
