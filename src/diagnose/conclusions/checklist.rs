//! Follows a fix from one diagnosis to the next: which of its steps the cluster shows done, and what they may disturb.
//!
//! A fix is remembered from when it is offered, because its first step may well take its finding away.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    diagnose::{
        Cluster, Finding, Role, Severity,
        advice::{ApiAccess, Done, Fix, FixStep, operand_named},
        causes,
        facts::machine::RunState,
        map::Part,
    },
    model::{
        Json, Object, ObjectId, Presence, Span, Time, machine::Program, probe::ServerState,
        sync_state::SyncState, view::Operand,
    },
};

/// How long a fix that has worked stays on screen.
const AFTERGLOW: Span = Span::minutes(10);
/// An older copy was of some earlier fix.
const JUST_COPIED: Span = Span::seconds(30);
/// The faults that stopping a program amounts to. Any other fault is a mistake, and no step is meant to cause it.
const STOPS: [&str; 2] = ["node.service-stopped", "config.manifest-missing"];

/// All times are on our clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checklist {
    pub fix: Fix,
    /// The id of the finding that it is for.
    pub cause: String,
    subjects: Vec<String>,
    /// The keys of that finding's symptoms, and the names of their parts.
    symptoms: BTreeSet<String>,
    /// One for each step.
    records: Vec<Record>,
    /// The step whose command was copied last.
    pub copied: Option<usize>,
    /// When the first command was copied, or the first step was seen done.
    pub started: Option<Time>,
    /// When either last happened.
    pub moved: Option<Time>,
    /// It has not moved for longer than its step should take.
    pub is_overdue: bool,
    pub fixed: Option<Time>,
    /// Its cause has another fix by now, so only a bypass of this one still matters.
    #[serde(default)]
    pub is_superseded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The names of the parts that the step may disturb.
    disturbs: BTreeSet<String>,
    /// Whether its sign shows now, if that is known.
    shows: Option<bool>,
    /// A sign that has been there all along says nothing of the step.
    was_lacking: bool,
    is_done: bool,
    /// For a bypass.
    is_undone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tick {
    Done,
    /// Nothing shows the step itself, and a later one is done.
    Passed,
    Next,
    /// It is next, and what would show it done cannot be read now.
    Unknown,
    Waiting,
}

/// Brings the remembered fixes up to date, and makes what they are expected to cause pending.
pub(super) fn follow(cluster: &Cluster<'_>, findings: &mut Vec<Finding>) -> Vec<Checklist> {
    // One that another release wrote in other terms is dropped.
    let stored = cluster.state.checklists().iter();
    let mut all: Vec<_> = stored
        .filter_map(|stored| Checklist::deserialize(stored).ok())
        .filter(|checklist| checklist.records.len() == checklist.fix.steps.len())
        .collect();
    all.retain_mut(|checklist| checklist.advance(cluster, findings));

    let trees = findings.chunk_by_mut(|_, next| next.caused_by.is_some());
    for tree in trees.filter(|tree| all.iter().any(|checklist| checklist.expects(tree))) {
        for finding in tree.iter_mut().filter(|finding| finding.is_alarm()) {
            *finding = finding.clone().pending();
            finding.awaits_a_fix = true;
        }
    }
    if findings.iter().any(|finding| finding.awaits_a_fix) {
        *findings = causes::into_trees(std::mem::take(findings));
    }
    all
}

/// Adds the fix of each root. Until it is started, a fix follows the evidence.
pub(super) fn offer(cluster: &Cluster<'_>, findings: &[Finding], all: &mut Vec<Checklist>) {
    for tree in findings.chunk_by(|_, next| next.caused_by.is_some()) {
        let root = &tree[0];
        if root.tree_severity == Severity::Info {
            continue;
        }
        let fix = root.advice.fix.as_ref();
        for known in all.iter_mut().filter(|known| known.is_for(root)) {
            let is_the_same = fix.is_some_and(|fix| {
                (&fix.title, fix.steps.len()) == (&known.fix.title, known.fix.steps.len())
            });
            let has_more_to_give = known.is_under_way() && (fix.is_none() || !known.is_through());
            known.is_superseded = !is_the_same && !has_more_to_give;
        }
        all.retain(|known| !known.is_superseded || known.bypasses().next().is_some());
        if let Some(fix) = fix
            && !all.iter().any(|known| known.is_for(root))
        {
            let mut checklist = Checklist::new(cluster, root, fix);
            checklist.advance(cluster, findings);
            all.push(checklist);
        }
        if let Some(checklist) = all.iter_mut().find(|known| known.is_for(root))
            && checklist.started.is_none()
        {
            checklist.fix = fix.unwrap_or(&checklist.fix).clone();
            let parts = tree.iter().flat_map(Finding::parts).map(Part::to_string);
            checklist.symptoms = tree[1..].iter().map(Finding::key).chain(parts).collect();
        }
    }
}

