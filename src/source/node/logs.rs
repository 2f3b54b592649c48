//! Takes the lines of journals and log files out of their envelopes, and hands each to its program's digest.

use super::envelope::{JournalLine, journal_line};
use std::collections::BTreeMap;

use super::{
    clock::Clock,
    layout::{self, FileRole},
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
    journals.sort_by_key(|(path, _)| {
        (
            layout::journal_unit(path).is_none(),
            path.ends_with("--no-pager"),
        )
    });
    for (path, text) in journals {
        for (program, digest) in journal(text, layout::journal_unit(path), clock, layout) {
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
pub(super) fn gaps(tree: &Tree, clock: &Clock) -> Vec<String> {
    let gap = |(path, text): (&str, &str)| {
        let mut lines = text
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("-- "))
            .take(500)
            .peekable();
        lines.peek()?;
        match lines.find_map(journal_line) {
            None => Some(format!(
                "the lines of {}, which are in no form that is known",
                file_name(path)
            )),
            Some(line) if clock.journal_time(&line.stamp).is_none() => Some(format!(
                "the dates of {}, such as {:?}; its lines were read without them",
                file_name(path),
                line.stamp
            )),
            Some(_) => None,
        }
    };
    tree.journals().filter_map(gap).collect()
}

fn log_files(tree: &Tree, clock: &Clock) -> Digests {
    let mut files = BTreeMap::<Program, Vec<_>>::new();
    for (path, role, text) in tree.all() {
        let (FileRole::ContainerLog(program) | FileRole::PlainLog(program)) = role else {
            continue;
        };
        let last = text
            .lines()
            .rev()
            .take(100)
            .find_map(|line| clock.dated(line).0);
        // After the clock has jumped back, the runs before the jump would pass for the newest.
        let is_ahead = last
            .zip(clock.now)
            .is_some_and(|(last, now)| last > now + Span::hours(1));
        let attempt: Option<u32> = file_name(path).trim_end_matches(".log").parse().ok();
        if !text.is_empty() {
            files.entry(program).or_default().push((
                (!is_ahead, last, attempt),
                path,
                text,
                role == FileRole::PlainLog(program),
            ));
        }
    }
    let mut digests = Digests::new();
    for (program, mut runs) in files {
        runs.sort();
        let Some((_, newest, ..)) = runs.last() else {
            continue;
        };
        let mut digest = Digester::default();
        for (.., text, holds_several_runs) in &runs[runs.len().saturating_sub(MAX_FILES)..] {
            digest.start_run();
            let mut time = None;
            for line in text.lines() {
                let (stated, line) = clock.dated(line);
                time = stated.or(time);
                if *holds_several_runs && Sign::Starting.is_in(&line) {
                    digest.start_run();
                }
                digest.read(time, &line);
            }
        }
        digests.insert(program, (LogOrigin::File((*newest).to_owned()), digest));
    }
    digests
}

fn journal(text: &str, own_unit: Option<&str>, clock: &Clock, layout: Layout) -> Digests {
    let mut digests = Digests::new();
    let mut pids = BTreeMap::new();
    let mut time = None;
    for line in text.lines().filter_map(journal_line) {
        let stated = clock
            .journal_time(&line.stamp)
            .or_else(|| clock.own_time(&line.text));
        time = stated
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
        if let Some((child, said)) = child_of_k0s(&line.text) {
            let (_, digest) = digests
                .entry(child)
                .or_insert_with(|| (origin, Digester::default()));
            if said.starts_with("respawning in") {
                digest.end_run(Ending::Failed, time, None);
                digest.start_run();
            } else if !said.starts_with("Failed to wait for process")
                && !said.starts_with("exit status")
            {
                digest.read(time, &said);
            }
            continue;
        }
        let (_, digest) = digests
            .entry(program)
            .or_insert_with(|| (origin, Digester::default()));
        if line.writer == "systemd" {
            read_systemd(digest, &line, time);
            continue;
        }
        if Program::named(&line.writer).is_some()
            && pids.insert(program, line.pid.clone()) != Some(line.pid)
        {
            digest.start_run();
        }
        digest.read(time, &line.text);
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
