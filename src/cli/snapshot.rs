use std::path::Path;

use color_eyre::eyre::{Result, WrapErr};

use super::{
    context::{Context, Invocation, cannot_create},
    exit::Exit,
    output,
    resources::unless_readable,
};
use crate::{
    review::{baseline, verify::want_a_baseline},
    source::recording::{self, Writer},
};

pub async fn run(context: Context, path: &Path) -> Result<Exit> {
    recording::check_free(path, context.global.overwrite)
        .map_err(|error| cannot_create(path, &error))?;
    let snapshot = context
        .snapshot(Invocation::Measuring, want_a_baseline)
        .await?;
    // A capture of an outage is worth handing over too, so what is missing is only said.
    unless_readable(&context, &snapshot);
    let state = baseline::for_storing(&snapshot.state, snapshot.at);
    let verdict = snapshot.diagnosis.verdict.exit_code();
    let frame = Writer::new(&state, snapshot.at)?.frame(snapshot.at, verdict)?;
    recording::write_snapshot(path, &frame, context.global.overwrite)
        .wrap_err_with(|| format!("cannot write {}", path.display()))?;
    let size = frame.size().div_ceil(1024);
    output::note(&format!("wrote {} ({size} KiB)", path.display()));
    Ok(Exit::Success)
}