impl Checklist {
    fn new(cluster: &Cluster<'_>, root: &Finding, fix: &Fix) -> Self {
        let record = |step: &FixStep| Record {
            disturbs: disturbed(cluster, &step.disturbs),
            ..Record::default()
        };
        Self {
            fix: fix.clone(),
            cause: root.rule.id.to_owned(),
            subjects: root.subjects.clone(),

            records: fix.steps.iter().map(record).collect(),
            ..Self::default()
        }
    }

    pub fn is_for(&self, finding: &Finding) -> bool {
        self.fixed.is_none() && !self.is_superseded && self.is_its_cause(finding)
    }

    /// Stays the same while it is remembered.
    pub fn key(&self) -> String {
        format!("{} {:?} {:?}", self.cause, self.subjects, self.started)
    }

    /// The same fault may come to be told of another object, such as an operator in place of its resource.
    fn is_its_cause(&self, finding: &Finding) -> bool {
        let part = finding.parts().first();
        let is_in_place = part.is_some_and(|part| self.symptoms.contains(&part.to_string()));
        self.is_about(finding.rule.id, &finding.subjects)
            || (finding.rule.id == self.cause && is_in_place)
    }

    /// A finding loses its subjects one by one as they are mended.
    fn is_about(&self, id: &str, subjects: &[String]) -> bool {
        let is_shared = |subject| self.subjects.contains(subject);
        id == self.cause && (self.subjects.is_empty() || subjects.iter().any(is_shared))
    }

    pub fn is_under_way(&self) -> bool {
        self.started.is_some() && self.fixed.is_none() && !self.is_overdue && !self.is_superseded
    }

    /// Whether no step is left.
    pub fn is_through(&self) -> bool {
        self.open_steps().next().is_none()
    }

    /// The index of the step to take or to wait for. It is past the end once all are done.
    pub fn next(&self) -> usize {
        self.open_steps().next().unwrap_or(self.records.len())
    }

    /// From the one that was copied last, or from the one after it if there is nothing to wait for.
    fn open_steps(&self) -> impl Iterator<Item = usize> {
        let is_unseen = |at: usize| self.fix.steps[at].done == Done::Unseen;
        let first = self.copied.map_or(0, |at| at + usize::from(is_unseen(at)));
        let steps = (first..self.records.len()).chain(0..first);
        steps.filter(|&at| self.behind(at).is_none())
    }

    pub fn progress(&self, at: usize) -> Tick {
        let is_hidden = self.fix.steps[at].done != Done::Unseen && self.records[at].shows.is_none();
        self.behind(at).unwrap_or(match self.started {
            Some(_) if at == self.next() && is_hidden => Tick::Unknown,
            Some(_) if at == self.next() => Tick::Next,

            _ => Tick::Waiting,
        })
    }

    /// Each bypass that is in force: its step, and what will show that it has been undone.
    pub fn bypasses(&self) -> impl Iterator<Item = (&FixStep, &Done)> {
        let steps = self.fix.steps.iter().zip(&self.records);
        let in_force = steps.filter(|(_, record)| record.is_done && !record.is_undone);
        in_force.filter_map(|(step, _)| Some((step, step.bypass_until.as_ref()?)))
    }

    fn behind(&self, at: usize) -> Option<Tick> {
        let record = &self.records[at];
        let is_mute = self.fix.steps[at].done == Done::Unseen
            || (!record.was_lacking && record.shows == Some(true));
        let is_overtaken = self.records[at..].iter().any(|later| later.is_done);
        match record.is_done {
            true => Some(Tick::Done),
            false => (is_mute && is_overtaken).then_some(Tick::Passed),
        }
    }

    fn has_a_tick(&self) -> bool {
        self.records.iter().any(|record| record.is_done)
    }

    fn note_a_move(&mut self, at: Time) {
        self.started.get_or_insert(at);
        self.moved = Some(at);
    }

