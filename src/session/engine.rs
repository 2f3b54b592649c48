//! A live run: folds observations, records them, and diagnoses a few times a second, on a thread of its own.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use chrono::{SubsecRound, Utc};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until, timeout_at},
};

use super::{Recorder, completion};
use crate::{
    diagnose::{Cluster, Settings, Snapshot},
    model::{ClusterState, Kind, Observation, Observed, Span, Time, wants::Wants},
    source::{
        live::{Demand, Live, Probing},
        recording::History,
    },
};

/// Each round of wants waits for a diagnosis, so they come quickly at first.
const WHILE_LOADING: Duration = Duration::from_millis(15);
const LOADING_TIME: Duration = Duration::from_secs(5);
const WHEN_BUSY: Duration = Duration::from_millis(250);
/// Time alone changes a diagnosis too: a grace runs out, a Lease lapses.
const WHEN_QUIET: Duration = Duration::from_secs(1);

/// Short enough that `kill -9` loses under two seconds of a recording.
const AT_THE_LATEST: Duration = Duration::from_millis(1900);

/// How soon an observation calls for a diagnosis.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    Routine,
    /// An object changed. On a big cluster, one always has.
    Change,
    Urgent,
}

impl News {
    /// Urgent news may take a fifth of the thread for diagnosis, and the rest a two-hundredth.
    fn pause(self, cost: Duration, is_loading: bool) -> Duration {
        let thrifty = (cost * 200).min(AT_THE_LATEST);
        let pause = match self {
            Self::Routine => WHEN_QUIET.max(thrifty),
            _ if is_loading => WHILE_LOADING,
            Self::Change => WHEN_BUSY.max(thrifty),
            Self::Urgent => WHEN_BUSY,
        };
        pause.max(cost * 4)
    }
}

