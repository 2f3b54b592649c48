//! Diagnoses a capture, which answers the diagnosis's wants as a live cluster would.

use std::sync::Arc;

use crate::{
    diagnose::{Cluster, Settings, Snapshot},
    model::{ClusterState, Observation, Observed, Time, wants::Wants},
    source::archive::Capture,
};

/// What is read may lead to further wants, this many times.
const MAX_ROUNDS: usize = 3;

/// `at` overrides the capture's own "now".
pub fn diagnose_capture(
    mut capture: Capture,
    at: Option<Time>,
    settings: &Arc<Settings>,
    add_wants: impl Fn(&Cluster<'_>, &mut Wants),
) -> Snapshot {
    if at.is_some() {
        capture.mark_as_dated();
    }
    let at = at.or(capture.taken()).unwrap_or_else(chrono::Utc::now);
    let diagnose = |capture: &Capture| diagnose_at(at, capture.observations(), settings);
    let mut snapshot = diagnose(&capture);
    for _ in 0..MAX_ROUNDS {
        let mut wants = snapshot.diagnosis.wants.clone();
        add_wants(&snapshot.cluster(), &mut wants);
        if !capture.answer(&wants) {
            break;
        }
        snapshot = diagnose(&capture);
    }
    snapshot
}

/// The diagnosis of what was all observed at one moment.
pub fn diagnose_at(at: Time, observed: Vec<Observation>, settings: &Arc<Settings>) -> Snapshot {
    let mut state = ClusterState::default();
    for what in observed {
        state.apply(Observed { at, what });
    }
    Snapshot::new(state, at, settings.clone())
}
