use std::{sync::Arc, time::Duration};

use color_eyre::eyre::Result;

use super::{
    args::PlainFormat,
    context::{Context, Invocation},
    exit::Exit,
    input, output, terminal,
};
use crate::{
    diagnose::Snapshot,
    report::{
        episodes,
        json::{self, Spacing},
        watch,
    },
    source::recording::{self, History},
};

/// The first report waits this long for a whole picture, at most.
const FIRST_REPORT: Duration = Duration::from_secs(8);

/// Prints what has changed from one diagnosis to the next.
struct Reporter<'c> {
    context: &'c Context,
    format: PlainFormat,
    only_events: bool,
    reported: Option<Arc<Snapshot>>,
}

pub async fn run(context: Context, format: PlainFormat, only_events: bool) -> Result<Exit> {
    let reporter = Reporter {
        context: &context,
        format,
        only_events,
        reported: None,
    };
    if let Some(path) = &context.global.from {
        return reporter.replay(&context.open_history(path)?);
    }
    tokio::select! {
        ended = reporter.follow() => ended,
        () = terminal::asked_to_stop() => Ok(Exit::Success),
        () = output::reader_gone() => Ok(Exit::Success),
    }
}

impl Reporter<'_> {
    async fn follow(mut self) -> Result<Exit> {
        let mut session = self.context.connect(Invocation::Follow, |_, _| {}).await?;
        let mut snapshot = session.complete(FIRST_REPORT).await;
        let mut has_told_of_the_recording = false;
        while self.report(snapshot)? {
            let problem = session.with_recorder(|recorder| recorder.problem.clone());
            if let Some(Some(problem)) = problem
                && !has_told_of_the_recording
            {
                output::note(&problem);
                has_told_of_the_recording = true;
            }
            session.snapshots.changed().await?;
            snapshot = session.snapshots.borrow_and_update().clone();
        }
        Ok(Exit::Success)
    }

    /// From `--at`, or else from the start.
    fn replay(mut self, history: &History) -> Result<Exit> {
        let (start, end) = history.span().ok_or(recording::Error::Empty)?;
        let start = input::within(history, self.context.global.at)?.unwrap_or(start);
        let mut printed = Ok(true);
        let mut playback = self.context.playback();
        playback.walk(history, start, end, |snapshot| {
            if snapshot.diagnosis.settled || snapshot.at >= end {
                printed = self.report(Arc::new(snapshot));
            }
            matches!(printed, Ok(true))
        })?;
        printed.map(|_| Exit::Success)
    }

    /// Returns whether anyone is still reading.
    fn report(&mut self, snapshot: Arc<Snapshot>) -> Result<bool> {
        let before = self.reported.as_deref();
        let text = if self.only_events {
            let known = before.map_or(&[][..], |before| &before.episodes);
            let turns = episodes::turns(known, &snapshot.episodes);
            let line = |(turn, episode)| {
                json::render(&json::event(&snapshot, turn, episode), Spacing::OneLine)
            };
            turns.into_iter().map(line).collect()
        } else if before.is_some_and(|before| before.outline() == snapshot.outline()) {
            return Ok(true);
        } else if self.format == PlainFormat::Json {
            let cluster = snapshot.cluster();
            json::render(&json::diagnosis(&snapshot, &cluster), Spacing::OneLine)
        } else {
            self.context.text(&watch::changes(before, &snapshot))
        };
        self.reported = Some(snapshot);
        output::print(&text)
    }
}
