//! A live run: folds observations, records them, and diagnoses a few times a second, on a thread of its own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use chrono::{SubsecRound, Utc};
use itertools::{Itertools, chain};
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
    time::{Instant, sleep_until, timeout},
};

use super::{
    MachineSource, Recorder,
    machines::Followed,
    pace::{News, Pace},
};
use crate::{
    diagnose::{Checklist, Cluster, Settings, Snapshot, Verdict, reading::readiness},
    model::{
        ClusterIdentity, ClusterState, Observation, Observed, Span, Time,
        machine::{Destination, MachineOrigin},
        secrets, text,
        wants::Wants,
    },
    source::{
        Prompts,
        live::{Demand, Live, Probing},
        lock,
        recording::History,
    },
};

/// Between diagnoses that are further apart, the recording is flushed too, so that `kill -9` loses under two seconds.
const FLUSH_INTERVAL: Duration = Duration::from_millis(1100);

/// A healthy verdict stands for this long while a list that has only just become wanted is read.
const TIME_FOR_A_NEW_LIST: Duration = Duration::from_secs(2);

const TIME_FOR_METRICS: Duration = Duration::from_secs(8);

pub type AddWants = Box<dyn Fn(&Cluster<'_>, &mut Wants) + Send>;

pub struct EngineSetup {
    /// `None` when machines are read alone.
    pub cluster: Option<(Probing, Live)>,
    pub machines: Vec<MachineSource>,
    /// Whether the machines are read again and again.
    pub follow: bool,
    pub settings: Arc<Settings>,
    pub recorder: Option<Recorder>,
    /// What this command needs besides what the diagnosis wants.
    pub add_wants: AddWants,
}

pub struct Session {
    pub snapshots: watch::Receiver<Arc<Snapshot>>,
    recorder: Arc<Mutex<Option<Recorder>>>,
    asked: watch::Sender<Wants>,
    sink: mpsc::Sender<Observation>,
    followed: Followed,
}

struct Engine {
    state: ClusterState,
    settings: Arc<Settings>,
    recorder: Arc<Mutex<Option<Recorder>>>,
    add_wants: AddWants,
    asked: watch::Receiver<Wants>,
    followed: Followed,
    /// No later observation is stamped at or before the last diagnosis, so that a replay to that time sees the same.
    earliest: Time,
}

impl Session {
    pub fn start(setup: EngineSetup) -> std::io::Result<Self> {
        let (sink, observations) = mpsc::channel(512);
        let (asked, asked_for) = watch::channel(Wants::default());
        let recorder = Arc::new(Mutex::new(setup.recorder));

        let followed = Followed::default();
        let mut engine = Engine {
            state: ClusterState::default(),
            settings: setup.settings,
            recorder: recorder.clone(),
            add_wants: setup.add_wants,
            asked: asked_for,
            followed: followed.clone(),
            earliest: Time::MIN_UTC,
        };
        let mut names = setup.machines.iter().filter_map(MachineSource::name);
        let identity = match &setup.cluster {
            Some((probing, live)) => live.identity(probing),
            None => ClusterIdentity {
                name: names.join(", "),
                ..ClusterIdentity::default()
            },
        };
        engine.observe(Observation::Identity(identity));
        for machine in setup.machines {
            engine.observe(machine.first_observation());
            if setup.follow {
                followed.add(machine, sink.clone());
            }
        }
        // The first diagnosis loads the catalogue, and meanwhile the connections are made.
        let (demands, demanded) = watch::channel(Demand::default());
        if let Some((probing, live)) = setup.cluster {
            tokio::spawn(live.run(probing, sink.clone(), demanded));
        }
        let first = engine.diagnose();
        let first = engine.adopt(first);
        demands.send_replace(demand(&first));
        let (publisher, snapshots) = watch::channel(first);
        // The engine outlives the main runtime by a moment at exit, and a timer of a stopped runtime panics.
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_time().build()?;
        std::thread::spawn(move || runtime.block_on(engine.run(observations, publisher, demands)));
        Ok(Self {
            snapshots,
            recorder,
            asked,
            sink,
            followed,
        })
    }

    pub fn latest(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// The first snapshot in which all that is wanted has answered, or the best that `limit` allows.
    pub async fn complete(&mut self, limit: Duration) -> Arc<Snapshot> {
        let started = Instant::now();
        let is_done = |snapshot: &Arc<Snapshot>| snapshot.is_complete(started.elapsed());
        if let Ok(Ok(complete)) = timeout(limit, self.snapshots.wait_for(is_done)).await {
            return complete.clone();
        }
        self.latest()
    }

    /// The same, once each API server that can be asked has given its /metrics too.
    pub async fn measured(&mut self, limit: Duration) -> Arc<Snapshot> {
        self.complete(limit).await;
        let is_done = |snapshot: &Arc<Snapshot>| readiness::metrics_are_in(&snapshot.cluster());
        let _ = timeout(TIME_FOR_METRICS, self.snapshots.wait_for(is_done)).await;
        self.complete(TIME_FOR_A_NEW_LIST).await
    }

    /// Replaces what the screen has asked for: the newest request wins.
    pub fn ask(&self, wants: Wants) {
        self.asked
            .send_if_modified(|old| std::mem::replace(old, wants.clone()) != wants);
    }

    /// Reads these machines, and from then on follows each that could be read. Yields why the others could not.
    pub fn read_machines(&self, destinations: Vec<Destination>) -> JoinHandle<Vec<String>> {
        let (sink, followed) = (self.sink.clone(), self.followed.clone());
        let origins = destinations.into_iter().map(MachineOrigin::Ssh).collect();
        tokio::spawn(async move {
            let mut problems = Vec::new();
            // The dashboard has the terminal, so ssh cannot ask anything.
            for machine in MachineSource::open_all(origins, Prompts::Never).await {
                match machine.problem() {
                    Some(problem) => problems.push(problem),
                    None if sink.send(machine.first_observation()).await.is_ok() => {
                        followed.add(machine, sink.clone());
                    }
                    None => {}
                }
            }
            problems
        })
    }

    /// If it is a command of a fix, the engineer has started on that.
    pub fn note_copied(&self, text: String) {
        let latest = self.latest();
        let mut checklists = latest.diagnosis.checklists.iter();
        if checklists.any(|checklist| checklist.step_with(&text).is_some()) {
            self.send(Observation::Copied(text));
        }
    }

    pub fn add_note(&self, text: &str) {
        self.send(Observation::Note(secrets::redact(text).into_owned()));
    }

    fn send(&self, observation: Observation) {
        let sink = self.sink.clone();
        tokio::spawn(async move { sink.send(observation).await });
    }

    pub fn history(&self) -> History {
        self.with_recorder(|recorder| recorder.history.clone())
            .unwrap_or_default()
    }

    pub fn with_recorder<T>(&self, use_it: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        lock(&self.recorder).as_mut().map(use_it)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let latest = self.latest();
        self.with_recorder(|recorder| recorder.finish(&latest));
    }
}

/// The verdict, the first root, and how many API servers are away.
fn answer(snapshot: &Snapshot) -> (Verdict, Option<&'static str>, usize) {
    let diagnosis = &snapshot.diagnosis;
    let probes = snapshot.state.all_probes().values();
    let failing = probes.filter(|history| history.state().is_fault()).count();
    let root = diagnosis.findings.first().map(|root| root.rule.id);
    (diagnosis.verdict, root, failing)
}

fn demand(snapshot: &Snapshot) -> Demand {
    Demand {
        state: snapshot.state.clone(),
        wants: snapshot.diagnosis.wants.clone(),
    }
}

impl Engine {
    async fn run(
        mut self,
        mut observations: mpsc::Receiver<Observation>,
        publisher: watch::Sender<Arc<Snapshot>>,
        demands: watch::Sender<Demand>,
    ) {
        let started = Instant::now();
        let mut last = started;
        let mut flushed = started;
        let mut news = None;
        let mut held_since = None;
        let mut pace = Pace::default();
        loop {
            pace.elapsed = started.elapsed();
            tokio::select! {
                biased;
                () = publisher.closed() => return,
                () = sleep_until(last + pace.pause(news)) => {
                    // What has already arrived belongs in this diagnosis.
                    for _ in 0..observations.len() {
                        if let Ok(observation) = observations.try_recv() {
                            self.observe(observation);
                        }
                    }
                    let began = Instant::now();
                    let snapshot = self.diagnose();
                    pace.cost = began.elapsed();
                    pace.has_a_verdict = snapshot.diagnosis.settled;
                    demands.send_replace(demand(&snapshot));
                    let is_held = snapshot.diagnosis.awaits_proof
                        && publisher.borrow().diagnosis.verdict == Verdict::Healthy
                        && held_since.get_or_insert(began).elapsed() < TIME_FOR_A_NEW_LIST;
                    if !is_held {
                        held_since = None;
                        let shown = publisher.borrow().clone();
                        self.read_again(&shown, &snapshot);
                        publisher.send_replace(self.adopt(snapshot));
                    }
                    last = Instant::now();
                    news = None;
                }
                () = sleep_until(flushed.max(last) + FLUSH_INTERVAL) => {
                    let latest = publisher.borrow().clone();
                    self.with_recorder(|recorder| recorder.flush(&latest));
                    flushed = Instant::now();
                }
                Ok(()) = self.asked.changed() => news = Some(News::Urgent),
                Some(observation) = observations.recv() => {
                    news = news.max(Some(News::of(&observation, &self.state)));
                    self.observe(observation);
                }
            }
        }
    }

    fn with_recorder<T>(&self, use_it: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        lock(&self.recorder).as_mut().map(use_it)
    }

    /// When the answer changes, asks for the machines that the findings blame. During a fix, asks for all.
    fn read_again(&self, shown: &Snapshot, new: &Snapshot) {
        let late = |snapshot: &Snapshot| snapshot.diagnosis.wants.late_nodes.len();
        let has_changed = answer(shown) != answer(new) || late(new) > late(shown);
        if new.diagnosis.checklists.iter().any(Checklist::is_under_way) {
            self.followed.read_soon(|_| true);
        } else if shown.diagnosis.settled && has_changed {
            self.followed.read_soon(|name| {
                let findings = chain(&shown.diagnosis.findings, &new.diagnosis.findings);
                let mut subjects = findings.flat_map(|finding| &finding.subjects);
                subjects.any(|subject| text::mentions(subject, name))
            });
        }
    }

    fn now(&mut self) -> Time {
        self.earliest = self.earliest.max(Utc::now().trunc_subsecs(3));
        self.earliest
    }

    fn observe(&mut self, what: Observation) {
        let at = self.now();
        let observed = Observed { at, what };
        self.with_recorder(|recorder| recorder.observe(&observed));
        self.state.apply(observed);
    }

    fn diagnose(&mut self) -> Snapshot {
        let at = self.now();
        self.earliest = at + Span::milliseconds(1);
        let mut snapshot = Snapshot::new(self.state.clone(), at, self.settings.clone());
        let mut wants = std::mem::take(&mut snapshot.diagnosis.wants);
        (self.add_wants)(&snapshot.cluster(), &mut wants);
        wants.merge(&self.asked.borrow());
        snapshot.diagnosis.wants = wants;
        snapshot
    }

    /// Records a snapshot that is to be shown, and remembers its incidents and fixes.
    fn adopt(&mut self, snapshot: Snapshot) -> Arc<Snapshot> {
        if let Some(Some(problem)) = self.with_recorder(|recorder| recorder.diagnosed(&snapshot)) {
            self.observe(Observation::Notice(problem));
        }
        for change in snapshot.to_remember() {
            self.observe(change);
        }
        Arc::new(snapshot)
    }
}

#[cfg(test)]
mod tests;
