//! Opens what `--from` and its kin name. Nothing here dials.

use super::args::Moment;
use crate::{diagnose::Cluster, model::wants::Wants};
use std::{
    cell::Cell,
    io::{self, Read},
    path::Path,
    time::{Duration, Instant},
};

use color_eyre::eyre::{Result, WrapErr, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::context::Context;
use crate::{
    diagnose::Snapshot,
    model::{Span, Time, decoder::Detail, text},
    session::{self, Playback},
    source::{
        archive::{self, Capture, ReadProgress},
        recording::{self, History},
    },
};

/// Shorter loads show no progress.
const QUIET: Duration = Duration::from_millis(400);

const UPDATE_INTERVAL: Duration = Duration::from_millis(100);

pub enum Input {
    Archive(Box<Capture>),
    Recording(History),
}

impl Context {
    pub fn open(&self, path: &Path, detail: Detail) -> Result<Input> {
        let name = if path == "-" {
            "standard input".into()
        } else {
            path.to_string_lossy()
        };
        self.read(path, detail)
            .wrap_err_with(|| format!("cannot read {name}"))
    }

    /// The last moment of whatever is at `path`.
    pub fn open_snapshot(&self, path: &Path) -> Result<Snapshot> {
        self.open(path, Detail::Full)?
            .into_snapshot(self, Detail::Full, None, |_, _| {})
    }

    pub fn playback(&self, detail: Detail) -> Playback {
        Playback::new(self.decoder(detail), self.settings.clone())
    }

    pub fn open_history(&self, path: &Path) -> Result<History> {
        match self.open(path, Detail::Lean)? {
            Input::Recording(history) => Ok(history),
            Input::Archive(_) => bail!(
                "{} holds one moment, and this needs a recording; use `check --from`",
                path.display()
            ),
        }
    }

    fn read(&self, path: &Path, detail: Detail) -> Result<Input> {
        if recording::is_recording(path) {
            return Ok(Input::Recording(History::open(path)?));
        }
        let (input, name) = if path == "-" {
            let mut start = Vec::new();
            io::stdin()
                .take(recording::MAGIC.len() as u64)
                .read_to_end(&mut start)?;
            let is_recording = start == recording::MAGIC;
            let stream = io::Cursor::new(start).chain(io::stdin());
            if is_recording {
                return Ok(Input::Recording(History::read(stream)?));
            }
            (
                archive::ArchiveInput::Stream(Box::new(stream)),
                "stdin".to_owned(),
            )
        } else {
            let name = std::path::absolute(path)?.file_name().map_or_else(
                || path.display().to_string(),
                |name| name.to_string_lossy().into_owned(),
            );
            (archive::ArchiveInput::Path(path), name)
        };
        let spinner = ProgressBar::new_spinner().with_style(ProgressStyle::with_template(
            "{spinner} reading: {msg}, {binary_bytes}, {elapsed}",
        )?);
        let next_update = Cell::new(Instant::now() + QUIET);
        let show = |progress: ReadProgress| {
            if Instant::now() >= next_update.get() {
                next_update.set(Instant::now() + UPDATE_INTERVAL);
                spinner.set_position(progress.bytes);
                spinner.set_message(text::count(progress.files.max(1), "file"));
                spinner.enable_steady_tick(UPDATE_INTERVAL);
            }
        };
        let capture = archive::load(input, &name, &self.decoder(detail), &show);
        spinner.finish_and_clear();
        Ok(Input::Archive(Box::new(capture?)))
    }
}

impl Input {
    pub fn into_snapshot(
        self,
        context: &Context,
        detail: Detail,
        at: Option<Moment>,
        add_wants: impl Fn(&Cluster<'_>, &mut Wants),
    ) -> Result<Snapshot> {
        match self {
            Self::Archive(capture) => {
                let taken = capture.taken().unwrap_or_else(chrono::Utc::now);
                let at = at.map(|at| at.near((taken, taken)));
                Ok(session::diagnose_capture(
                    *capture,
                    at,
                    &context.settings,
                    add_wants,
                ))
            }
            Self::Recording(history) => Ok(context
                .playback(detail)
                .at(&history, within(&history, at)?)?),
        }
    }
}

pub fn within(history: &History, at: Option<Moment>) -> Result<Option<Time>> {
    let at = history.span().zip(at).map(|(span, at)| at.near(span));
    // A time given in whole seconds may fall just short of the first record, or just past the last.
    let slack = Span::seconds(1);
    match history.span().zip(at) {
        Some(((start, end), at)) if at < start - slack || at > end + slack => {
            bail!(
                "--at is outside the recording, which runs from {} to {}",
                text::timestamp(start),
                text::timestamp(end)
            )
        }
        _ => Ok(at),
    }
}
