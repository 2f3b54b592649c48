//! What changed shortly before a root cause began.

pub use crate::diagnose::finding::{Change, Relation};
use std::cell::LazyCell;

use itertools::Itertools;

use super::is_a_root;
use crate::{
    diagnose::{Cluster, Finding, revisions::revisions},
    model::{
        Kind, Object, ObjectId, Span, Time, text,
        transition::Trend,
        view::{Operand, Workload, operator, upgrade::ClusterVersion},
    },
};

const BEFORE: Span = Span::hours(3);
/// Conditions and probes may date an onset a little before the write that caused it is stamped.
const AFTER: Span = Span::minutes(1);
const INSTALLATION: Span = Span::hours(1);
const MOST: usize = 6;
const AUTOMANAGED: &str = "kube-aggregator.kubernetes.io/automanaged";
const EXTENSIONS: &[Kind] = &[
    Kind::ValidatingWebhooks,
    Kind::MutatingWebhooks,
    Kind::ApiService,
    Kind::Crd,
];
const WORKLOADS: &[Kind] = &[
    Kind::Deployment,
    Kind::DaemonSet,
    Kind::DeploymentMetadata,
    Kind::DaemonSetMetadata,
];

pub(in crate::diagnose) fn attach(cluster: &Cluster<'_>, findings: &mut [Finding]) {
    let all = LazyCell::new(|| known(cluster));
    for root in findings.iter_mut().filter(|finding| is_a_root(finding)) {
        let Some(onset) = root.since else { continue };
        let words = root.evidence.iter().map(|quote| &quote.text).join("\n");
        let shortly_before =
            |change: &&Change| (onset - BEFORE..=onset + AFTER).contains(&change.at);
        root.changes = all.iter().filter(shortly_before).cloned().collect();
        for change in &mut root.changes {
            let is_named = root
                .objects
                .iter()
                .any(|id| id.to_string() == change.subject)
                || (change.name != "cluster" && text::mentions(&words, &change.name));
            if is_named {
                change.relation = Relation::Implicated;
            }
        }
        root.changes.sort_by_key(|change| {
            let lead = onset - change.at;
            (
                change.relation,
                lead.num_minutes() / 20,
                change.likelihood,
                lead,
            )
        });
        root.changes.truncate(MOST);
    }
}

fn change(id: &ObjectId, at: Time, text: impl ToString, likelihood: u8) -> Change {
    Change {
        at,
        subject: id.to_string(),
        text: text.to_string(),
        relation: Relation::Coincident,
        likelihood,
        is_creation: false,
        name: id.name.to_string(),
    }
}

fn change_of(object: &Object, at: Time, text: impl ToString, likelihood: u8) -> Change {
    Change {
        is_creation: object.created() == Some(at),
        ..change(&object.id, at, text, likelihood)
    }
}

/// Its last edit, or else its creation.
fn written(object: &Object, likelihood: u8) -> Option<Change> {
    let created = object.created();
    let is_later = |at: Time| created.is_none_or(|created| at - created > Span::seconds(1));
    let (at, text) = match object.last_edit() {
        Some(edit) if is_later(edit.at) => (edit.at, format!("edited by {}", edit.manager)),
        Some(edit) => (created?, format!("created by {}", edit.manager)),
        None => (created?, "created".to_owned()),
    };
    Some(change_of(object, at, text, likelihood))
}

fn known(cluster: &Cluster<'_>) -> Vec<Change> {
    let state = cluster.state;
    let mut changes = Vec::new();
    for object in Kind::CONFIGURATION.iter().flat_map(|kind| state.all(kind)) {
        changes.extend(written(object, 0));
    }
    for object in EXTENSIONS.iter().flat_map(|kind| state.all(kind)) {
        if object.label(AUTOMANAGED).is_none() {
            changes.extend(written(object, 2));
        }
    }
    for operand in Operand::ALL {
        for object in state.all(&operand.kind) {
            let edit = object.last_edit();
            if edit.is_none_or(|edit| !edit.manager.ends_with("-operator")) {
                changes.extend(written(object, 0));
            }
        }
        for (number, status) in revisions(cluster, operand) {
            let name = format!("revision {number}");
            let reason = operator::revision_reason(status);
            let text = format!("{name} of {}: {reason}", operand.name);
            let made = status.created().map(|at| change_of(status, at, text, 1));
            changes.extend(made.map(|made| Change { name, ..made }));
        }
    }
    if let Some(version) = ClusterVersion::of(state)
        && let Some(latest) = version.history().first()
        && let Some(started) = latest.started
    {
        let text = format!("the update to {} began", latest.version);
        changes.push(Change {
            name: latest.version.to_owned(),
            ..change_of(version.object, started, text, 0)
        });
    }
    for event in cluster.events() {
        if event.reason == "Rebooted"
            && let Some(node) = cluster.node(event.about("name"))
        {
            changes.push(change_of(node.0, event.last, "rebooted", 1));
        }
    }
    for workload in WORKLOADS.iter().flat_map(|kind| state.all(kind)) {
        let is_unedited = workload.last_edit().is_none();
        changes.extend(match Workload(workload).rolled_out() {
            Some(at) if is_unedited => Some(change_of(workload, at, "rolled out", 3)),
            _ => written(workload, 3),
        });
    }
    for transition in state.transitions() {
        if let (Trend::Deleted, Some(id)) = (transition.trend, &transition.object) {
            changes.push(Change {
                subject: transition.subject.clone(),
                ..change(id, transition.at, "deleted", 2)
            });
        }
    }
    // What the installer made is not a change.
    let system = state.find(&Kind::Namespace, "", "kube-system");
    if let Some(founding) = system.and_then(Object::created) {
        changes.retain(|change| change.at - founding > INSTALLATION || !change.is_creation);
    }
    changes.sort_by(|a, b| (&a.subject, b.at).cmp(&(&b.subject, a.at)));
    changes.dedup_by(|later, first| later.subject == first.subject);
    changes
}
