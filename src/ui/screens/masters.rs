//! The endpoint and each master at a glance, as the Overview and the API servers screen show them.

use super::Scene;
use crate::{
    diagnose::{conclusions::status::masters, safety, servers::Server},
    model::{
        probe::{ProbeHistory, ProbeTarget, ServerState},
        view::{Node, Operand},
    },
    ui::{
        page::{Item, Row},
        table::Table,
        widgets::{
            self, Cell, Line, badge,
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
        let status = masters::endpoint(scene.cluster, &scene.diagnosis.findings, endpoint);
        let cells = vec![plain("endpoint"), plain(""), badge(&status)];
        table.push(cells, Item::Server(ProbeTarget::Endpoint));
        histories.push(Some(endpoint));
    }
    for server in &servers.all {
        let target = ProbeTarget::Backend(server.address.unwrap_or(server.name).into());
        table.push(cells(scene, server), Item::Server(target));
        let is_reachable = server.state != ServerState::NotReachableFromHere;
        histories.push(server.history.filter(|_| is_reachable));
    }
    let mut rows = table.rows();
    if let (Some(_), [titles, rows @ ..]) = (servers.endpoint, &mut rows[..]) {
        add_strips(scene, &mut titles.lines[0], rows, &histories);
    }
    rows
}

fn cells(scene: &Scene<'_, '_>, server: &Server<'_>) -> Vec<Cell> {
    let (cluster, findings) = (scene.cluster, &scene.diagnosis.findings);
    let node = server.node.and_then(|name| cluster.node(name));
    let member = cluster
        .members()
        .iter()
        .find(|member| member.name == server.name);
    let rollout = cluster.rollout(Operand::API_SERVER);
    let revision = rollout.and_then(|rollout| rollout.node(server.name));
    let usage = node.and_then(|node| safety::usage(cluster, node));
    let usage =
        usage.map(|usage| format!("{:>2}%  {:>2}%", usage.cpu_percent, usage.memory_percent));
    let cells = [
        Some(scene.node_name(server.name)),
        node.map(|node| badge(&masters::node(cluster, node))),
        Some(badge(&masters::api_server(cluster, server))),
        member.map(|member| badge(&masters::etcd_member(cluster, findings, member))),
        revision.map(|revision| plain(revision.position())),
        usage.map(plain),
    ];
    cells.map(|cell| cell.unwrap_or_else(|| plain(""))).into()
}

/// Each target's probes, on one time axis and one scale.
fn add_strips(
    scene: &Scene<'_, '_>,
    titles: &mut Line,
    rows: &mut [Row],
    histories: &[Option<&ProbeHistory>],
) {
    // The strips keep their length while the cells beside them change.
    let start = widgets::width(titles).max(if scene.is_wide() { 76 } else { 52 });
    let room = scene.width().saturating_sub(start);
    if room < NARROWEST_STRIP {
        return;
    }
    let has_latency = room >= NARROWEST_STRIP + LATENCY_WIDTH;
    let axis = Axis {
        end: scene.cluster.clock,
        length: chart::WINDOW,
        columns: room - if has_latency { LATENCY_WIDTH } else { 0 },
    };
    let samples = histories
        .iter()
        .flatten()
        .flat_map(|history| &history.samples);
    let ready = samples.filter(|sample| sample.state == ServerState::Ready);
    // Never less than 50 ms, so that noise on a fast link stays flat.
    let ceiling = ready.map(|sample| sample.millis).fold(50, u32::max);

    let title = if axis.columns >= 16 { "/readyz" } else { "" };
    *titles = [widgets::fit(titles, start), axis.labels(title)].concat();
    for (row, history) in rows.iter_mut().zip(histories) {
        let line = &mut row.lines[0];
        *line = widgets::fit(line, start);
        let Some(history) = history else {
            line.push(faint("not reachable from here"));
            continue;
        };
        line.extend(chart::probes(&history.samples, axis, ceiling.into()));
        let latest = history.latest.as_ref().filter(|_| has_latency);
        if let Some(probe) = latest.filter(|probe| probe.outcome.checks().is_some()) {
            line.push(faint(format!("{:>5}ms", probe.millis)));
        }
    }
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
