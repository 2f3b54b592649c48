use std::net::IpAddr;

use serde_json::Value;

use super::{Condition, PodSpec};

use crate::model::{Json, Kind, Object, ObjectId, Span, Time, log::LogId};

const INIT: &str = "status.initContainerStatuses";
const REGULAR: &str = "status.containerStatuses";

#[derive(Clone, Copy, Debug)]
pub struct Pod<'a>(pub &'a Object);

/// A container's status.
#[derive(Clone, Copy, Debug)]
pub struct Container<'a>(&'a Value);

impl<'a> Pod<'a> {
    pub fn name(self) -> &'a str {
        self.0.name()
    }

    /// For a pod that must have one: a static pod, or one that has run. Any other is asked `scheduled_to`.
    pub fn node(self) -> &'a str {
        self.0.text("spec.nodeName")
    }

    /// The condition is what counts: on a dead node, the phase and the containers' `ready` stay frozen.
    pub fn not_ready(self) -> Option<Condition<'a>> {
        self.0.condition_unless_true("Ready")
    }

    pub fn is_ready(self) -> bool {
        self.0.condition_if_true("Ready").is_some()
    }

    pub fn has_ended(self) -> bool {
        matches!(self.0.text("status.phase"), "Succeeded" | "Failed")
    }

    pub fn is_running(self) -> bool {
        self.0.text("status.phase") == "Running"
    }

    pub fn has_failed(self) -> bool {
        self.0.text("status.phase") == "Failed"
    }

    pub fn is_pending(self) -> bool {
        self.0.text("status.phase") == "Pending"
    }

    pub fn spec(self) -> PodSpec<'a> {
        PodSpec(self.0.at("spec"))
    }

    /// `None` until it is scheduled.
    pub fn scheduled_to(self) -> Option<&'a str> {
        self.0.at("spec.nodeName").as_str()
    }

    pub fn unschedulable(self) -> Option<Condition<'a>> {
        self.0.condition_if_false("PodScheduled")
    }

    pub fn has_ip(self, ip: IpAddr) -> bool {
        let is_it = |text: &str| text.parse() == Ok(ip);
        self.0.texts_in("status.podIPs", "ip").any(is_it) || is_it(self.0.text("status.podIP"))
    }

    /// Whether `owner`'s `spec.selector` selects it. Without one it selects no pod, and with an empty one, all.
    pub(super) fn is_selected_by(self, owner: &Object) -> bool {
        let selector = owner.at("spec.selector");
        self.0.namespace() == owner.namespace() && !selector.is_null() && self.0.matches(selector)
    }

    pub(super) fn is_owned_by(self, kind: &str) -> bool {
        let mut owners = self.0.items("metadata.ownerReferences").iter();
        owners.any(|owner| owner.text("kind") == kind)
    }

    pub fn has_owner(self) -> bool {
        !self.0.items("metadata.ownerReferences").is_empty()
    }

    /// Whether nothing would make it again, so that `kubectl drain` refuses to evict it.
    pub fn is_bare(self) -> bool {
        !self.has_owner() && !self.is_static() && !self.has_ended() && self.0.deleted().is_none()
    }

    /// Whether it mirrors a manifest on its node's disk.
    pub fn is_static(self) -> bool {
        self.0.annotation("kubernetes.io/config.mirror").is_some() || self.is_owned_by("Node")
    }

    /// The Deployment, DaemonSet or StatefulSet that keeps it running. Static pods go by their manifest's name.
    pub fn workload(self) -> Option<ObjectId> {
        let id = |kind, name| Some(ObjectId::new(kind, self.0.namespace(), name));
        if self.is_static() {
            let manifest = self.name().strip_suffix(self.node()).unwrap_or(self.name());
            return id(Kind::Pod, manifest.trim_end_matches('-'));
        }
        let owner = self.0.items("metadata.ownerReferences").first()?;
        match owner.text("kind") {
            "ReplicaSet" => id(Kind::Deployment, owner.text("name").rsplit_once('-')?.0),
            "DaemonSet" => id(Kind::DaemonSet, owner.text("name")),
            "StatefulSet" => id(Kind::StatefulSet, owner.text("name")),
            _ => None,
        }
    }

    pub fn revision(self) -> Option<i64> {
        self.0.label("revision")?.parse().ok()
    }

    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        self.statuses(INIT).chain(self.statuses(REGULAR))
    }

    fn statuses(self, list: &str) -> impl Iterator<Item = Container<'a>> + use<'a> {
        self.0.items(list).iter().map(Container)
    }

    pub fn container(self, name: &str) -> Option<Container<'a>> {
        self.containers().find(|container| container.name() == name)
    }

    /// The container of this name, or an init container that keeps it from starting, if that keeps crashing.
    pub fn crashing_container(self, name: &str, now: Time) -> Option<Container<'a>> {
        let mut candidates = self.statuses(INIT).chain(self.container(name));
        candidates.find(|container| container.is_crash_looping(now))
    }

    pub fn container_names(self) -> impl Iterator<Item = &'a str> {
        self.0.texts_in("spec.containers", "name")
    }

    /// The container that does the work, rather than a sidecar.
    pub fn main_container(self) -> &'a str {
        let is_sidecar = |name: &&str| name.ends_with("-proxy") || *name == "etcdctl";
        let default = self.0.annotation("kubectl.kubernetes.io/default-container");
        let first = || self.container_names().min_by_key(is_sidecar);
        default.or_else(first).unwrap_or_default()
    }

    /// The first container that is not ready, or else the main one.
    pub fn unready_container(self) -> &'a str {
        let unready = self.statuses(REGULAR).find(|status| !status.is_ready());
        unready.map_or(self.main_container(), Container::name)
    }

    pub fn log(self, container: &str, previous: bool) -> LogId {
        LogId {
            namespace: self.0.namespace().to_owned(),
            pod: self.name().to_owned(),
            container: container.to_owned(),
            previous,
        }
    }

    /// Why it does not run, in a few words.
    pub fn trouble(self) -> String {
        let is_held =
            |status: &Container<'_>| !matches!(status.waiting_reason(), "" | "PodInitializing");
        if let Some(container) = self.containers().find(is_held) {
            return container.describe();
        }
        match self.unschedulable().or(self.not_ready()) {
            Some(condition) => condition.to_string(),
            None => format!("phase {}", self.0.text("status.phase")),
        }
    }
}

