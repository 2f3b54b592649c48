//! How bad a finding is, and how sure we are of it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn critical_if(is_critical: bool) -> Self {
        if is_critical {
            Self::Critical
        } else {
            Self::Warning
        }
    }

    pub fn warning_if(is_warning: bool) -> Self {
        if is_warning {
            Self::Warning
        } else {
            Self::Info
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Confidence {
    /// Only a messenger was found, or one witness speaks for it.
    Possible,
    /// One explanation fits every witness.
    Likely,
    /// A fault that needs no other cause, measured in a source that is whole and fresh.
    Certain,
}

impl Confidence {
    /// To follow its word.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Possible => "the evidence stops here, and the real cause may lie deeper",
            Self::Likely => "it explains the symptoms, and nothing speaks for another cause",
            Self::Certain => "this fault was measured, and needs no other cause",
        }
    }

    pub fn word(self) -> &'static str {
        self.into()
    }
}
