//! How soon a diagnosis follows the last, given what has happened since and what a diagnosis costs.

use std::time::Duration;

use crate::model::{ClusterState, Json, Kind, Object, Observation, probe::Probe, view::Node};

/// Each round of wants waits for a diagnosis, so they come quickly at first.
const WHILE_LOADING: Duration = Duration::from_millis(15);
const LOADING_TIME: Duration = Duration::from_secs(5);
const WHEN_BUSY: Duration = Duration::from_millis(250);
const AFTER_A_CHANGE: Duration = Duration::from_secs(2);
/// Time alone changes a diagnosis too: a grace runs out, a Lease lapses.
const WHEN_QUIET: Duration = Duration::from_secs(1);
const AT_THE_LATEST: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    /// A heartbeat, or a probe that passes as it did before.
    Routine,
    Change,
    Urgent,
    /// The last of the lists that were being read for the first time.
    AllRead,
}

impl News {
    /// `state` is from before the observation.
    pub fn of(observation: &Observation, state: &ClusterState) -> Self {
        let stays_ready = |probe: &Probe| {
            let before = state.probes(&probe.target);
            before.is_some_and(|history| history.failing_since.is_none())
                && !probe.outcome.state().is_fault()
        };
        match observation {
            Observation::Probe(probe) if stays_ready(probe) => Self::Routine,
            Observation::Seen(new) => match state.get(&new.id) {
                Some(old) if is_heartbeat(old, new) => Self::Routine,
                _ => Self::Change,
            },
            Observation::Listed { scope, .. } if state.is_fresh(scope) => Self::Change,
            Observation::Listed { .. } if is_last_to_load(state) => Self::AllRead,
            Observation::Gone(_) | Observation::Metrics(_) => Self::Change,
            _ => Self::Urgent,
        }
    }
}

fn is_last_to_load(state: &ClusterState) -> bool {
    let mut loading = state
        .sources()
        .values()
        .filter(|source| !source.is_settled());
    loading.next().is_some() && loading.next().is_none()
}

fn is_heartbeat(old: &Object, new: &Object) -> bool {
    match new.id.kind {
        Kind::Lease => old.at("spec.holderIdentity") == new.at("spec.holderIdentity"),
        Kind::Node => [old, new]
            .into_iter()
            .all(|node| Node(node).is_quiet() && !Node(node).is_master()),
        _ => !old.has_json() && !new.has_json(),
    }
}

#[derive(Default)]
pub struct Pace {
    /// Since the start of the run.
    pub elapsed: Duration,
    /// Of the last diagnosis.
    pub cost: Duration,
    pub has_a_verdict: bool,
}

impl Pace {
    /// The wait before the next diagnosis. The dearer a diagnosis is and the less has happened, the longer it is.
    pub fn pause(&self, news: Option<News>) -> Duration {
        let pause = match news {
            Some(News::AllRead) => return self.cost,
            Some(_) if !self.has_a_verdict => return self.cost,
            Some(_) if self.elapsed < LOADING_TIME => {
                (self.cost * 12).clamp(WHILE_LOADING, WHEN_BUSY)
            }
            Some(News::Urgent) => WHEN_BUSY,
            Some(News::Change) => (self.cost * 200).clamp(WHEN_BUSY, AFTER_A_CHANGE),
            None if self.elapsed < LOADING_TIME => WHEN_BUSY,
            Some(News::Routine) | None => (self.cost * 400).clamp(WHEN_QUIET, AT_THE_LATEST),
        };
        pause.max(self.cost * 4)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::testing::*;

    #[test]
    fn a_costly_diagnosis_slows_down_for_churn_but_not_for_a_fault() {
        let pauses = |millis| {
            let pace = Pace {
                elapsed: LOADING_TIME,
                cost: Duration::from_millis(millis),
                has_a_verdict: true,
            };
            [News::Urgent, News::Change, News::Routine].map(|news| pace.pause(Some(news)))
        };
        assert_eq!(pauses(1), [WHEN_BUSY, WHEN_BUSY, WHEN_QUIET]);
        assert_eq!(pauses(20), [WHEN_BUSY, AFTER_A_CHANGE, AT_THE_LATEST]);
        assert_eq!(pauses(2000), [Duration::from_secs(8); 3]);
    }

    #[test]
    fn what_stays_well_is_routine_and_what_turns_is_not() {
        let widget = Kind::new("Widget", "shop.test");
        for (kind, path) in [(Kind::Node, "worker-9"), (widget, "shop/a")] {
            let fields = |ready| {
                let condition = json!({"type": "Ready", "status": ready, "reason": "Failed"});
                json!({"status": {"conditions": [condition]}})
            };
            let state = World::kubeadm()
                .add(kind.clone(), path, fields("True"))
                .state();
            let news = |ready| {
                News::of(
                    &Observation::Seen(Arc::new(object(manifest(&kind, path, fields(ready))))),
                    &state,
                )
            };
            assert_eq!(
                (news("True"), news("False")),
                (News::Routine, News::Change),
                "{path}"
            );
        }
    }
}
