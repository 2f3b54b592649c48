//! The limits that the vitals are measured against.

use super::{Node, Pod};
use crate::model::{Json, Object, parse_quantity};

/// How much of `cpu` or `memory` a node offers to pods.
pub fn allocatable(node: Node<'_>, resource: &str) -> Option<f64> {
    parse_quantity(node.0.at("status.allocatable").text(resource)).filter(|amount| *amount > 0.0)
}

/// From OpenShift's `Etcd` resource.
pub fn etcd_quota_gib(etcd: &Object) -> Option<i64> {
    etcd.int("spec.backendQuotaGiB")
}

/// The value of `--quota-backend-bytes` in an etcd pod. Zero asks for the default.
pub fn etcd_quota_flag(pod: Pod<'_>) -> Option<f64> {
    let bytes = pod.spec().flag("quota-backend-bytes")?.parse().ok()?;
    (bytes > 0.0).then_some(bytes)
}
