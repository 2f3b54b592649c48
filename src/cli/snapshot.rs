use super::context::Invocation;
use std::path::Path;

use color_eyre::eyre::{Result, WrapErr};

use super::{
    context::{Context, cannot_create},
    exit::Exit,
    output,
    resources::unless_readable,
};
use crate::{
    model::{Kind, decoder::Detail},
    review::{baseline, verify::want_a_baseline},
    source::recording::{self, Writer},
};

pub async fn run(context: Context, path: &Path) -> Result<Exit> {
    recording::check_free(path, context.global.overwrite)
        .map_err(|error| cannot_create(path, &error))?;
    let snapshot = context
        .snapshot(Invocation::Measuring(Detail::Full), want_a_baseline)
        .await?;
    // A capture of an outage is worth handing over too, so what is missing is only said.
    unless_readable(&context, &snapshot, &Kind::Crd);
    let frame = Writer::new(
        &baseline::for_storing(&snapshot.state, snapshot.at),
        snapshot.at,
    )?
    .frame(snapshot.at, snapshot.diagnosis.verdict.exit_code())?;
    recording::write_snapshot(path, &frame, context.global.overwrite)
        .wrap_err_with(|| format!("cannot write {}", path.display()))?;
    output::note(&format!(
        "wrote {} ({} KiB)",
        path.display(),
        frame.size().div_ceil(1024)
    ));
    Ok(Exit::Success)
}
