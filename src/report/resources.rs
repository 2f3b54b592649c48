//! Every custom resource, with its health.

use super::document::{Block, Document};
use crate::model::{ClusterState, Object, health::Assessment};

pub struct Judged<'a> {
    pub object: &'a Object,
    pub assessment: &'a Assessment,
}

impl Judged<'_> {
    pub fn namespace(&self) -> Option<&str> {
        Some(self.object.namespace()).filter(|namespace| !namespace.is_empty())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Selection {
    All,
    /// Degraded or progressing. A suspended resource is as its owner wants it, and an unknown one has no status.
    Unhealthy,
}

/// The worst first.
pub fn select(state: &ClusterState, selection: Selection) -> Vec<Judged<'_>> {
    let mut resources = Vec::new();
    for object in state.kinds().flat_map(|kind| state.all(kind)) {
        if let Some(assessment) = &object.assessment
            && (selection == Selection::All || assessment.health.is_unwell())
        {
            resources.push(Judged { object, assessment });
        }
    }
    resources.sort_by_key(|resource| resource.assessment.health);
    resources
}

pub fn document(resources: &[Judged<'_>], selection: Selection) -> Document {
    if resources.is_empty() {
        let text = match selection {
            Selection::All => "No custom resources.",
            Selection::Unhealthy => "No custom resource is degraded or progressing.",
        };
        return Document(vec![Block::Text(text.to_owned())]);
    }
    let rows = resources.iter().map(|resource| {
        let cells = [
            resource.assessment.health.word(),
            resource.object.id.kind.name(),
            resource.namespace().unwrap_or("-"),
            resource.object.name(),
            &resource.assessment.reason,
        ];
        cells.map(str::to_owned).into()
    });
    let header = vec!["HEALTH", "KIND", "NAMESPACE", "NAME", "REASON"];
    Document(vec![Block::Table(header, rows.collect())])
}
