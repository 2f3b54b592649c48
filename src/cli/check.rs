use std::sync::Arc;

use color_eyre::eyre::Result;

use super::{args::Format, context::Context, exit::Exit, output};
use crate::{
    diagnose::{Snapshot, Verdict},
    model::{ClusterState, Observation, Observed, decoder::Detail, text},
    report::{json, summary},
    source::live::AccessError,
};

pub async fn run(context: Context, format: Format, strict: bool, quiet: bool) -> Result<Exit> {
    let snapshot = match context.snapshot(Detail::Lean, |_, _| {}).await {
        Ok(snapshot) => snapshot,
        Err(error) => match error.downcast_ref() {
            Some(problem @ AccessError::Credentials(_)) => without_credentials(&context, problem),
            _ => return Err(error),
        },
    };
    let diagnosis = &snapshot.diagnosis;
    if quiet {
        output::print(&format!(
            "{}\n",
            text::printable(&summary::one_line(diagnosis))
        ))?;
    } else {
        let document = || match format {
            Format::Markdown => summary::handover(&snapshot),
            _ => summary::check(&snapshot),
        };
        context.show(format, document, || {
            json::diagnosis(&snapshot, json::Spacing::Indented)
        })?;
    }
    if strict && diagnosis.verdict == Verdict::Healthy && !diagnosis.is_proven() {
        return Ok(Exit::Verdict(Verdict::Unknown));
    }
    Ok(Exit::Verdict(diagnosis.verdict))
}

/// A login that fails is no wrong usage: the cluster's health is unknown.
fn without_credentials(context: &Context, problem: &AccessError) -> Arc<Snapshot> {
    let at = chrono::Utc::now();
    let mut state = ClusterState::default();
    let what = Observation::Credentials(Some(problem.to_string()));
    state.apply(Observed { at, what });
    Arc::new(Snapshot::new(state, at, context.settings.clone()))
}
