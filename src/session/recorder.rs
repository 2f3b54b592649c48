//! Keeps a live run's history in memory, and in a file if there is one.

use super::saved::Saver;
use std::io;
use std::path::{Path, PathBuf};

use crate::{
    diagnose::Snapshot,
    model::{Observed, Span, Time},
    source::recording::{Frame, History, RecordingFile, Writer},
};

/// At most this much is lost to `kill -9`, besides the time until the next diagnosis.
const FLUSH_INTERVAL: Span = Span::milliseconds(800);

#[derive(Default)]
pub struct Recorder {
    /// `None` until the first diagnosis, whose state starts the first segment.
    writer: Option<Writer>,
    file: Option<RecordingFile>,
    saver: Option<Saver>,
    history: History,
    last_flush: Option<Flush>,
    last_observed: Option<Time>,
    /// Why the file stopped. The run goes on without it.
    problem: Option<String>,
    is_problem_told: bool,
}

struct Flush {
    at: Time,
    outline: String,
}

impl Recorder {
    pub fn new(file: Option<RecordingFile>) -> Self {
        Self {
            file,
            ..Self::default()
        }
    }

    /// Also saves the history into `folder`, from the first incident on.
    pub fn saving_to(self, folder: PathBuf) -> Self {
        Self {
            saver: Some(Saver::new(folder)),
            ..self
        }
    }

    pub fn saved_to(&self) -> Option<&Path> {
        self.saver.as_ref()?.path.as_deref()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    pub fn is_writing_a_file(&self) -> bool {
        self.file.is_some()
    }

    pub fn observe(&mut self, observed: &Observed) {
        self.last_observed = Some(observed.at);
        if let Some(writer) = &mut self.writer
            && let Err(error) = writer.append(observed)
        {
            self.stop_the_file(&error);
        }
    }

    /// Returns a new problem, once.
    pub fn diagnosed(&mut self, snapshot: &Snapshot) -> Option<String> {
        let is_full = self
            .writer
            .as_ref()
            .is_none_or(|writer| writer.is_full(snapshot.at));
        // A report that was printed must be in the file, so a change is written at once.
        let is_due = self.last_flush.as_ref().is_none_or(|last| {
            snapshot.at - last.at >= FLUSH_INTERVAL || last.outline != snapshot.outline()
        });
        if is_due || is_full {
            self.flush(snapshot);
        }
        if is_full && let Err(error) = self.start_segment(snapshot) {
            self.stop_the_file(&error);
        }
        if self.is_problem_told {
            return None;
        }
        self.is_problem_told = self.problem.is_some();
        self.problem.clone()
    }

    pub fn flush(&mut self, snapshot: &Snapshot) {
        self.last_flush = Some(Flush {
            at: snapshot.at,
            outline: snapshot.outline(),
        });
        let Some(writer) = &mut self.writer else {
            return;
        };
        let at = self
            .last_observed
            .map_or(snapshot.at, |last| last.max(snapshot.at));
        let frame = writer.frame(at, snapshot.diagnosis.verdict.exit_code());
        if let Err(error) = frame.and_then(|frame| self.store(&frame, snapshot)) {
            self.stop_the_file(&error);
        }
    }

    /// Ends the file. Only now is the one that it replaces deleted.
    pub fn finish(&mut self, snapshot: &Snapshot) {
        self.flush(snapshot);
        self.file = None;
    }

    fn start_segment(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        let writer = self
            .writer
            .insert(Writer::new(&snapshot.state, snapshot.at)?);
        let frame = writer.frame(snapshot.at, snapshot.diagnosis.verdict.exit_code())?;
        self.store(&frame, snapshot)
    }

    fn store(&mut self, frame: &Frame, snapshot: &Snapshot) -> io::Result<()> {
        self.history.push(frame);
        if let Some(saver) = self.saver.as_mut().filter(|_| self.problem.is_none()) {
            saver.keep(frame, &self.history, snapshot)?;
        }
        match &mut self.file {
            Some(file) => file.append(frame),
            None => Ok(()),
        }
    }

    /// After a torn frame, nothing further in the file could be read, so it is left as it is.
    fn stop_the_file(&mut self, error: &io::Error) {
        self.file = None;
        if self.problem.is_none() {
            self.problem = Some(format!(
                "Recording stopped: {error}. What was written before can be opened."
            ));
        }
    }
}
