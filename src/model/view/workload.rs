use super::{Condition, Pod, PodSpec};
use crate::model::{ClusterState, Json, Kind, Object, Time};

/// A Deployment, a StatefulSet or a DaemonSet.
#[derive(Clone, Copy, Debug)]
pub struct Workload<'a>(pub &'a Object);

impl<'a> Workload<'a> {
    /// The kinds that controllers are deployed as.
    pub const KINDS: [Kind; 2] = [Kind::Deployment, Kind::StatefulSet];

    pub fn within(
        state: &'a ClusterState,
        namespace: &str,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let of_each_kind = Self::KINDS.map(|kind| state.within(&kind, namespace));
        of_each_kind.into_iter().flatten().map(Self)
    }

    /// Of every kind, and in every namespace that has been read.
    pub fn all(state: &'a ClusterState) -> impl Iterator<Item = Self> {
        let kinds = Self::KINDS.into_iter().chain([Kind::DaemonSet]);
        kinds.flat_map(|kind| state.all(&kind)).map(Self)
    }

    pub fn wanted(self) -> i64 {
        if self.0.id.kind == Kind::DaemonSet {
            self.0.int("status.desiredNumberScheduled").unwrap_or(0)
        } else {
            self.0.int("spec.replicas").unwrap_or(1)
        }
    }

    pub fn available(self) -> i64 {
        let count = |name| self.0.at("status").int(name);
        let replicas = count("availableReplicas").or(count("readyReplicas"));
        let daemons = || count("numberAvailable").or(count("numberReady"));
        replicas.or_else(daemons).unwrap_or(0)
    }

    /// Whether it has never been rolled out again, and so has nothing to go back to.
    pub fn is_at_first_revision(self) -> bool {
        let is_first = |key| self.0.annotation(key) == Some("1");
        is_first("deployment.kubernetes.io/revision")
            || is_first("deprecated.daemonset.template.generation")
    }

    /// False for a manifest that no controller has seen.
    pub fn has_status(self) -> bool {
        !self.0.at("status").is_null()
    }

    /// Whether pods are missing or unavailable, a rollout's new ones among them.
    pub fn is_short(self) -> bool {
        let unavailable = self.0.int("status.unavailableReplicas").unwrap_or(0);
        self.has_status() && (self.available() < self.wanted() || unavailable > 0)
    }

    /// When its latest rollout last moved.
    pub fn rolled_out(self) -> Option<Time> {
        let Condition(progressing) = self.0.condition_if_true("Progressing")?;
        progressing.time("lastUpdateTime")
    }

    pub fn replica_failure(self) -> Option<Condition<'a>> {
        self.0.condition_if_true("ReplicaFailure")
    }

    pub fn template(self) -> PodSpec<'a> {
        PodSpec(self.0.at("spec.template.spec"))
    }

    pub fn selects(self, pod: Pod<'_>) -> bool {
        pod.is_selected_by(self.0)
    }

    pub fn is_down(self) -> bool {
        self.available() == 0
    }

    pub fn down_since(self) -> Option<Time> {
        self.0.condition_if_false("Available")?.since()
    }

    pub fn replicas(self) -> String {
        let (available, wanted) = (self.available(), self.wanted());
        format!("{available} of {wanted} replicas available")
    }

    pub fn service_account(self) -> &'a str {
        self.template().service_account()
    }

    pub fn images(self) -> impl Iterator<Item = &'a str> {
        self.template().images()
    }

    pub fn pods(self, state: &'a ClusterState) -> impl Iterator<Item = Pod<'a>> {
        let nearby = state.within(&Kind::Pod, self.0.namespace()).map(Pod);
        nearby.filter(move |pod| self.selects(*pod) && !pod.has_ended())
    }

    pub fn is_behind(self, service: &Object) -> bool {
        let labels = self.0.at("spec.template.metadata.labels");
        let mut selector = service.entries("spec.selector").peekable();
        selector.peek().is_some() && selector.all(|(key, value)| labels[key] == *value)
    }
}
