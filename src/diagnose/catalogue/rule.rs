//! One row of the catalogue: all that is said of a fault, and how it is found if that takes no code.

use serde::{Deserialize, Deserializer};

use super::{
    area::Area,
    repair,
    setup::Setup,
    severity::Severity,
    step::Step,
    when::{When, has_words},
};

/// Rows last as long as the program. Under this name, serde does not try to borrow it from the file.
pub type Wording = &'static str;

pub(super) fn text<'de, D: Deserializer<'de>>(from: D) -> Result<Wording, D::Error> {
    Ok(String::deserialize(from)?.leak())
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// `AREA.name`. Scripts rely on it.
    #[serde(deserialize_with = "text")]
    pub id: Wording,
    #[serde(skip)]
    pub area: Area,
    /// That of its findings, unless one says otherwise.
    #[serde(default)]
    pub role: Role,
    pub step: Step,
    #[serde(deserialize_with = "text")]
    pub title: Wording,
    #[serde(deserialize_with = "text")]
    pub meaning: Wording,
    #[serde(default)]
    pub when: When,
    /// What a detector says, with a `{blank}` for each thing that it fills in.
    #[serde(default)]
    pub summary: String,
    /// What a detector blames, where the evidence names no object.
    pub subject: Option<String>,
    /// The least that a detector gives it.
    pub severity: Option<Severity>,
    /// What an alarm breaks, unless the finding says.
    pub impact: Option<String>,
    #[serde(default)]
    pub next: Vec<NextStep>,
    #[serde(deserialize_with = "text")]
    pub recovery: Wording,
    /// The names of its repairs, the least drastic first. The first that fits the incident is its fix.
    #[serde(default)]
    pub fixes: Vec<String>,
    /// What to do for each thing that the engineer may see.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    /// The names of shared decisions, which follow its own.
    #[serde(default)]
    pub(super) also: Vec<String>,
    /// How to know that the repair worked, unless the finding says.
    pub fixed_when: Option<String>,
    /// Whom to call.
    pub contact: Option<String>,
    /// A URL, or the name of a page.
    #[serde(default = "general_page")]
    pub link: String,
    /// Each is a sentence, or the name of a shared one.
    #[serde(default)]
    pub(super) avoid: Vec<String>,
    #[serde(skip)]
    pub mistakes: Vec<Mistake>,
    /// Lines that it must match.
    #[serde(default)]
    pub fires: Vec<String>,
    /// Lines of other faults in similar words, which it must not match.
    #[serde(default)]
    pub lookalikes: Vec<String>,
    /// Of two equally bad roots, that with the lower rank comes first.
    #[serde(skip)]
    pub rank: usize,
}

fn general_page() -> String {
    "debug-cluster".to_owned()
}

/// What a finding can be in the story of an incident, the deepest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// A state that needs no other cause: an expired certificate, an unknown flag, a full disk.
    #[default]
    Fault,
    /// It does not work, and the reason is open: a NotReady node, a crash loop.
    Down,
    /// It shows nothing itself, but others complain of it. It is reported only if it explains an alarm.
    Suspect,
    /// It repeats another's trouble: a Degraded operator, a stalled update.
    Messenger,
}

/// A command that only reads.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NextStep {
    /// As root, on the finding's node.
    pub run: Option<String>,
    /// The arguments of `kubectl` or `oc`.
    pub kubectl: Option<String>,
    #[serde(deserialize_with = "text")]
    pub why: Wording,
}

/// What to do if the engineer sees one thing.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    #[serde(rename = "if")]
    pub when: String,
    /// `None` if it holds on every cluster.
    pub on: Option<Setup>,
    #[serde(default)]
    pub for_masters: bool,
    /// Evidence with one of these chooses it over the decisions that have other words.
    #[serde(default)]
    pub words: Vec<String>,
    #[serde(default)]
    pub unless: Vec<String>,
    pub look: Option<String>,
    pub change: Option<String>,
    /// The name of a repair.
    pub repair: Option<String>,
    pub run: Option<String>,
    pub kubectl: Option<String>,
}

/// What not to do, shown where it tempts.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mistake {
    pub warning: String,
    pub on: Option<Setup>,
}

impl Decision {
    /// The `if` of one that follows whichever was chosen.
    pub const THEN: &'static str = "Then";

    /// For a reader who has no incident at hand.
    pub fn action(&self) -> String {
        let own = self.change.clone().or(self.look.clone());
        own.or_else(|| repair::describe(self.repair.as_ref()?))
            .unwrap_or_default()
    }

    pub fn is_chosen_by(&self, evidence: &str) -> bool {
        !self.words.is_empty() && has_words(evidence, &self.words, &self.unless)
    }
}

impl Rule {
    pub fn is_the_sites(&self) -> bool {
        self.rank == 0
    }

    /// A site that writes a single decision has left nothing to choose.
    pub fn has_one_cure(&self) -> bool {
        self.is_the_sites() && self.decisions.len() == 1
    }

    /// Whether a line or a message has the words that `when` asks for. A row that asks for none has its decisions'.
    pub fn matches(&self, line: &str) -> bool {
        let Some((sign, words, unless)) = self.when.wording() else {
            return false;
        };
        if sign.is_none()
            && words.is_empty()
            && (self.when.process.is_some() || self.when.log.is_some())
        {
            return self
                .decisions
                .iter()
                .any(|decision| decision.is_chosen_by(line));
        }
        has_words(line, words, unless) && sign.is_none_or(|sign| sign.is_in(line))
    }

    /// Reading the row has made sure that its detector fills every blank.
    pub fn summary_with(&self, blanks: &[(&str, &str)]) -> String {
        let value_of = |name: &str| blanks.iter().find(|(blank, _)| *blank == name);
        let summary = repair::expand(&self.summary, |name| Some(value_of(name)?.1.to_owned()));
        summary.unwrap_or_default()
    }
}
