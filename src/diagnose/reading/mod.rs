//! What is read from a live cluster, how often, and when enough has been read to give a verdict.
//!
//! `standing` is what is always read, and `follow_up` and `platform` add what the diagnosis so far calls for. Each
//! scope gets a priority and an interval from `model::wants`. `readiness` says how far down the priorities reading
//! may go, and when a verdict may be given.

pub mod follow_up;
mod platform;
pub mod readiness;
pub mod standing;

use crate::{
    diagnose::{Cluster, Finding, servers},
    model::{Kind, wants::Wants},
};

pub fn wants(cluster: &Cluster<'_>, findings: &[Finding]) -> Wants {
    let mut wants = Wants::default();
    for (scope, want) in standing::scopes(cluster) {
        wants.add([scope], want);
    }
    follow_up::add(&mut wants, cluster, findings);
    platform::add(&mut wants, cluster, findings);
    follow_up::add_for_findings(&mut wants, findings);
    wants.backends = servers::discover(cluster);
    wants.monitoring = cluster
        .state
        .find(&Kind::ClusterOperator, "", "monitoring")
        .is_some();
    wants.admitted = readiness::admitted(cluster, findings, &wants);
    wants
}
