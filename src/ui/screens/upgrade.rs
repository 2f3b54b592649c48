//! Whether an upgrade moves, and what it waits for; or what stands in the next one's way.

use super::{Scene, servers::revisions};
use crate::{
    diagnose::{
        Cluster, Flavor,
        conclusions::status,
        upgrade::{
            Progress, Stage, Upgrade,
            pools::{Phase, Pool, PoolNode},
            versions,
        },
    },
    model::{Kind, ObjectId, Scope, text, view::upgrade::ClusterVersion},
    report::preflight::headline,
    ui::{
        page::{Item, Page, Row, sections},
        table::Table,
        widgets::{Line, at_most, badge, chart, faint, marked, plain, spaces, strong, toned, wrap},
    },
};

const NODES_SHOWN: usize = 12;

pub fn page(scene: &Scene<'_, '_>) -> Page {
    match &scene.diagnosis.upgrade {
        Some(upgrade) => under_way(scene, upgrade),
        None => at_rest(scene),
    }
}

fn under_way(scene: &Scene<'_, '_>, upgrade: &Upgrade) -> Page {
    let cluster = scene.cluster;
    let indices = status::upgrade::findings(scene.diagnosis);
    let mut findings = scene.finding_rows(indices.iter().copied());
    // The heading already says what blocks it.
    if let Some(first) = indices.first().map(|&at| scene.finding(at))
        && upgrade.answer(cluster.now).contains(&first.summary)
    {
        findings[0].lines[0].splice(1.., [plain(first.rule.title)]);
    }
    let mut parts = vec![findings];
    if !cluster.rollouts().iter().all(|rollout| rollout.is_done()) {
        parts.push(revisions(cluster));
    }
    let pools = upgrade.pools.iter().filter(|pool| !pool.nodes.is_empty());
    let pools = pools.flat_map(|each| pool(each, scene.width())).collect();
    let is_on_the_nodes = upgrade.count(Stage::Waiting) == 0 && upgrade.count(Stage::Updating) <= 1;
    if is_on_the_nodes {
        parts.extend([pools, operators(scene, upgrade)]);
    } else {
        parts.extend([operators(scene, upgrade), pools]);
    }
    parts.extend([by_node(scene), history(cluster)]);
    Page::list(scene.area, heading(scene, upgrade), sections(parts))
}

fn at_rest(scene: &Scene<'_, '_>) -> Page {
    let (cluster, preflight) = (scene.cluster, scene.snapshot.preflight());
    let mut head = vec![vec![marked(preflight.outcome, headline(preflight))]];
    if cluster.flavor == Flavor::OpenShift {
        head.extend(scene.caveat(&Scope::all(Kind::ClusterVersion)));
    }
    head.push(Line::new());
    let mut checks = Table::new(["before the next upgrade", ""]);
    for check in &preflight.checks {
        let cells = vec![marked(check.outcome, check.id), plain(&check.summary)];
        checks.push(cells, Item::Check(Box::new(check.clone())));
    }
    let findings = scene.finding_rows(status::upgrade::findings(scene.diagnosis));
    let mut parts = vec![findings, checks.rows()];
    parts.extend([by_node(scene), revisions(cluster), history(cluster)]);
    Page::list(scene.area, head, sections(parts))
}

fn heading(scene: &Scene<'_, '_>, upgrade: &Upgrade) -> Vec<Line> {
    let (cluster, width) = (scene.cluster, scene.width());
    let way = if upgrade.is_multi_arch_migration {
        format!("{} → multi-architecture  ", upgrade.from)
    } else {
        format!("{} → {}  ", upgrade.from, upgrade.to)
    };
    let mut title = vec![strong(way), badge(&status::upgrade::upgrade(upgrade))];
    if let Some(started) = upgrade.started {
        title.push(faint(format!("  began {}", cluster.ago(started))));
    }
    if let Some(last) = upgrade.last_progress {
        title.push(faint(format!(", last moved {}", cluster.ago(last))));
    }
    let answer = wrap(&[], &[plain(upgrade.answer(cluster.now))], width);
    let mut lines = [vec![title], at_most(answer, 3, width)].concat();
    let unit = if upgrade.has_operators {
        "operators"
    } else {
        "masters"
    };
    for (name, progress @ Progress { done, all }, unit) in [
        ("Control plane", upgrade.control_plane(), unit),
        ("Workers", upgrade.workers(), "nodes"),
    ] {
        if all > 0 {
            let tone = status::upgrade::part(upgrade, progress);
            let mut line = vec![faint(format!("{name:<14}"))];
            line.extend(chart::progress(tone, done, all, (width / 3).min(50)));
            line.push(plain(format!(" {done} of {all} {unit}")));
            lines.push(line);
        }
    }
    lines.push(Line::new());
    lines
}

