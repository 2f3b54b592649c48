//! The repairs, as data: `assets/catalogue/repairs-*.toml`. A `{blank}` stands for a fact of the incident, or for a
//! line of the distribution's record.

use std::{collections::BTreeMap, sync::LazyLock};

use itertools::Itertools;
use serde::Deserialize;

use super::setup::Setup;

/// One way to make a repair. Of those with the same name, the first that fits the incident is taken.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repair {
    /// Empty for one that is only a part of others.
    pub title: String,
    /// What the engineer must judge, since the evidence cannot.
    #[serde(rename = "if")]
    pub when: Option<String>,
    pub on: Option<Setup>,
    /// The finding must have one of these.
    pub words: Vec<String>,
    /// Facts that must be known besides its blanks, or with a `!`, must not be.
    pub needs: Vec<String>,
    /// The program that it acts on, if not the finding's.
    pub program: Option<String>,
    /// The fault of `tests/cluster` on which it is run.
    pub tried_on: Option<String>,
    pub steps: Vec<RepairStep>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RepairStep {
    /// It is left out unless this fact is known, or with a `!`, unless it is not.
    #[serde(rename = "if")]
    pub needs: Option<String>,
    pub on: Option<Setup>,
    /// It is taken on each node of this fact, with the present node as their peer.
    pub each: Option<String>,
    /// Stands for the steps of another repair.
    #[serde(rename = "use")]
    pub uses: Option<String>,
    #[serde(rename = "do")]
    pub action: String,
    /// What runs where kubevitals did, on a healthy master, and on the node. Each is piped into the next.
    pub here: Option<String>,
    pub peer: Option<String>,
    pub run: Option<String>,
    pub reads: bool,
    pub irreversible: bool,
    /// It fails until the step before has taken effect.
    pub retries: bool,
    /// It is for after the cure, and no part of the fix.
    pub later: bool,
    pub done: Option<Shows>,
    /// It is done once this JSON pointer, in the object that it names, has `value` or else is gone.
    pub field: Option<String>,
    pub value: Option<String>,
    /// For a bypass: the value that the field must get back.
    pub undone_by: Option<String>,
    pub disturbs: Option<Disturbs>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shows {
    Runs,
    Ready,
    Api,
    Gone,
    Revision,
    RevisionOnNode,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Disturbs {
    Program,
    Master,
    Rollout,
    Pools,
}

pub static ALL: LazyLock<BTreeMap<String, Vec<Repair>>> = LazyLock::new(|| {
    let files = concat!(
        include_str!("../../../assets/catalogue/repairs-api.toml"),
        include_str!("../../../assets/catalogue/repairs-certificates.toml"),
        include_str!("../../../assets/catalogue/repairs-etcd.toml"),
        include_str!("../../../assets/catalogue/repairs-machine.toml"),
    );
    super::built_in(files)
});

pub fn named(name: &str) -> &'static [Repair] {
    ALL.get(name).map_or(&[], Vec::as_slice)
}

/// For a reader who has no incident at hand: `Start UNIT on NODE.`
pub fn describe(name: &str) -> Option<String> {
    let title = &named(name).last()?.title;
    Some(expand(title, |blank| Some(blank.to_uppercase()))? + ".")
}

/// How a distribution spells something: `assets/catalogue/distributions.toml`.
pub fn line(distribution: &str, name: &str) -> Option<&'static str> {
    static RECORDS: LazyLock<BTreeMap<String, BTreeMap<String, String>>> = LazyLock::new(|| {
        super::built_in(include_str!("../../../assets/catalogue/distributions.toml"))
    });
    let of = |record: &str| Some(RECORDS.get(record)?.get(name)?.as_str());
    of(&distribution.to_lowercase()).or_else(|| of("any"))
}

/// Makes one line of `template`, and fills it in one pass, so that a cluster's own text is never taken for a blank.
pub fn expand(template: &str, mut fill: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let line = template.lines().map(str::trim).join(" ");
    let is_a_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let mut pieces = line.split('{');
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| is_a_name(name)) {
            Some((name, rest)) => filled.extend([&fill(name)?, rest]),
            None => filled.extend(["{", piece]),
        }
    }
    Some(filled)
}
