//! The API servers: probes, revisions by node, the matrix of checks, their metrics and their clients.

use std::collections::{BTreeMap, BTreeSet};

use itertools::chain;

use super::{Scene, masters};
use crate::{
    diagnose::{
        Cluster,
        advice::Shell,
        conclusions::status::{self, Status, Tone},
        facts::vitals,
    },
    model::{
        probe::{Checks, ProbeHistory, ProbeTarget},
        text,
        vitals::Vital,
    },
    ui::{
        page::{Item, Page, Row, sections},
        table::Table,
        widgets::{self, Cell, badge, faint, plain, short_name},
    },
};

/// Always listed; the others only while they fail somewhere.
const KEY_CHECKS: [&str; 4] = ["etcd", "etcd-readiness", "informer-sync", "shutdown"];

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let cluster = scene.cluster;
    let mut rows = sections([
        masters::rows(scene),
        checks(cluster),
        revisions(cluster),
        metrics(cluster),
        clients(cluster),
    ]);
    if rows.is_empty() {
        rows.push(Row::note("No API server has answered yet."));
    }
    Page::list(scene.area, Vec::new(), rows)
}

pub fn revisions(cluster: &Cluster<'_>) -> Vec<Row> {
    let rollouts = cluster.rollouts();
    let nodes = rollouts.iter().flat_map(|rollout| &rollout.nodes);
    let nodes: BTreeSet<_> = nodes.map(|node| node.node).collect();
    let names = nodes.iter().map(|name| short_name(name));
    let mut table = Table::new(chain!(["revisions", "latest"], names, [""]));
    for rollout in rollouts.iter().filter(|rollout| !rollout.nodes.is_empty()) {
        let mut cells = vec![plain(rollout.operand.name), plain(rollout.latest)];
        for node in nodes.iter().map(|name| rollout.node(name)) {
            let revision = node.map(|node| status::upgrade::revision(rollout, node));
            cells.push(or_dash(revision));
        }
        if let Some((stage, since)) = rollout.active().and_then(|node| node.stage) {
            cells.push(faint(format!("{stage}{}", cluster.for_how_long(since))));
        }
        table.push(cells, Item::Rollout(rollout.operand));
    }
    table.rows()
}

fn or_dash(status: Option<Status>) -> Cell {
    status.as_ref().map_or_else(|| faint("-"), badge)
}

fn latest_checks(history: &ProbeHistory) -> Option<&Checks> {
    history.latest.as_ref()?.outcome.checks()
}

fn checks(cluster: &Cluster<'_>) -> Vec<Row> {
    let mut targets = BTreeMap::new();
    for (target, history) in cluster.state.all_probes() {
        let is_a_server = *target != ProbeTarget::Endpoint;
        if !is_a_server || cluster.servers().seen_directly {
            let name = cluster.state.target_name(target);
            targets.insert((is_a_server, name, target), history.as_ref());
        }
    }
    let histories = || targets.values().copied();
    let mut listed = BTreeSet::<&String>::new();
    for checks in histories().filter_map(latest_checks) {
        let is_key = |check: &&String| KEY_CHECKS.contains(&check.as_str());
        listed.extend(checks.passed.iter().filter(is_key).chain(&checks.failed));
    }
    let Some(first) = histories()
        .find_map(latest_checks)
        .filter(|_| !listed.is_empty())
    else {
        return Vec::new();
    };

    let names = targets.keys().map(|(_, name, _)| short_name(name));
    let mut table = Table::new(chain(["/readyz checks"], names));
    let row = |title: &str, result: &dyn Fn(&ProbeHistory) -> Option<Status>| {
        chain([plain(title)], histories().map(result).map(or_dash)).collect()
    };
    for name in &listed {
        let path = first.path_of(name);
        let command = Shell(cluster).ask_check(name, &path, "This check alone, with its reason.");
        let result = |history: &ProbeHistory| status::masters::check(latest_checks(history)?, name);
        table.push(
            row(name, &result),
            Item::Quotes(path, Vec::new(), Some(command)),
        );
    }
    let others = |history: &ProbeHistory| {
        let passed = latest_checks(history)?.passed.iter();
        Some(Tone::Good.saying(passed.filter(|check| !listed.contains(check)).count()))
    };
    table.push(row("other checks", &others), None);
    table.push(row("/livez", &status::masters::livez), None);
    table.rows()
}

/// Each server's share of the vitals.
fn metrics(cluster: &Cluster<'_>) -> Vec<Row> {
    let shown = [
        Vital::ApiRequests,
        Vital::ApiLatency,
        Vital::ApiErrors,
        Vital::ApiRejections,
        Vital::ApiInFlight,
        Vital::EtcdLatency,
        Vital::EtcdSize,
    ];
    let charts = shown.map(|vital| vitals::chart(cluster, vital));
    let known = charts.iter().flatten();
    let nodes: BTreeSet<_> = known.flat_map(|chart| chart.by_node.keys()).collect();
    if let (None, Err(why)) = (nodes.first(), &charts[0]) {
        return vec![Row::note(format!("/metrics: {why}"))];
    }
    let mut table = Table::new(chain(["/metrics"], shown.map(widgets::vitals::title)));
    let why = "Every metric, of whichever server answers.";
    for node in nodes {
        let mut cells = vec![plain(short_name(node))];
        for (vital, chart) in shown.into_iter().zip(&charts) {
            let series = chart
                .as_ref()
                .ok()
                .and_then(|chart| chart.by_node.get(node));
            cells.push(
                match series.and_then(|series| series.value_at(cluster.clock)) {
                    Some(value) => widgets::vitals::value(cluster, vital, value),
                    None => faint("-"),
                },
            );
        }
        let key = format!("metrics of {node}");
        let command = Shell(cluster).kubectl("get --raw /metrics", &[], why);
        table.push(cells, Item::Quotes(key, Vec::new(), Some(command)));
    }
    table.rows()
}

fn clients(cluster: &Cluster<'_>) -> Vec<Row> {
    let mut table = Table::new(["load", "heaviest clients"]);
    for client in cluster.clients().iter().take(5) {
        let key = format!("client {}", client.name());
        let cells = vec![plain(client.load()), plain(text::brief(client.name(), 200))];
        table.push(cells, Item::Quotes(key, client.evidence.clone(), None));
    }
    table.rows()
}
