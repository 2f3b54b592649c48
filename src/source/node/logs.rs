//! Takes the lines of journals and log files out of their envelopes, and hands each to its program's digest.

use std::collections::BTreeMap;

use super::{
    clock::Clock,
    layout::{self, FileRole},
    tree::Tree,
};
use crate::model::{
    Json, Span, Time,
    complaint::Sign,
    log::{Digester, Ending, message},
    machine::{Layout, Log, LogOrigin, Program, file_name},
    parse_time, text,
};

/// How many of a container's runs are read.
const MAX_FILES: usize = 3;

type Digests = BTreeMap<Program, (LogOrigin, Digester)>;

pub(super) fn read(tree: &Tree, clock: &Clock, layout: Layout) -> Vec<Log> {
    let mut digests = container_logs(tree, clock);
    let mut journals = Vec::new();
    for (path, role, text) in tree.all() {
        match role {
            FileRole::PlainLog(program) => {
                digests.insert(
                    program,
                    (LogOrigin::File(path.to_owned()), plain_log(text, clock)),
                );
            }
            FileRole::Journal => journals.push((path, text)),
            _ => {}
        }
    }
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

fn container_logs(tree: &Tree, clock: &Clock) -> Digests {
    let mut files = BTreeMap::<Program, Vec<_>>::new();
    for (path, role, text) in tree.all() {
        let FileRole::ContainerLog(program) = role else {
            continue;
        };
        let last = text
            .lines()
            .next_back()
            .and_then(|line| container_line(line).0);
        // After the clock has jumped back, the runs before the jump would pass for the newest.
        let is_ahead = last
            .zip(clock.now)
            .is_some_and(|(last, now)| last > now + Span::hours(1));
        let attempt: Option<u32> = file_name(path).trim_end_matches(".log").parse().ok();
        if !text.is_empty() {
            files
                .entry(program)
                .or_default()
                .push(((!is_ahead, last, attempt), path, text));
        }
    }
    let mut digests = Digests::new();
    for (program, mut runs) in files {
        runs.sort();
        let Some((_, newest, _)) = runs.last() else {
            continue;
        };
        let mut digest = Digester::default();
        for (_, _, text) in &runs[runs.len().saturating_sub(MAX_FILES)..] {
            digest.start_run();
            for line in text.lines() {
                let (time, line) = container_line(line);
                digest.read(time, &line);
            }
        }
        digests.insert(program, (LogOrigin::File((*newest).to_owned()), digest));
    }
    digests
}

/// `TIME stderr F LINE` from a CRI runtime, or Docker's JSON.
fn container_line(line: &str) -> (Option<Time>, String) {
    if let Ok(json) = serde_json::from_str::<serde_json::Value>(line) {
        return (json.time("time"), json.text("log").to_owned());
    }
    let mut fields = line.splitn(4, ' ');
    (
        fields.next().and_then(parse_time),
        fields.nth(2).unwrap_or_default().to_owned(),
    )
}

/// A file that the program writes itself, through klog or logrus.
fn plain_log(text: &str, clock: &Clock) -> Digester {
    let mut digest = Digester::default();
    let mut time = None;
    for line in text.lines() {
        let of_logrus = text::between(line, "time=\"", "\"").and_then(parse_time);
        time = of_logrus
            .or_else(|| clock.klog_time(line.get(1..14)?))
            .or(time);
        if Sign::Starting.is_in(line) {
            digest.start_run();
        }
        digest.read(time, line);
    }
    digest
}

struct JournalLine<'a> {
    time: Option<Time>,
    writer: &'a str,
    pid: Option<&'a str>,
    text: &'a str,
}

/// `Mar 10 09:27:45 HOST WRITER[PID]: TEXT`, or the same after an ISO time.
fn journal_line<'a>(line: &'a str, clock: &Clock) -> Option<JournalLine<'a>> {
    let (time, rest) = if line.starts_with(|c: char| c.is_ascii_digit()) {
        let (stamp, rest) = line.split_once(' ')?;
        (parse_time(stamp), rest)
    } else {
        (clock.journal_time(line.get(..15)?), line.get(16..)?)
    };
    let (_host, rest) = rest.split_once(' ')?;
    let (writer, text) = rest.split_once(": ")?;
    let (writer, pid) = writer
        .split_once('[')
        .map_or((writer, None), |(writer, pid)| (writer, Some(pid)));
    (!writer.contains(' ')).then_some(JournalLine {
        time,
        writer,
        pid,
        text,
    })
}

fn journal(text: &str, own_unit: Option<&str>, clock: &Clock, layout: Layout) -> Digests {
    let mut digests = Digests::new();
    let mut pids = BTreeMap::new();
    for line in text.lines().filter_map(|line| journal_line(line, clock)) {
        let unit = match line.writer {
            "systemd" => own_unit.or_else(|| unit_named_in(line.text)),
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
        if let Some((child, said)) = child_of_k0s(line.text) {
            let (_, digest) = digests
                .entry(child)
                .or_insert_with(|| (origin, Digester::default()));
            if said.starts_with("respawning in") {
                digest.end_run(Ending::Failed, line.time, None);
                digest.start_run();
            } else if !said.starts_with("Failed to wait for process")
                && !said.starts_with("exit status")
            {
                digest.read(line.time, &said);
            }
            continue;
        }
        let (_, digest) = digests
            .entry(program)
            .or_insert_with(|| (origin, Digester::default()));
        if line.writer == "systemd" {
            read_systemd(digest, &line);
            continue;
        }
        if Program::named(line.writer).is_some() && pids.insert(program, line.pid) != Some(line.pid)
        {
            digest.start_run();
        }
        digest.read(line.time, line.text);
    }
    digests
}

/// `k3s` in `k3s.service: Failed with result 'exit-code'.` or `Stopped k3s.service - Lightweight Kubernetes.`
fn unit_named_in(text: &str) -> Option<&str> {
    text.split([' ', ':'])
        .find_map(|word| word.strip_suffix(".service"))
}

fn read_systemd(digest: &mut Digester, line: &JournalLine<'_>) {
    const FAILURES: [&str; 6] = [
        "Main process exited",
        "Control process exited",
        "Failed to load environment files",
        "Failed at step",
        "Failed with result",
        "Dependency failed",
    ];
    if line.text.starts_with("Stopping ") {
        digest.end_run(Ending::Stopped, line.time, None);
    } else if line.text.starts_with("Starting ") || line.text.contains("Scheduled restart job") {
        digest.start_run();
    } else if text::contains_any(line.text, &FAILURES) {
        digest.end_run(Ending::Failed, line.time, Some(line.text));
    }
}

/// k0s logs each line of its children as a message of its own, with `component=NAME`.
fn child_of_k0s(line: &str) -> Option<(Program, String)> {
    let (_, fields) = line.rsplit_once("\" component=")?;
    let program = Program::named(fields.split(' ').next()?)?;
    Some((program, message(line).replace("\\\\", "\\")))
}
