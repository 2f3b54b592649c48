//! Where there are no cluster operators: the controller manager, the scheduler, DNS, the pod network and the nodes.

use itertools::Itertools;

use super::{Scene, masters};
use crate::{
    diagnose::{conclusions::status::platform, walkthrough::Step},
    model::view::{Operand, Workload},
    ui::{
        page::{Item, Page, Row, sections},
        table::Table,
        widgets::{Tone, badge, faint, marked, plain, toned},
    },
};

const NODES_SHOWN: usize = 200;

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let mut nodes = masters::nodes(scene, NODES_SHOWN);
    let more = scene.cluster.nodes().count().saturating_sub(NODES_SHOWN);
    if more > 0 {
        nodes.push(Row::note(format!("and {more} more")));
    }
    let rows = sections([steps(scene), static_pods(scene), workloads(scene), nodes]);
    Page::list(scene.area, Vec::new(), rows)
}

fn steps(scene: &Scene<'_, '_>) -> Vec<Row> {
    let mut rows = Vec::new();
    for step in scene.steps() {
        if step.step.is_covered_by_an_operator() || step.step == Step::Nodes {
            let title = format!("{:<14}", step.step.guide().title);
            let line = vec![marked(step.state, ""), plain(title), plain(&step.summary)];
            rows.push(Row::new(line, Item::Step(step.step)));
        }
    }
    rows
}

fn static_pods(scene: &Scene<'_, '_>) -> Vec<Row> {
    let mut table = Table::new(["static pods", "", "restarts", "waiting"]);
    for operand in Operand::ALL {
        for pod in scene.cluster.static_pods(operand) {
            let main = pod.container(pod.main_container());
            let cells = vec![
                plain(pod.name()),
                badge(&platform::static_pod(scene.cluster, pod)),
                plain(main.map_or(0, |main| main.restarts())),
                toned(Tone::Warning, main.map_or("", |main| main.waiting_reason())),
            ];
            table.push(cells, Item::Object(pod.0.id.clone()));
        }
    }
    table.rows()
}

fn workloads(scene: &Scene<'_, '_>) -> Vec<Row> {
    let findings = &scene.diagnosis.findings;
    let workloads = Workload::all(scene.cluster.state)
        .filter(|workload| workload.0.namespace() == "kube-system" && workload.has_status())
        .map(|workload| (&workload.0.id, platform::workload(findings, workload)));
    let mut table = Table::new(["kube-system", "available", ""]);
    for (id, status) in workloads.sorted_by_key(|(_, status)| !status.tone.is_fault()) {
        let cells = vec![plain(&id.name), badge(&status), faint(id.kind.name())];
        table.push(cells, Item::Object(id.clone()));
    }
    table.rows()
}
