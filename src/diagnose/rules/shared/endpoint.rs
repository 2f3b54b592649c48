//! Comparing the endpoint with the API servers behind it.

use crate::diagnose::rules::prelude::*;

pub fn fault_of(probe: &Probe) -> Option<FailureKind> {
    probe.outcome.failure().map(|failure| failure.fault)
}

/// A connectivity check's `Reachable`, if it has been false for more than a restart.
pub fn unreachable<'a>(cluster: &Cluster<'_>, check: &'a Object) -> Option<Condition<'a>> {
    let reachable = check.condition("Reachable")?;
    (reachable.is_false() && cluster.has_lasted(reachable.since(), BLIP)).then_some(reachable)
}

pub fn connectivity_checks(cluster: &Cluster<'_>) -> Command {
    let list = "get podnetworkconnectivitychecks -n openshift-network-diagnostics -o yaml";
    Shell(cluster).kubectl(list, &[], "The cluster's own probes.")
}
