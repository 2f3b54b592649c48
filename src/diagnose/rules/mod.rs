//! The rules: one a file, with its explanation, its advice and its tests.

pub(super) mod links;
mod prelude;
mod shared;

mod apiserver {
    pub mod component_failing;
    pub mod crash_loop;
    pub mod down;
    pub mod kms_down;
    pub mod kms_failing;
    pub mod no_leader;
    pub mod oom_killed;
    pub mod restarting;
    pub mod unclean_restart;
    pub mod unready;
}
mod apiservice {
    pub mod backend_down;
    pub mod recreated;
    pub mod unavailable;
}
mod certificate {
    pub mod aggregation_distrusted;
    pub mod client_expired;
    pub mod csr_pending;
    pub mod expired;
    pub mod expiring;
    pub mod kubelet_expired;
    pub mod not_accepted;
    pub mod rejected;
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
    pub mod cloud_credentials;
    pub mod invalid_flag;
    pub mod object_missing;
    pub mod pods_refused;
    pub mod proxy_failing;
    pub mod rejected;
    pub mod right_missing;
    pub mod secrets_unreadable;
    pub mod unschedulable;
    pub mod unsupported_override;
}
mod controller {
    pub mod add_on_down;
    pub mod forbidden;
    pub mod lease_stale;
    pub mod nodes_uninitialized;
    pub mod unavailable;
}
mod crd {
    pub mod non_structural;
    pub mod not_established;
    pub mod stored_version_unserved;
    pub mod terminating;
}
mod endpoint {
    pub mod balancer_down;
    pub mod dns_failed;
    pub mod failing_inside;
    pub mod holder_down;
    pub mod ignores_readyz;
    pub mod outside_host;
    pub mod port_blocked;
    pub mod routes_unreachable;
    pub mod tls_intercepted;
    pub mod unreachable;
    pub mod unreachable_inside;
    pub mod unready_in_pool;
    pub mod wrong_address;
}
mod etcd {
    pub mod data_corrupt;
    pub mod leader_changes;
    pub mod maintenance_failing;
    pub mod member_unhealthy;
    pub mod member_unreachable;
    pub mod pod_down;
    pub mod quorum_lost;
    pub mod quota_exceeded;
    pub mod slow_disk;
    pub mod slow_requests;
}
mod image {
    pub mod pull_failing;
    pub mod registry_refuses;
}
/// What a machine's own evidence shows. Their ids are of the area in which the fault lies.
mod machine {
    mod findings;
    mod prelude;
    mod renewal;

    pub mod address_gone;
    pub mod apiserver_not_running;
    pub mod balancer_not_running;
    pub mod bootstrap_mismatch;
    pub mod cannot_decrypt;
    pub mod cgroup_drivers_differ;
    pub mod cgroups_unusable;
    pub mod clock_off;
    pub mod data_unusable;
    pub mod dependency_failed;
    pub mod disk_failing;
    pub mod disk_full;
    pub mod disk_too_slow;
    pub mod etcd_address_wrong;
    pub mod etcd_not_running;
    pub mod file_expired;
    pub mod file_expiring;
    pub mod file_missing;
    pub mod file_unusable;
    pub mod kernel_unfit;
    pub mod manifest_duplicate;
    pub mod manifest_invalid;
    pub mod manifest_missing;
    pub mod member_refused;
    pub mod missing_on_master;
    pub mod mount_missing;
    pub mod name_changed;
    pub mod no_majority;
    pub mod other_authority;
    pub mod other_names;
    pub mod out_of_memory;
    pub mod out_of_reach;
    pub mod path_not_mounted;
    pub mod port_taken;
    pub mod probe_wrong;
    pub mod program_missing;
    pub mod requirement_unmet;
    pub mod runtime_unusable;
    pub mod service_down;
    pub mod service_stopped;
    pub mod setting_refused;
    pub mod space_alarm;
    pub mod swap_on;
    pub mod unreachable_from_master;
}
mod network {
    pub mod component_down;
    pub mod dns_failing;
    pub mod kubelet_unreachable;
    pub mod path_blocked;
    pub mod plugin_failing;
    pub mod pods_unreachable;
    pub mod policy_blocks;
    pub mod resolver_failing;
    pub mod services_unreachable;
    pub mod tunnel_down;
}
mod node {
    pub mod clock_drift;
    pub mod clock_wrong;
    pub mod no_room;
    pub mod not_ready;
    pub mod pressure;
    pub mod restarting;
}
mod operator {
    pub mod degraded;
    pub mod down;
    pub mod operand_down;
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
    pub mod pool_degraded;
    pub mod pool_paused;
    pub mod release_rejected;
    pub mod stalled;
    pub mod version_skew;
}
mod webhook {
    pub mod backend_down;
    pub mod ca_expired;
    pub mod conversion_failing;
    pub mod denies;
    pub mod slow;
    pub mod unreachable;
}

