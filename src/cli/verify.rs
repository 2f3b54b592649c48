use std::path::PathBuf;

use color_eyre::eyre::{Result, ensure};

use super::{
    args::{Format, Verify},
    context::{Context, Invocation},
    exit::Exit,
    output,
};
use crate::{
    diagnose::Verdict,
    model::{Kind, text},
    report::{json, review},
    review::verify::{self, CheckResult, References},
};

pub async fn run(context: Context, options: Verify) -> Result<Exit> {
    let open = |path: Option<PathBuf>| path.map(|path| context.open_snapshot(&path)).transpose();
    let baseline = open(options.baseline)?;
    let minimum = open(options.rbac)?;
    let exercise = open(options.exercise)?;
    let minimum = minimum.as_ref().map(|file| &file.state);
    let is_a_role = |kind: &Kind| matches!(kind, Kind::ClusterRole | Kind::Role);
    ensure!(
        minimum.is_none_or(|state| state.kinds().any(is_a_role)),
        "--rbac holds no Role or ClusterRole"
    );
    let group = options.group.clone();
    let snapshot = context.snapshot(Invocation::Once, move |cluster, wants| {
        verify::want_evidence(&group, cluster, wants)
    });
    let snapshot = snapshot.await?;
    let references = References {
        baseline: baseline.as_ref().map(|file| &file.state),
        minimum,
        exercise: exercise.as_deref(),
    };
    let verification = verify::verify(&snapshot, &options.group, &references);
    let exit = match verification.outcome {
        CheckResult::Passed => Exit::Success,
        CheckResult::Failed => Exit::Unmet,
        CheckResult::NotVerified => Exit::Verdict(Verdict::Unknown),
    };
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
            return Ok(exit);
        }
    }
    let document = review::verification(&verification);
    context.show(options.output, &document, json::verification(&verification))?;
    Ok(exit)
}