    /// Returns whether it is still worth remembering.
    fn advance(&mut self, cluster: &Cluster<'_>, findings: &[Finding]) -> bool {
        let stands = findings.iter().any(|finding| {
            self.is_its_cause(finding) && (finding.is_alarm() || finding.is_pending())
        });
        // An incident goes on while its cause is only hidden, or has been renamed.
        let is_over = !stands && !self.is_in_an_ongoing_episode(cluster);
        for (step, record) in self.fix.steps.iter().zip(&mut self.records) {
            record.shows = shows(cluster, &step.done, is_over);
            record.was_lacking |= record.shows == Some(false);
            if let Some(sign) = step.bypass_until.as_ref().filter(|_| record.is_done) {
                let is_gone = matches!(sign, Done::Field { object, .. } if is_gone(cluster, object) == Some(true));
                record.is_undone =
                    is_gone || shows(cluster, sign, is_over).unwrap_or(record.is_undone);
            }
        }
        self.note_a_copy(cluster);
        self.tick(cluster.clock, stands, is_over);
        // A symptom that now passes for a restart may still be waiting for the last step.
        let mut restarting = findings
            .iter()
            .filter(|finding| finding.is_planned())
            .flat_map(Finding::parts);
        let has_a_symptom = restarting.any(|part| self.symptoms.contains(&part.to_string()));
        self.judge(cluster, is_over && !has_a_symptom);
        let is_of_interest = match self.fixed {
            _ if self.is_superseded => false,
            Some(fixed) => !stands && cluster.clock - fixed < AFTERGLOW,
            None => !is_over || (self.started.is_some() && !self.is_overdue),
        };
        is_of_interest || self.bypasses().next().is_some()
    }

    fn is_in_an_ongoing_episode(&self, cluster: &Cluster<'_>) -> bool {
        let episodes = cluster.state.episodes().iter();
        let ongoing = episodes.filter(|episode| episode.is_ongoing());
        let mut findings = ongoing.flat_map(|episode| &episode.findings);
        findings.any(|(id, subject)| self.is_about(id, std::slice::from_ref(subject)))
    }

    fn note_a_copy(&mut self, cluster: &Cluster<'_>) {
        if let Some((at, command)) = cluster.state.copied()
            && Some(*at) > self.moved
            && cluster.clock - *at < JUST_COPIED
            && let Some(step) = self.step_with(command)
        {
            self.copied = Some(step);
            self.note_a_move(*at);
        }
    }

    fn tick(&mut self, now: Time, stands: bool, is_over: bool) {
        // A cause that passes by itself also brings later signs about, so only the first can start a fix.
        let first = self.records.iter().position(|record| record.was_lacking);
        for at in 0..self.records.len() {
            let (step, record) = (&self.fix.steps[at], &self.records[at]);
            let has_appeared = record.was_lacking && step.done != Done::Cleared;
            // The cure may be an earlier step's doing, and then it says nothing of a change that comes after that.
            let is_cured_by_it =
                is_over && (!step.mutates || self.copied >= Some(at) || !self.has_a_tick());
            let counts = match self.started {
                Some(_) => has_appeared || is_cured_by_it,
                None => has_appeared && Some(at) == first,
            };
            if counts && !record.is_done && record.shows == Some(true) {
                for (later, record) in self.fix.steps.iter().zip(&mut self.records).skip(at + 1) {
                    record.was_lacking &= later.done != step.done;
                }
                self.records[at].is_done = true;
                self.note_a_move(now);
            }
        }
        if stands
            && self.fixed.is_none()
            && let Some(last) = self.records.iter_mut().rfind(|record| record.is_done)
        {
            last.is_done = last.shows != Some(false);
        }
    }

    fn judge(&mut self, cluster: &Cluster<'_>, is_over: bool) {
        let mut steps = self.fix.steps.iter().zip(&self.records);
        let all_show = steps.all(|(step, record)| {
            record.is_done
                || record.shows == Some(true)
                || step.done == Done::Unseen
                || step.bypass_until.is_some()
        });
        if is_over && all_show && self.started.is_some() {
            self.fixed.get_or_insert(cluster.clock);
        }
        let patience = match self.fix.steps.get(self.next()).map(|step| &step.done) {
            Some(Done::Revision { .. }) => cluster.thresholds().rollout_stuck,
            _ => cluster.thresholds().shutdown_grace,
        };
        let moved = self.moved.map(|moved| moved + cluster.skew());
        self.is_overdue =
            moved.is_some() && self.fixed.is_none() && !cluster.is_within(moved, patience);
    }

    pub fn step_with(&self, command: &str) -> Option<usize> {
        self.open_steps()
            .find(|&at| self.fix.steps[at].command.as_deref() == Some(command))
    }

