//! When a capture was taken, by the times in it. One fast clock does not decide.

use std::collections::BTreeMap;

use super::contents::{self, Contents};
use crate::model::{Json, Kind, Object, ObjectId, Span, Time, machine::Machine, view::Event};

/// Kubelets renew their Leases every ten seconds, so a clock that is this far ahead of all others is wrong.
const AHEAD: Span = Span::seconds(20);

#[derive(Clone, Default)]
pub struct Times {
    pub now: Option<Time>,
    /// A Lease may have been collected at the very start, so it is judged as of then.
    pub leases: Option<Time>,
    pub fast_clock: Option<FastClock>,
    /// Nothing in it is written all the time, so it may have been taken at any time since `now`.
    pub is_undated: bool,
}

#[derive(Clone)]
pub struct FastClock {
    /// The node, or the object if its writer is not known.
    pub owner: ObjectId,
    pub ahead: Span,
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

    /// The newest time, and the clock that was passed over, if `can_outvote` it.
    fn newest(&self, can_outvote: impl Fn(&ObjectId) -> bool) -> (Option<Time>, Option<FastClock>) {
        let mut clocks: Vec<_> = self.0.iter().collect();
        clocks.sort_by_key(|(_, time)| **time);
        match clocks[..] {
            [.., (_, second), (owner, first)] if *first - *second > AHEAD && can_outvote(owner) => {
                let fast = FastClock {
                    owner: owner.clone(),
                    ahead: *first - *second,
                };
                (Some(*second), Some(fast))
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
            fast_clock: None,
            is_undated: false,
        };
    }
    let mut leases = Clocks::default();
    for lease in contents.all(&Kind::Lease) {
        leases.note(writer(contents, lease), lease.time("spec.renewTime"));
    }
    // Nodes that are down say nothing of the time, and the one that is left is then right.
    let is_ready_node = |owner: &ObjectId| {
        let found = contents.objects.get(owner);
        found.is_some_and(|(node, _)| node.condition_if_true("Ready").is_some())
            && owner.kind == Kind::Node
    };
    let can_outvote = |fast: &ObjectId| {
        let others = leases.0.keys().filter(|owner| *owner != fast);
        others.filter(|owner| is_ready_node(owner)).count() >= 2
    };

    let mut all = leases.clone();
    for (object, _) in contents.objects.values() {
        all.note(writer(contents, object), newest_in(object));
    }
    for event in &contents.events {
        all.note(writer(contents, event), Event::last_seen(event));
    }
    for log in contents.logs.values() {
        let pod = log.id.pod_id();
        let owner = match contents.objects.get(&pod) {
            Some((pod, _)) => writer(contents, pod),
            None => pod,
        };
        all.note(owner, contents::last_line_time(log));
    }
    let (leases_as_of, fast_clock) = leases.newest(can_outvote);
    let of_machines = contents.machines.iter().filter_map(|machine| {
        machine
            .taken
            .or_else(|| newest_line(machine).max(newest_issue(machine)))
    });
    let lively = [
        Kind::Node,
        Kind::Lease,
        Kind::Pod,
        Kind::ClusterOperator,
        Kind::ClusterVersion,
    ];
    let now = all.newest(can_outvote).0.max(of_machines.max());
    let is_dated = lively
        .iter()
        .any(|kind| contents.all(kind).next().is_some())
        || !contents.events.is_empty()
        || contents
            .machines
            .iter()
            .any(|machine| machine.taken.is_some());
    Times {
        now,
        is_undated: now.is_none() || !is_dated,
        leases: leases_as_of,
        fast_clock,
    }
}

fn newest_line(machine: &Machine) -> Option<Time> {
    machine
        .logs
        .iter()
        .flat_map(|log| &log.digest.runs)
        .filter_map(|run| run.last)
        .max()
}

/// A copy that has lost its date is at least as new as its newest certificate. Today's date would make all expire.
fn newest_issue(machine: &Machine) -> Option<Time> {
    let certificates = machine.certificates.values().flatten();
    certificates.map(|file| file.certificate.not_before).max()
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
    let of_conditions = object
        .items("status.conditions")
        .iter()
        .flat_map(|condition| {
            ["lastHeartbeatTime", "lastTransitionTime", "lastUpdateTime"]
                .map(|field| condition.time(field))
        });
    let since = object.assessment.as_ref().and_then(|health| health.since);
    of_conditions
        .chain([object.created(), since])
        .flatten()
        .max()
}
