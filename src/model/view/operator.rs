//! What OpenShift's operators say of themselves, beyond their conditions.

use serde_json::Value;

use crate::model::{Json, Object, Time};

/// The resource of a static pod's operator, such as `KubeAPIServer`.
#[derive(Clone, Copy, Debug)]
pub struct OperatorResource<'a>(pub &'a Object);

/// One entry of its `status.nodeStatuses`.
pub struct NodeStatus<'a> {
    pub node: &'a str,
    pub current: i64,
    pub target: Option<i64>,
    pub last_failed: Option<i64>,
    pub last_failed_reason: &'a str,
    pub last_failed_count: i64,
    pub last_failed_at: Option<Time>,
    pub last_error: Option<&'a str>,
}

impl<'a> OperatorResource<'a> {
    pub fn latest_revision(self) -> Option<i64> {
        self.0.int("status.latestAvailableRevision")
    }

    pub fn node_statuses(self) -> impl Iterator<Item = NodeStatus<'a>> {
        let statuses = self.0.items("status.nodeStatuses").iter();
        statuses.map(|status| NodeStatus {
            node: status.text("nodeName"),
            current: status.int("currentRevision").unwrap_or(0),
            target: status.int("targetRevision"),
            last_failed: status.int("lastFailedRevision"),
            last_failed_reason: status.text("lastFailedReason"),
            last_failed_count: status.int("lastFailedCount").unwrap_or(1),
            last_failed_at: status.time("lastFailedTime"),
            last_error: status.texts("lastFailedRevisionErrors").last(),
        })
    }

    pub fn is_unmanaged(self) -> bool {
        self.0.text("spec.managementState") == "Unmanaged"
    }

    pub fn unsupported_overrides(self) -> Option<&'a Value> {
        let overrides = self.0.at("spec.unsupportedConfigOverrides");
        overrides.entries("").next().map(|_| overrides)
    }
}

/// One of the versions that a ClusterOperator reports, such as `operator`.
pub fn reported_version<'a>(operator: &'a Object, of: &str) -> Option<&'a str> {
    let entry = operator.item_with("status.versions", "name", of)?;
    Some(entry.text("version"))
}

/// Why a revision was made, from its `revision-status` ConfigMap.
pub fn revision_reason(status: &Object) -> &str {
    status.text("data.reason")
}

/// The `host:port` that a PodNetworkConnectivityCheck dials.
pub fn checked_endpoint(check: &Object) -> &str {
    check.text("spec.targetEndpoint")
}

/// One user's requests through one API server, in an APIRequestCount's current hour.
pub struct UserRequests<'a> {
    pub user: &'a str,
    pub user_agent: &'a str,
    pub count: u64,
}

pub fn requests_this_hour(count: &Object) -> impl Iterator<Item = UserRequests<'_>> {
    let entries = count.items_in("status.currentHour.byNode", "byUser");
    entries.map(|entry| UserRequests {
        user: entry.text("username"),
        user_agent: entry.text("userAgent"),
        // Capped, so that no sum of them overflows.
        count: entry.int("requestCount").unwrap_or(0).clamp(0, 1 << 40) as u64,
    })
}
