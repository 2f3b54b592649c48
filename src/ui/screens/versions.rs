//! Outside OpenShift: which version each component and kubelet runs, and which are outside the supported skew.

use super::{Scene, upgrade::obstacles};
use crate::{
    diagnose::{
        conclusions::status::{self, Tone},
        upgrade::versions,
        walkthrough::Step,
    },
    model::ObjectId,
    ui::table::Table,
    ui::{
        page::{Item, Page, sections},
        widgets::{badge, chart, faint, marked, plain},
    },
};

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let nodes = versions::by_node(scene.cluster);
    let Some((newest, done, all)) = versions::progress(&nodes) else {
        return Page::list(
            scene.area,
            vec![vec![faint("No version is known.")]],
            Vec::new(),
        );
    };
    let tone = if done == all { Tone::Good } else { Tone::Note };
    let mut bar = chart::progress(tone, done, all, scene.width() / 4);
    bar.push(plain(format!(
        " {done} of {all} components and kubelets run {newest}"
    )));
    let mut head = vec![bar];
    if let Some(step) = scene
        .step(Step::Versions)
        .filter(|step| step.findings.is_empty())
    {
        head.push(vec![marked(step.state, ""), plain(&step.summary)]);
    }
    head.push(Vec::new());

    let skews = versions::skews(&nodes);
    let mut table = Table::new(["node", "API server", "controllers", "scheduler", "kubelet"]);
    for node in &nodes {
        let mut cells = vec![scene.node_name(node.node)];
        for (component, version) in node.named() {
            let is_skewed = skews
                .iter()
                .any(|skew| skew.node == node.node && skew.component == component);
            cells.push(match version {
                Some(version) => badge(&status::upgrade::version(version, newest, is_skewed)),
                None => plain(""),
            });
        }
        table.push(cells, Item::Object(ObjectId::node(node.node)));
    }
    let findings = scene.finding_rows(status::upgrade::findings(scene.diagnosis));
    Page::list(
        scene.area,
        head,
        sections([findings, obstacles(scene.cluster), table.rows()]),
    )
}
