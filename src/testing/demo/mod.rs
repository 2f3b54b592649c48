//! The incident that `kubevitals demo` plays: a mistyped override crashes an API server, and the engineer follows the
//! fix. `UPDATE_GENERATED=1 cargo test` records it anew, through the real diagnosis and recorder.

mod cluster;
mod signals;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::*;
use crate::{
    diagnose::{Banner, Snapshot},
    model::{ClusterIdentity, ClusterState, Observed, log::PodLogReader},
    session::{Playback, Recorder},
    source::recording::{History, RecordingFile},
};

// The story, in seconds.
const START: i64 = -14;
const OVERRIDDEN: i64 = 0;
const CRASHES: i64 = 6;
const OPERATOR_COMPLAINS: i64 = 10;
const FIX_IS_COPIED: i64 = 22;
const OVERRIDE_IS_REMOVED: i64 = 28;
const NEW_REVISION: i64 = 36;
/// How long each master takes to get the new revision.
const TURN: i64 = 14;
const REPAIRED: i64 = NEW_REVISION + TURN;
const END: i64 = 124;
/// The charts start with this much history.
const BEFORE: i64 = -30 * 60;

fn at(second: i64) -> Time {
    ago(0) + Span::seconds(second)
}

struct Studio {
    state: ClusterState,
    recorder: Recorder,
    dice: fastrand::Rng,
}

impl Studio {
    fn observe(&mut self, second: i64, all: impl IntoIterator<Item = Observation>) {
        for what in all {
            let observed = Observed {
                at: at(second),
                what,
            };
            self.recorder.observe(&observed);
            self.state.apply(observed);
        }
    }

    fn set_the_scene(&mut self) {
        let identity = ClusterIdentity {
            name: "prod-eu".into(),
            server: format!("https://{}:6443", signals::API_HOST),
            live: true,
            ..ClusterIdentity::default()
        };
        let mut lists: BTreeMap<_, Vec<_>> = Kind::KNOWN
            .iter()
            .map(|kind| (kind.clone(), Vec::new()))
            .collect();
        for object in cluster::manifests(START).into_iter().map(object) {
            lists
                .entry(object.id.kind.clone())
                .or_default()
                .push(Arc::new(object));
        }
        let lists = lists
            .into_iter()
            .map(|(kind, objects)| Observation::Listed {
                scope: Scope::all(kind),
                objects,
                as_of: None,
                problem: None,
            });
        let sources = [SourceId::Metrics, SourceId::Prometheus, SourceId::Alerts]
            .map(|id| Observation::source(id, SyncState::Fresh, None));
        self.observe(
            BEFORE,
            [
                Observation::Identity(identity),
                Observation::Backends(signals::backends()),
            ],
        );
        self.observe(BEFORE, lists.chain(sources));
        for second in (BEFORE..START).step_by(2) {
            let probes = signals::probes(second, &mut self.dice);
            self.observe(second, probes);
            if second % 10 == 0 {
                let vitals = signals::vitals(second, &mut self.dice);
                self.observe(second, [vitals]);
            }
        }
    }

    /// The logs that the story does not write are empty.
    fn answer_for_logs(&mut self, second: i64) {
        let snapshot = Snapshot::new(self.state.clone(), at(second), Arc::default());
        for (id, _) in snapshot.diagnosis.wants.logs_to_read() {
            if !self
                .state
                .sources()
                .contains_key(&SourceId::Log(id.clone()))
            {
                let log = PodLogReader::new(id.clone(), 0).finish();
                self.observe(second, [Observation::Log(Arc::new(log))]);
            }
        }
    }

    fn play(&mut self, second: i64) -> Snapshot {
        let objects = cluster::manifests(second).into_iter().map(object);
        let changed: Vec<_> = objects
            .filter(|object| self.state.get(&object.id) != Some(object))
            .collect();
        self.observe(
            second,
            changed
                .into_iter()
                .map(|object| Observation::Seen(Arc::new(object))),
        );
        let mut signals = signals::probes(second, &mut self.dice);
        signals.extend(signals::logs(second));
        if second % 4 == 0 {
            signals.push(signals::vitals(second, &mut self.dice));
        }
        self.observe(second, signals);
        self.answer_for_logs(second);
        let snapshot = Snapshot::new(self.state.clone(), at(second), Arc::default());
        self.observe(second, snapshot.to_remember());
        if let Some(step) = [FIX_IS_COPIED, OVERRIDE_IS_REMOVED - 2]
            .iter()
            .position(|at| *at == second)
        {
            let steps = snapshot
                .diagnosis
                .checklists
                .iter()
                .flat_map(|checklist| &checklist.fix.steps);
            let command = steps.filter_map(|step| step.command.clone()).nth(step);
            self.observe(second, command.map(Observation::Copied));
        }
        assert_eq!(self.recorder.diagnosed(&snapshot), None);
        snapshot
    }
}

fn record(path: &Path) {
    let mut studio = Studio {
        state: ClusterState::default(),
        recorder: Recorder::new(Some(RecordingFile::create(path, true).unwrap())),
        dice: fastrand::Rng::with_seed(7),
    };
    studio.set_the_scene();
    for second in (START..END).step_by(2) {
        studio.play(second);
    }
    let last = studio.play(END);
    studio.recorder.finish(&last);
}

#[test]
fn the_demo_tells_of_one_incident_with_one_cause_and_of_its_fix() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/demo.kvr");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        record(&path);
    }
    let history = History::read(&std::fs::read(path).unwrap()[..]).unwrap();
    let mut playback = Playback::new(Decoder::default(), Arc::default());
    let mut seen_at = |second| playback.at(&history, Some(at(second))).unwrap();

    assert!(seen_at(START).diagnosis.is_proven());
    Diagnosed(seen_at(FIX_IS_COPIED - 2).diagnosis)
        .assert_verdict(Verdict::Critical)
        .assert_only_root("config.unsupported-override", "max-request-inflight");
    for second in (OVERRIDE_IS_REMOVED..NEW_REVISION + 3 * TURN).step_by(2) {
        let diagnosis = seen_at(second).diagnosis;
        assert_eq!(
            diagnosis.root().map(|root| &root.summary),
            None,
            "at {second}"
        );
        assert!(diagnosis.checklists[0].is_under_way(), "at {second}");
    }
    let end = seen_at(END);
    assert_eq!(end.diagnosis.banner(), Banner::Healthy);
    assert!(end.diagnosis.checklists[0].fixed.is_some());
    let incidents: Vec<_> = end
        .episodes
        .iter()
        .map(|episode| (episode.id.as_str(), episode.is_ongoing()))
        .collect();
    assert_eq!(incidents, [("config.unsupported-override", false)]);
}
