//! Takes a line out of what journalctl, a runtime, kubectl or talosctl has put around it, and finds its time.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::model::{Json, Time, log::unstamp, text};

pub(super) struct JournalLine<'a> {
    /// As it is written.
    pub stamp: Cow<'a, str>,
    pub host: Cow<'a, str>,
    pub writer: Cow<'a, str>,
    pub pid: Option<Cow<'a, str>>,
    pub text: Cow<'a, str>,
}

/// `TIME HOST WRITER[PID]: TEXT`, with the time in any of journalctl's forms and languages, or its JSON.
pub(super) fn journal_line(line: &str) -> Option<JournalLine<'_>> {
    static STAMP: LazyLock<Regex> = LazyLock::new(|| {
        let time_of_day =
            r"[^\x22{\n]{0,24}?[0-9]{2}:[0-9]{2}:[0-9]{2}[^ ]*( [A-Z]{3,5}| [+-][0-9]{2,4})?";
        text::pattern(&format!(
            r"^({time_of_day}|[0-9]{{10}}\.[0-9]+|\[ *[0-9]+\.[0-9]+\]) "
        ))
    });
    if line.starts_with('{') && line.contains("\"__REALTIME_TIMESTAMP\"") {
        return of_json(&serde_json::from_str(line).ok()?);
    }
    let (stamp, rest) = line.split_at(STAMP.find(line)?.end());
    let (host, rest) = rest.split_once(' ')?;
    let (writer, text) = rest.split_once(": ")?;
    let (writer, pid) = writer
        .split_once('[')
        .map_or((writer, None), |(writer, pid)| (writer, Some(pid.into())));
    let is_a_name = |name: &str| !name.is_empty() && !name.contains([' ', '|', ':']);
    (is_a_name(host) && is_a_name(writer)).then(|| JournalLine {
        stamp: stamp.trim_end().into(),
        host: host.into(),
        writer: writer.into(),
        pid,
        text: text.into(),
    })
}

fn of_json(entry: &Value) -> Option<JournalLine<'static>> {
    let field = |name| Cow::Owned(entry.text(name).to_owned());
    let time = Time::from_timestamp_micros(entry.text("__REALTIME_TIMESTAMP").parse().ok()?)?;
    Some(JournalLine {
        stamp: time.to_rfc3339().into(),
        host: field("_HOSTNAME"),
        writer: field("SYSLOG_IDENTIFIER"),
        pid: Some(field("_PID")),
        text: field("MESSAGE"),
    })
}

/// A line of one program's log, and the runtime's stamp on it.
pub(super) fn program_line(line: &str) -> (Option<Time>, Cow<'_, str>) {
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?-u)^(\[pod/[!-~]+\]|[0-9]+(\.[0-9]+){3}:) "));
    if line.starts_with("{\"log\":")
        && let Ok(json) = serde_json::from_str::<Value>(line)
    {
        return (json.time("time"), json.text("log").to_owned().into());
    }
    let (stamp, line) = unstamp(&line[PREFIX.find(line).map_or(0, |prefix| prefix.end())..]);
    let line = match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["stdout" | "stderr", "F" | "P", ref rest @ ..] if stamp.is_some() => {
            rest.first().copied().unwrap_or_default()
        }
        _ => line,
    };
    (stamp, line.into())
}
