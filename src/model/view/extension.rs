//! Conventions that custom resources share.

use crate::model::{Json, Object};

/// Whether it describes a run that is over, such as a backup's.
pub fn has_finished(resource: &Object) -> bool {
    resource.entries("status").any(|(field, time)| {
        let is_an_end = matches!(
            field.as_str(),
            "completionTime" | "completionTimestamp" | "finishedAt" | "finishTime" | "endTime"
        );
        is_an_end && !time.is_null()
    })
}

pub fn finalizers(object: &Object) -> impl Iterator<Item = &str> {
    object.texts("metadata.finalizers")
}

/// A resource that an Argo CD Application would apply, whether or not it exists yet.
#[derive(Clone, Copy)]
pub struct SyncedResource<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub wave: i64,
}

pub fn synced_resources(application: &Object) -> Vec<SyncedResource<'_>> {
    let entries = application.items("status.resources").iter();
    entries
        .map(|entry| SyncedResource {
            group: entry.text("group"),
            kind: entry.text("kind"),
            name: entry.text("name"),
            wave: entry.int("syncWave").unwrap_or(0),
        })
        .collect()
}
