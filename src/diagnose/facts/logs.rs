//! What the logs say, those of pods and those of machines alike.

use super::{
    evidence::Evidence,
    said::{Said, Speaker},
};
use crate::diagnose::facts::inventory::RECENT;
use crate::diagnose::facts::reports::Reports;
use crate::model::{
    Span,
    complaint::Sign,
    log::{self, PodLog, Sample},
    machine::Program,
    sync_state::SourceId,
    view::{Container, Pod},
};

impl<'a> Reports<'a> {
    /// The lines of one container's log that pass `test`, the newest first.
    pub fn said_in(&self, log: &'a PodLog, test: impl Fn(&Sample) -> bool) -> Vec<Said<'a>> {
        let mut samples = log
            .digest
            .lines
            .iter()
            .rev()
            .filter(|sample| test(sample))
            .peekable();
        if samples.peek().is_none() {
            return Vec::new();
        }
        let node = self.pod(&log.id.pod_id()).and_then(Pod::scheduled_to);
        // A capture takes minutes to collect, so its logs end at no known time.
        let source = self
            .state
            .sources()
            .get(&SourceId::Log(log.id.clone()))
            .filter(|_| self.is_live());
        let read_at = source
            .and_then(|source| source.as_of)
            .map(|at| at + self.skew());
        let said = |sample: &'a Sample| {
            let is_recent = sample.last.is_none_or(|last| self.age(last) <= RECENT);
            let is_current =
                !log.id.previous && is_recent && !read_at.is_some_and(|at| sample.has_stopped(at));
            Said::of(Speaker::Pod(&log.id), node, sample, is_current)
        };
        samples.map(said).collect()
    }

    /// The lines of any log that pass `test`, and were last written within `window`.
    pub fn said_lately(&self, window: Span, test: impl Fn(&Sample) -> bool) -> Vec<Said<'a>> {
        let mut said = Vec::new();
        for log in self.state.logs().values() {
            said.extend(self.said_in(log, |sample| {
                sample.last.is_some_and(|last| self.age(last) <= window) && test(sample)
            }));
        }
        for host in self.hosts() {
            for log in &host.machine.logs {
                said.extend(host.said_in(log, |sample| {
                    host.is_recent(sample.last, window) && test(sample)
                }));
            }
        }
        said
    }

    pub fn said(&self, sign: Sign, window: Span) -> Vec<Said<'a>> {
        self.said_lately(window, |sample| sample.phrases().has(sign))
    }

    /// A distribution's own service may speak for any program.
    pub fn said_by(&self, program: Program, sign: Sign, window: Span) -> Vec<Said<'a>> {
        let mut said = self.said(sign, window);
        said.retain(|said| {
            said.program()
                .is_some_and(|own| own == program || own == Program::Supervisor)
        });
        said
    }

    /// The last error that a container logged before it ended, or else its termination message.
    pub fn last_words(&self, pod: Pod<'a>, container: Container<'a>) -> Option<Said<'a>> {
        // Its current log is that of the run which ended, unless it was read since the next one began.
        let has_ended = |log: &PodLog| {
            let last_line = log.digest.runs.last().and_then(|run| run.last);
            let predates = |started| last_line.is_some_and(|last| last < started);
            log.id.previous || container.started().is_none_or(predates)
        };
        let read = |previous| self.state.logs().get(&pod.log(container.name(), previous));
        let mut logs = [true, false]
            .into_iter()
            .filter_map(read)
            .filter(|log| has_ended(log));
        let (source, line) =
            match logs.find_map(|log| Some((Speaker::Pod(&log.id), log.last_words()?))) {
                Some(logged) => logged,
                None => (
                    Speaker::Status(&pod.0.id),
                    container.exit_message().trim().lines().last()?,
                ),
            };
        Some(Said::at_exit(
            source,
            pod.scheduled_to(),
            line,
            container.exited_at(),
        ))
    }

    /// The last error in the log of a container that runs, but is not ready.
    pub fn last_logged_error(&self, pod: Pod<'_>) -> Option<Evidence> {
        let id = pod.log(pod.unready_container(), false);
        let line = self.state.logs().get(&id)?.last_words()?;
        Some(Evidence::new(id, log::message(line), None))
    }
}