pub type AddWants = Box<dyn Fn(&Cluster<'_>, &mut Wants) + Send>;

pub struct Setup {
    pub live: Live,
    pub probing: Probing,
    pub settings: Arc<Settings>,
    pub recorder: Option<Recorder>,
    /// What this command needs besides what the diagnosis wants.
    pub add_wants: AddWants,
}

pub struct Session {
    pub snapshots: watch::Receiver<Arc<Snapshot>>,
    recorder: Arc<Mutex<Option<Recorder>>>,
    asked: watch::Sender<Wants>,
}

struct Engine {
    state: ClusterState,
    settings: Arc<Settings>,
    recorder: Arc<Mutex<Option<Recorder>>>,
    add_wants: AddWants,
    asked: watch::Receiver<Wants>,
    /// No later observation is stamped at or before the last diagnosis, so that a replay to that time sees the same.
    earliest: Time,
}

impl Session {
    pub fn start(setup: Setup) -> Self {
        let (sink, observations) = mpsc::channel(512);
        let (asked, asked_for) = watch::channel(Wants::default());
        let recorder = Arc::new(Mutex::new(setup.recorder));
        let (state, settings, add_wants) = (ClusterState::default(), setup.settings, setup.add_wants);
        let mut engine = Engine {
            state,
            settings,
            recorder: recorder.clone(),
            add_wants,
            asked: asked_for,
            earliest: Time::MIN_UTC,
        };
        engine.observe(Observation::Identity(setup.live.identity()));
        let first = engine.diagnose();
        let (demands, demanded) = watch::channel(demand(&first));
        let (publisher, snapshots) = watch::channel(first);
        tokio::spawn(setup.live.run(setup.probing, sink, demanded));
        let runtime = tokio::runtime::Handle::current();
        tokio::task::spawn_blocking(move || runtime.block_on(engine.run(observations, publisher, demands)));
        Self { snapshots, recorder, asked }
    }

    pub fn latest(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// The first snapshot in which all that is wanted has answered, or the best that `limit` allows.
    pub async fn complete(&mut self, limit: Duration) -> Arc<Snapshot> {
        let started = Instant::now();
        let is_done = |snapshot: &Arc<Snapshot>| completion::is_complete(snapshot, started.elapsed());
        let complete = timeout_at(started + limit, self.snapshots.wait_for(is_done))
            .await
            .ok()
            .and_then(|found| Some(found.ok()?.clone()));
        complete.unwrap_or_else(|| self.latest())
    }

    /// Replaces what the screen has asked for: the newest request wins.
    pub fn ask(&self, wants: Wants) {
        self.asked.send_if_modified(|old| std::mem::replace(old, wants.clone()) != wants);
    }

    pub fn history(&self) -> History {
        self.with_recorder(|recorder| recorder.history().clone()).unwrap_or_default()
    }

    pub fn with_recorder<T>(&self, use_it: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(use_it)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let latest = self.latest();
        self.with_recorder(|recorder| recorder.flush(&latest));
    }
}

fn demand(snapshot: &Snapshot) -> Demand {
    Demand { state: snapshot.state.clone(), wants: snapshot.diagnosis.wants.clone() }
}

impl Engine {
    async fn run(
        mut self,
        mut observations: mpsc::Receiver<Observation>,
        publisher: watch::Sender<Arc<Snapshot>>,
        demands: watch::Sender<Demand>,
    ) {
        let started = Instant::now();
        let (mut last, mut cost, mut news) = (started, Duration::ZERO, News::Routine);
        loop {
            let is_loading = started.elapsed() < LOADING_TIME;
            let due = last + news.pause(cost, is_loading);
            tokio::select! {
                biased;
                () = publisher.closed() => return,
                () = sleep_until(due) => {
                    let began = Instant::now();
                    let snapshot = self.diagnose();
                    demands.send_replace(demand(&snapshot));
                    publisher.send_replace(snapshot);
                    (last, cost, news) = (Instant::now(), began.elapsed(), News::Routine);
                }
                Ok(()) = self.asked.changed() => news = News::Urgent,
                Some(observation) = observations.recv() => {
                    news = news.max(if is_loading { News::Urgent } else { self.news_in(&observation) });
                    self.observe(observation);
                }
            }
        }
    }

    fn news_in(&self, observation: &Observation) -> News {
        let was_ready = |target| self.state.probes(target).is_some_and(|history| history.failing_since.is_none());
        match observation {
            Observation::Probe(probe) if was_ready(&probe.target) && !probe.outcome.state().is_fault() => News::Routine,
            Observation::Seen(object) if object.id.kind == Kind::Lease => News::Routine,
            Observation::Seen(_) | Observation::Gone(_) => News::Change,
            _ => News::Urgent,
        }
    }

    fn now(&mut self) -> Time {
        self.earliest = self.earliest.max(Utc::now().trunc_subsecs(3));
        self.earliest
    }

    fn observe(&mut self, what: Observation) {
        let observed = Observed { at: self.now(), what };
        if let Some(recorder) = self.recorder.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            recorder.observe(&observed);
        }
        self.state.apply(observed);
    }

    fn diagnose(&mut self) -> Arc<Snapshot> {
        let at = self.now();
        self.earliest = at + Span::milliseconds(1);
        let mut snapshot = Snapshot::new(self.state.clone(), at, self.settings.clone());
        let mut wants = std::mem::take(&mut snapshot.diagnosis.wants);
        (self.add_wants)(&snapshot.cluster(), &mut wants);
        let asked = self.asked.borrow().clone();
        asked.scopes.into_iter().for_each(|(scope, tier)| wants.add([scope], tier));
        wants.logs.extend(asked.logs);
        snapshot.diagnosis.wants = wants;
        let problem = self
            .recorder
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .as_mut()
            .and_then(|recorder| recorder.diagnosed(&snapshot));
        if let Some(problem) = problem {
            self.observe(Observation::Notice(problem));
        }
        Arc::new(snapshot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_costly_diagnosis_slows_down_for_churn_but_not_for_a_fault() {
        let pauses = |millis| {
            [News::Urgent, News::Change, News::Routine].map(|news| news.pause(Duration::from_millis(millis), false))
        };
        assert_eq!(pauses(1), [WHEN_BUSY, WHEN_BUSY, WHEN_QUIET]);
        assert_eq!(pauses(20), [WHEN_BUSY, AT_THE_LATEST, AT_THE_LATEST]);
        assert_eq!(pauses(1000), [Duration::from_secs(4); 3]);
    }
}