/// Those that are updating, those that wait, and then those that are done.
fn operators(scene: &Scene<'_, '_>, upgrade: &Upgrade) -> Vec<Row> {
    let now = scene.cluster.now;
    let columns = scene.width().saturating_sub(66).min(70);
    let column = |time| chart::column_of(time, upgrade.started.unwrap_or(now), now, columns);

    let mut operators: Vec<_> = upgrade.operators.iter().collect();
    operators.sort_by_key(|operator| {
        (
            operator.stage != Stage::Updating,
            operator.stage == Stage::Updated,
        )
    });
    // Once it is blocked or has reached the nodes, the operators that are done are no news.
    if upgrade.blocked.is_some() || upgrade.count(Stage::Waiting) == 0 {
        operators.retain(|operator| operator.stage != Stage::Updated);
    }
    let mut table = Table::new(["operators", "", "took", ""]);
    for operator in operators {
        let stage = status::upgrade::stage(operator.stage);
        let mut cells = vec![plain(&operator.name), badge(&stage)];
        // Only an operator's last change is dated, so one that is done counts from the end of the run level before it.
        let (from, to, at_most) = match operator.stage {
            Stage::Updated => (operator.earliest_start, operator.at, "<"),
            Stage::Updating => (operator.at, Some(now), ""),
            Stage::Waiting => (None, None, ""),
        };
        if let Some((from, to)) = from.zip(to) {
            cells.push(faint(format!("{at_most}{}", text::span(to - from))));
            if columns > 0 {
                let bar = "━".repeat(column(to).saturating_sub(column(from)) + 1);
                cells.push(toned(stage.tone, " ".repeat(column(from)) + &bar));
            }
        }
        let id = ObjectId::new(Kind::ClusterOperator, "", &operator.name);
        table.push(cells, Item::Object(id));
    }
    table.rows()
}

fn pool(pool: &Pool, width: usize) -> Vec<Row> {
    let (done, all) = (pool.count(Phase::Updated), pool.nodes.len());
    let tone = status::upgrade::pool(pool);
    let mut line = vec![plain(format!("pool {:<9}", pool.name))];
    line.extend(chart::progress(tone, done, all, width / 6));
    line.push(plain(format!(" {done} of {all} updated")));
    if pool.is_paused {
        line.push(plain(", paused"));
    } else if let Some(left) = pool.remaining().map(text::span) {
        let batch = pool.max_unavailable;
        line.push(faint(format!(", about {left} at {batch} a time")));
    }
    let id = ObjectId::new(Kind::MachineConfigPool, "", &pool.name);
    let mut rows = vec![Row::new(line, Item::Object(id))];
    // Those that are done come last.
    for PoolNode { name, phase, .. } in pool.nodes.iter().take(pool.left().min(NODES_SHOWN)) {
        let phase = status::upgrade::phase(*phase);
        let phase = marked(phase.tone, format!("{:<12}", phase.text));
        let line = vec![spaces(2), phase, plain(name)];
        rows.push(Row::new(line, Item::Object(ObjectId::node(name))));
    }
    if let more @ 1.. = pool.left().saturating_sub(NODES_SHOWN) {
        rows.push(Row::note(format!("  and {more} more")));
    }
    rows
}

fn history(cluster: &Cluster<'_>) -> Vec<Row> {
    let Some(version) = ClusterVersion::of(cluster.state) else {
        return Vec::new();
    };
    let mut table = Table::new(["history", "", "started", "took"]);
    for entry in version.history().iter().take(8) {
        let state = status::upgrade::history_entry(entry);
        let mut cells = vec![plain(entry.version), badge(&state)];
        if let Some(started) = entry.started {
            let took = text::span(entry.ended.unwrap_or(cluster.now) - started);
            cells.extend([faint(text::timestamp(started)), faint(took)]);
        }
        table.push(cells, Item::Object(version.object.id.clone()));
    }
    table.rows()
}

/// Outside OpenShift: which version each component and kubelet runs, and which are outside the supported skew.
fn by_node(scene: &Scene<'_, '_>) -> Vec<Row> {
    let nodes = versions::by_node(scene.cluster);
    let (Flavor::Kubernetes, Some((newest, ..))) =
        (scene.cluster.flavor, versions::progress(&nodes))
    else {
        return Vec::new();
    };
    let skews = versions::skews(&nodes);
    let mut table = Table::new(["node", "API server", "controllers", "scheduler", "kubelet"]);
    for node in &nodes {
        let mut cells = vec![scene.node_name(node.node)];
        for (component, version) in node.named() {
            let mut skews = skews.iter();
            let is_skewed = skews.any(|skew| skew.node == node.node && skew.component == component);
            cells.push(match version {
                Some(version) => badge(&status::upgrade::version(version, newest, is_skewed)),
                None => plain(""),
            });
        }
        table.push(cells, Item::Object(ObjectId::node(node.node)));
    }
    table.rows()
}
