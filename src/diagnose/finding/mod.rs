//! One thing that is wrong, with the evidence for it and what to do next.

mod advice;
mod change;
mod links;

pub use change::{Change, Relation};
pub(super) use links::Links;

use super::catalogue::{Area, Confidence, Role, Rule, Severity};

use super::{Command, Evidence, advice::Advice};
use crate::model::{ObjectId, Scope, Time, log::LogId, text};

const MAX_EVIDENCE: usize = 12;
const MAX_SUBJECTS: usize = 20;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// The worst severity among this finding and its symptoms.
    pub tree_severity: Severity,
    pub summary: String,
    /// Only what is at fault.
    pub subjects: Vec<String>,
    pub since: Option<Time>,
    /// What it breaks.
    pub impact: Option<String>,
    /// The applications do not notice it, so another finding's impact comes first.
    pub(super) is_impact_minor: bool,
    pub evidence: Vec<Evidence>,
    pub next: Vec<Command>,
    pub advice: Advice,
    /// Within its grace period, the severity that it will have if it lasts. It is a note for now, which keeps the
    /// banner at CHECKING.
    pub pending_as: Option<Severity>,
    /// It is pending because a fix that is under way was bound to cause it, or has yet to clear it.
    pub awaits_a_fix: bool,
    /// Only a master's own files can tell why, and they have not been read.
    pub needs_a_machine: bool,
    pub role: Role,
    pub caused_by: Option<usize>,
    /// Why a symptom hangs under its cause.
    pub because: Option<String>,
    /// Set for a root.
    pub confidence: Option<Confidence>,
    /// How many causes stand above it.
    pub depth: usize,
    pub changes: Vec<Change>,
    pub accepted: Option<String>,
    pub runbook: Option<String>,
    /// For drill-down.
    pub objects: Vec<ObjectId>,
    /// For drill-down, and wanted from a live cluster.
    pub logs: Vec<LogId>,
    pub(super) wants: Vec<Scope>,
    pub(super) is_conclusive: bool,
    pub(super) links: Links,
}

impl Finding {
    pub(super) fn new(rule: &'static Rule, severity: Severity, summary: String) -> Self {
        Self {
            rule,
            severity,
            tree_severity: severity,
            summary: text::brief(&summary, 600),
            subjects: Vec::new(),
            since: None,
            impact: None,
            is_impact_minor: false,
            evidence: Vec::new(),
            next: Vec::new(),
            advice: Advice::default(),
            pending_as: None,
            awaits_a_fix: false,
            needs_a_machine: false,
            role: rule.role,
            caused_by: None,
            because: None,
            confidence: None,
            depth: 0,
            changes: Vec::new(),
            accepted: None,
            runbook: None,
            objects: Vec::new(),
            logs: Vec::new(),
            wants: Vec::new(),
            is_conclusive: false,
            links: Links::default(),
        }
    }

    /// Stays the same while the finding lasts, whatever its wording.
    pub fn key(&self) -> String {
        let subject = self.subjects.first().map_or("", String::as_str);
        format!("{} {subject}", self.rule.id)
    }

    pub fn area(&self) -> Area {
        self.rule.area
    }

    pub fn is_planned(&self) -> bool {
        self.links.is_planned
    }

    pub fn is_pending(&self) -> bool {
        self.pending_as.is_some()
    }

    pub(super) fn has_proof(&self) -> bool {
        self.evidence.iter().any(|evidence| evidence.is_proof)
    }

    /// Whether it counts towards the verdict.
    pub fn is_alarm(&self) -> bool {
        self.severity > Severity::Info
    }

    pub(super) fn subject(mut self, subject: impl ToString) -> Self {
        add_new(&mut self.subjects, [subject.to_string()], MAX_SUBJECTS);
        self
    }

    /// Blames an object.
    pub(super) fn about(self, id: &ObjectId) -> Self {
        self.subject(id).see(id)
    }

    /// Blames the object that its repair changes.
    pub(super) fn repairs(self, id: &ObjectId) -> Self {
        self.about(id).with("object", id)
    }

    /// Blames a node, without placing the finding on it.
    pub(super) fn about_node(self, node: &str) -> Self {
        self.about(&ObjectId::node(node))
    }

