use std::{sync::Arc, time::Duration};

use color_eyre::eyre::Result;

use super::{
    args::PlainFormat,
    context::{Context, Invocation},
    exit::Exit,
    output, terminal,
};
use crate::{
    diagnose::Snapshot,
    report::{json, watch},
};

/// The first report waits this long for a whole picture, at most.
const FIRST_REPORT: Duration = Duration::from_secs(8);

pub async fn run(context: Context, format: PlainFormat) -> Result<Exit> {
    let mut session = context.connect(Invocation::Follow, |_, _| {}).await?;
    let follow = async {
        let mut snapshot = session.complete(FIRST_REPORT).await;
        let mut reported: Option<Arc<Snapshot>> = None;
        let mut has_told_of_the_recording = false;
        loop {
            if reported
                .as_ref()
                .is_none_or(|reported| reported.outline() != snapshot.outline())
            {
                let report = match format {
                    PlainFormat::Text => {
                        context.text(&watch::changes(reported.as_deref(), &snapshot))
                    }
                    PlainFormat::Json => json::diagnosis(&snapshot, json::Spacing::OneLine),
                };
                if !output::print(&report)? {
                    return Ok(Exit::Success);
                }
                reported = Some(snapshot.clone());
            }
            let problem = session.with_recorder(|recorder| recorder.problem().map(str::to_owned));
            if let Some(Some(problem)) = problem
                && !has_told_of_the_recording
            {
                output::note(&problem);
                has_told_of_the_recording = true;
            }
            session.snapshots.changed().await?;
            snapshot = session.snapshots.borrow_and_update().clone();
        }
    };
    tokio::select! {
        ended = follow => ended,
        () = terminal::asked_to_stop() => Ok(Exit::Success),
    }
}
