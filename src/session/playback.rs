//! The diagnosis at any moment of a history.

use std::sync::Arc;

use crate::{
    diagnose::{Banner, Settings, Snapshot, Verdict},
    model::{
        ClusterState, Observation, Observed, Span, Time,
        decoder::Decoder,
        episode::Episode,
        sync_state::{SourceId, SourceProblem, SyncState},
    },
    source::recording::{Cursor, Error, History},
};

/// About how many diagnoses it may take to rebuild the episodes of a recording that has none.
const MAX_REBUILD_STEPS: i32 = 300;

const MAX_WALK_STEPS: i32 = 20_000;

/// What the episodes were from each moment on.
type Rebuilt = Vec<(Time, Vec<Episode>)>;

pub struct Playback {
    decoder: Decoder,
    settings: Arc<Settings>,
    /// Playing forwards goes on from here.
    cursor: Option<Cursor>,
    /// For a recording that stores no episodes.
    rebuilt: Option<Rebuilt>,
}

impl Playback {
    pub fn new(decoder: Decoder, settings: Arc<Settings>) -> Self {
        Self {
            decoder,
            settings,
            cursor: None,
            rebuilt: None,
        }
    }

    /// `None` is the end.
    pub fn at(&mut self, history: &History, at: Option<Time>) -> Result<Snapshot, Error> {
        let (start, end) = history.span().ok_or(Error::Empty)?;
        let at = at.unwrap_or(end).min(end).max(start);
        if history.lacks_episodes && start < end && self.rebuilt.is_none() {
            self.rebuilt = Some(self.rebuild_episodes(history, end)?);
        }
        let mut state = self.state_at(history, at)?;
        let mut rebuilt = self.rebuilt.iter().flatten();
        if let Some((_, episodes)) = rebuilt.rfind(|(since, _)| *since <= at) {
            let what = Observation::Episodes(episodes.clone());
            state.apply(Observed { at, what });
        }
        if at == end && history.lost_bytes > 0 {
            mark_as_damaged(&mut state, history.lost_bytes, at);
        }
        Ok(self.diagnose(history, state, at))
    }

    /// The diagnoses from `from` to `to`, close enough together to show each change. `take` says whether to go on.
    pub fn walk(
        &mut self,
        history: &History,
        from: Time,
        to: Time,
        mut take: impl FnMut(Snapshot) -> bool,
    ) -> Result<(), Error> {
        let mut at = from;
        loop {
            let snapshot = self.at(history, Some(at))?;
            let is_quiet = snapshot.diagnosis.banner() == Banner::Healthy;
            let step =
                Span::seconds(if is_quiet { 10 } else { 1 }).max((to - from) / MAX_WALK_STEPS);
            let next = snapshot.at.max(at).checked_add_signed(step).unwrap_or(to);
            let mut changes = history.verdicts.iter().map(|(since, _)| *since);
            let next_verdict = changes.find(|since| *since > at);
            if !take(snapshot) || at >= to {
                return Ok(());
            }
            at = next.min(next_verdict.unwrap_or(to)).min(to);
        }
    }

    /// Today's rules may want what the recording's release never read. Once that release had a verdict, it is excused.
    fn diagnose(&self, history: &History, state: ClusterState, at: Time) -> Snapshot {
        let snapshot = Snapshot::new(state, at, self.settings.clone());
        let recorded = history.verdicts.iter().rfind(|(since, _)| *since <= at);
        let had_a_verdict = recorded.is_some_and(|(_, code)| *code != Verdict::Unknown.exit_code());
        if !had_a_verdict || snapshot.diagnosis.verdict != Verdict::Unknown {
            return snapshot;
        }
        let wants = &snapshot.diagnosis.wants;
        let mut scopes = Vec::from_iter(wants.scopes.keys().cloned());
        scopes.retain(|scope| snapshot.state.source(scope).is_none());
        let logs = wants.logs.keys().cloned().map(SourceId::Log);
        let logs = logs.filter(|log| !snapshot.state.sources().contains_key(log));
        let unread = Vec::from_iter(scopes.into_iter().map(SourceId::Objects).chain(logs));
        if !snapshot.state.identity().live || unread.is_empty() {
            return snapshot;
        }
        let mut state = snapshot.state;
        for id in unread {
            let what = Observation::source(id, SyncState::NotCaptured, None);
            state.apply(Observed { at, what });
        }
        Snapshot::new(state, at, self.settings.clone())
    }

    fn state_at(&mut self, history: &History, at: Time) -> Result<ClusterState, Error> {
        let cursor = history.seek(at, self.cursor.take(), &self.decoder)?;
        Ok(self.cursor.insert(cursor).state.clone())
    }

    fn rebuild_episodes(&mut self, history: &History, end: Time) -> Result<Rebuilt, Error> {
        let mut changes = Vec::new();
        let mut episodes = Vec::new();
        for at in moments_of_trouble(&history.verdicts, end) {
            let mut state = self.state_at(history, at)?;
            let what = Observation::Episodes(episodes.clone());
            state.apply(Observed { at, what });
            let snapshot = self.diagnose(history, state, at);
            if snapshot.episodes != episodes {
                episodes = snapshot.episodes;
                changes.push((at, episodes.clone()));
            }
        }
        Ok(changes)
    }
}

/// Each change of verdict, and evenly spaced moments while it was not healthy.
fn moments_of_trouble(verdicts: &[(Time, u8)], end: Time) -> Vec<Time> {
    let ends = verdicts.iter().skip(1).map(|(at, _)| *at).chain([end]);
    let mut troubled = Vec::new();
    let mut total = Span::zero();
    for (&(from, code), until) in verdicts.iter().zip(ends) {
        if code != Verdict::Healthy.exit_code() {
            troubled.push((from, until));
            total += (until - from).abs();
        }
    }
    let step = (total / MAX_REBUILD_STEPS).max(Span::seconds(2));
    let mut moments = Vec::new();
    for (mut at, until) in troubled {
        while at < until {
            moments.push(at);
            at = at.checked_add_signed(step).unwrap_or(until);
        }
        moments.push(until);
    }
    moments
}

/// What was lost may have been the outage, so the end of such a recording is never healthy.
fn mark_as_damaged(state: &mut ClusterState, lost_bytes: u64, at: Time) {
    let loss = format!("last {lost_bytes} bytes are cut off or damaged");
    let problem = SourceProblem::Other(format!("its {loss}"));
    let file = SourceId::File("the recording".to_owned());
    for what in [
        Observation::source(file, SyncState::Failed, Some(problem)),
        Observation::Notice(format!("The recording's {loss}.")),
    ] {
        state.apply(Observed { at, what });
    }
}
