//! One incident, from its start to its end, for the morning after.

use std::collections::BTreeSet;

use super::{
    decision,
    document::{Block, Document, Tone},
    episodes::{self, clock_time},
    root_cause, summary,
};
use crate::{
    diagnose::{
        Checklist, Snapshot,
        changes::Relation,
        conclusions::{checklist::Tick, status::groups},
    },
    model::{
        Span, Time,
        episode::Episode,
        text,
        transition::{Transition, Trend},
    },
};

/// A note may be written a while before an incident is noticed, or after it is over.
pub const MARGIN: Span = Span::minutes(10);
const MAX_ROWS: usize = 100;

/// Gathers an incident from the diagnoses of its time, which it is given in order.
pub struct Postmortem {
    episode: Episode,
    /// The first diagnosis that showed its final cause.
    diagnosed: Option<Snapshot>,
    diagnoses: Vec<(Time, Tone, String)>,
    /// Each step of a fix that was seen done, and when.
    steps: Vec<(Time, String)>,
    fix: Option<Checklist>,
    notes: BTreeSet<(Time, String)>,
    /// What changed for the better just before it ended.
    recovery: Vec<Transition>,
    last_told: String,
}

impl Postmortem {
    /// `episode` is as the last diagnosis left it.
    pub fn new(episode: Episode) -> Self {
        Self {
            episode,
            diagnosed: None,
            diagnoses: Vec::new(),
            steps: Vec::new(),
            fix: None,
            notes: BTreeSet::new(),
            recovery: Vec::new(),
            last_told: String::new(),
        }
    }

    pub fn add(&mut self, snapshot: &Snapshot) {
        let (episode, diagnosis, at) = (&self.episode, &snapshot.diagnosis, snapshot.at);
        let transitions = snapshot.state.transitions().iter();
        for change in transitions.clone() {
            if change.is_a_note() && change.at >= episode.noticed - MARGIN {
                self.notes.insert((change.at, change.text.clone()));
            }
        }
        let ended = episode.ended;
        let is_over = ended.is_some_and(|ended| at > ended + Span::seconds(45));
        if at < episode.noticed - Span::minutes(1) || is_over {
            return;
        }
        if at >= episode.diagnosed_at && diagnosis.roots().any(|root| root.rule.id == episode.id) {
            self.diagnosed.get_or_insert_with(|| snapshot.clone());
        }
        let roots = Vec::from_iter(diagnosis.roots().map(|root| root.key()));
        let told = format!("{:?} {roots:?}", diagnosis.banner());
        if told != self.last_told && diagnosis.settled {
            let line = summary::one_line(diagnosis);
            self.diagnoses.push((at, diagnosis.banner().into(), line));
            self.last_told = told;
        }
        let is_of_it = |fix: &&Checklist| fix.started >= Some(episode.noticed);
        for checklist in diagnosis.checklists.iter().filter(is_of_it) {
            for (index, step) in checklist.fix.steps.iter().enumerate() {
                let words = format!("{}, step {}: {}", checklist.fix.title, index + 1, step.done);
                let is_new = self.steps.iter().all(|(_, known)| *known != words);
                if is_new && checklist.progress(index) == Tick::Done {
                    self.steps.push((at, words));
                }
            }
            self.fix = Some(checklist.clone());
        }
        if let Some(ended) = ended {
            let just_before = (ended - Span::minutes(2)).max(episode.noticed)..=ended;
            let is_a_recovery = |own: &&Transition| {
                own.trend != Trend::Worse && !own.is_a_note() && just_before.contains(&own.at)
            };
            self.recovery = transitions.filter(is_a_recovery).take(8).cloned().collect();
        }
    }

    /// `last` is the last diagnosis that there is.
    pub fn document(&self, last: &Snapshot) -> Document {
        let (episode, now) = (&self.episode, last.at);
        let timed = |at: Time, words: &str| format!("{} {words}", clock_time(at, episode.noticed));
        let mut document = Document::titled(format!("Post-mortem: {}", episode.summary));
        let (name, product) = (
            &last.state.identity().name,
            summary::product(&last.cluster()),
        );
        document.field("Cluster", format!("{name}, {product}"));
        document.field("Severity", summary::severity(episode.is_critical));
        document.field("Began", text::timestamp(episode.began));
        document.field("Noticed", text::timestamp(episode.noticed));
        let ended = episode.ended.map(text::timestamp);
        document.field("Ended", ended.as_deref().unwrap_or("not yet"));
        let length = text::span(episode.duration(now));
        document.field("Length", length + &episodes::availability(episode, now));
        self.add_the_cause(&mut document);

        let step = |(at, words): &(Time, String)| Block::status(Tone::Good, timed(*at, words));
        document.section("The fix, as it was seen done", self.steps.iter().map(step));
        let fixed = self.fix.iter().flat_map(decision::outcome);
        let mut ending =
            Vec::from_iter(fixed.map(|status| Block::status(status.tone, status.text)));
        for change in &self.recovery {
            let words = format!("{}: {}", change.subject, change.text);
            ending.push(Block::Bullet(timed(change.at, &words)));
        }
        if ending.is_empty() && episode.ended.is_some() {
            let text = "Its findings cleared. Nothing that was read shows why.";
            ending.push(Block::Text(text.to_owned()));
        }
        document.section("What ended it", ending);
        let row = |(at, tone, words): (Time, Tone, String)| Block::status(tone, timed(at, &words));
        document.section("Timeline", self.timeline().into_iter().map(row));
        document
    }

    fn add_the_cause(&self, document: &mut Document) {
        let Episode { id, summary, .. } = &self.episode;
        document.section("Cause", [Block::Text(format!("{summary} [{id}]"))]);
        let Some(Snapshot { diagnosis, at, .. }) = &self.diagnosed else {
            return;
        };
        let mut trees = root_cause::trees(diagnosis);
        let Some(tree @ [root, ..]) = trees.find(|tree| tree[0].rule.id == id) else {
            return;
        };
        document.push(Block::Text(root.rule.meaning.to_owned()));
        if let Some(sureness) = decision::sureness(root) {
            document.field("How sure", sureness);
        }
        let impacts = BTreeSet::from_iter(tree.iter().filter_map(|finding| finding.impact.clone()));
        let impacts = impacts.into_iter().map(Block::Bullet);
        document.section("Impact", impacts.chain(root_cause::symptoms(tree)));
        let quotes = root
            .evidence
            .iter()
            .map(|quote| Block::dated_quote(quote, *at));
        document.section("Evidence", quotes);
        let changes = |relation, how| {
            groups::changes(root, relation).map(move |(at, what)| {
                Block::Bullet(format!("{} {what} ({how})", text::timestamp(at)))
            })
        };
        let named = changes(Relation::Implicated, "named by the evidence");
        let near = changes(Relation::Coincident, "only near in time");
        document.section("What changed before", named.chain(near));
    }

    /// Of a long one, the start and the end.
    fn timeline(&self) -> Vec<(Time, Tone, String)> {
        let mut rows = self.diagnoses.clone();
        if rows.len() > MAX_ROWS {
            let left_out = Vec::from_iter(rows.drain(MAX_ROWS / 2..rows.len() - MAX_ROWS / 2));
            let text = format!("{} more changes of the diagnosis", left_out.len());
            rows.push((left_out[0].0, Tone::Quiet, text));
        }
        for (at, note) in &self.notes {
            rows.push((*at, Tone::Note, format!("Note: {note}")));
        }
        rows.sort_by_key(|(at, ..)| *at);
        rows
    }
}
