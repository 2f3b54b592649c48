//! The objects of one kind, with a running tally of their health.

use std::{cmp::Ordering, sync::Arc};

use equivalent::{Comparable, Equivalent};
use imbl::{OrdMap, OrdSet};

use super::{
    Kind, Object, Time,
    health::{Health, Tally},
};

pub const SERVICE_NAME: &str = "kubernetes.io/service-name";

#[derive(Clone, Debug, Default)]
pub struct KindTable {
    all: OrdSet<Entry>,
    /// Those that are degraded or progressing, with the time since which they have been seen so.
    unwell: OrdMap<Entry, Time>,
    tally: Tally,
    /// EndpointSlices, by the name of their Service. A namespace may have thousands.
    by_service: OrdMap<String, OrdSet<Entry>>,
}

/// An object, ordered by its path. Keys of their own would take five times the memory.
#[derive(Clone, Debug)]
struct Entry(Arc<Object>);

/// A namespace and a name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Path<'a>(&'a str, &'a str);

impl KindTable {
    pub fn insert(&mut self, object: Arc<Object>, at: Time) -> Option<Arc<Object>> {
        let entry = Entry(object);
        let old = self.all.insert(entry.clone()).map(|old| old.0);
        if let Some(old) = &old {
            self.unindex(old);
        }
        if let Some(service) = service_of(&entry.0) {
            self.by_service
                .entry(service.to_owned())
                .or_default()
                .insert(entry.clone());
        }
        if let Some(assessment) = old.as_ref().and_then(|old| old.assessment.as_ref()) {
            self.tally.remove(assessment.health);
        }
        if let Some(assessment) = &entry.0.assessment {
            self.tally.add(assessment.health);
            let since = self.unwell.remove(&entry).unwrap_or(at);
            if matches!(assessment.health, Health::Degraded | Health::Progressing) {
                self.unwell.insert(entry, since);
            }
        }
        old
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<Object>> {
        let Entry(old) = self.all.remove(&Path(namespace, name))?;
        self.unwell.remove(&Path(namespace, name));
        self.unindex(&old);
        if let Some(assessment) = &old.assessment {
            self.tally.remove(assessment.health);
        }
        Some(old)
    }

    fn unindex(&mut self, object: &Object) {
        if let Some(service) = service_of(object)
            && let Some(slices) = self.by_service.get_mut(service)
        {
            slices.remove(&Path(object.namespace(), object.name()));
            if slices.is_empty() {
                self.by_service.remove(service);
            }
        }
    }

    /// In every namespace that has a Service of this name.
    pub fn of_service<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.by_service
            .get(name)
            .into_iter()
            .flatten()
            .map(|entry| entry.0.as_ref())
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Object> {
        let Entry(object) = self.all.get(&Path(namespace, name))?;
        Some(object)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.all.iter().map(|entry| &entry.0)
    }

    pub fn within<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Object> + use<'a> {
        let from_its_start = self.all.range(Path(namespace, "")..);
        let namespace = namespace.to_owned();
        from_its_start
            .map(|entry| entry.0.as_ref())
            .take_while(move |object| object.namespace() == namespace)
    }

    pub fn unwell(&self) -> impl Iterator<Item = (&Object, Time)> {
        self.unwell
            .iter()
            .map(|(entry, since)| (entry.0.as_ref(), *since))
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }
}

fn service_of(object: &Object) -> Option<&str> {
    let slice = Some(object).filter(|object| object.id.kind == Kind::EndpointSlice);
    slice?.label(SERVICE_NAME)
}

impl Entry {
    fn path(&self) -> Path<'_> {
        Path(self.0.namespace(), self.0.name())
    }
}

impl Ord for Entry {
    fn cmp(&self, other: &Self) -> Ordering {
        self.path().cmp(&other.path())
    }
}

impl PartialOrd for Entry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path()
    }
}

impl Eq for Entry {}

impl Equivalent<Entry> for Path<'_> {
    fn equivalent(&self, entry: &Entry) -> bool {
        *self == entry.path()
    }
}

impl Comparable<Entry> for Path<'_> {
    fn compare(&self, entry: &Entry) -> Ordering {
        self.cmp(&entry.path())
    }
}
