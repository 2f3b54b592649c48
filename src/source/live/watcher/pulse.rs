//! Leases are renewed every few seconds, so a watch of them that stays silent is either dead, or bad news.
//! A list tells which, before a Lease has aged enough to raise an alarm.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use crate::model::{Kind, Object, Time, view::Lease};

/// Less than any Lease takes to count as lapsed.
const LONGEST_SILENCE: Duration = Duration::from_secs(35);

#[derive(Default)]
pub struct Pulse {
    /// `None` while no Lease has been seen.
    last_heard: Option<Instant>,
    newest_renewal: Option<Time>,
}

impl Pulse {
    pub fn seen(&mut self, object: &Object) {
        if object.id.kind == Kind::Lease {
            self.last_heard = Some(Instant::now());
            self.newest_renewal = self.newest_renewal.max(Lease(object).renewed());
        }
    }

    /// Returns whether the list shows renewals that a silent watch should have told of.
    pub fn listed(&mut self, objects: &[Arc<Object>]) -> bool {
        let before = std::mem::take(self);
        for object in objects {
            self.seen(object);
        }
        let renewals = before.newest_renewal.zip(self.newest_renewal);
        before.is_overdue() && renewals.is_some_and(|(old, new)| new > old)
    }

    pub fn is_expected(&self) -> bool {
        self.last_heard.is_some()
    }

    pub fn is_overdue(&self) -> bool {
        self.last_heard
            .is_some_and(|heard| heard.elapsed() >= LONGEST_SILENCE)
    }

    /// `None` if the silence grows too long first.
    pub async fn unless_overdue<T>(&self, waiting: impl Future<Output = T>) -> Option<T> {
        match self.last_heard {
            Some(heard) => timeout_at(heard + LONGEST_SILENCE, waiting).await.ok(),
            None => Some(waiting.await),
        }
    }
}
