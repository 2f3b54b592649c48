//! What limits all the lists and watches of a run together.

use std::time::Duration;

use tokio::{
    sync::{Semaphore, SemaphorePermit, watch},
    time::{Instant, sleep_until},
};

use super::send_if_new;
use crate::model::{
    Kind,
    wants::{Priority, Want},
};

/// How many lists and logs may be under way at once.
const BUILT_IN_LISTS: usize = 16;
/// A server that has just started builds each CRD's handler when it is first asked, one at a time. So the platform's
/// own CRDs have a queue apart, and that work starts at once, beside the other lists.
const EXTENSION_LISTS: usize = 8;
const BULK_LISTS: usize = 8;
const LOGS: usize = 4;

pub struct Limits {
    built_in: Semaphore,
    extensions: Semaphore,
    bulk: Semaphore,
    pub logs: Semaphore,
    /// Until when the server has asked us to slow down.
    throttled_until: watch::Sender<Instant>,
    may_watch: watch::Sender<bool>,
    doubts: watch::Sender<()>,
}

impl Limits {
    pub fn new() -> Self {
        Self {
            built_in: Semaphore::new(BUILT_IN_LISTS),
            extensions: Semaphore::new(EXTENSION_LISTS),
            bulk: Semaphore::new(BULK_LISTS),
            logs: Semaphore::new(LOGS),
            throttled_until: watch::Sender::new(Instant::now()),
            may_watch: watch::Sender::new(false),
            doubts: watch::Sender::new(()),
        }
    }

    /// A list may be read for as long as the permit is held.
    pub async fn turn_to_list(&self, kind: &Kind, want: Want) -> Option<SemaphorePermit<'_>> {
        let lists = match want.priority {
            Priority::Bulk => &self.bulk,
            _ if Kind::is_built_in_group(kind.group()) => &self.built_in,
            _ => &self.extensions,
        };
        let permit = lists.acquire().await.ok();
        let until = *self.throttled_until.borrow();
        if want.can_wait() && until > Instant::now() {
            sleep_until(until).await;
        }
        permit
    }

    /// Holds back the lists that can wait.
    pub fn throttle(&self, time: Duration) {
        self.throttled_until.send_replace(Instant::now() + time);
    }

    /// Watches begin only once the lists that the first verdict waits for are in.
    pub fn allow_watches(&self) {
        send_if_new(&self.may_watch, true);
    }

    /// One watch has been shown to lose events, so the others may be as dead.
    pub fn doubt_watches(&self) {
        self.doubts.send_replace(());
    }

    pub fn doubts(&self) -> watch::Receiver<()> {
        self.doubts.subscribe()
    }

    pub async fn turn_to_watch(&self) {
        // It fails only if the sender is gone, and `self` holds the sender.
        let _ = self.may_watch.subscribe().wait_for(|may| *may).await;
    }
}
