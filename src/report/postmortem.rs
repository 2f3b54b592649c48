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
        let notes = transitions
            .clone()
            .filter(|own| own.is_a_note() && own.at >= episode.noticed - MARGIN);
        self.notes
            .extend(notes.map(|note| (note.at, note.text.clone())));
        let is_over = self
            .episode
            .ended
            .is_some_and(|ended| at > ended + Span::seconds(45));
        if at < episode.noticed - Span::minutes(1) || is_over {
            return;
        }
        if self.diagnosed.is_none()
            && at >= episode.diagnosed_at
            && diagnosis.roots().any(|root| root.rule.id == episode.id)
        {
            self.diagnosed = Some(snapshot.clone());
        }
        let told = format!(
            "{:?} {:?}",
            diagnosis.banner(),
            diagnosis.roots().map(|root| root.key()).collect::<Vec<_>>()
        );
        if told != self.last_told && diagnosis.settled {
            self.diagnoses
                .push((at, diagnosis.banner().into(), summary::one_line(diagnosis)));
            self.last_told = told;
        }
        let is_of_it = |fix: &&Checklist| {
            fix.started
                .is_some_and(|started| started >= episode.noticed)
        };
        for checklist in diagnosis.checklists.iter().filter(is_of_it) {
            for (index, step) in checklist.fix.steps.iter().enumerate() {
                let words = format!("{}, step {}: {}", checklist.fix.title, index + 1, step.done);
                if checklist.progress(index) == Tick::Done
                    && self.steps.iter().all(|(_, known)| *known != words)
                {
                    self.steps.push((at, words));
                }
            }
            self.fix = Some(checklist.clone());
        }
        if let Some(ended) = episode.ended {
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
        let mut document = Document(vec![Block::Title(format!(
            "Post-mortem: {}",
            episode.summary
        ))]);
        document.field(
            "Cluster",
            format!(
                "{}, {}",
                last.state.identity().name,
                summary::product(&last.cluster())
            ),
        );
        document.field(
            "Severity",
            if episode.is_critical {
                "critical"
            } else {
                "warning"
            },
        );
        document.field("Began", text::timestamp(episode.began));
        document.field("Noticed", text::timestamp(episode.noticed));
        document.field(
            "Ended",
            episode
                .ended
                .map_or_else(|| "not yet".to_owned(), text::timestamp),
        );
        document.field(
            "Length",
            text::span(episode.duration(now)) + &episodes::availability(episode, now),
        );
        self.add_the_cause(&mut document);
        let steps = self
            .steps
            .iter()
            .map(|(at, words)| Block::status(Tone::Good, timed(*at, words)));
        document.section("The fix, as it was seen done", steps);
        let fixed = self
            .fix
            .iter()
            .flat_map(decision::outcome)
            .map(|status| Block::status(status.tone, status.text));
        let recovery = self
            .recovery
            .iter()
            .map(|own| Block::Bullet(timed(own.at, &format!("{}: {}", own.subject, own.text))));
        let mut ending: Vec<_> = fixed.chain(recovery).collect();
        if ending.is_empty() && episode.ended.is_some() {
            ending.push(Block::Text(
                "Its findings cleared. Nothing that was read shows why.".to_owned(),
            ));
        }
        document.section("What ended it", ending);
        document.section(
            "Timeline",
            self.timeline()
                .into_iter()
                .map(|(at, tone, words)| Block::status(tone, timed(at, &words))),
        );
        document
    }

    fn add_the_cause(&self, document: &mut Document) {
        document.section(
            "Cause",
            [Block::Text(format!(
                "{} [{}]",
                self.episode.summary, self.episode.id
            ))],
        );
        let Some(Snapshot { diagnosis, at, .. }) = &self.diagnosed else {
            return;
        };
        let mut trees = diagnosis
            .findings
            .chunk_by(|_, next| next.caused_by.is_some());
        let Some(tree @ [root, symptoms @ ..]) =
            trees.find(|tree| tree[0].rule.id == self.episode.id)
        else {
            return;
        };
        document.push(Block::Text(root.rule.meaning.to_owned()));
        if let Some(sureness) = decision::sureness(root) {
            document.field("How sure", sureness);
        }
        let impacts: BTreeSet<_> = tree
            .iter()
            .filter_map(|finding| finding.impact.clone())
            .collect();
        let rows = symptoms
            .iter()
            .map(|symptom| root_cause::tree_row(symptom, symptom.depth - 1));
        document.section("Impact", impacts.into_iter().map(Block::Bullet).chain(rows));
        document.section(
            "Evidence",
            root.evidence
                .iter()
                .map(|quote| Block::dated_quote(quote, *at)),
        );
        let changes = [
            (Relation::Implicated, "named by the evidence"),
            (Relation::Coincident, "only near in time"),
        ];
        let changes = changes.into_iter().flat_map(|(relation, how)| {
            groups::changes(root, relation).map(move |(at, what)| {
                Block::Bullet(format!("{} {what} ({how})", text::timestamp(at)))
            })
        });
        document.section("What changed before", changes);
    }

    /// Of a long one, the start and the end.
    fn timeline(&self) -> Vec<(Time, Tone, String)> {
        let mut rows = self.diagnoses.clone();
        if rows.len() > MAX_ROWS {
            let left_out: Vec<_> = rows
                .drain(MAX_ROWS / 2..rows.len() - MAX_ROWS / 2)
                .collect();
            rows.push((
                left_out[0].0,
                Tone::Quiet,
                format!("{} more changes of the diagnosis", left_out.len()),
            ));
        }
        rows.extend(
            self.notes
                .iter()
                .map(|(at, note)| (*at, Tone::Note, format!("Note: {note}"))),
        );
        rows.sort_by_key(|(at, ..)| *at);
        rows
    }
}
