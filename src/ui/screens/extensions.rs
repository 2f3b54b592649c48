//! Each extension's chain: CRDs established, controller available, resources reconciled.

use super::Scene;
use crate::{
    diagnose::{Area, conclusions::status::platform},
    model::{Kind, Scope, text},
    ui::table::Table,
    ui::{
        page::{Item, Page, Row, sections},
        widgets::{badge, faint, marked, plain, spaces},
    },
};

/// Listed under each extension; `kubevitals resources` lists all.
const RESOURCES_SHOWN: usize = 20;

pub fn page(scene: &Scene<'_, '_>) -> Page {
    use Area::{ApiService, Controller, Crd, Resource, Webhook};
    let areas = [Webhook, ApiService, Crd, Controller, Resource];
    let findings = scene.indices(|finding| areas.contains(&finding.area()));
    let mut rows = sections([scene.finding_rows(findings), extensions(scene)]);
    let caveat = scene.caveat(&Scope::all(Kind::Crd));
    if rows.is_empty() && caveat.is_empty() {
        rows.push(Row::note("This cluster has no CRDs."));
    }
    Page::list(scene.area, caveat, rows)
}

fn extensions(scene: &Scene<'_, '_>) -> Vec<Row> {
    let cluster = scene.cluster;
    let findings = &scene.diagnosis.findings;
    let judged = |extension| (extension, platform::extension(cluster, findings, extension));
    let mut extensions: Vec<_> = cluster.extensions().iter().map(judged).collect();
    extensions.sort_by_key(|(extension, chain)| {
        let is_sound = !chain.iter().any(|link| link.tone.is_fault());
        (is_sound, extension.is_platform())
    });
    let mut table = Table::new(["API group", "CRDs", "controller", "resources"]);
    for (extension, chain) in extensions {
        let mut cells = vec![plain(text::brief(extension.group, scene.width() / 3 + 4))];
        cells.extend(chain.iter().map(badge));
        table.push(cells, Item::Extension(extension.group.to_owned()));
        for (resource, _) in extension.unwell(cluster.state).take(RESOURCES_SHOWN) {
            if let Some(assessment) = &resource.assessment {
                let line = vec![
                    spaces(2),
                    marked(assessment.health, ""),
                    plain(&resource.id),
                    faint(format!("  {}", assessment.reason)),
                ];
                table.push_spanning(Row::new(line, Item::Object(resource.id.clone())));
            }
        }
    }
    table.rows()
}