    /// Whether this root and its symptoms are left over from the cause, or the doing of a step that has been reached.
    fn expects(&self, tree: &[Finding]) -> bool {
        let root = &tree[0];
        if !self.is_under_way() || self.is_for(root) {
            return false;
        }
        // Steps that nothing shows may have been taken too, up to the next that would be seen.
        let reached = match self.has_a_tick() {
            true => (self.next()..self.records.len()).find(|&at| self.records[at].was_lacking),
            false => self.copied,
        };
        let taken = reached.map_or(usize::MAX, |at| at + 1);
        let is_expected = |part: &Part| {
            let name = part.to_string();
            let mut records = self.records.iter().take(taken);
            self.symptoms.contains(&name) || records.any(|record| record.disturbs.contains(&name))
        };
        let is_an_outage = (root.role != Role::Fault || STOPS.contains(&root.rule.id))
            && !root.parts().is_empty()
            && root.parts().iter().all(is_expected);
        let mut parts = tree.iter().flat_map(Finding::parts);
        let goes_further =
            parts.any(|part| matches!(part, Part::Quorum | Part::Api) && !is_expected(part));
        (is_an_outage || self.symptoms.contains(&root.key())) && !goes_further
    }
}

/// The names of `parts`, with each class spelt out, and what must fail with them.
fn disturbed(cluster: &Cluster<'_>, parts: &[Part]) -> BTreeSet<String> {
    let is_among = |part: &Part| parts.iter().any(|other| other.overlaps(part));
    let mut all = parts.to_vec();
    for master in &cluster.masters {
        let pods = Operand::ALL.map(|operand| Part::static_pod(operand.name, master.name()));
        let node = Part::Node(master.name().to_owned());
        all.extend(pods.into_iter().chain([node]).filter(is_among));
    }
    let is_vital = |part: &Part| matches!(part, Part::ApiServer(_) | Part::EtcdMember(_));
    if cluster.servers().all.len() <= 1 && all.iter().any(is_vital) {
        all.extend([Part::Api, Part::Endpoint, Part::Quorum]);
    }
    all.iter().map(Part::to_string).collect()
}

/// `None` if what would show it is stale, or was never read.
fn shows(cluster: &Cluster<'_>, sign: &Done, is_over: bool) -> Option<bool> {
    match sign {
        Done::Unseen => None,
        Done::Cleared => Some(is_over),
        Done::ApiAnswers => {
            let is_ready = cluster.servers().endpoint?.state() == ServerState::Ready;
            Some(is_ready && cluster.api_access() != ApiAccess::Down)
        }
        Done::NodeReady(node) => is_ready(cluster, node),
        Done::Runs(program, node) => runs(cluster, *program, node),
        Done::Gone(object) => is_gone(cluster, object),
        Done::Field {
            object,
            pointer,
            value,
        } => {
            let object = cluster.state.get(object).filter(|object| object.has_json());
            let text = match current(cluster, object?)?.json().pointer(pointer) {
                None | Some(Value::Null) => None,
                Some(Value::String(text)) => Some(text.clone()),
                Some(other) => Some(other.to_string()),
            };
            Some(text == *value)
        }
        Done::Revision {
            operand,
            after,
            node,
        } => {
            let rollout = cluster.rollout(operand_named(operand)?)?;
            current(cluster, rollout.resource?)?;
            Some(match node {
                Some(node) => rollout.node(node)?.current > *after,
                None => rollout.latest > *after,
            })
        }
    }
}

fn current<'a>(cluster: &Cluster<'_>, object: &'a Object) -> Option<&'a Object> {
    (cluster.state.source_of(object)?.state == SyncState::Fresh).then_some(object)
}

fn is_gone(cluster: &Cluster<'_>, id: &ObjectId) -> Option<bool> {
    match cluster.state.presence(&id.kind, &id.namespace, &id.name) {
        Presence::Found(object) => current(cluster, object).map(|_| false),
        Presence::Absent => Some(true),
        Presence::Unknown => None,
    }
}

fn is_ready(cluster: &Cluster<'_>, node: &str) -> Option<bool> {
    let node = cluster.node(node)?;
    current(cluster, node.0).map(|_| node.ready_since().is_some())
}

/// The machine knows best, then a probe, and then what the kubelet has reported.
fn runs(cluster: &Cluster<'_>, program: Program, node: &str) -> Option<bool> {
    if let Some(host) = cluster.host(node) {
        match host.state(host.process_of(program)) {
            RunState::Absent | RunState::Unknown => {}
            state => return Some(state == RunState::Running),
        }
    }
    if program == Program::ApiServer
        && let Some(server) = cluster.servers().on(node)
        && server.history.is_some()
        && server.state != ServerState::NotReachableFromHere
    {
        return Some(server.state == ServerState::Ready);
    }
    let Some(operand) = operand_named(program.name()) else {
        return is_ready(cluster, node).filter(|_| program != Program::Balancer);
    };
    let pod = cluster.static_pod(operand, node)?;
    current(cluster, pod.0).and(Some(is_ready(cluster, node)? && pod.is_ready()))
}

#[cfg(test)]
mod tests;
