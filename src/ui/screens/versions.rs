//! Outside OpenShift: which version each component and kubelet runs, and which are outside the supported skew.

use super::Scene;
use crate::{
    diagnose::{Flavor, conclusions::status, upgrade::versions},
    model::ObjectId,
    ui::{
        page::{Item, Row},
        table::Table,
        widgets::{badge, plain},
    },
};

pub fn table(scene: &Scene<'_, '_>) -> Vec<Row> {
    let nodes = versions::by_node(scene.cluster);
    let Some((newest, ..)) =
        versions::progress(&nodes).filter(|_| scene.cluster.flavor == Flavor::Kubernetes)
    else {
        return Vec::new();
    };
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
    table.rows()
}
