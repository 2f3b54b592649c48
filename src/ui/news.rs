//! What is worth a bell, and what the engineer has already acknowledged.

use std::collections::HashMap;

use serde::Deserialize;

use crate::diagnose::{Diagnosis, Finding, Severity, Verdict, upgrade::State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    #[default]
    Off,
    Bell,
    /// The bell, and a desktop notification through the terminal
    Terminal,
}

/// Each finding's key, with how bad it was when it was acknowledged.
#[derive(Clone, Default)]
pub struct Acknowledged(HashMap<String, Severity>);

impl Acknowledged {
    /// Returns whether it is acknowledged now.
    pub fn toggle(&mut self, finding: &Finding) -> bool {
        let was = self.covers(finding);
        if was {
            self.0.remove(&finding.key());
        } else {
            self.0.insert(finding.key(), finding.tree_severity);
        }
        !was
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        self.0.get(&finding.key()) >= Some(&finding.tree_severity)
    }
}

pub fn between(before: &Diagnosis, now: &Diagnosis, acknowledged: &Acknowledged) -> Option<String> {
    if !before.settled {
        return None;
    }
    let is_known = |root: &Finding| {
        let was =
            |old: &Finding| old.key() == root.key() && old.tree_severity >= root.tree_severity;
        acknowledged.covers(root) || before.roots().any(was)
    };
    if let Some(root) = now.roots().find(|root| !is_known(root)) {
        return Some(format!("{}: {}", now.verdict.word(), root.summary));
    }
    // An acknowledged finding that comes and goes moves the verdict with it, and that is no news.
    let mut roots = before.roots().chain(now.roots());
    let is_its_doing = roots.all(|root| acknowledged.covers(root))
        && ![before.verdict, now.verdict].contains(&Verdict::Unknown);
    if before.verdict != now.verdict && !is_its_doing {
        return Some(format!("{}: {}", now.verdict.word(), now.headline));
    }
    match [before, now].map(|diagnosis| Some(diagnosis.upgrade.as_ref()?.state == State::Stalled)) {
        [None | Some(false), Some(true)] => Some("The upgrade has stalled".to_owned()),
        [Some(_), None] => Some("The upgrade has ended".to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_acknowledged_finding_rings_again_only_when_it_gets_worse() {
        let pressed =
            || World::kubeadm().condition(Kind::Node, "master-0", "MemoryPressure=True", "low", 5);
        let [calm, warning, critical] = [
            World::kubeadm(),
            pressed(),
            pressed().oom_killed("master-0"),
        ]
        .map(|world| world.snapshot().diagnosis);
        let mut acknowledged = Acknowledged::default();
        assert!(between(&calm, &warning, &acknowledged).is_some());
        acknowledged.toggle(&warning.findings[0]);
        assert_eq!(
            (
                between(&calm, &warning, &acknowledged),
                between(&warning, &calm, &acknowledged)
            ),
            (None, None)
        );
        assert!(
            between(&warning, &critical, &acknowledged)
                .unwrap()
                .starts_with("CRITICAL")
        );
    }

    #[test]
    fn the_end_of_an_upgrade_is_news() {
        let [during, after] = [World::openshift().upgrading(10), World::openshift()]
            .map(|world| world.snapshot().diagnosis);
        assert_eq!(
            between(&during, &after, &Acknowledged::default()).as_deref(),
            Some("The upgrade has ended")
        );
    }
}
