use std::sync::Arc;

use chrono::Utc;
use color_eyre::eyre::Result;

use super::{
    args::CheckFormat,
    context::{Context, Invocation},
    exit::Exit,
    output,
};
use crate::{
    diagnose::{Cluster, Snapshot, Verdict},
    model::{Observation, text, wants::Wants},
    report::{chat, json, markdown, prometheus, summary},
    session::diagnose_at,
    source::live::AccessError,
};

pub async fn run(context: Context, format: CheckFormat, strict: bool, quiet: bool) -> Result<Exit> {
    let snapshot = diagnose(&context, Invocation::Once, |_, _| {}).await?;
    let diagnosis = &snapshot.diagnosis;
    output::print(&match format {
        _ if quiet => format!("{}\n", text::printable(&summary::one_line(diagnosis))),
        CheckFormat::Text => context.text(&summary::check(&snapshot)),
        CheckFormat::Markdown => markdown::render(&summary::handover(&snapshot)),
        CheckFormat::Json => output::indented(json::diagnosis(&snapshot, &snapshot.cluster())),
        CheckFormat::Summary => chat::summary(&snapshot),
        CheckFormat::Prometheus => prometheus::metrics(&snapshot),
    })?;
    if strict && diagnosis.verdict == Verdict::Healthy && !diagnosis.is_proven() {
        return Ok(Exit::Verdict(Verdict::Unknown));
    }
    Ok(Exit::Verdict(diagnosis.verdict))
}

/// A login that fails is no wrong usage: the cluster's health is unknown.
pub async fn diagnose(
    context: &Context,
    run: Invocation,
    add_wants: fn(&Cluster<'_>, &mut Wants),
) -> Result<Arc<Snapshot>> {
    let snapshot = context.snapshot(run, add_wants).await;
    if let Err(error) = &snapshot
        && let Some(problem @ AccessError::Credentials(_)) = error.downcast_ref()
    {
        let observed = vec![Observation::Credentials(Some(problem.to_string()))];
        return Ok(diagnose_at(Utc::now(), observed, &context.settings).into());
    }
    snapshot
}
