//! Whether an upgrade moves, and what it waits for; or what stands in the next one's way.

use super::{Scene, servers::revisions, versions};
use crate::report::preflight::headline;
use crate::{
    diagnose::{
        Cluster, Flavor,
        conclusions::status,
        preflight,
        upgrade::{
            OperatorProgress, Progress, Stage, Upgrade,
            pools::{Phase, Pool, PoolNode},
        },
    },
    model::{Kind, ObjectId, Scope, Time, text, view::upgrade::ClusterVersion},
    ui::table::Table,
    ui::{
        page::{Item, Page, Row, sections},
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
    // The heading already says what blocks it.
    let answer = upgrade.answer(cluster.now);
    let mut findings = scene.finding_rows(status::upgrade::findings(scene.diagnosis));
    let first = status::upgrade::findings(scene.diagnosis)
        .next()
        .map(|at| &scene.diagnosis.findings[at]);
    if let Some((row, first)) = findings
        .first_mut()
        .zip(first.filter(|first| answer.contains(&first.summary)))
    {
        row.lines[0].truncate(1);
        row.lines[0].push(plain(first.rule.title));
    }
    let mut parts = vec![findings];
    if !cluster.rollouts().iter().all(|rollout| rollout.is_done()) {
        parts.push(revisions(cluster));
    }
    let pools = upgrade
        .pools
        .iter()
        .flat_map(|each| pool(each, scene.width()))
        .collect();
    let is_on_the_nodes = upgrade.count(Stage::Waiting) == 0 && upgrade.count(Stage::Updating) <= 1;
    if is_on_the_nodes {
        parts.extend([pools, operators(scene, upgrade)]);
    } else {
        parts.extend([operators(scene, upgrade), pools]);
    }
    parts.extend([versions::table(scene), history(cluster)]);
    Page::list(scene.area, heading(scene, upgrade), sections(parts))
}

fn at_rest(scene: &Scene<'_, '_>) -> Page {
    let cluster = scene.cluster;
    let preflight = preflight::run(cluster, scene.diagnosis, None);
    let mut head = vec![vec![marked(preflight.outcome, headline(&preflight))]];
    if cluster.flavor == Flavor::OpenShift {
        head.extend(scene.caveat(&Scope::all(Kind::ClusterVersion)));
    }
    head.push(Line::new());
    let mut checks = Table::new(["before the next upgrade", ""]);
    for check in preflight.checks {
        checks.push(
            vec![marked(check.outcome, check.id), plain(&check.summary)],
            Item::Check(Box::new(check)),
        );
    }
    let findings = scene.finding_rows(status::upgrade::findings(scene.diagnosis));
    let parts = [
        findings,
        checks.rows(),
        versions::table(scene),
        revisions(cluster),
        history(cluster),
    ];
    Page::list(scene.area, head, sections(parts))
}

fn heading(scene: &Scene<'_, '_>, upgrade: &Upgrade) -> Vec<Line> {
    let cluster = scene.cluster;
    let to = if upgrade.is_multi_arch_migration {
        "multi-architecture"
    } else {
        &upgrade.to
    };
    let mut title = vec![
        strong(format!("{} → {to}", upgrade.from)),
        spaces(2),
        badge(&status::upgrade::upgrade(upgrade)),
    ];
    if let Some(started) = upgrade.started {
        title.push(faint(format!("  began {}", cluster.ago(started))));
    }
    if let Some(last) = upgrade.last_progress {
        title.push(faint(format!(", last moved {}", cluster.ago(last))));
    }
    let mut lines = vec![title];
    lines.extend(at_most(
        wrap(&[], &[plain(upgrade.answer(cluster.now))], scene.width()),
        3,
        scene.width(),
    ));
    for (name, progress, unit) in [
        (
            "Control plane",
            upgrade.control_plane(),
            if upgrade.has_operators {
                "operators"
            } else {
                "masters"
            },
        ),
        ("Workers", upgrade.workers(), "nodes"),
    ] {
        let Progress { done, all } = progress;
        if all > 0 {
            let mut line = vec![faint(format!("{name:<14}"))];
            line.extend(chart::progress(
                status::upgrade::part(upgrade, progress),
                done,
                all,
                (scene.width() / 3).min(50),
            ));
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
    let started = upgrade.started.unwrap_or(now);
    let columns = scene.width().saturating_sub(66).min(70);
    let column = |time: Time| {
        let share = (time - started).as_seconds_f64() / (now - started).as_seconds_f64().max(1.0);
        ((share * columns as f64) as usize).min(columns.saturating_sub(1))
    };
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
        if let Some((from, to)) = period(operator, now) {
            let at_most = if operator.stage == Stage::Updated {
                "<"
            } else {
                ""
            };
            cells.push(faint(format!("{at_most}{}", text::span(to - from))));
            if columns > 0 {
                let bar = "━".repeat(column(to).saturating_sub(column(from)) + 1);
                cells.push(toned(stage.tone, " ".repeat(column(from)) + &bar));
            }
        }
        table.push(
            cells,
            Item::Object(ObjectId::new(Kind::ClusterOperator, "", &operator.name)),
        );
    }
    table.rows()
}

/// Only an operator's last change is dated, so one that is done counts from the end of the run level before it.
fn period(operator: &OperatorProgress, now: Time) -> Option<(Time, Time)> {
    match operator.stage {
        Stage::Updated => operator.earliest_start.zip(operator.at),
        Stage::Updating => Some((operator.at?, now)),
        Stage::Waiting => None,
    }
}

fn pool(pool: &Pool, width: usize) -> Vec<Row> {
    if pool.nodes.is_empty() {
        return Vec::new();
    }
    let done = pool.count(Phase::Updated);
    let all = pool.nodes.len();
    let mut line = vec![plain(format!("pool {:<9}", pool.name))];
    line.extend(chart::progress(
        status::upgrade::pool(pool),
        done,
        all,
        width / 6,
    ));
    line.push(plain(format!(" {done} of {all} updated")));
    if pool.is_paused {
        line.push(plain(", paused"));
    } else if let Some(left) = pool.remaining() {
        line.push(faint(format!(
            ", about {} at {} a time",
            text::span(left),
            pool.max_unavailable
        )));
    }

    let mut rows = vec![Row::new(
        line,
        Item::Object(ObjectId::new(Kind::MachineConfigPool, "", &pool.name)),
    )];
    // Those that are done come last.
    for PoolNode { name, phase, .. } in pool.nodes.iter().take(pool.left().min(NODES_SHOWN)) {
        let phase = status::upgrade::phase(*phase);
        let line = vec![
            spaces(2),
            marked(phase.tone, format!("{:<12}", phase.text)),
            plain(name),
        ];
        rows.push(Row::new(line, Item::Object(ObjectId::node(name))));
    }
    if pool.left() > NODES_SHOWN {
        rows.push(Row::note(format!(
            "  and {} more",
            pool.left() - NODES_SHOWN
        )));
    }
    rows
}

fn history(cluster: &Cluster<'_>) -> Vec<Row> {
    let Some(version) = ClusterVersion::of(cluster.state) else {
        return Vec::new();
    };
    let mut table = Table::new(["history", "", "started", "took"]);
    for entry in version.history().iter().take(8) {
        let mut cells = vec![
            plain(entry.version),
            badge(&status::upgrade::history_entry(entry)),
        ];
        if let Some(started) = entry.started {
            let took = text::span(entry.ended.unwrap_or(cluster.now) - started);
            cells.extend([faint(text::timestamp(started)), faint(took)]);
        }
        table.push(cells, Item::Object(version.object.id.clone()));
    }
    table.rows()
}
