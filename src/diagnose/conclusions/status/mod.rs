//! The state of each part of the cluster, judged here so that the screens only have to draw it.

pub mod freshness;
pub mod groups;
pub mod masters;
pub mod platform;
pub mod upgrade;
pub mod vitals;

use crate::{
    diagnose::{Banner, Severity, Verdict, walkthrough::StepState},
    model::{health::Health, transition::Trend},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warning,
    Critical,
    Unknown,
    /// Under way, or worth knowing.
    Note,
    /// Neither good nor bad: waiting, paused, or not there.
    Quiet,
}

/// A tone, and a word or two for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub tone: Tone,
    pub text: String,
}

impl Tone {
    pub fn saying(self, text: impl ToString) -> Status {
        Status {
            tone: self,
            text: text.to_string(),
        }
    }

    pub fn is_fault(self) -> bool {
        matches!(self, Self::Warning | Self::Critical)
    }

    pub fn glyph(self) -> &'static str {
        match self {
            Self::Good => "✔",
            Self::Warning => "▲",
            Self::Critical => "✖",
            Self::Unknown => "?",
            Self::Note => "●",
            Self::Quiet => "·",
        }
    }
}

impl Status {
    /// What is only the last known state is shown as neither good nor bad.
    fn unless_stale(self, is_current: bool) -> Self {
        if is_current {
            self
        } else {
            Tone::Unknown.saying(self.text)
        }
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        Banner::from(verdict).into()
    }
}

macro_rules! tones {
    ($($type:ident { $($variant:ident => $tone:ident),* })*) => {$(
        impl From<$type> for Tone {
            fn from(value: $type) -> Self {
                match value { $($type::$variant => Self::$tone),* }
            }
        }
    )*};
}

tones! {
    Severity { Info => Note, Warning => Warning, Critical => Critical }
    Banner { Healthy => Good, Checking => Note, Warning => Warning, Critical => Critical, Unknown => Unknown }
    StepState { Ok => Good, Warning => Warning, Critical => Critical, Unknown => Unknown, NotApplicable => Quiet }
    Health { Healthy => Good, Degraded => Warning, Progressing => Note, Suspended => Quiet, Unknown => Unknown }
    Trend { Better => Good, Worse => Warning, Neutral => Quiet, Created => Note, Deleted => Note, Edited => Note }
}
