//! What finds the faults of the catalogue: a detector for each common shape, and a rule for each that takes reasoning.

mod detectors {
    pub mod accused;
    pub mod condition;
    pub mod log;
    pub mod workload;
}
mod left_over;
mod prelude;
mod process;
mod shared;
#[cfg(test)]
mod tests;

mod apiserver {
    pub mod component_failing;
    pub mod down;
    pub mod no_leader;
    pub mod oom_killed;
    pub mod restarting;
    pub mod unclean_restart;
    pub mod unready;
}
mod apiservice {
    pub mod recreated;
    pub mod unavailable;
}
mod certificate {
    pub mod client_expired;
    pub mod csr_pending;
    pub mod expired;
    pub mod expiring;
    pub mod kubelet_expired;
    pub mod not_accepted;
    pub mod renewal_failing;
    pub mod rotation_overdue;
    pub mod serving_invalid;
    pub mod tokens_rejected;
}
mod client {
    pub mod clock_skew;
    pub mod credentials_rejected;
    pub mod rights_missing;
}
mod config {
    pub mod admission_refuses;
    pub mod pods_refused;
    pub mod rejected;
    pub mod right_missing;
    pub mod unschedulable;
    pub mod unsupported_override;
}
mod controller {
    pub mod forbidden;
    pub mod lease_stale;
    pub mod stalled;
}
mod crd {
    pub mod non_structural;
    pub mod not_established;
    pub mod stored_version_unserved;
    pub mod terminating;
}
mod endpoint {
    pub mod failing_inside;
    pub mod ignores_readyz;
    pub mod peer_port_blocked;
    pub mod probe;
    pub mod unreachable_inside;
    pub mod unready_in_pool;
}
mod etcd {
    pub mod member_refused;
    pub mod member_unhealthy;
    pub mod no_majority;
    pub mod quorum_lost;
    pub mod quota_exceeded;
    pub mod slow_disk;
    pub mod slow_requests;
}
/// Cross-checks of what a machine has on its disk.
mod files {
    pub mod cgroup_drivers_differ;
    pub mod clock_off;
    pub mod dependency_failed;
    pub mod etcd_address_wrong;
    pub mod file_expired;
    pub mod manifest_duplicate;
    pub mod manifest_invalid;
    pub mod manifest_missing;
    pub mod mount_missing;
    pub mod name_changed;
    pub mod other_authority;
    pub mod other_names;
    pub mod out_of_reach;
    pub mod probe_wrong;
    pub mod runtime_unusable;
    pub mod service_stopped;
    pub mod unreachable_from_master;
}
mod image {
    pub mod pull_failing;
}
mod network {
    pub mod kubelet_unreachable;
    pub mod path_blocked;
    pub mod plugin_failing;
    pub mod pods_unreachable;
    pub mod policy_blocks;
}
mod node {
    pub mod clock_drift;
    pub mod no_room;
    pub mod not_ready;
    pub mod pressure;
    pub mod restarting;
}
mod operator {
    pub mod degraded;
    pub mod down;
    pub mod unavailable;
    pub mod unmanaged;
}
mod overload {
    pub mod client;
    pub mod requests;
    pub mod starved;
}
mod resource {
    pub mod degraded;
    pub mod namespace_stuck;
    pub mod not_reconciled;
    pub mod ordered_early;
    pub mod stuck_deleting;
}
mod revision {
    pub mod blocked;
    pub mod fallback;
    pub mod installer_failing;
    pub mod installer_pending;
    pub mod static_pod_missing;
    pub mod stuck;
}
mod upgrade {
    pub mod drain_blocked;
    pub mod installing;
    pub mod pool_degraded;
    pub mod pool_paused;
    pub mod stalled;
    pub mod version_skew;
}
mod webhook {
    pub mod ca_expired;
    pub mod conversion_failing;
    pub mod denies;
    pub mod slow;
    pub mod unreachable;
}

