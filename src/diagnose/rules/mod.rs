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
    pub mod file_expiring;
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

pub(super) use self::left_over::check as left_over;
use self::shared::machines::on_each_machine;
use super::{facts::cluster::Cluster, finding::Finding};

type Check = fn(&Cluster<'_>) -> Vec<Finding>;

pub(super) const CHECKS: &[Check] = &[
    detectors::condition::check,
    detectors::log::check,
    detectors::workload::check,
    process::check,
    |cluster| on_each_machine(cluster, process::disk_full::measure),
    |cluster| {
        on_each_machine(cluster, |host| {
            process::disk_failing::measure(cluster, host)
        })
    },
    |cluster| on_each_machine(cluster, files::clock_off::check),
    |cluster| on_each_machine(cluster, files::mount_missing::check),
    |cluster| on_each_machine(cluster, files::service_stopped::check),
    |cluster| on_each_machine(cluster, files::name_changed::check),
    |cluster| on_each_machine(cluster, files::manifest_invalid::check),
    |cluster| on_each_machine(cluster, files::manifest_missing::check),
    |cluster| on_each_machine(cluster, files::runtime_unusable::check),
    |cluster| on_each_machine(cluster, files::file_expired::check),
    files::file_expiring::check,
    |cluster| on_each_machine(cluster, files::other_authority::check),
    |cluster| on_each_machine(cluster, files::other_names::check),
    etcd::member_refused::check,
    |cluster| on_each_machine(cluster, files::dependency_failed::check),
    |cluster| on_each_machine(cluster, |host| etcd::no_majority::check(cluster, host)),
    endpoint::peer_port_blocked::check,
    |cluster| on_each_machine(cluster, files::etcd_address_wrong::check),
    |cluster| on_each_machine(cluster, files::out_of_reach::check),
    |cluster| on_each_machine(cluster, files::cgroup_drivers_differ::check),
    |cluster| on_each_machine(cluster, files::probe_wrong::check),
    |cluster| on_each_machine(cluster, files::manifest_duplicate::check),
    |cluster| on_each_machine(cluster, files::unreachable_from_master::check),
    node::not_ready::check,
    node::restarting::check,
    node::pressure::check,
    node::clock_drift::check,
    etcd::quota_exceeded::check,
    etcd::quorum_lost::check,
    etcd::slow_disk::check,
    etcd::member_unhealthy::check,
    etcd::slow_requests::check,
    certificate::expired::check,
    certificate::rotation_overdue::check,
    certificate::serving_invalid::check,
    certificate::expiring::check,
    certificate::renewal_failing::check,
    certificate::client_expired::check,
    certificate::csr_pending::check,
    config::unsupported_override::check,
    config::rejected::check,
    config::pods_refused::check,
    overload::client::check,
    overload::requests::check,
    apiserver::oom_killed::check,
    apiserver::down::check,
    apiserver::unready::check,
    apiserver::restarting::check,
    apiserver::component_failing::check,
    apiserver::no_leader::check,
    apiserver::unclean_restart::check,
    endpoint::probe::check,
    endpoint::unready_in_pool::check,
    endpoint::unreachable_inside::check,
    endpoint::ignores_readyz::check,
    image::pull_failing::check,
    network::plugin_failing::check,
    network::pods_unreachable::check,
    webhook::ca_expired::check,
    webhook::unreachable::check,
    webhook::conversion_failing::check,
    webhook::slow::check,
    apiservice::unavailable::check,
    apiservice::recreated::check,
    revision::installer_failing::check,
    revision::installer_pending::check,
    revision::static_pod_missing::check,
    revision::fallback::check,
    revision::blocked::check,
    revision::stuck::check,
    operator::unmanaged::check,
    operator::down::check,
    upgrade::drain_blocked::check,
    upgrade::installing::check,
    upgrade::pool_degraded::check,
    upgrade::pool_paused::check,
    upgrade::version_skew::check,
    operator::unavailable::check,
    operator::degraded::check,
    upgrade::stalled::check,
    crd::not_established::check,
    crd::non_structural::check,
    crd::stored_version_unserved::check,
    crd::terminating::check,
    controller::forbidden::check,
    controller::lease_stale::check,
    resource::ordered_early::check,
    resource::stuck_deleting::check,
    resource::degraded::check,
    resource::not_reconciled::check,
    resource::namespace_stuck::check,
    client::credentials_rejected::check,
    client::rights_missing::check,
    client::clock_skew::check,
];

/// These find only what could explain an alarm, so a healthy cluster is spared them.
pub(super) const SUSPECTS: &[Check] = &[
    detectors::accused::check,
    controller::stalled::check,
    node::no_room::check,
    certificate::kubelet_expired::check,
    certificate::not_accepted::check,
    certificate::tokens_rejected::check,
    config::admission_refuses::check,
    config::unschedulable::check,
    config::right_missing::check,
    overload::starved::check,
    endpoint::failing_inside::check,
    network::policy_blocks::check,
    network::path_blocked::check,
    network::kubelet_unreachable::check,
    webhook::denies::check,
];
