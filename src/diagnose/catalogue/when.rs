//! What a row asks a detector to look for. A row holds words and a match, never logic.

use serde::Deserialize;

use crate::model::complaint::{Sign, has_phrase};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct When {
    /// A program of the control plane is down, and its last words are such a line.
    pub process: Option<Lines>,
    /// A program keeps logging such a line.
    pub log: Option<Lines>,
    /// Witnesses accuse a part that shows nothing itself.
    pub accused: Option<Accused>,
    pub workload: Option<WorkloadDown>,
    pub condition: Option<BadCondition>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lines {
    /// The names of containers or units. With none, any will do.
    pub programs: Vec<String>,
    pub sign: Option<Sign>,
    pub words: Vec<String>,
    pub unless: Vec<String>,
    /// How often it must have been logged.
    pub times: Option<u32>,
    pub part: Option<Blamed>,
}

impl Lines {
    pub fn is_about(&self, program: &str) -> bool {
        self.programs.is_empty() || self.programs.iter().any(|own| own == program)
    }
}

/// What a fault of a row is about.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Blamed {
    Machine,
    Configuration,
    EtcdData,
    Etcd,
    Encryption,
    Upgrade,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accused {
    pub part: Suspected,
    #[serde(default)]
    pub words: Vec<String>,
    /// Whether a complaint names it outright, so that one witness is as good as several.
    #[serde(default)]
    pub is_conclusive: bool,
    /// Whether one witness outside the platform is believed.
    #[serde(default)]
    pub needs_no_standing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Suspected {
    Aggregation,
    Clocks,
    Cloud,
    CloudController,
    Dns,
    Encryption,
    EtcdMember,
    Host,
    Ingress,
    Kms,
    MissingObject,
    Proxy,
    Registry,
    Resolver,
    Runtime,
    ServiceProxy,
    ServiceRange,
    Tunnel,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkloadDown {
    pub purpose: Option<Job>,
    pub names: Vec<String>,
    /// In what the cluster says of why it fails.
    pub words: Vec<String>,
}

/// What a workload is for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    Operator,
    Network,
    ApiAddress,
    Kms,
    Etcd,
    Webhook,
    Controller,
    Operand,
    AggregatedApi,
    AddOn,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BadCondition {
    /// With none, it is a controller of one of OpenShift's operators, and its type goes without `Degraded`.
    pub kind: Option<String>,
    pub types: Vec<String>,
    /// Whether it is bad when it is True. Otherwise it is bad when it is False.
    pub is_bad_if_true: bool,
    pub words: Vec<String>,
    pub part: Option<Blamed>,
}

/// Whether `text` has one of `words`, if there are any, and none of `unless`.
pub fn has_words(text: &str, words: &[String], unless: &[String]) -> bool {
    let has = |phrase: &String| has_phrase(text, phrase);
    (words.is_empty() || words.iter().any(has)) && !unless.iter().any(has)
}

impl When {
    /// The sign and the words that it asks for, and the words that rule it out. `None` if code finds the fault.
    pub(super) fn wording(&self) -> Option<(Option<Sign>, &[String], &[String])> {
        if let Some(lines) = self.process.as_ref().or(self.log.as_ref()) {
            return Some((lines.sign, &lines.words, &lines.unless));
        }
        let words = (self.accused.as_ref().map(|accused| &accused.words))
            .or(self.workload.as_ref().map(|workload| &workload.words))
            .or(self.condition.as_ref().map(|condition| &condition.words))?;
        Some((None, words, &[]))
    }

    /// The blanks that each of its detectors fills in a summary.
    pub(super) fn blanks(&self) -> Vec<&'static [&'static str]> {
        let all: [(bool, &[&str]); 5] = [
            (
                self.process.is_some(),
                &["process", "node", "data", "words"],
            ),
            (self.log.is_some(), &["process", "place", "count", "words"]),
            (
                self.accused.is_some(),
                &["part", "verb", "who", "place", "words"],
            ),
            (self.workload.is_some(), &["workload", "purpose", "trouble"]),
            (self.condition.is_some(), &["object", "type", "words"]),
        ];
        all.into_iter()
            .filter(|(is_used, _)| *is_used)
            .map(|(_, blanks)| blanks)
            .collect()
    }
}
