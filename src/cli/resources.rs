use color_eyre::eyre::Result;

use super::{
    args::PlainFormat,
    context::{Context, Invocation},
    exit::Exit,
    output,
};
use crate::{
    diagnose::{Snapshot, Verdict, sources},
    model::{Kind, Scope},
    report::{
        json,
        resources::{self, Selection},
    },
    review::verify::want_every_resource,
};

pub async fn run(context: Context, format: PlainFormat, only_unhealthy: bool) -> Result<Exit> {
    let snapshot = context
        .snapshot(Invocation::Once, want_every_resource)
        .await?;
    if let Some(code) = unless_readable(&context, &snapshot) {
        return Ok(code);
    }
    let selection = if only_unhealthy {
        Selection::Unhealthy
    } else {
        Selection::All
    };
    let selected = resources::select(&snapshot.state, selection);
    output::print(&match format {
        PlainFormat::Text => context.text(&resources::document(&selected, selection)),
        PlainFormat::Json => output::indented(json::resources(&selected)),
    })?;
    Ok(Exit::Success)
}

/// Says what could not be read. If that includes the CRDs on a live cluster, an empty answer would be a lie, so the
/// exit code for "unknown" is returned.
pub fn unless_readable(context: &Context, snapshot: &Snapshot) -> Option<Exit> {
    let (scope, is_live) = (Scope::all(Kind::Crd), context.global.from.is_none());
    if is_live && !snapshot.state.has_facts(&scope) {
        let source = snapshot.state.source(&scope).map(ToString::to_string);
        output::note(&format!(
            "kubevitals: cannot read the {scope} ({}). {}",
            source.unwrap_or_default().trim(),
            snapshot.diagnosis.headline
        ));
        return Some(Exit::Verdict(Verdict::Unknown));
    }
    for row in sources::rows(&snapshot.cluster()) {
        if is_live && row.is_a_list && row.is_gap() {
            let (why, name) = (row.state.word(), row.name);
            output::note(&format!("kubevitals: left out, because {why}: {name}"));
        }
    }
    for notice in snapshot.state.notices() {
        output::note(&format!("kubevitals: {notice}"));
    }
    None
}
