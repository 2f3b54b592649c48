//! Opens what `--from` and its kin name. Nothing here dials.

use std::{
    cell::Cell,
    io::{self, Read},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use color_eyre::eyre::{Result, WrapErr, bail};
use indicatif::{ProgressBar, ProgressStyle};

use super::{args::Moment, context::Context};
use crate::{
    diagnose::{Cluster, Snapshot},
    model::{Span, Time, text, wants::Wants},
    session::{self, Playback},
    source::{
        archive::{self, ArchiveInput, Capture, ReadProgress},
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
    pub fn open(&self, path: &Path) -> Result<Input> {
        self.read(path).wrap_err_with(|| match path.to_str() {
            Some("-") => "cannot read standard input".to_owned(),
            _ => format!("cannot read {}", path.display()),
        })
    }

    /// The last moment of whatever is at `path`.
    pub fn open_snapshot(&self, path: &Path) -> Result<Arc<Snapshot>> {
        self.diagnose(self.open(path)?, None, |_, _| {})
    }

    pub fn playback(&self) -> Playback {
        Playback::new(self.decoder.clone(), self.settings.clone())
    }

    pub fn open_history(&self, path: &Path) -> Result<History> {
        match self.open(path)? {
            Input::Recording(history) => Ok(history),
            Input::Archive(_) => bail!(
                "{} holds one moment, and this needs a recording; use `check --from`",
                path.display()
            ),
        }
    }

    fn read(&self, path: &Path) -> Result<Input> {
        if recording::is_recording(path) {
            return Ok(Input::Recording(History::open(path)?));
        }
        let (input, name) = if path == "-" {
            let mut start = Vec::new();
            let length = recording::MAGIC.len() as u64;
            io::stdin().take(length).read_to_end(&mut start)?;
            let is_recording = start == recording::MAGIC;
            let stream = io::Cursor::new(start).chain(io::stdin());
            if is_recording {
                return Ok(Input::Recording(History::read(stream)?));
            }
            (ArchiveInput::Stream(Box::new(stream)), "stdin".to_owned())
        } else {
            let whole = std::path::absolute(path)?;
            let name = whole.file_name().unwrap_or(path.as_os_str());
            (ArchiveInput::Path(path), name.display().to_string())
        };

        let template = "{spinner} reading: {msg}, {binary_bytes}, {elapsed}";
        let spinner =
            ProgressBar::new_spinner().with_style(ProgressStyle::with_template(template)?);
        let next_update = Cell::new(Instant::now() + QUIET);
        let show = |progress: ReadProgress| {
            if Instant::now() >= next_update.get() {
                next_update.set(Instant::now() + UPDATE_INTERVAL);
                spinner.set_position(progress.bytes);
                spinner.set_message(text::count(progress.files.max(1), "file"));
                spinner.enable_steady_tick(UPDATE_INTERVAL);
            }
        };
        let capture = archive::load(input, &name, &self.decoder, &show);
        spinner.finish_and_clear();
        Ok(Input::Archive(Box::new(capture?)))
    }

    pub fn diagnose(
        &self,
        input: Input,
        at: Option<Moment>,
        add_wants: impl Fn(&Cluster<'_>, &mut Wants),
    ) -> Result<Arc<Snapshot>> {
        Ok(Arc::new(match input {
            Input::Archive(capture) => {
                let taken = capture.taken().unwrap_or_else(chrono::Utc::now);
                let at = at.map(|at| at.near((taken, taken)));
                session::diagnose_capture(*capture, at, &self.settings, add_wants)
            }
            Input::Recording(history) => self.playback().at(&history, within(&history, at)?)?,
        }))
    }
}

pub fn within(history: &History, at: Option<Moment>) -> Result<Option<Time>> {
    let Some(((start, end), at)) = history.span().zip(at) else {
        return Ok(None);
    };
    let at = at.near((start, end));
    // A time given in whole seconds may fall just short of the first record, or just past the last.
    let slack = Span::seconds(1);
    if at < start - slack || at > end + slack {
        let [start, end] = [start, end].map(text::timestamp);
        bail!("--at is outside the recording, which runs from {start} to {end}");
    }
    Ok(Some(at))
}
