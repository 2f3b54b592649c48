//! What happened, in order: transitions that were witnessed, those that conditions still date, and events.

use std::collections::HashSet;

use crate::{
    diagnose::{Cluster, facts::duty::is_system_namespace},
    model::{
        Kind, Object, ObjectId, Span, Time, text,
        transition::{Transition, Trend, is_followed},
        view::{Condition, Event, Node, Operand},
    },
};

/// Conditions that last flipped before this are background, unless they are bad.
const HORIZON: Span = Span::hours(6);

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub at: Time,
    pub subject: String,
    pub text: String,
    pub trend: Trend,
    pub object: Option<ObjectId>,
    pub is_event: bool,
    /// False for an event about an application.
    pub is_about_the_platform: bool,
}

/// An entry that has not been put into words yet. Few of them ever are.
#[derive(Clone, Copy)]
enum Unworded<'a> {
    Witnessed(&'a Transition),
    Dated(&'a Object, Condition<'a>),
    Event(&'a Event<'a>),
}

/// Newest first.
pub fn entries<'a>(cluster: &'a Cluster<'_>) -> impl ExactSizeIterator<Item = Entry> + use<'a> {
    let state = cluster.state;
    let (mut all, mut told) = (Vec::new(), HashSet::new());
    for own in state.transitions() {
        all.push((own.at, Unworded::Witnessed(own)));
        told.extend(own.object.as_ref().zip(own.text.split(' ').next()));
    }
    let kinds = [
        Kind::Node,
        Kind::ClusterOperator,
        Kind::ClusterVersion,
        Kind::MachineConfigPool,
    ];
    let kinds = kinds
        .iter()
        .chain(Operand::ALL.map(|operand| &operand.kind));
    for object in kinds.flat_map(|kind| state.all(kind)) {
        if object.id.kind == Kind::Node && Node(object).is_quiet_since(cluster.now - HORIZON) {
            continue;
        }
        for condition in object.conditions() {
            if is_followed(&object.id.kind, condition.name())
                && let Some(at) = condition.since()
                && (cluster.age(at) < HORIZON || Trend::of(condition) == Trend::Worse)
                && !told.contains(&(&object.id, condition.name()))
            {
                all.push((at, Unworded::Dated(object, condition)));
            }
        }
    }
    let events = cluster.events().iter();
    all.extend(events.map(|event| (event.last, Unworded::Event(event))));
    all.sort_by_key(|(at, _)| *at);
    all.into_iter()
        .rev()
        .map(|(at, entry)| entry.into_entry(at))
}

impl Unworded<'_> {
    fn into_entry(self, at: Time) -> Entry {
        let entry = |subject, text, trend, object: Option<&ObjectId>| Entry {
            at,
            subject,
            text,
            trend,
            object: object.cloned(),
            is_event: false,
            is_about_the_platform: true,
        };
        match self {
            Self::Witnessed(own) => {
                let (subject, text) = (own.subject.clone(), own.text.clone());
                entry(subject, text, own.trend, own.object.as_ref())
            }
            Self::Dated(Object { id, .. }, condition) => {
                let text = text::brief(&condition.to_string(), 300);
                entry(id.to_string(), text, Trend::of(condition), Some(id))
            }
            Self::Event(event) => {
                let trend = if event.is_warning() {
                    Trend::Worse
                } else {
                    Trend::Neutral
                };
                let id = Some(&event.object.id);
                Entry {
                    is_event: true,
                    is_about_the_platform: event.about("kind") == "Node"
                        || is_system_namespace(event.about("namespace")),
                    ..entry(event.subject(), event.to_string(), trend, id)
                }
            }
        }
    }
}