pub use super::finding::Rule;

/// From the foundations up: of two equally bad roots, the earlier one here comes first.
pub static ALL: &[&Rule] = &[
    &machine::clock_off::RULE,
    &machine::mount_missing::RULE,
    &machine::disk_full::RULE,
    &machine::disk_failing::RULE,
    &machine::swap_on::RULE,
    &machine::cgroups_unusable::RULE,
    &machine::requirement_unmet::RULE,
    &machine::kernel_unfit::RULE,
    &machine::out_of_memory::RULE,
    &machine::address_gone::RULE,
    &machine::port_taken::RULE,
    &machine::service_stopped::RULE,
    &machine::program_missing::RULE,
    &machine::name_changed::RULE,
    &machine::manifest_invalid::RULE,
    &machine::manifest_missing::RULE,
    &machine::path_not_mounted::RULE,
    &machine::file_missing::RULE,
    &machine::runtime_unusable::RULE,
    &machine::bootstrap_mismatch::RULE,
    &machine::file_unusable::RULE,
    &machine::setting_refused::RULE,
    &machine::cannot_decrypt::RULE,
    &machine::missing_on_master::RULE,
    &machine::file_expired::RULE,
    &machine::file_expiring::RULE,
    &machine::other_authority::RULE,
    &machine::other_names::RULE,
    &machine::member_refused::RULE,
    &machine::data_unusable::RULE,
    &machine::space_alarm::RULE,
    &machine::disk_too_slow::RULE,
    &machine::dependency_failed::RULE,
    &machine::no_majority::RULE,
    &machine::etcd_address_wrong::RULE,
    &machine::out_of_reach::RULE,
    &machine::cgroup_drivers_differ::RULE,
    &machine::probe_wrong::RULE,
    &machine::manifest_duplicate::RULE,
    &machine::unreachable_from_master::RULE,
    &machine::service_down::RULE,
    &machine::etcd_not_running::RULE,
    &machine::apiserver_not_running::RULE,
    &machine::balancer_not_running::RULE,
    &node::not_ready::RULE,
    &node::restarting::RULE,
    &node::pressure::RULE,
    &node::clock_drift::RULE,
    &node::clock_wrong::RULE,
    &node::no_room::RULE,
    &etcd::quota_exceeded::RULE,
    &etcd::quorum_lost::RULE,
    &etcd::data_corrupt::RULE,
    &etcd::slow_disk::RULE,
    &etcd::member_unhealthy::RULE,
    &etcd::pod_down::RULE,
    &etcd::member_unreachable::RULE,
    &etcd::leader_changes::RULE,
    &etcd::slow_requests::RULE,
    &etcd::maintenance_failing::RULE,
    &certificate::expired::RULE,
    &certificate::rotation_overdue::RULE,
    &certificate::serving_invalid::RULE,
    &certificate::expiring::RULE,
    &certificate::renewal_failing::RULE,
    &certificate::client_expired::RULE,
    &certificate::rejected::RULE,
    &certificate::csr_pending::RULE,
    &certificate::kubelet_expired::RULE,
    &certificate::not_accepted::RULE,
    &certificate::tokens_rejected::RULE,
    &certificate::aggregation_distrusted::RULE,
    &config::unsupported_override::RULE,
    &config::invalid_flag::RULE,
    &config::rejected::RULE,
    &config::admission_refuses::RULE,
    &config::pods_refused::RULE,
    &config::unschedulable::RULE,
    &config::object_missing::RULE,
    &config::secrets_unreadable::RULE,
    &config::right_missing::RULE,
    &config::proxy_failing::RULE,
    &config::cloud_credentials::RULE,
    &overload::client::RULE,
    &overload::starved::RULE,
    &overload::requests::RULE,
    &apiserver::kms_down::RULE,
    &apiserver::kms_failing::RULE,
    &apiserver::oom_killed::RULE,
    &apiserver::crash_loop::RULE,
    &apiserver::down::RULE,
    &apiserver::unready::RULE,
    &apiserver::restarting::RULE,
    &apiserver::component_failing::RULE,
    &apiserver::no_leader::RULE,
    &apiserver::unclean_restart::RULE,
    &endpoint::holder_down::RULE,
    &endpoint::dns_failed::RULE,
    &endpoint::wrong_address::RULE,
    &endpoint::tls_intercepted::RULE,
    &endpoint::port_blocked::RULE,
    &endpoint::balancer_down::RULE,
    &endpoint::unreachable::RULE,
    &endpoint::unready_in_pool::RULE,
    &endpoint::unreachable_inside::RULE,
    &endpoint::failing_inside::RULE,
    &endpoint::ignores_readyz::RULE,
    &endpoint::outside_host::RULE,
    &endpoint::routes_unreachable::RULE,
    &image::pull_failing::RULE,
    &image::registry_refuses::RULE,
    &network::component_down::RULE,
    &network::plugin_failing::RULE,
    &network::pods_unreachable::RULE,
    &network::policy_blocks::RULE,
    &network::tunnel_down::RULE,
    &network::resolver_failing::RULE,
    &network::dns_failing::RULE,
    &network::services_unreachable::RULE,
    &network::path_blocked::RULE,
    &network::kubelet_unreachable::RULE,
    &webhook::ca_expired::RULE,
    &webhook::backend_down::RULE,
    &webhook::unreachable::RULE,
    &webhook::conversion_failing::RULE,
    &webhook::slow::RULE,
    &webhook::denies::RULE,
    &apiservice::backend_down::RULE,
    &apiservice::unavailable::RULE,
    &apiservice::recreated::RULE,
    &revision::installer_failing::RULE,
    &revision::installer_pending::RULE,
    &revision::static_pod_missing::RULE,
    &revision::fallback::RULE,
    &revision::blocked::RULE,
    &revision::stuck::RULE,
    &operator::unmanaged::RULE,
    &operator::down::RULE,
    &operator::operand_down::RULE,
    &upgrade::drain_blocked::RULE,
    &upgrade::pool_degraded::RULE,
    &upgrade::pool_paused::RULE,
    &upgrade::release_rejected::RULE,
    &upgrade::version_skew::RULE,
    &operator::unavailable::RULE,
    &operator::degraded::RULE,
    &upgrade::stalled::RULE,
    &crd::not_established::RULE,
    &crd::non_structural::RULE,
    &crd::stored_version_unserved::RULE,
    &crd::terminating::RULE,
    &controller::forbidden::RULE,
    &controller::unavailable::RULE,
    &controller::lease_stale::RULE,
    &controller::add_on_down::RULE,
    &controller::nodes_uninitialized::RULE,
    &resource::ordered_early::RULE,
    &resource::stuck_deleting::RULE,
    &resource::degraded::RULE,
    &resource::not_reconciled::RULE,
    &resource::namespace_stuck::RULE,
    &client::credentials_rejected::RULE,
    &client::rights_missing::RULE,
    &client::clock_skew::RULE,
];

impl Rule {
    pub fn find(id: &str) -> Option<&'static Self> {
        ALL.iter().copied().find(|rule| rule.id == id)
    }
}
