//! Cluster operators, the worst first, each with its bad conditions beneath it.

use super::Scene;
use crate::{
    diagnose::{
        Evidence,
        conclusions::status::platform,
        operators::{ControllerCondition, Operator},
    },
    model::{Kind, Scope, text, view::Operand},
    ui::table::Table,
    ui::{
        page::{Item, Page, Row},
        widgets::{Tone, badge, faint, plain, toned},
    },
};

pub fn page(scene: &Scene<'_, '_>) -> Page {
    let cluster = scene.cluster;
    let is_core = |operator: &Operator<'_>| {
        Operand::ALL
            .iter()
            .any(|operand| operand.name == operator.name())
    };
    let mut operators: Vec<_> = cluster.operators().iter().collect();
    operators.sort_by_key(|operator| {
        let is_at_rest = operator.is_well() && operator.is("Progressing") != Some(true);
        (operator.is_well(), is_at_rest, !is_core(operator))
    });

    let mut table = Table::new([
        "operator",
        "version",
        "available",
        "progressing",
        "degraded",
    ]);
    for operator in operators {
        let version = if scene.width() >= 100 {
            operator.version("operator")
        } else {
            None
        };
        let mut cells = vec![
            plain(text::brief(operator.name(), scene.width() / 3 + 4)),
            faint(version.unwrap_or_default()),
        ];
        for condition in platform::operator_conditions(cluster, operator) {
            cells.push(match condition.tone {
                Tone::Quiet => faint(format!("  {}", condition.text)),
                _ => badge(&condition),
            });
        }
        table.push(cells, Item::Object(operator.object.id.clone()));
        for condition in &operator.conditions {
            table.push_spanning(condition_row(scene, condition));
        }
    }

    let mut rows = table.rows();
    let mut head = scene.caveat(&Scope::all(Kind::ClusterOperator));
    if !rows.is_empty() {
        head.extend(rows.remove(0).lines);
    }
    Page::list(scene.area, head, rows)
}

fn condition_row(scene: &Scene<'_, '_>, condition: &ControllerCondition<'_>) -> Row {
    let age = condition
        .since
        .map(|since| text::span(scene.cluster.age(since)));
    let line = vec![
        faint(format!("  {:>5} ", age.unwrap_or_default())),
        toned(Tone::Warning, &condition.name),
        plain(format!(" {}", condition.message)),
    ];
    let whole = Evidence {
        text: format!(
            "{} ({})\n{}",
            condition.name, condition.reason, condition.message
        ),
        ..condition.evidence()
    };
    let key = format!("{} {}", condition.operator, condition.name);
    let show = scene.cluster.show(&condition.holder.id);
    let item = Item::Quotes(key, vec![whole], Some(show));
    Row::new(line, item)
}
