//! The endpoint and each master at a glance, as the Overview and the API servers screen show them.

use super::Scene;
use crate::{
    diagnose::{conclusions::status::masters, safety, servers::Server},
    model::{
        probe::{ProbeHistory, ProbeTarget, ServerState},
        view::{Node, Operand},
    },
    ui::table::Table,
    ui::{
        page::{Item, Row},
        widgets::{
            self, Cell, badge,
            chart::{self, Axis},
            faint, plain,
        },
    },
};

const NARROWEST_STRIP: usize = 8;
const LATENCY_WIDTH: usize = 7;

pub fn rows(scene: &Scene<'_, '_>) -> Vec<Row> {
    let servers = scene.cluster.servers();
    let mut table = Table::new(["", "node", "API server", "etcd", "rev", "cpu  mem"]);
    let mut histories = Vec::new();
    if let Some(endpoint) = servers.endpoint {
        let cells = vec![
            plain("endpoint"),
            plain(""),
            badge(&masters::endpoint(
                scene.cluster,
                &scene.diagnosis.findings,
                endpoint,
            )),
        ];
        table.push(cells, Item::Server(ProbeTarget::Endpoint));
        histories.push(Some(endpoint));
    }
    for server in &servers.all {
        let target = ProbeTarget::Backend(server.address.unwrap_or(server.name).into());
        table.push(cells(scene, server), Item::Server(target));
        histories.push(if server.state == ServerState::NotReachableFromHere {
            None
        } else {
            server.history
        });
    }
    let mut rows = table.rows();
    if servers.endpoint.is_some() {
        add_strips(scene, &mut rows, &histories);
    }
    rows
}

fn cells(scene: &Scene<'_, '_>, server: &Server<'_>) -> Vec<Cell> {
    let cluster = scene.cluster;
    let node = server.node.and_then(|name| cluster.node(name));
    let member = cluster
        .members()
        .iter()
        .find(|member| member.name == server.name);
    let revision = cluster
        .rollout(Operand::API_SERVER)
        .and_then(|rollout| rollout.node(server.name));
    let usage = node.and_then(|node| safety::usage(cluster, node));
    let cells = [
        Some(scene.node_name(server.name)),
        node.map(|node| badge(&masters::node(cluster, node))),
        Some(badge(&masters::api_server(cluster, server))),
        member.map(|member| {
            badge(&masters::etcd_member(
                cluster,
                &scene.diagnosis.findings,
                member,
            ))
        }),
        revision.map(|revision| plain(revision.position())),
        usage.map(|usage| {
            plain(format!(
                "{:>2}%  {:>2}%",
                usage.cpu_percent, usage.memory_percent
            ))
        }),
    ];
    cells
        .into_iter()
        .map(|cell| cell.unwrap_or_else(|| plain("")))
        .collect()
}

/// Each target's probes, on one time axis and one scale. `rows` starts with the titles.
fn add_strips(scene: &Scene<'_, '_>, rows: &mut [Row], histories: &[Option<&ProbeHistory>]) {
    let Some((titles, rows)) = rows.split_first_mut() else {
        return;
    };
    // The strips keep their length while the cells beside them change.
    let start = widgets::width(&titles.lines[0]).max(if scene.is_wide() { 76 } else { 52 });
    let room = scene.width().saturating_sub(start);
    let latency_width = if room >= NARROWEST_STRIP + LATENCY_WIDTH {
        LATENCY_WIDTH
    } else {
        0
    };
    if room < NARROWEST_STRIP {
        return;
    }
    let axis = Axis {
        end: scene.cluster.clock,
        length: chart::WINDOW,
        columns: room - latency_width,
    };
    let samples = histories
        .iter()
        .flatten()
        .flat_map(|history| &history.samples);
    // Never less than 50 ms, so that noise on a fast link stays flat.
    let ceiling = samples
        .filter(|sample| sample.state == ServerState::Ready)
        .map(|sample| sample.millis)
        .fold(50, u32::max);

    let title = if axis.columns >= 16 { "/readyz" } else { "" };
    titles.lines[0] = [widgets::fit(&titles.lines[0], start), axis.labels(title)].concat();
    for (row, history) in rows.iter_mut().zip(histories) {
        let mut line = widgets::fit(&row.lines[0], start);
        match history {
            Some(history) => {
                line.extend(chart::probes(&history.samples, axis, ceiling));
                if let Some(probe) = &history.latest
                    && probe.outcome.checks().is_some()
                    && latency_width > 0
                {
                    line.push(faint(format!("{:>5}ms", probe.millis)));
                }
            }
            None => line.push(faint("not reachable from here")),
        }
        row.lines[0] = line;
    }
}

/// Where the provider runs the masters, the nodes take their place: `most` of them, the worst first.
pub fn with_nodes(scene: &Scene<'_, '_>, mut rows: Vec<Row>, most: usize) -> Vec<Row> {
    rows.truncate(2);
    let most = most + 2 - rows.len();
    rows.extend(nodes(scene, most));
    rows
}

/// Up to `most` nodes: those with trouble, then the masters, then the others.
pub fn nodes(scene: &Scene<'_, '_>, most: usize) -> Vec<Row> {
    let mut nodes: Vec<Node<'_>> = scene.cluster.nodes().collect();
    nodes.sort_by_key(|node| (node.is_quiet(), !node.is_master()));
    let mut table = Table::new(["nodes", "", "kubelet", ""]);
    for node in nodes.into_iter().take(most) {
        let cells = vec![
            scene.node_name(node.name()),
            badge(&masters::node(scene.cluster, node)),
            faint(node.kubelet_version()),
            faint(if node.is_master() { "master" } else { "" }),
        ];
        table.push(cells, Item::Object(node.0.id.clone()));
    }
    table.rows()
}
