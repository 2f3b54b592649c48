//! The health of a custom resource of any kind: per-kind rules first, then general conventions.

mod condition;
mod conventions;
mod rule;
mod status;
#[cfg(test)]
mod tests;
mod words;

pub use conventions::SPEC_FIELDS;
pub use rule::HealthRule;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Json, Kind, Time, secrets, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Degraded,
    Progressing,
    Suspended,
    Unknown,
    Healthy,
}

impl Health {
    pub const ALL: [Health; 5] = [
        Self::Degraded,
        Self::Progressing,
        Self::Suspended,
        Self::Unknown,
        Self::Healthy,
    ];

    pub fn is_unwell(self) -> bool {
        matches!(self, Self::Degraded | Self::Progressing)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Degraded => "degraded",
            Self::Progressing => "progressing",
            Self::Suspended => "suspended",
            Self::Unknown => "unknown",
            Self::Healthy => "healthy",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assessment {
    pub health: Health,
    pub reason: Box<str>,
    /// When the resource itself says that this began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Time>,
    /// The field manager that last wrote the status: a clue to the controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_writer: Option<Box<str>>,
}

impl Assessment {
    fn new(health: Health, reason: impl AsRef<str>) -> Self {
        let reason = text::brief(&secrets::redact(reason.as_ref()), 400).into();
        Self {
            health,
            reason,
            since: None,
            status_writer: None,
        }
    }

    fn since(self, since: Option<Time>) -> Self {
        Self { since, ..self }
    }
}

pub fn assess(kind: &Kind, json: &Value, user_rules: &[HealthRule]) -> Assessment {
    let mut rules = user_rules.iter().chain(rule::built_in());
    let assessment = conventions::lifecycle(json)
        .or_else(|| rules.find_map(|rule| rule.apply(kind, json)))
        .unwrap_or_else(|| conventions::assess(kind, json));
    let writer = json.item_with("metadata.managedFields", "subresource", "status");
    Assessment {
        status_writer: writer.map(|entry| entry.text("manager").into()),
        ..assessment
    }
}

/// The paths of the fields that rules test in objects of this kind.
pub fn fields_read<'r>(kind: &Kind, user_rules: &'r [HealthRule]) -> impl Iterator<Item = &'r str> {
    let rules = user_rules.iter().chain(rule::built_in());
    rules.filter_map(move |rule| rule.field_of(kind))
}

/// Whether the controller has yet to see the latest spec.
pub fn lags(json: &Value) -> bool {
    conventions::lag(json).is_some()
}

/// How many resources have each health.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally([usize; Health::ALL.len()]);

impl Tally {
    pub fn of(&self, health: Health) -> usize {
        self.0[health as usize]
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    pub(super) fn add(&mut self, health: Health) {
        self.0[health as usize] += 1;
    }

    pub(super) fn remove(&mut self, health: Health) {
        self.0[health as usize] -= 1;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, tally| {
            Self(std::array::from_fn(|at| sum.0[at] + tally.0[at]))
        })
    }
}
