use super::context::Invocation;
use crate::review::worse;
use std::{path::Path, sync::Arc};

use color_eyre::eyre::Result;

use super::{args::Format, context::Context, exit::Exit, resources::unless_readable};
use crate::{
    diagnose::Verdict,
    model::{Kind, decoder::Detail},
    report::review,
    review::{diff, verify::want_a_baseline},
};

pub async fn run(
    context: Context,
    before: &Path,
    after: Option<&Path>,
    format: Format,
) -> Result<Exit> {
    let before = Arc::new(context.open_snapshot(before)?);
    let (before, after) = match after {
        Some(path) => (before, Arc::new(context.open_snapshot(path)?)),
        None => {
            let now = context
                .snapshot(Invocation::Measuring(Detail::Full), want_a_baseline)
                .await?;
            if let Some(code) = unless_readable(&context, &now, &Kind::Crd) {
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
    context.show(
        format,
        || review::diff(&diff),
        crate::report::json::diff(&diff),
    )?;
    Ok(if !diff.changes.is_empty() || !diff.worse.is_empty() {
        Exit::Unmet
    } else if !diff.not_compared.is_empty() {
        Exit::Verdict(Verdict::Unknown)
    } else {
        Exit::Success
    })
}
