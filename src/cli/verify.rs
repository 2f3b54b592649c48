use super::context::Invocation;
use std::path::PathBuf;

use color_eyre::eyre::{Result, ensure};

use super::{
    args::{Format, Verify},
    context::Context,
    exit::Exit,
    output,
};
use crate::{
    diagnose::Verdict,
    model::{Kind, decoder::Detail, text},
    report::review,
    review::verify::{self, CheckResult, References},
};

pub async fn run(context: Context, options: Verify) -> Result<Exit> {
    let open = |path: &Option<PathBuf>| {
        path.as_deref()
            .map(|path| context.open_snapshot(path))
            .transpose()
    };
    let (baseline, minimum, exercise) = (
        open(&options.baseline)?,
        open(&options.rbac)?,
        open(&options.exercise)?,
    );
    let minimum = minimum.as_ref().map(|file| &file.state);
    ensure!(
        minimum.is_none_or(|state| state
            .kinds()
            .any(|kind| matches!(kind, Kind::ClusterRole | Kind::Role))),
        "--rbac holds no Role or ClusterRole"
    );
    let group = options.group.clone();
    let snapshot = context
        .snapshot(Invocation::Once(Detail::Full), move |cluster, wants| {
            verify::want_evidence(&group, cluster, wants)
        })
        .await?;
    let references = References {
        baseline: baseline.as_ref().map(|file| &file.state),
        minimum,
        exercise: exercise.as_ref(),
    };
    let verification = verify::verify(&snapshot, &options.group, &references);
    let cluster = snapshot.cluster();
    let groups = || cluster.extensions().iter().map(|extension| extension.group);

    if groups().all(|group| group != options.group)
        && let Some(meant) = text::closest(&options.group, groups())
    {
        output::note(&format!(
            "kubevitals: this cluster has no API group {:?}; did you mean {meant}?",
            options.group
        ));
        if options.output == Format::Text {
            return Ok(exit_code(verification.outcome));
        }
    }
    context.show(
        options.output,
        || review::verification(&verification),
        crate::report::json::verification(&verification),
    )?;
    Ok(exit_code(verification.outcome))
}

fn exit_code(outcome: CheckResult) -> Exit {
    match outcome {
        CheckResult::Passed => Exit::Success,
        CheckResult::Failed => Exit::Unmet,
        CheckResult::NotVerified => Exit::Verdict(Verdict::Unknown),
    }
}
