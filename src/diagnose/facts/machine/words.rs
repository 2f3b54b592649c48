//! What a machine's programs said during the present trouble.

use super::{Host, RunState};
use crate::{
    diagnose::facts::said::{Said, Speaker},
    model::{
        Span, Time,
        complaint::Sign,
        log::{Ending, Run, Sample},
        machine::{Log, Program},
    },
};

/// Lines older than this, counted from the end of a dead program's log, describe the past.
const WINDOW: Span = Span::minutes(10);

impl<'a> Host<'a> {
    /// Since the machine booted, oldest first.
    pub fn runs(&self, program: Program) -> Vec<&'a Run> {
        let all = self
            .machine
            .log(program)
            .into_iter()
            .flat_map(|log| &log.digest.runs);
        all.filter(|run| self.is_since_boot(run.last)).collect()
    }

    /// The lines of one of its logs that pass `test`, the newest first.
    pub fn said_in(&self, log: &'a Log, test: impl Fn(&Sample) -> bool) -> Vec<Said<'a>> {
        let samples = log
            .digest
            .lines
            .iter()
            .rev()
            .filter(|sample| self.is_since_boot(sample.last) && test(sample));
        let said = |sample: &'a Sample| {
            let is_current =
                self.is_recent(sample.last, Span::minutes(2)) && !sample.has_stopped(self.now);
            Said::of(
                Speaker::Machine(self.name(), log),
                Some(self.name()),
                sample,
                is_current,
            )
        };
        samples.map(said).collect()
    }

    /// A program's troubled lines, the newest first.
    pub fn said(&self, program: Program) -> impl Iterator<Item = Said<'a>> + use<'a> {
        let speaker = self.process_of(program);
        let end_of_log = self.runs(speaker).last().and_then(|run| run.last);
        let since = end_of_log
            .filter(|_| self.is_down(speaker))
            .unwrap_or(self.now)
            - WINDOW;
        let is_recent = |sample: &Sample| sample.last.is_none_or(|last| last >= since);
        let said = self
            .machine
            .log(speaker)
            .map(|log| self.said_in(log, is_recent));
        said.unwrap_or_default().into_iter()
    }

    /// The newest line of a program that has one of the phrases.
    pub fn saying(&self, program: Program, phrases: &[&str]) -> Option<Said<'a>> {
        self.said(program).find(|said| said.says(phrases))
    }

    /// What the kubelet says of a program's static pod.
    pub fn kubelet_on(&self, program: Program) -> impl Iterator<Item = Said<'a>> {
        let pods = [
            "kube-system/",
            "openshift-etcd/",
            "openshift-kube-apiserver/",
        ];
        let pods = pods.map(|namespace| format!("pod=\"{namespace}{}-", program.name()));
        self.said(Program::Kubelet)
            .filter(move |said| pods.iter().any(|pod| said.line.contains(pod)))
    }

    pub(super) fn is_backing_off(&self, program: Program, window: Span) -> bool {
        self.kubelet_on(program)
            .any(|said| said.has(Sign::BackOff) && self.is_recent(said.last, window))
    }

    /// Whether the kubelet keeps stopping static pods that have no error of their own.
    pub fn loses_its_sandboxes(&self) -> bool {
        let is_told_to_stop = |run: &&Run| {
            run.ending == Some(Ending::Stopped)
                && run.fatal.is_none()
                && self.is_recent(run.last, WINDOW * 3)
        };
        let is_stopped_silently = |program: Program| {
            program.is_a_static_pod()
                && self.state(program) == RunState::Crashing
                && self.last_words(program).is_none()
        };
        self.runs(Program::Etcd)
            .into_iter()
            .filter(is_told_to_stop)
            .count()
            >= 2
            || self
                .said(Program::Kubelet)
                .any(|said| said.has(Sign::SandboxChanged))
            || self.down().next().is_some_and(is_stopped_silently)
    }

    /// Whether all that a program stands on works.
    pub fn is_lowest_to_fail(&self, program: Program) -> bool {
        self.down()
            .find(|down| *down != Program::Supervisor || program == Program::Supervisor)
            == Some(program)
    }

    /// Why the kubelet cannot create or start a program's container.
    pub fn start_error(&self, program: Program) -> Option<Said<'a>> {
        let mut failures = self
            .kubelet_on(program)
            .filter(|said| said.has(Sign::CannotStart));
        let of_its_volume = || {
            let pod = format!("pod \\\"{}-", program.name());
            self.said(Program::Kubelet)
                .find(|said| said.has(Sign::CannotStart) && said.line.contains(&pod))
        };
        let of_its_pod = failures
            .find(|said| !said.says(&["CrashLoopBackOff", "context deadline exceeded\" pod="]));
        of_its_volume().or(of_its_pod)
    }

    /// The best account of why a program is down, in its own words or else the kubelet's.
    pub fn last_words(&self, program: Program) -> Option<Said<'a>> {
        match self.state(program) {
            RunState::Crashing | RunState::Stopped => self
                .exit_line(program)
                .or_else(|| self.start_error(program)),
            RunState::Stuck => self.commonest_trouble(program),
            _ => None,
        }
    }

    /// All that tells why a program is down: its last words, and why it cannot be started again.
    pub fn reasons(&self, program: Program) -> impl Iterator<Item = Said<'a>> {
        let start_error = self.start_error(program).filter(|_| self.is_down(program));
        self.last_words(program).into_iter().chain(start_error)
    }

    /// The lowest program that is down for a reason with one of the phrases.
    pub fn failing_on(&self, phrases: &[&str]) -> Option<(Program, Said<'a>)> {
        self.down().find_map(|program| {
            Some((
                program,
                self.reasons(program).find(|said| said.says(phrases))?,
            ))
        })
    }

    fn exit_line(&self, program: Program) -> Option<Said<'a>> {
        // The newest run may not have got as far as its failure.
        self.runs(program)
            .into_iter()
            .rev()
            .take(2)
            .find_map(|run| {
                let said_little = run.length().is_some_and(|length| length < Span::seconds(2));
                let has_failed =
                    run.ending == Some(Ending::Failed) || (run.ending.is_none() && said_little);
                let line = run
                    .fatal
                    .as_deref()
                    .or(run.last_error.as_deref().filter(|_| has_failed))?;
                let repeated = self.said(program).find(|said| said.line == line);
                let source = Speaker::Machine(self.name(), self.machine.log(program)?);
                Some(repeated.unwrap_or(Said::at_exit(source, Some(self.name()), line, run.last)))
            })
    }

    /// What a program that does not get ready repeats. An error says more than that it waits.
    fn commonest_trouble(&self, program: Program) -> Option<Said<'a>> {
        let current = self
            .said(program)
            .filter(|said| said.is_current && !said.has(Sign::Harmless));
        current.max_by_key(|said| (said.has(Sign::Error), said.count))
    }

    /// When a program's trouble began, as far back as its log shows.
    pub fn down_since(&self, program: Program) -> Option<Time> {
        // The kubelet also complains of a pod that runs well, as when it cannot create its mirror.
        let backing_off = self
            .kubelet_on(program)
            .filter(|said| said.has(Sign::BackOff) || said.line.contains("Error syncing pod"))
            .filter_map(|said| said.first);
        let runs = self.runs(program);
        let earlier_failures = runs
            .iter()
            .rev()
            .skip(1)
            .take_while(|run| run.fatal.is_some() || run.ending == Some(Ending::Failed));
        let stopped = earlier_failures
            .chain(runs.last())
            .filter_map(|run| run.last);
        let since = backing_off
            .chain(self.last_words(program).and_then(|said| said.first))
            .chain(stopped)
            .min();
        // A back-off follows earlier failures. If the logs show none of them, the onset is unknown.
        let latest_start = runs.last().and_then(|run| run.first);
        if self.is_backing_off(program, WINDOW) && latest_start.is_some() && since >= latest_start {
            return None;
        }
        // The kubelet deletes the log of a pod that it removes, which may well have run since the boot.
        let has_left_no_trace =
            since.is_none() && program.is_a_static_pod() && !self.is_down(Program::Kubelet);
        since
            .max(self.system().booted)
            .filter(|_| !has_left_no_trace)
    }
}
