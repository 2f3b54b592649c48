//! What a machine's programs said during the present trouble.

use super::{Host, RunState};
use crate::model::{
    Span, Time, log,
    machine::{Ending, Level, Program, Run, message},
    text,
};

/// Lines older than this, counted from the end of a dead program's log, describe the past.
const WINDOW: Span = Span::minutes(10);

/// A line of a log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Said<'a> {
    pub speaker: Program,
    pub line: &'a str,
    pub level: Level,
    pub count: u32,
    pub first: Option<Time>,
    pub last: Option<Time>,
    /// Whether it was written in the last two minutes, and has not stopped since.
    is_current: bool,
}

impl Said<'_> {
    pub fn says(&self, phrases: &[&str]) -> bool {
        text::contains_any(self.line, phrases)
    }

    /// Without its logger's header.
    pub fn message(&self) -> String {
        message(self.line)
    }

    /// The last path before `phrase`, as in `open /etc/x: permission denied`.
    pub fn path_before(&self, phrase: &str) -> Option<String> {
        let message = self.message();
        let (before, _) = message.split_once(phrase)?;
        let mut words = before.rsplit([' ', '"', '\'', '\\', ':', ',']);
        words
            .find(|word| word.starts_with('/') && !word.starts_with("//"))
            .map(str::to_owned)
    }

    /// The last address that it could not dial or listen on, as in `dial tcp 192.0.2.1:2379: connect`.
    pub fn address(&self) -> Option<&str> {
        let (_, rest) = self
            .line
            .rsplit_once("dial tcp ")
            .or_else(|| self.line.rsplit_once("listen tcp "))?;
        rest.split(": ").next()
    }

    /// Whether it is still being repeated, and has been for longer than a restart takes.
    pub fn goes_on(&self) -> bool {
        let has_lasted = self
            .first
            .zip(self.last)
            .is_some_and(|(first, last)| last - first >= Span::minutes(1));
        self.is_current && self.count >= 3 && has_lasted
    }

    pub fn is_current(&self) -> bool {
        self.is_current
    }
}

impl<'a> Host<'a> {
    /// Since the machine booted, oldest first.
    pub fn runs(&self, program: Program) -> Vec<&'a Run> {
        let all = self
            .machine
            .log(program)
            .into_iter()
            .flat_map(|log| &log.runs);
        all.filter(|run| self.is_since_boot(run.last)).collect()
    }

    /// Its troubled lines, newest first.
    pub fn said(&self, program: Program) -> impl Iterator<Item = Said<'a>> {
        let speaker = self.process_of(program);
        let end_of_log = self.runs(speaker).last().and_then(|run| run.last);
        let since = end_of_log
            .filter(|_| self.is_down(speaker))
            .unwrap_or(self.now)
            - WINDOW;
        let lines = self
            .machine
            .log(speaker)
            .into_iter()
            .flat_map(|log| log.lines.iter().rev());
        let recent = lines.filter(move |line| {
            self.is_since_boot(line.last) && line.last.is_none_or(|last| last >= since)
        });
        recent.map(move |line| Said {
            speaker,
            line: &line.text,
            level: line.level,
            count: line.count,
            first: line.first,
            last: line.last,
            is_current: self.is_recent(line.last, Span::minutes(2))
                && !log::has_stopped(line.count, line.first, line.last, self.now),
        })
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
            .any(|said| said.says(&["CrashLoopBackOff"]) && self.is_recent(said.last, window))
    }

    /// Whether the kubelet keeps stopping static pods that have no error of their own.
    pub fn loses_its_sandboxes(&self) -> bool {
        let is_told_to_stop = |run: &&Run| {
            run.ending == Some(Ending::Stopped)
                && run.fatal.is_none()
                && self.is_recent(run.last, WINDOW * 3)
        };
        let is_stopped_silently = |program: Program| {
            program >= Program::Etcd
                && self.state(program) == RunState::Crashing
                && self.last_words(program).is_none()
        };
        self.runs(Program::Etcd)
            .into_iter()
            .filter(is_told_to_stop)
            .count()
            >= 2
            || self
                .saying(Program::Kubelet, &["andbox changed", "SandboxChanged"])
                .is_some()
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
        const FAILURES: [&str; 7] = [
            "Error syncing pod",
            "Failed to create sandbox",
            "Unable to attach or mount volumes",
            "Failed to admit pod",
            "Pod admission denied",
            "Unable to make pod data directories",
            "MountVolume.SetUp failed",
        ];
        let mut failures = self.kubelet_on(program).filter(|said| said.says(&FAILURES));
        let of_its_volume = || {
            let pod = format!("pod \\\"{}-", program.name());
            self.said(Program::Kubelet)
                .find(|said| said.says(&FAILURES) && said.line.contains(&pod))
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
                Some(repeated.unwrap_or(Said {
                    speaker: program,
                    line,
                    level: Level::Fatal,
                    count: 1,
                    first: run.last,
                    last: run.last,
                    is_current: false,
                }))
            })
    }

    /// What a program that does not get ready repeats. An error says more than that it waits.
    fn commonest_trouble(&self, program: Program) -> Option<Said<'a>> {
        let current = self.said(program).filter(Said::is_current);
        current.max_by_key(|said| (said.says(&["ailed", "rror", "nable"]), said.count))
    }

    /// When a program's trouble began, as far back as its log shows.
    pub fn down_since(&self, program: Program) -> Option<Time> {
        let backing_off = self.kubelet_on(program).filter_map(|said| said.first);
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
        since.max(self.system().booted)
    }
}
