//! Takes the lines of journals and log files out of their envelopes, and hands each to its program's digest.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    clock::Clock,
    envelope::{JournalLine, journal_line},
    layout::{FileRole, journal_unit},
    tree::Tree,
};
use crate::model::{
    Span, Time,
    complaint::Sign,
    log::{Digester, Ending, message},
    machine::{Layout, Log, LogOrigin, Program, file_name},
    text,
};

/// How many of a container's runs are read.
const MAX_FILES: usize = 3;

type Digests = BTreeMap<Program, (LogOrigin, Digester)>;

pub(super) fn read(tree: &Tree, clock: &Clock, layout: Layout) -> Vec<Log> {
    let mut digests = log_files(tree, clock);
    let mut journals: Vec<_> = tree.journals().collect();
    // The same line may be in several journals. A unit's own reaches furthest back, and the whole journal least.
    journals.sort_by_key(|(path, _)| (journal_unit(path).is_none(), path.ends_with("--no-pager")));
    for (path, text) in journals {
        for (program, digest) in journal(text, journal_unit(path), clock, layout) {
            digests.entry(program).or_insert(digest);
        }
    }
    let finish = |(program, (origin, digester)): (Program, (LogOrigin, Digester))| Log {
        program,
        origin,
        digest: digester.finish(),
    };
    digests.into_iter().map(finish).collect()
}

/// What was lost of each journal that has lines, but not such as can be read or dated.
pub(super) fn gaps(tree: &Tree, clock: &Clock) -> impl Iterator<Item = String> {
    tree.journals().filter_map(|(path, text)| {
        let name = file_name(path);
        let is_logged = |line: &&str| !line.is_empty() && !line.starts_with("-- ");
        let mut lines = text.lines().filter(is_logged).take(500).peekable();
        lines.peek()?;
        let Some(JournalLine { stamp, .. }) = lines.find_map(journal_line) else {
            return Some(format!(
                "the lines of {name}, which are in no form that is known"
            ));
        };
        let gap =
            format!("the dates of {name}, such as {stamp:?}; its lines were read without them");
        clock.journal_time(&stamp).is_none().then_some(gap)
    })
}

fn log_files(tree: &Tree, clock: &Clock) -> Digests {
    let mut files = BTreeMap::<Program, Vec<_>>::new();
    for (path, role, text) in tree.all() {
        if let FileRole::ContainerLog(program) | FileRole::PlainLog(program) = role
            && !text.is_empty()
        {
            files.entry(program).or_default().push((path, role, text));
        }
    }
    let mut digests = Digests::new();
    for (program, mut runs) in files {
        runs.sort_by_cached_key(|(path, _, text)| recency(path, text, clock));
        let mut digest = Digester::default();
        for (_, role, text) in runs.iter().tail(MAX_FILES) {
            let holds_several_runs = *role == FileRole::PlainLog(program);
            digest.start_run();
            let mut time = None;
            for line in text.lines() {
                let (stated, line) = clock.dated(line);
                time = stated.or(time);
                if holds_several_runs && Sign::Starting.is_in(&line) {
                    digest.start_run();
                }
                digest.read(time, &line);
            }
        }
        if let Some((newest, ..)) = runs.pop() {
            digests.insert(program, (LogOrigin::File(newest.to_owned()), digest));
        }
    }
    digests
}

fn recency(path: &str, log: &str, clock: &Clock) -> impl Ord + use<> {
    let last = clock.end_of(log);
    // After the clock has jumped back, the runs before the jump would pass for the newest.
    let is_ahead = clock
        .now
        .is_some_and(|now| last > Some(now + Span::hours(1)));
    let attempt: Option<u32> = file_name(path).trim_end_matches(".log").parse().ok();
    (!is_ahead, last, attempt)
}

fn journal(text: &str, own_unit: Option<&str>, clock: &Clock, layout: Layout) -> Digests {
    let mut digests = Digests::new();
    let mut pids = BTreeMap::new();
    let mut time = None;
    for line in text.lines().filter_map(journal_line) {
        time = clock
            .journal_time(&line.stamp)
            .or_else(|| clock.own_time(&line.text))
            .or_else(|| clock.latest_on_that_day(&line.stamp))
            .or(time);
        let unit = match &*line.writer {
            "systemd" => own_unit.or_else(|| unit_named_in(&line.text)),
            writer if Program::named(writer).is_some() => own_unit.or(Some(writer)),
            // A script that the unit runs first, or systemd's own child when it cannot run the program.
            _ => own_unit,
        };
        let Some((unit, program)) = unit.and_then(|unit| Some((unit, Program::named(unit)?)))
        else {
            continue;
        };
        // The units of k3s and RKE2 check for this service at each start, and its absence is what they want.
        if line
            .text
            .starts_with("Failed to get unit file state for nm-cloud-setup")
        {
            continue;
        }
        let origin = match (program, layout.supervisor()) {
            (Program::Kernel, _) => LogOrigin::Kernel,
            (Program::Supervisor, Some(supervisor)) => LogOrigin::Journal(supervisor.to_owned()),
            (Program::Kubelet, _) => LogOrigin::Journal("kubelet".to_owned()),
            _ => LogOrigin::Journal(unit.to_owned()),
        };
        let child = child_of_k0s(&line.text);
        let entry = digests.entry(child.as_ref().map_or(program, |(child, _)| *child));
        let (_, digest) = entry.or_insert_with(|| (origin, Digester::default()));
        if let Some((_, said)) = child {
            if said.starts_with("respawning in") {
                digest.end_run(Ending::Failed, time, None);
                digest.start_run();
            } else if !said.starts_with("Failed to wait for process")
                && !said.starts_with("exit status")
            {
                digest.read(time, &said);
            }
        } else if line.writer == "systemd" {
            read_systemd(digest, &line, time);
        } else {
            if Program::named(&line.writer).is_some()
                && pids.insert(program, line.pid.clone()) != Some(line.pid)
            {
                digest.start_run();
            }
            digest.read(time, &line.text);
        }
    }
    digests
}

/// `k3s` in `k3s.service: Failed with result 'exit-code'.` or `Stopped k3s.service - Lightweight Kubernetes.`
fn unit_named_in(text: &str) -> Option<&str> {
    text.split([' ', ':'])
        .find_map(|word| word.strip_suffix(".service"))
}

fn read_systemd(digest: &mut Digester, line: &JournalLine<'_>, time: Option<Time>) {
    const FAILURES: [&str; 6] = [
        "Main process exited",
        "Control process exited",
        "Failed to load environment files",
        "Failed at step",
        "Failed with result",
        "Dependency failed",
    ];
    if line.text.starts_with("Stopping ") {
        digest.end_run(Ending::Stopped, time, None);
    } else if line.text.starts_with("Starting ") || line.text.contains("Scheduled restart job") {
        digest.start_run();
    } else if text::contains_any(&line.text, &FAILURES) {
        digest.end_run(Ending::Failed, time, Some(&line.text));
    }
}

/// k0s logs each line of its children as a message of its own, with `component=NAME`.
fn child_of_k0s(line: &str) -> Option<(Program, String)> {
    let (_, fields) = line.rsplit_once("\" component=")?;
    let program = Program::named(fields.split(' ').next()?)?;
    Some((program, message(line).replace("\\\\", "\\")))
}
