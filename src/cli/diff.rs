use std::path::Path;

use color_eyre::eyre::Result;

use super::{
    args::Format,
    context::{Context, Invocation},
    exit::Exit,
    resources::unless_readable,
};
use crate::{
    diagnose::Verdict,
    report::{json, review},
    review::{diff, verify::want_a_baseline, worse},
};

pub async fn run(
    context: Context,
    before: &Path,
    after: Option<&Path>,
    format: Format,
) -> Result<Exit> {
    let before = context.open_snapshot(before)?;
    let (before, after) = match after {
        Some(path) => (before, context.open_snapshot(path)?),
        None => {
            let now = context
                .snapshot(Invocation::Measuring, want_a_baseline)
                .await?;
            if let Some(code) = unless_readable(&context, &now) {
                return Ok(code);
            }
            // Manifests are what the cluster is about to become.
            if diff::is_to_come(&now.state, &before.state) {
                (now, before)
            } else {
                (before, now)
            }
        }
    };
    let mut diff = diff::between(&before.state, &after.state);
    if !diff::is_to_come(&before.state, &after.state) {
        diff.worse = worse::between(&before, &after);
    }
    context.show(format, &review::diff(&diff), json::diff(&diff))?;
    Ok(if !diff.changes.is_empty() || !diff.worse.is_empty() {
        Exit::Unmet
    } else if !diff.not_compared.is_empty() {
        Exit::Verdict(Verdict::Unknown)
    } else {
        Exit::Success
    })
}
