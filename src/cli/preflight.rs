use color_eyre::eyre::Result;

use super::{
    args::Format,
    check,
    context::{Context, Invocation},
    exit::Exit,
};
use crate::{
    diagnose::{
        Verdict,
        preflight::{self, Outcome},
    },
    model::view::Release,
    report::{self, json},
};

pub async fn run(context: Context, to: Option<Release>, format: Format) -> Result<Exit> {
    let snapshot = check::diagnose(&context, Invocation::Measuring, preflight::add_wants).await?;
    let cluster = snapshot.cluster();
    let preflight = preflight::run(&cluster, &snapshot.diagnosis, to);
    let document = report::preflight::document(&preflight, cluster.now);
    context.show(format, &document, json::preflight(&preflight))?;
    Ok(Exit::Verdict(match preflight.outcome {
        Outcome::Go => Verdict::Healthy,
        Outcome::Caution => Verdict::Warning,
        Outcome::Stop => Verdict::Critical,
        Outcome::Unknown => Verdict::Unknown,
    }))
}
