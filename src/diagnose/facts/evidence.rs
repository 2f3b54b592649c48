//! One fact, with its source and its time.

use crate::model::{
    Object, Time, text,
    view::{Condition, Event, Lease},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub source: String,
    pub text: String,
    pub at: Option<Time>,
    /// Whether it settles the matter: a date, a size, a field, a unit's state, or words that can mean only one thing.
    pub is_proof: bool,
}

impl Evidence {
    pub fn new(source: impl ToString, text: impl ToString, at: Option<Time>) -> Self {
        Self {
            source: source.to_string(),
            text: text::brief(&text.to_string(), 2000),
            at,
            is_proof: false,
        }
    }

    pub fn into_proof(self) -> Self {
        Self {
            is_proof: true,
            ..self
        }
    }

    /// What was measured, or read from a field or a file.
    pub fn proof(source: impl ToString, text: impl ToString) -> Self {
        Self::new(source, text, None).into_proof()
    }

    pub fn fact(object: &Object, text: impl ToString) -> Self {
        Self::new(&object.id, text, None)
    }

    pub fn condition(object: &Object, condition: Condition<'_>) -> Self {
        Self::new(&object.id, condition, condition.since())
    }

    pub fn lease(lease: &Object) -> Self {
        let text = format!("last renewed then, by {}", Lease(lease).holder());
        Self::new(&lease.id, text, Lease(lease).renewed())
    }

    pub fn event(event: Event<'_>) -> Self {
        let source = format!("event on {}", event.subject());
        Self::new(source, event, Some(event.last))
    }

    /// The same, without the event's reason and count.
    pub fn message_of(event: Event<'_>) -> Self {
        let source = format!("event on {}", event.subject());
        Self::new(source, event.message, Some(event.last))
    }
}