use std::cell::LazyCell;

pub(super) use self::left_over::check as left_over;
use self::prelude::*;

/// A rule, by what it is asked about.
pub(super) enum Check {
    /// The whole cluster, in which it finds at most one fault.
    One(fn(&Cluster<'_>) -> Option<Finding>),
    Many(fn(&Cluster<'_>) -> Vec<Finding>),
    Machine(fn(&Host<'_>) -> Option<Finding>),
    /// Each of the four static pods.
    Operand(fn(&Cluster<'_>, &'static Operand) -> Option<Finding>),
    Operator(fn(&Cluster<'_>, &Operator<'_>) -> Option<Finding>),
    Crd(fn(&Cluster<'_>, Crd<'_>) -> Option<Finding>),
    Controller(for<'a> fn(&Cluster<'a>, &Extension<'a>, &Controller<'_>) -> Option<Finding>),
    /// Each part that a witness complains of.
    Accused(fn(&Cluster<'_>, &Accusation<'_>) -> Option<Finding>),
}

pub(super) fn run(checks: &[Check], cluster: &Cluster<'_>) -> Vec<Finding> {
    let accused = LazyCell::new(|| accusations(cluster, |_, _| true));
    let mut all = Vec::new();
    for check in checks {
        match check {
            Check::One(check) => all.extend(check(cluster)),
            Check::Many(check) => all.extend(check(cluster)),
            Check::Machine(check) => all.extend(on_each_machine(cluster, check)),
            Check::Operand(check) => {
                all.extend(Operand::ALL.iter().filter_map(|one| check(cluster, one)))
            }
            Check::Operator(check) => {
                let operators = cluster.operators().iter();
                all.extend(operators.filter_map(|operator| check(cluster, operator)));
            }
            Check::Crd(check) => {
                let crds = cluster.unquiet_crds();
                all.extend(crds.filter_map(|crd| check(cluster, Crd(crd))));
            }
            Check::Controller(check) => {
                for (extension, controller) in cluster.controllers() {
                    all.extend(check(cluster, extension, controller));
                }
            }
            Check::Accused(check) => {
                all.extend(accused.iter().filter_map(|one| check(cluster, one)))
            }
        }
    }
    all
}

pub(super) const CHECKS: &[Check] = &[
    Check::Many(detectors::condition::check),
    Check::Many(detectors::log::check),
    Check::Many(detectors::workload::check),
    Check::Many(process::check),
    Check::Machine(process::disk_full::measure),
    Check::Many(process::disk_failing::measure),
    Check::Machine(files::clock_off::check),
    Check::Machine(files::mount_missing::check),
    Check::Machine(files::service_stopped::check),
    Check::Machine(files::name_changed::check),
    Check::Many(files::manifest_invalid::check),
    Check::Machine(files::manifest_missing::check),
    Check::Machine(files::runtime_unusable::check),
    Check::Machine(files::file_expired::check),
    Check::Machine(files::other_authority::check),
    Check::Machine(files::other_names::check),
    Check::Many(etcd::member_refused::check),
    Check::Machine(files::dependency_failed::check),
    Check::Many(etcd::no_majority::check),
    Check::Many(endpoint::peer_port_blocked::check),
    Check::Machine(files::etcd_address_wrong::check),
    Check::Machine(files::out_of_reach::check),
    Check::Machine(files::cgroup_drivers_differ::check),
    Check::Machine(files::probe_wrong::check),
    Check::Many(files::manifest_duplicate::check),
    Check::Machine(files::unreachable_from_master::check),
    Check::Many(node::not_ready::check),
    Check::Many(node::restarting::check),
    Check::Many(node::pressure::check),
    Check::One(node::clock_drift::check),
    Check::One(etcd::quota_exceeded::check),
    Check::One(etcd::quorum_lost::check),
    Check::One(etcd::slow_disk::check),
    Check::Many(etcd::member_unhealthy::check),
    Check::One(etcd::slow_requests::check),
    Check::One(certificate::expired::check),
    Check::One(certificate::rotation_overdue::check),
    Check::One(certificate::serving_invalid::check),
    Check::Many(certificate::expiring::check),
    Check::Many(certificate::renewal_failing::check),
    Check::Operand(certificate::client_expired::check),
    Check::One(certificate::csr_pending::check),
    Check::Operand(config::unsupported_override::check),
    Check::Many(config::rejected::check),
    Check::Many(config::pods_refused::check),
    Check::One(overload::client::check),
    Check::One(overload::requests::check),
    Check::Many(apiserver::oom_killed::check),
    Check::Many(apiserver::down::check),
    Check::Many(apiserver::unready::check),
    Check::Many(apiserver::restarting::check),
    Check::Many(apiserver::component_failing::check),
    Check::Operand(apiserver::no_leader::check),
    Check::Many(apiserver::unclean_restart::check),
    Check::One(endpoint::probe::check),
    Check::One(endpoint::unready_in_pool::check),
    Check::One(endpoint::unreachable_inside::check),
    Check::One(endpoint::ignores_readyz::check),
    Check::Many(image::pull_failing::check),
    Check::One(network::plugin_failing::check),
    Check::One(network::pods_unreachable::check),
    Check::Many(webhook::ca_expired::check),
    Check::Many(webhook::unreachable::check),
    Check::Crd(webhook::conversion_failing::check),
    Check::One(webhook::slow::check),
    Check::Many(apiservice::unavailable::check),
    Check::One(apiservice::recreated::check),
    Check::Operand(revision::installer_failing::check),
    Check::Operand(revision::installer_pending::check),
    Check::Many(revision::static_pod_missing::check),
    Check::Many(revision::fallback::check),
    Check::Operand(revision::blocked::check),
    Check::Operand(revision::stuck::check),
    Check::Operator(operator::unmanaged::check),
    Check::One(operator::unmanaged::overridden),
    Check::Operand(operator::down::check),
    Check::One(upgrade::drain_blocked::check),
    Check::One(upgrade::installing::check),
    Check::One(upgrade::pool_degraded::check),
    Check::Many(upgrade::pool_paused::check),
    Check::One(upgrade::version_skew::check),
    Check::Operator(operator::unavailable::check),
    Check::Operator(operator::degraded::check),
    Check::One(upgrade::stalled::check),
    Check::Crd(crd::not_established::check),
    Check::Crd(crd::non_structural::check),
    Check::Crd(crd::stored_version_unserved::check),
    Check::Crd(crd::terminating::check),
    Check::Controller(controller::forbidden::check),
    Check::Controller(controller::lease_stale::check),
    Check::Many(resource::ordered_early::check),
    Check::Many(resource::stuck_deleting::check),
    Check::Many(resource::degraded::check),
    Check::Many(resource::not_reconciled::check),
    Check::One(resource::namespace_stuck::check),
    Check::One(client::credentials_rejected::check),
    Check::One(client::rights_missing::check),
    Check::One(client::clock_skew::check),
];

/// These find only what could explain an alarm, so a healthy cluster is spared them.
pub(super) const SUSPECTS: &[Check] = &[
    Check::Many(detectors::accused::check),
    Check::Controller(controller::stalled::check),
    Check::Accused(node::no_room::check),
    Check::One(certificate::kubelet_expired::check),
    Check::Accused(certificate::not_accepted::check),
    Check::Accused(certificate::tokens_rejected::check),
    Check::Accused(config::admission_refuses::check),
    Check::Accused(config::unschedulable::check),
    Check::Accused(config::right_missing::check),
    Check::One(overload::starved::check),
    Check::Many(endpoint::failing_inside::check),
    Check::Many(network::policy_blocks::check),
    Check::One(network::path_blocked::check),
    Check::One(network::kubelet_unreachable::check),
    Check::Many(webhook::denies::check),
];