    /// Offers an object for drill-down, without blaming it.
    pub(super) fn see(mut self, id: &ObjectId) -> Self {
        add_new(&mut self.objects, [id.clone()], MAX_SUBJECTS);
        self
    }

    /// Makes it a note that keeps the banner at CHECKING, for as long as it may yet pass by itself.
    pub(super) fn pending(mut self) -> Self {
        self.pending_as = Some(self.severity);
        self.severity = Severity::Info;
        self.tree_severity = Severity::Info;
        self
    }

    pub(super) fn pending_if(self, may_pass: bool) -> Self {
        if may_pass { self.pending() } else { self }
    }

    /// No source that is still to be read could excuse it, so the verdict waits for none.
    pub(super) fn conclusive(mut self) -> Self {
        self.is_conclusive = true;
        self
    }

    /// Takes in another finding of the same incident: its subjects, its evidence and its place on the map.
    pub(super) fn absorb(mut self, other: Self) -> Self {
        self.severity = self.severity.max(other.severity);
        self.pending_as = self.pending_as.filter(|_| self.severity == Severity::Info);
        self.is_conclusive |= other.is_conclusive;
        self.impact = other.impact.or(self.impact);
        self.advice.absorb(other.advice);
        self.links.absorb(other.links);
        self.each(other.subjects, Self::subject)
            .each(&other.objects, Self::see)
            .each(other.wants, Self::want)
            .since(other.since)
            .evidence(other.evidence)
            .next(other.next)
            .log(other.logs)
    }

    /// Keeps the earliest onset that it is given.
    pub(super) fn since(mut self, time: impl Into<Option<Time>>) -> Self {
        self.since = self.since.into_iter().chain(time.into()).min();
        self
    }

    /// Takes evidence whose time is when the trouble began.
    pub(super) fn onset(self, evidence: Evidence) -> Self {
        self.since(evidence.at).evidence([evidence])
    }

    pub(super) fn impact(mut self, impact: impl Into<Option<String>>) -> Self {
        self.impact = impact.into();
        self
    }

    pub(super) fn evidence(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        for evidence in evidence {
            let is_it =
                |said: &Evidence| said.source == evidence.source && said.text == evidence.text;
            if !self.evidence.iter().any(is_it) && self.evidence.len() < MAX_EVIDENCE {
                self.evidence.push(evidence);
            }
        }
        self
    }

    pub(super) fn next(mut self, next: impl IntoIterator<Item = Command>) -> Self {
        add_new(&mut self.next, next, 6);
        self
    }

    pub(super) fn log(mut self, logs: impl IntoIterator<Item = LogId>) -> Self {
        add_new(&mut self.logs, logs, 4);
        self
    }

    /// Asks a live cluster for objects that would sharpen this finding.
    pub(super) fn want(mut self, scope: Scope) -> Self {
        add_new(&mut self.wants, [scope], 8);
        self
    }

    /// Applies `add` for each of `items`.
    pub(super) fn each<T>(
        self,
        items: impl IntoIterator<Item = T>,
        add: impl FnMut(Self, T) -> Self,
    ) -> Self {
        items.into_iter().fold(self, add)
    }
}

/// Trouble with our own credentials, clock or rights says nothing of the cluster.
pub(super) fn worst(findings: &[Finding]) -> Severity {
    findings
        .iter()
        .filter(|finding| finding.area() != Area::Client)
        .map(|finding| finding.severity)
        .max()
        .unwrap_or(Severity::Info)
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>, most: usize) {
    for item in items {
        if list.len() >= most {
            return;
        }
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Rule {
    pub(super) fn finding(&'static self, severity: Severity, summary: String) -> Finding {
        Finding::new(self, severity, summary)
    }

    /// As a detector finds it: in the row's own words, and a warning unless the row says otherwise.
    pub(super) fn detected(&'static self, blanks: &[(&str, &str)]) -> Finding {
        let severity = self.severity.unwrap_or(Severity::Warning);
        self.finding(severity, self.summary_with(blanks))
    }

    pub(super) fn critical(&'static self, summary: String) -> Finding {
        self.finding(Severity::Critical, summary)
    }

    pub(super) fn warning(&'static self, summary: String) -> Finding {
        self.finding(Severity::Warning, summary)
    }

    pub(super) fn info(&'static self, summary: String) -> Finding {
        self.finding(Severity::Info, summary)
    }
}
