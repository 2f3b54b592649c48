//! Comparing the endpoint with the API servers behind it.

use crate::diagnose::rules::prelude::*;

pub fn fault_of(probe: &Probe) -> Option<FailureKind> {
    probe.outcome.failure().map(|failure| failure.fault)
}

/// A connectivity check's `Reachable`, if it has been false for more than a restart.
pub fn unreachable<'a>(cluster: &Cluster<'_>, check: &'a Object) -> Option<Condition<'a>> {
    check
        .condition("Reachable")
        .filter(|reachable| reachable.is_false() && cluster.has_lasted(reachable.since(), BLIP))
}

pub fn connectivity_checks(cluster: &Cluster<'_>) -> Command {
    Shell(cluster).kubectl(
        "get podnetworkconnectivitychecks -n openshift-network-diagnostics -o yaml",
        &[],
        "The cluster's own probes.",
    )
}
