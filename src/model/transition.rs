//! Changes noticed between two observations. Conditions overwrite themselves, so this is their only history.

use serde::{Deserialize, Serialize};

use super::{Kind, ObjectId, Time, condition::Condition, operand::Operand};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub at: Time,
    pub subject: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectId>,
    pub text: String,
    pub trend: Trend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Better,
    Worse,
    Neutral,
    Created,
    Deleted,
    Edited,
}

/// The subject of what the engineer wrote down.
const NOTE: &str = "note";

impl Transition {
    /// One that is about no object.
    pub(super) fn new(at: Time, subject: &str, trend: Trend, text: String) -> Self {
        Self {
            at,
            subject: subject.to_owned(),
            object: None,
            text,
            trend,
        }
    }

    pub fn note(text: String, at: Time) -> Self {
        Self::new(at, NOTE, Trend::Neutral, text)
    }

    pub fn is_a_note(&self) -> bool {
        self.subject == NOTE && self.object.is_none()
    }
}

impl Trend {
    pub fn of(condition: Condition<'_>) -> Self {
        match condition.is_good() {
            Some(true) => Self::Better,
            Some(false) => Self::Worse,
            None => Self::Neutral,
        }
    }
}

/// Whether a condition's flips are worth a line in the timeline.
pub fn is_followed(kind: &Kind, condition: &str) -> bool {
    match kind {
        Kind::Pod => condition == "Ready",
        Kind::Node | Kind::ClusterOperator | Kind::ClusterVersion | Kind::MachineConfigPool => true,
        Kind::ApiService | Kind::Crd | Kind::ConnectivityCheck => true,
        _ => Operand::ALL.iter().any(|operand| operand.kind == *kind),
    }
}
