//! One incident, from its start to its end. Findings come and go; this is what is remembered of them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Span, Time, stored};

/// All times are on our clock, as a recording's are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// Stays the same from its start to its end, whatever its cause turns out to be.
    #[serde(default)]
    pub key: String,
    /// The id of the finding that is its cause.
    pub id: String,
    /// That finding's summary, as it read at `diagnosed_at`.
    pub summary: String,
    pub subjects: Vec<String>,
    /// Whether it was ever critical. If not, it was a warning.
    pub is_critical: bool,
    /// When the fault began, which can be long before it was noticed.
    pub began: Time,
    /// When a diagnosis first showed it.
    pub noticed: Time,
    /// When a diagnosis first showed its cause. This is the moment to travel back to.
    pub diagnosed_at: Time,
    pub ended: Option<Time>,
    /// The total length of the API's outages that are over.
    #[serde(rename = "outage_millis", with = "stored::millis")]
    pub past_outages: Span,
    /// The start of the API's outage, while there is one.
    pub api_down_since: Option<Time>,
    /// How many probes of the endpoint it has seen, how many of them failed, and when the last one began.
    #[serde(default)]
    pub probes: u32,
    #[serde(default)]
    pub failed_probes: u32,
    #[serde(default)]
    pub last_probe: Option<Time>,
    /// The findings that have been a part of it, as pairs of id and subject.
    pub findings: BTreeSet<(String, String)>,
}

impl Episode {
    pub fn is_ongoing(&self) -> bool {
        self.ended.is_none()
    }

    /// For one that begins at `noticed`, with this cause.
    pub fn key_for(noticed: Time, id: &str, subjects: &[String]) -> String {
        super::text::short_hash(&format!("{noticed} {id} {subjects:?}"))
    }

    pub fn duration(&self, now: Time) -> Span {
        self.ended.unwrap_or(now) - self.began
    }

    /// How long neither the endpoint nor any API server has answered, in all.
    pub fn api_downtime(&self, now: Time) -> Span {
        let current = self.api_down_since.map(|since| now - since);
        self.past_outages + current.unwrap_or_default()
    }
}
