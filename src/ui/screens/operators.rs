//! Cluster operators, the worst first, each with its bad conditions beneath it.

use itertools::Itertools;

use super::Scene;
use crate::{
    diagnose::{
        Cluster,
        advice::{Shell, operand_named},
        conclusions::status::platform,
        operators::ControllerCondition,
    },
    model::{Kind, Scope, text},
    ui::{
        page::{Item, Page, Row},
        table::Table,
        widgets::{Tone, badge, faint, plain, toned},
    },
};

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let cluster = scene.cluster;
    let operators = cluster.operators().iter().sorted_by_key(|operator| {
        let is_at_rest = operator.is_well() && operator.is("Progressing") != Some(true);
        let is_core = operand_named(operator.name()).is_some();
        (operator.is_well(), is_at_rest, !is_core)
    });
    let mut table = Table::new([
        "operator",
        "version",
        "available",
        "progressing",
        "degraded",
    ]);
    for operator in operators {
        let name = text::brief(operator.name(), scene.width() / 3 + 4);
        let version = operator
            .version("operator")
            .filter(|_| scene.width() >= 100);
        let mut cells = vec![plain(name), faint(version.unwrap_or_default())];
        for condition in platform::operator_conditions(cluster, operator) {
            cells.push(match condition.tone {
                Tone::Quiet => faint(format!("  {}", condition.text)),
                _ => badge(&condition),
            });
        }
        table.push(cells, Item::Object(operator.object.id.clone()));
        for condition in &operator.conditions {
            table.push_spanning(condition_row(cluster, condition));
        }
    }
    let mut rows = table.rows().into_iter();
    let mut head = scene.caveat(&Scope::all(Kind::ClusterOperator));
    head.extend(rows.next().into_iter().flat_map(|titles| titles.lines));
    Page::list(scene.area, head, rows.collect())
}

fn condition_row(cluster: &Cluster<'_>, condition: &ControllerCondition<'_>) -> Row {
    let (name, message) = (&condition.name, &condition.message);
    let age = condition.since.map(|since| text::span(cluster.age(since)));
    let line = vec![
        faint(format!("  {:>5} ", age.unwrap_or_default())),
        toned(Tone::Warning, name),
        plain(format!(" {message}")),
    ];
    let mut whole = condition.evidence();
    whole.text = format!("{name} ({})\n{message}", condition.reason);
    let key = format!("{} {name}", condition.operator);
    let show = Shell(cluster).show(&condition.holder.id);
    Row::new(line, Item::Quotes(key, vec![whole], Some(show)))
}
