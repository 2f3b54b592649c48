//! When a capture was taken, by the times in it. One fast clock does not decide.

use std::collections::BTreeMap;

use super::contents::{self, Contents};
use crate::model::{Json, Kind, Object, ObjectId, Span, Time, machine::Machine, view::Event};

/// Kubelets renew their Leases every ten seconds, so a clock that is this far ahead of all others is wrong.
const AHEAD: Span = Span::seconds(20);
/// Objects of these kinds are written all the time.
const LIVELY: [Kind; 5] = [
    Kind::Node,
    Kind::Lease,
    Kind::Pod,
    Kind::ClusterOperator,
    Kind::ClusterVersion,
];

#[derive(Clone, Default)]
pub struct Times {
    pub now: Option<Time>,
    /// A Lease may have been collected at the very start, so it is judged as of then.
    pub leases: Option<Time>,
    /// Whose clock was passed over, and how far it is ahead: a node, or the object if its writer is not known.
    pub fast_clock: Option<(ObjectId, Span)>,
    /// Nothing in it is written all the time, so it may have been taken at any time since `now`.
    pub is_undated: bool,
}

/// The newest time that each clock has written.
#[derive(Clone, Default)]
struct Clocks(BTreeMap<ObjectId, Time>);

impl Clocks {
    fn note(&mut self, owner: ObjectId, time: Option<Time>) {
        if let Some(time) = time {
            let newest = self.0.entry(owner).or_insert(time);
            *newest = time.max(*newest);
        }
    }

    /// The newest time, and the clock that was passed over, if enough `voters` are left to outvote it.
    fn newest(&self, voters: &[&ObjectId]) -> (Option<Time>, Option<(ObjectId, Span)>) {
        let can_outvote = |fast| voters.iter().filter(|voter| **voter != fast).count() >= 2;
        let mut clocks: Vec<_> = self.0.iter().collect();
        clocks.sort_by_key(|(_, time)| **time);
        match clocks[..] {
            [.., (_, second), (owner, first)] if *first - *second > AHEAD && can_outvote(owner) => {
                (Some(*second), Some((owner.clone(), *first - *second)))
            }
            _ => (clocks.last().map(|(_, time)| **time), None),
        }
    }
}

pub fn times(contents: &Contents) -> Times {
    if !contents.timestamps.is_empty() {
        return Times {
            now: contents.timestamps.iter().max().copied(),
            leases: contents.timestamps.iter().min().copied(),
            ..Times::default()
        };
    }
    let mut leases = Clocks::default();
    for lease in contents.all(&Kind::Lease) {
        leases.note(writer(contents, lease), lease.time("spec.renewTime"));
    }
    // Nodes that are down say nothing of the time, and the one that is left is then right.
    let mut voters = Vec::new();
    for node in contents.all(&Kind::Node) {
        if node.condition_if_true("Ready").is_some() && leases.0.contains_key(&node.id) {
            voters.push(&node.id);
        }
    }

    let mut all = leases.clone();
    for (object, _) in contents.objects.values() {
        all.note(writer(contents, object), newest_in(object));
    }
    for event in &contents.events {
        all.note(writer(contents, event), Event::last_seen(event));
    }
    for log in contents.logs.values() {
        let pod = contents.objects.get(&log.id.pod_id());
        let owner = pod.map_or_else(|| log.id.pod_id(), |(pod, _)| writer(contents, pod));
        all.note(owner, contents::last_line_time(log));
    }

    let (leases, fast_clock) = leases.newest(&voters);
    let machines = || contents.machines.iter();
    let now = machines().filter_map(|machine| time_of(machine)).max();
    let now = now.max(all.newest(&voters).0);
    let is_dated = LIVELY
        .iter()
        .any(|kind| contents.all(kind).next().is_some())
        || !contents.events.is_empty()
        || machines().any(|machine| machine.taken.is_some());
    Times {
        now,
        is_undated: now.is_none() || !is_dated,
        leases,
        fast_clock,
    }
}

/// A copy that has lost its date is as new as its newest line or certificate. Today's date would make all expire.
fn time_of(machine: &Machine) -> Option<Time> {
    let runs = machine.logs.iter().flat_map(|log| &log.digest.runs);
    let certificates = machine.certificates.values().flatten();
    let issued = certificates.map(|file| file.certificate.not_before);
    let newest = runs.filter_map(|run| run.last).chain(issued).max();
    machine.taken.or(newest)
}

/// The node whose clock dates an object, or failing that the object itself.
fn writer(contents: &Contents, object: &Object) -> ObjectId {
    let node = match object.id.kind {
        Kind::Pod => object.text("spec.nodeName"),
        Kind::Event => object.text("source.host"),
        // A leader is `HOST_UUID`, and an API server's own Lease has its host in a label.
        Kind::Lease => object.label("kubernetes.io/hostname").unwrap_or_else(|| {
            let holder = object.text("spec.holderIdentity");
            holder.split_once('_').map_or(holder, |(host, _)| host)
        }),
        _ => return object.id.clone(),
    };
    let node = ObjectId::node(node);
    if contents.objects.contains_key(&node) {
        node
    } else {
        object.id.clone()
    }
}

/// The newest time at which anything was seen to happen. Never an expiry date, which lies ahead.
fn newest_in(object: &Object) -> Option<Time> {
    let since = object.assessment.as_ref().and_then(|health| health.since);
    let mut newest = object.created().max(since);
    for condition in object.items("status.conditions") {
        for field in ["lastHeartbeatTime", "lastTransitionTime", "lastUpdateTime"] {
            newest = newest.max(condition.time(field));
        }
    }
    newest
}
