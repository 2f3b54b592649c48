//! Firing alerts, each hung under the finding that explains it. They never change the verdict.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::{
    diagnose::{Cluster, Finding, Rule, catalogue, id_matches, walkthrough::Step},
    model::alert::Alert,
};

#[derive(Clone, Debug)]
pub struct Placed {
    pub alert: Alert,
    /// Set for the control plane's alerts.
    pub step: Option<Step>,
    pub explained_by: Option<usize>,
}

/// A row of `assets/catalogue/alerts.toml`.
#[derive(serde::Deserialize)]
struct Known {
    name: String,
    step: Step,
    by: Vec<String>,
}

static KNOWN: LazyLock<BTreeMap<String, Vec<Known>>> = LazyLock::new(|| {
    let file = include_str!("../../../assets/catalogue/alerts.toml");
    toml::from_str(file).expect("tests read the catalogue")
});

impl Known {
    fn of(alert: &str) -> Option<&'static Self> {
        let alert = alert.to_lowercase();
        KNOWN["alerts"].iter().find(|row| alert.contains(&row.name))
    }

    fn is_explained_by(&self, rule: &Rule) -> bool {
        self.by.iter().any(|by| id_matches(by, rule.id))
    }
}

/// The walkthrough step that an alert of this name is about.
pub fn step_of(name: &str) -> Option<Step> {
    Known::of(name).map(|known| known.step)
}

/// The rules whose findings would explain an alert of this name.
pub fn rules_for(name: &str) -> Vec<&'static Rule> {
    let known = Known::of(name);
    let explains = |rule: &&Rule| known.is_some_and(|known| known.is_explained_by(rule));
    catalogue::ALL.iter().copied().filter(explains).collect()
}

pub(in crate::diagnose) fn place(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<Placed> {
    let place = |alert: &Alert| {
        let label = |key| alert.labels.get(key).map(String::as_str);
        // The `pod` of an alert about a node or an operator is only the exporter.
        let keys = ["node", "name", "deployment", "poddisruptionbudget"];
        let about = keys.into_iter().find_map(label);
        let known = Known::of(&alert.name);
        let explains = |finding: &Finding| {
            let is_about = |name: &str| finding.objects.iter().any(|id| &*id.name == name);
            match known {
                Some(known) => known.is_explained_by(finding.rule) && about.is_none_or(is_about),
                None => about.or(label("pod")).is_some_and(is_about),
            }
        };
        Placed {
            alert: alert.clone(),
            step: known.map(|known| known.step),
            explained_by: findings.iter().position(explains),
        }
    };
    let mut placed: Vec<_> = cluster.state.alerts().iter().map(place).collect();
    placed.sort_by_key(|Placed { alert, step, .. }| {
        (
            step.is_none(),
            alert.severity != "critical",
            alert.name.clone(),
        )
    });
    placed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_that_the_table_names_exist() {
        for by in KNOWN["alerts"].iter().flat_map(|known| &known.by) {
            assert!(
                catalogue::ALL.iter().any(|rule| id_matches(by, rule.id)),
                "{by}"
            );
        }
    }
}