impl<'a> Container<'a> {
    pub fn name(self) -> &'a str {
        self.0.text("name")
    }

    pub fn image(self) -> &'a str {
        self.0.text("image")
    }

    /// With the digest that runs.
    pub fn image_id(self) -> &'a str {
        self.0.text("imageID")
    }

    pub fn restarts(self) -> i64 {
        self.0.int("restartCount").unwrap_or(0)
    }

    pub fn waiting_reason(self) -> &'a str {
        self.0.text("state.waiting.reason")
    }

    pub fn waiting_message(self) -> &'a str {
        self.0.text("state.waiting.message")
    }

    pub fn started(self) -> Option<Time> {
        self.0.time("state.running.startedAt")
    }

    /// How its latest run ended: `reason`, `exitCode`, `finishedAt` and `message`.
    fn last_exit(self) -> &'a Value {
        match self.0.at("state.terminated") {
            Value::Null => self.0.at("lastState.terminated"),
            ended => ended,
        }
    }

    /// When the run that ended last began and ended.
    fn last_run(self) -> Option<(Time, Time)> {
        self.last_exit().time("startedAt").zip(self.exited_at())
    }

    pub fn exited_at(self) -> Option<Time> {
        self.last_exit().time("finishedAt")
    }

    /// What it wrote to its termination log, or the runtime's reason for not starting it.
    pub fn exit_message(self) -> &'a str {
        self.last_exit().text("message")
    }

    pub fn is_ready(self) -> bool {
        self.0.flag("ready")
    }

    pub fn was_oom_killed(self) -> bool {
        // With a limit that is too low even to start in, the reason is only `StartError`.
        self.last_exit().text("reason") == "OOMKilled"
            || self.exit_message().contains("init was OOM-killed")
    }

    pub fn exited_within(self, now: Time, window: Span) -> bool {
        self.exited_at().is_some_and(|exit| now - exit <= window)
    }

    /// In back-off, or caught between two crashes.
    pub fn is_crash_looping(self, now: Time) -> bool {
        if self.waiting_reason() == "CrashLoopBackOff" {
            return true;
        }
        let exit = self.last_exit();
        // The runtime gives this reason for a container that a reboot ended.
        if exit.int("exitCode").unwrap_or(0) == 0 || exit.text("reason") == "Unknown" {
            return false;
        }
        // Without a readiness probe, it reads as ready until its liveness probe kills it once more.
        let is_short_lived = self.last_run().is_some_and(|(start, end)| {
            end - start < Span::minutes(15) && now - end <= end - start + Span::minutes(1)
        });
        // Reboots add to the count, so a long run that was killed once is no loop. A startup probe kills sooner.
        let had_lasted = self
            .last_run()
            .is_some_and(|(start, end)| end - start > Span::minutes(6));
        (self.restarts() >= 20 && is_short_lived)
            || (self.restarts() >= 3
                && !had_lasted
                && !self.is_ready()
                && self.exited_within(now, Span::minutes(6)))
    }

    /// Whether its runs keep failing within seconds. The kubelet says CrashLoopBackOff for only a part of each round.
    /// In the rest it has ended, or has been started again, and may even be ready.
    pub fn fails_at_once(self, now: Time) -> bool {
        let lifetime = match (self.last_exit().text("reason"), self.last_run()) {
            ("StartError", _) => Span::zero(),
            ("Error" | "OOMKilled", Some((start, end))) if end - start < Span::seconds(30) => {
                end - start
            }
            _ => return false,
        };
        match self.started() {
            Some(started) => self.restarts() >= 2 && now - started <= lifetime + Span::seconds(10),
            None => self.restarts() >= 1 && self.exited_within(now, Span::minutes(6)),
        }
    }

    pub fn cannot_pull(self) -> bool {
        matches!(
            self.waiting_reason(),
            "ImagePullBackOff" | "ErrImagePull" | "InvalidImageName" | "ErrImageNeverPull"
        )
    }

    pub fn describe(self) -> String {
        let state = match self.waiting_reason() {
            "" if self.started().is_some() => "running",
            "" => "not running",
            reason => reason,
        };
        let mut text = format!("container {} is {state}", self.name());
        if let Some(code) = self.last_exit().int("exitCode") {
            let (restarts, reason) = (self.restarts(), self.last_exit().text("reason"));
            text += &format!("; {restarts} restarts, last exit {code} ({reason})");
        }
        text
    }
}
