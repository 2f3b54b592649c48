//! Diagnosis: a pure function of a state and a time.

pub mod advice;
pub mod catalogue;
mod causes;
pub mod conclusions;
pub mod facts;
mod finding;
pub mod map;
pub mod reading;
mod rules;
mod settings;

pub use advice::command::Command;
pub use catalogue::{Area, Confidence, Role, Rule, Severity};
pub use conclusions::{
    Diagnosis, Snapshot, alerts, changes,
    checklist::Checklist,
    gate, preflight, safety, sources, timeline,
    verdict::{Banner, Verdict},
    walkthrough,
};
pub use facts::{
    clients,
    cluster::{self, Cluster, Topology},
    extensions, members, operators, revision_diff, revisions, servers, upgrade,
};
pub use facts::{distribution::Distribution, evidence::Evidence, flavor::Flavor};
pub use finding::Finding;
pub use settings::{Accepted, Settings, Thresholds, id_matches};

#[cfg(test)]
mod tests;
