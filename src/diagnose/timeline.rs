//! What happened, in order: transitions that were witnessed, those that conditions still date, and events.

use std::collections::HashSet;

use super::Cluster;
use crate::model::{
    Kind, ObjectId, Span, Time, text,
    transition::{Trend, is_followed},
    view::Operand,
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
}

/// Newest first.
pub fn entries(cluster: &Cluster<'_>) -> Vec<Entry> {
    let state = cluster.state;
    let witnessed = state.memory.transitions.iter().cloned().map(|transition| Entry {
        at: transition.at,
        subject: transition.subject,
        text: transition.text,
        trend: transition.trend,
        object: transition.object,
        is_event: false,
    });
    let mut entries: Vec<_> = witnessed.collect();
    let told: HashSet<_> =
        entries.iter().filter_map(|e| Some((e.object.clone()?, e.text.split(' ').next()?.to_owned()))).collect();
    let kinds = [Kind::Node, Kind::ClusterOperator, Kind::ClusterVersion, Kind::MachineConfigPool];
    for object in kinds.iter().chain(Operand::ALL.map(|operand| &operand.kind)).flat_map(|kind| state.all(kind)) {
        for condition in object.conditions().filter(|condition| is_followed(&object.id.kind, condition.name())) {
            let (trend, Some(at)) = (Trend::of(condition), condition.since()) else { continue };
            let is_news = trend == Trend::Worse || cluster.age(at) < HORIZON;
            if is_news && !told.contains(&(object.id.clone(), condition.name().to_owned())) {
                let text = text::brief(&condition.to_string(), 300);
                entries.push(Entry {
                    at,
                    subject: object.id.to_string(),
                    text,
                    trend,
                    object: Some(object.id.clone()),
                    is_event: false,
                });
            }
        }
    }
    entries.extend(cluster.events().iter().map(|event| Entry {
        at: event.last,
        subject: event.subject(),
        text: event.to_string(),
        trend: if event.is_warning() { Trend::Worse } else { Trend::Neutral },
        object: Some(event.object.id.clone()),
        is_event: true,
    }));
    entries.reverse();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.at));
    entries
}
