//! The API servers: probes, revisions by node, the matrix of checks, their metrics and their clients.

use std::collections::BTreeSet;

use super::{Scene, masters};
use crate::{
    diagnose::{
        Cluster,
        conclusions::status::{self, Status, Tone},
        facts::vitals,
    },
    model::{
        probe::{Checks, ProbeHistory, ProbeTarget},
        text,
        vitals::Vital,
    },
    ui::table::Table,
    ui::{
        page::{Item, Page, Row, sections},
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
    let nodes: BTreeSet<_> = rollouts
        .iter()
        .flat_map(|rollout| &rollout.nodes)
        .map(|node| node.node)
        .collect();
    let names = nodes.iter().map(|name| short_name(name));
    let mut table = Table::new(["revisions", "latest"].into_iter().chain(names).chain([""]));
    for rollout in rollouts.iter().filter(|rollout| !rollout.nodes.is_empty()) {
        let mut cells = vec![plain(rollout.operand.name), plain(rollout.latest)];
        for name in &nodes {
            cells.push(or_dash(
                rollout
                    .node(name)
                    .map(|node| status::upgrade::revision(rollout, node)),
            ));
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
    let mut targets: Vec<_> = cluster
        .state
        .all_probes()
        .iter()
        .filter(|(target, _)| **target == ProbeTarget::Endpoint || cluster.servers().seen_directly)
        .map(|(target, history)| {
            (
                *target != ProbeTarget::Endpoint,
                cluster.state.target_name(target),
                history.as_ref(),
            )
        })
        .collect();
    targets.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    let histories = || targets.iter().map(|(.., history)| *history);

    let mut listed = BTreeSet::<&String>::new();
    for checks in histories().filter_map(latest_checks) {
        listed.extend(&checks.failed);
        listed.extend(
            checks
                .passed
                .iter()
                .filter(|check| KEY_CHECKS.contains(&check.as_str())),
        );
    }
    if listed.is_empty() {
        return Vec::new();
    }

    let names = targets.iter().map(|(_, name, _)| short_name(name));
    let mut table = Table::new(std::iter::once("/readyz checks").chain(names));
    let row = |title: &str, result: &dyn Fn(&ProbeHistory) -> Option<Status>| {
        std::iter::once(plain(title))
            .chain(histories().map(result).map(or_dash))
            .collect()
    };
    for name in &listed {
        let path = match histories().find_map(latest_checks) {
            Some(checks) => checks.path_of(name),
            None => format!("/readyz/{name}"),
        };
        let command = cluster.ask_check(name, &path, "This check alone, with its reason.");
        let cells = row(name, &|history| {
            status::masters::check(latest_checks(history)?, name)
        });
        table.push(cells, Item::Quotes(path, Vec::new(), Some(command)));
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
    let nodes: BTreeSet<_> = charts
        .iter()
        .flatten()
        .flat_map(|chart| chart.by_node.keys())
        .collect();
    if nodes.is_empty()
        && let Err(why) = &charts[0]
    {
        return vec![Row::note(format!("/metrics: {why}"))];
    }
    let titles = shown.map(widgets::vitals::title);
    let mut table = Table::new(std::iter::once("/metrics").chain(titles));
    for node in nodes {
        let mut cells = vec![plain(short_name(node))];
        for (vital, chart) in shown.iter().zip(&charts) {
            let series = chart
                .as_ref()
                .ok()
                .and_then(|chart| chart.by_node.get(node));
            let value = series.and_then(|series| series.value_at(cluster.clock));
            cells.push(value.map_or_else(
                || faint("-"),
                |value| widgets::vitals::value(cluster, *vital, value),
            ));
        }
        let key = format!("metrics of {node}");
        let command = cluster.kubectl(
            "get --raw /metrics",
            &[],
            "Every metric, of whichever server answers.",
        );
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
