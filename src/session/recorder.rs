//! Keeps a live run's history in memory, and in a file if there is one.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::saved::Saver;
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
    pub history: History,
    /// With the outline of the diagnosis then.
    last_flush: Option<(Time, String)>,
    last_observed: Time,
    /// Why the file stopped. The run goes on without it.
    pub problem: Option<String>,
    is_problem_told: bool,
}

impl Recorder {
    pub fn new(file: Option<RecordingFile>) -> Self {
        Self {
            file,
            ..Self::default()
        }
    }

    /// Also saves the history into `folder`, from the first incident on.
    pub fn saving_to(mut self, folder: PathBuf) -> Self {
        self.saver = Some(Saver::new(folder));
        self
    }

    pub fn saved_to(&self) -> Option<&Path> {
        self.saver.as_ref()?.path.as_deref()
    }

    pub fn is_writing_a_file(&self) -> bool {
        self.file.is_some()
    }

    pub fn observe(&mut self, observed: &Observed) {
        self.last_observed = observed.at;
        if let Some(writer) = &mut self.writer
            && let Err(error) = writer.append(observed)
        {
            self.stop_the_file(&error);
        }
    }

    /// Returns a new problem, once.
    pub fn diagnosed(&mut self, snapshot: &Snapshot) -> Option<String> {
        let writer = self.writer.as_ref();
        let is_full = writer.is_none_or(|writer| writer.is_full(snapshot.at));
        // A report that was printed must be in the file, so a change is written at once.
        let is_due = self.last_flush.as_ref().is_none_or(|(at, outline)| {
            snapshot.at - *at >= FLUSH_INTERVAL || *outline != snapshot.outline()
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
        self.last_flush = Some((snapshot.at, snapshot.outline()));
        let Some(writer) = &mut self.writer else {
            return;
        };
        let at = snapshot.at.max(self.last_observed);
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
        let writer = Writer::new(&snapshot.state, snapshot.at)?;
        let writer = self.writer.insert(writer);
        let frame = writer.frame(snapshot.at, snapshot.diagnosis.verdict.exit_code())?;
        self.store(&frame, snapshot)
    }

    fn store(&mut self, frame: &Frame, snapshot: &Snapshot) -> io::Result<()> {
        self.history.push(frame);
        if let Some(saver) = self.saver.as_mut().filter(|_| self.problem.is_none()) {
            saver.keep(frame, &self.history, snapshot)?;
        }
        self.file.as_mut().map_or(Ok(()), |file| file.append(frame))
    }

    /// After a torn frame, nothing further in the file could be read, so it is left as it is.
    fn stop_the_file(&mut self, error: &io::Error) {
        self.file = None;
        let problem = format!("Recording stopped: {error}. What was written before can be opened.");
        self.problem.get_or_insert(problem);
    }
}
