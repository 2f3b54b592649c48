//! What is set aside unparsed until a diagnosis asks for it: the pods and logs of application teams, and ConfigMaps.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    iter::repeat_n,
};

use itertools::Itertools;
use memchr::memmem;

use super::{
    piece::{Payload, Piece},
    spool::{Compressed, Slot, Spool},
};
use crate::model::{Filter, Kind, Scope, view::Operand};

pub fn holds_cluster_configuration(namespace: &str) -> bool {
    Operand::is_control_plane_namespace(namespace) || namespace.starts_with("openshift-config")
}

/// The scope under which such an object waits, or `None` if it is parsed at once. A log waits with its pod.
pub fn scope_of(kind: &Kind, namespace: &str) -> Option<Scope> {
    let waits = match kind {
        Kind::Pod => !Operand::is_system_namespace(namespace),
        Kind::ConfigMap => !holds_cluster_configuration(namespace),
        _ => false,
    };
    waits.then(|| Scope::within(kind.clone(), namespace))
}

#[derive(Default)]
pub struct Deferred {
    spool: Spool,
    /// Each stored batch, with the scope of each run of its pieces and the run's length.
    batches: Vec<(Slot, Vec<(Scope, usize)>)>,
    /// The scopes that still wait, with the number of their pieces.
    pub waiting: BTreeMap<Scope, usize>,
    /// The filtered scopes that have been read, though others of their kind and namespace still wait.
    pub answered: BTreeSet<Scope>,
}

/// What must be read to answer some wants.
#[derive(Default)]
pub struct Unanswered {
    whole: BTreeSet<Scope>,
    filtered: Vec<Scope>,
}

impl Deferred {
    /// `scopes` has an entry for each piece of the batch.
    pub fn add(&mut self, batch: &Compressed, scopes: &[Scope]) -> io::Result<()> {
        let mut runs = Vec::new();
        for (count, scope) in scopes.iter().dedup_with_count() {
            *self.waiting.entry(scope.clone()).or_default() += count;
            runs.push((scope.clone(), count));
        }
        self.batches.push((self.spool.store(batch)?, runs));
        Ok(())
    }

    /// Counts `wanted` as read from now on. `None` if nothing of it still waits.
    pub fn request(&mut self, wanted: impl IntoIterator<Item = Scope>) -> Option<Unanswered> {
        let mut request = Unanswered::default();
        for scope in wanted {
            let mut overlapping = self.waiting.keys().filter(|own| overlap(&scope, own));
            if scope.filter.is_none() {
                request.whole.extend(overlapping.cloned());
            } else if overlapping.next().is_some() && !self.answered.contains(&scope) {
                request.filtered.push(scope);
            }
        }
        self.waiting
            .retain(|scope, _| !request.whole.contains(scope));
        self.answered.extend(request.filtered.iter().cloned());
        let is_empty = request.whole.is_empty() && request.filtered.is_empty();
        (!is_empty).then_some(request)
    }

    pub fn read(&mut self, request: &Unanswered, send: &mut dyn FnMut(Piece)) -> io::Result<()> {
        for (slot, runs) in &self.batches {
            let may_hold_any = |(scope, _): &(Scope, usize)| request.covers(scope, |_| true);
            if !runs.iter().any(may_hold_any) {
                continue;
            }
            let scopes = runs.iter().flat_map(|(scope, n)| repeat_n(scope, *n));
            for (piece, scope) in self.spool.load(slot)?.into_iter().zip(scopes) {
                if request.covers(scope, |filter| may_match(&piece, filter)) {
                    send(piece);
                }
            }
        }
        Ok(())
    }
}

impl Unanswered {
    fn covers(&self, waiting: &Scope, may_match: impl Fn(&Filter) -> bool) -> bool {
        let wanted = self.filtered.iter().filter(|own| overlap(own, waiting));
        let mut filters = wanted.filter_map(|own| own.filter.as_ref());
        self.whole.contains(waiting) || filters.any(may_match)
    }
}

fn overlap(wanted: &Scope, waiting: &Scope) -> bool {
    let unfiltered = wanted.enclosing().find(|scope| scope.filter.is_none());
    unfiltered.is_some_and(|scope| scope == *waiting || scope == Scope::all(waiting.kind.clone()))
}

/// An object that a filter selects has the filter's value somewhere in its text.
fn may_match(piece: &Piece, filter: &Filter) -> bool {
    let (Filter::Field(_, value) | Filter::Label(_, value)) = filter else {
        return true;
    };
    match &piece.content {
        Payload::Log(id, _) => id.pod == *value,
        Payload::Object { text, .. } => {
            text.anchors.contains(value) || memmem::find(&text.bytes, value.as_bytes()).is_some()
        }
    }
}
