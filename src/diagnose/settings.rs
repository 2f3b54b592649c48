//! What a user can tune in a diagnosis.

use std::{collections::BTreeMap, time::Duration};

use chrono::NaiveDate;
use serde::Deserialize;

use super::catalogue::{self, Rule};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub thresholds: Thresholds,
    /// The team's own runbook for each pattern of finding ids.
    pub runbooks: BTreeMap<String, String>,
    pub accepted: Vec<Accepted>,
    /// The site's own rows of the catalogue.
    pub faults: Vec<&'static Rule>,
}

impl Settings {
    /// The id's own, or else that of the longest pattern that matches it.
    pub fn runbook(&self, id: &str) -> Option<&str> {
        let matching = self
            .runbooks
            .iter()
            .filter(|(pattern, _)| id_matches(pattern, id));
        let (_, link) = matching.max_by_key(|(pattern, _)| (*pattern == id, pattern.len()))?;
        Some(link)
    }
}

/// A pattern is a finding's id, or the start of one and then `*`.
pub fn id_matches(pattern: &str, id: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(pattern == id, |start| id.starts_with(start))
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    #[serde(with = "humantime_serde")]
    pub shutdown_grace: Duration,
    #[serde(with = "humantime_serde")]
    pub reboot_grace: Duration,
    #[serde(with = "humantime_serde")]
    pub rollout_stuck: Duration,
    #[serde(with = "humantime_serde")]
    pub resource_stuck: Duration,
    #[serde(with = "humantime_serde")]
    pub certificate_warning: Duration,
    #[serde(with = "humantime_serde")]
    pub clock_skew: Duration,
    /// The API does not publish it. Unset means OpenShift's 8 GiB, or the `etcd` pod's flag, or etcd's 2 GiB.
    pub etcd_quota_gib: Option<std::num::NonZeroU16>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            shutdown_grace: Duration::from_mins(5),
            reboot_grace: Duration::from_mins(20),
            rollout_stuck: Duration::from_mins(15),
            resource_stuck: Duration::from_mins(15),
            certificate_warning: Duration::from_hours(7 * 24),
            clock_skew: Duration::from_secs(30),
            etcd_quota_gib: None,
        }
    }
}

/// A known finding that stays visible, but out of the verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Accepted {
    pub id: String,
    pub subject: Option<String>,
    /// The only kubeconfig context in which it holds.
    pub context: Option<String>,
    pub reason: String,
    /// The last day, in UTC, on which it is accepted.
    pub until: NaiveDate,
}

impl Settings {
    /// The site's rows come first, so that they can take a case away from a built-in one.
    pub fn rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.faults.iter().chain(catalogue::ALL.iter()).copied()
    }
}
