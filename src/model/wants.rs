//! What a diagnosis asks of a live cluster.

use std::collections::BTreeMap;

use super::{Scope, log::LogId, probe::Backend};

/// When and how a scope is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// The masters, and all that could excuse a fault of theirs. A critical verdict waits for these alone.
    First,
    /// The rest of the control plane, and every node. Any other verdict waits for these too.
    Second,
    Next,
    /// Listed now and then, because it is big or changes all the time.
    Polled,
    /// Watched last, and held back while the server struggles.
    Bulk,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    pub scopes: BTreeMap<Scope, Tier>,
    /// Each with whether a finding rests on it, which makes it worth reading more often.
    pub logs: BTreeMap<LogId, bool>,
    pub backends: Option<Vec<Backend>>,
}

impl Wants {
    pub fn add(&mut self, scopes: impl IntoIterator<Item = Scope>, tier: Tier) {
        for scope in scopes {
            let is_covered = scope.enclosing().any(|wider| self.scopes.get(&wider).is_some_and(|own| *own <= tier));
            if !is_covered {
                self.scopes.insert(scope, tier);
            }
        }
    }
}
