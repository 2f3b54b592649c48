use super::context::Invocation;
use crate::{diagnose::Cluster, model::wants::Wants};
use std::sync::Arc;

use color_eyre::eyre::Result;

use super::{args::CheckFormat, context::Context, exit::Exit, output};
use crate::{
    diagnose::{Snapshot, Verdict},
    model::{ClusterState, Observation, Observed, decoder::Detail, text},
    report::{chat, json, markdown, prometheus, summary},
    source::live::AccessError,
};

pub async fn run(context: Context, format: CheckFormat, strict: bool, quiet: bool) -> Result<Exit> {
    let snapshot = diagnose(&context, Invocation::Once(Detail::Lean), |_, _| {}).await?;
    let diagnosis = &snapshot.diagnosis;
    output::print(&match format {
        _ if quiet => format!("{}\n", text::printable(&summary::one_line(diagnosis))),
        CheckFormat::Text => context.text(&summary::check(&snapshot)),
        CheckFormat::Markdown => markdown::render(&summary::handover(&snapshot)),
        CheckFormat::Json => json::render(
            &json::diagnosis(&snapshot, &snapshot.cluster()),
            json::Spacing::Indented,
        ),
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
    context
        .snapshot(run, add_wants)
        .await
        .or_else(|error| match error.downcast_ref() {
            Some(problem @ AccessError::Credentials(_)) => {
                Ok(without_credentials(context, problem))
            }
            _ => Err(error),
        })
}

fn without_credentials(context: &Context, problem: &AccessError) -> Arc<Snapshot> {
    let at = chrono::Utc::now();
    let mut state = ClusterState::default();
    let what = Observation::Credentials(Some(problem.to_string()));
    state.apply(Observed { at, what });
    Arc::new(Snapshot::new(state, at, context.settings.clone()))
}
