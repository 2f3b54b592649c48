//! What `resources` prints.

use super::{SCHEMA, Wire, array};
use crate::{model::health::Health, report::resources::Judged};

pub fn resources(resources: &[Judged<'_>]) -> impl Wire {
    object! {
        schema: SCHEMA,
        resources: array(resources, |resource| object! {
            #[serde(rename = "apiVersion")]
            api_version: &*resource.object.api_version,
            kind: resource.object.id.kind.name(),
            namespace: resource.namespace(),
            name: resource.object.name(),
            health: word!(resource.assessment.health, {
                Health::Healthy => "healthy",
                Health::Progressing => "progressing",
                Health::Degraded => "degraded",
                Health::Suspended => "suspended",
                Health::Unknown => "unknown",
            }),
            reason: &*resource.assessment.reason,
        }),
    }
}
