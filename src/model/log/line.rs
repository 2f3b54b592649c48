//! One line of a log, in any of klog, zap, JSON and logfmt: its time, its level and its message.

use std::sync::LazyLock;

use chrono::NaiveTime;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::{Time, complaint::Phrases, parse_time, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
    /// The program exits on it.
    Fatal,
}

/// How programs start a line that they exit on, where no logger gives it a level.
const FATAL_STARTS: [&str; 11] = [
    "Error:",
    "error: ",
    "panic:",
    "fatal error: ",
    "FATA[",
    "flag provided but not defined",
    "invalid value ",
    "invalid boolean value ",
    "Incorrect Usage",
    "containerd: ",
    "exec ",
];

impl Level {
    /// As the line's logger states it. This looks at the header only, since logs can be gigabytes.
    pub fn of(line: &str) -> Option<Self> {
        static MARK: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(
                r#"(?-u)(?:^| )level=(\w+)|"(?:level|severity|lvl)":"(\w+)"|[\t\[|]([A-Za-z]{3,7})[\t\]|]"#,
            )
        });
        let bytes = line.as_bytes();
        if let Some([b'0' | b'1', b'0'..=b'9', b'0'..=b'3', b'0'..=b'9', b' ']) = bytes.get(1..6) {
            return Self::named(line.get(..1)?);
        }
        // etcd before 3.5 writes `DATE TIME C | PACKAGE: …`, where C is critical.
        match bytes.get(26..31) {
            Some(b" C | ") => return Some(Self::Fatal),
            Some([b' ', _, b' ', b'|', b' ']) => return Self::named(line.get(27..28)?),
            _ => {}
        }
        if FATAL_STARTS.iter().any(|start| line.starts_with(start)) {
            return Some(Self::Fatal);
        }
        let marks = MARK.captures(&line[..line.floor_char_boundary(80)]);
        let stated =
            marks.and_then(|marks| Self::named(marks.iter().skip(1).flatten().next()?.as_str()));
        // Kubernetes' JSON format has no level: an error has `err`, and anything else has a verbosity.
        match stated {
            None if line.starts_with('{') && line.contains("\"v\":") => Some(Self::Info),
            None if line.starts_with('{') && line.contains("\"err\":") => Some(Self::Error),
            stated => stated,
        }
    }

    fn named(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "debug" | "trace" => Some(Self::Debug),
            "i" | "info" | "notice" => Some(Self::Info),
            "w" | "warn" | "warning" => Some(Self::Warning),
            "e" | "err" | "error" | "critical" | "alert" | "emer" | "emerg" => Some(Self::Error),
            "f" | "fatal" | "panic" | "dpanic" => Some(Self::Fatal),
            _ => None,
        }
    }
}

/// Takes off the time that the kubelet puts before each line.
pub fn unstamp(line: &str) -> (Option<Time>, &str) {
    let (first_word, rest) = line.split_once(' ').unwrap_or_default();
    parse_time(first_word).map_or((None, line), |time| (Some(time), rest))
}

#[derive(Debug, Default, PartialEq)]
pub struct Line {
    pub time: Option<NaiveTime>,
    pub level: Option<Level>,
    /// Without the logger's header.
    pub message: String,
    /// The other fields of a JSON line, the error first.
    pub fields: Vec<(String, Value)>,
}

type Fields = Map<String, Value>;

impl Line {
    pub fn parse(line: &str) -> Self {
        let (stamp, body) = unstamp(line);
        let line = Self::of_json(body).unwrap_or_else(|| Self::of_text(body));
        Self {
            // The kubelet's stamp is in UTC, whatever zone the program writes in.
            time: stamp.map(|time| time.time()).or(line.time),
            level: Level::of(body),
            ..line
        }
    }

    fn of_json(line: &str) -> Option<Self> {
        let mut fields: Fields = serde_json::from_str(line).ok()?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let message = take(&mut fields, &["msg", "message"], text)?;
        let level = |value: &Value| Level::named(value.as_str()?);
        take(&mut fields, &["level", "severity", "lvl"], level);
        let time = take(&mut fields, &["ts", "time", "timestamp"], time_of);
        let mut fields: Vec<_> = fields.into_iter().collect();
        fields.sort_by_key(|(key, _)| (!key.starts_with("err"), key == "caller"));
        Some(Self {
            time: time.map(|time| time.time()),
            level: None,
            message,
            fields,
        })
    }

    fn of_text(line: &str) -> Self {
        let klog = line
            .split_once("] ")
            .filter(|(header, _)| header.contains(".go:"));
        Self {
            time: klog.and_then(|(header, _)| header.get(6..14)?.parse().ok()),
            message: klog.map_or(line, |(_, message)| message).to_owned(),
            ..Self::default()
        }
    }
}

/// Removes the first of `keys` that `read` understands. One that it does not stays among the fields.
fn take<T>(fields: &mut Fields, keys: &[&str], read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let (key, value) = keys
        .iter()
        .find_map(|key| Some((key, read(fields.get(*key)?)?)))?;
    fields.remove(*key);
    Some(value)
}

/// zap counts seconds, and Kubernetes milliseconds.
fn time_of(value: &Value) -> Option<Time> {
    match value.as_f64() {
        Some(millis) if millis > 1e11 => Time::from_timestamp_millis(millis as i64),
        Some(seconds) => Time::from_timestamp(seconds as i64, 0),
        None => parse_time(value.as_str()?),
    }
}

/// What a line says: its message and its error, without its header and its other fields.
pub fn message(line: &str) -> String {
    let parsed = Line::parse(line);
    let mut message = parsed.message;
    for (key, value) in &parsed.fields {
        if let ("error" | "err" | "took", Some(value)) = (key.as_str(), value.as_str()) {
            message = format!("{message}: {value}");
        }
    }
    let field = |key| Some(text::up_to_the_closing_quote(message.split_once(key)?.1));
    let said = match (field(" err=\""), field(" msg=\""), field(" error=\"")) {
        (Some(error), ..) => error.to_owned(),
        (None, Some(what), Some(error)) => format!("{what}: {error}"),
        (None, Some(what), None) => what.to_owned(),
        (None, None, _) => message.clone(),
    };
    said.replace("\\\"", "\"")
}

/// What a line says, short enough for a summary. Wrappers go first, and the cause stays whole. `…` marks a cut.
pub fn reason(line: &str) -> String {
    const WIDTH: usize = 200;
    /// A cause is cut only beyond this.
    const WIDEST: usize = 320;
    let said = message(line).trim().replace('\n', " ");
    if said.len() <= WIDTH {
        return said;
    }
    // A Go error reads from the outermost wrapper to the innermost cause, with a colon between each two.
    let mut starts: Vec<_> = said.match_indices(": ").map(|(at, _)| at + 2).collect();
    starts.insert(0, 0);
    let cause = Phrases::of(&said).cause().unwrap_or(said.len());
    starts.retain(|start| *start <= cause);
    // A wrapper with braces is the tail of a dumped struct.
    let fits = |at: &&usize| said.len() - **at <= WIDTH && !said[**at..cause].contains('}');
    let start = *starts.iter().find(fits).or(starts.last()).unwrap_or(&0);
    let lead = if start > 0 { "…" } else { "" };
    let kept = &said[start..];
    if kept.len() <= WIDEST {
        return format!("{lead}{kept}");
    }
    let kept = &kept[..kept.floor_char_boundary(WIDEST)];
    let whole_words = kept.rsplit_once(' ').map_or(kept, |(words, _)| words);
    format!("{lead}{whole_words}…")
}

#[cfg(test)]
mod tests {
    use super::{Level::*, *};

    #[test]
    fn each_format_gives_its_level_and_its_message() {
        let cases = [
            (
                "E0310 12:00:01.123456 14 status.go:71] no leader",
                Some(Error),
                "no leader",
            ),
            (
                r#"E0310 12:00:01.1 14 a.go:7] "Sync failed" err="no \"a\"" pod="b""#,
                Some(Error),
                r#"no "a""#,
            ),
            (
                r#"{"level":"warn","ts":"2026-03-10T12:00:01Z","msg":"slow","took":"2s"}"#,
                Some(Warning),
                "slow: 2s",
            ),
            (
                r#"{"ts":1773144001000.5,"msg":"sync failed","err":"timeout"}"#,
                Some(Error),
                "sync failed: timeout",
            ),
            (
                r#"{"ts":1773144001000.5,"msg":"retrying","v":2}"#,
                Some(Info),
                "retrying",
            ),
            (
                r#"time="x" level=fatal msg="cannot load" error="gone""#,
                Some(Fatal),
                "cannot load: gone",
            ),
            (
                "2026-03-10T12:00:01.5Z panic: nil map",
                Some(Fatal),
                "panic: nil map",
            ),
            ("[INFO] plugin/reload", Some(Info), "[INFO] plugin/reload"),
            (
                r#"{"level":"error","msg":"cut of"#,
                Some(Error),
                r#"{"level":"error","msg":"cut of"#,
            ),
            ("no error here", None, "no error here"),
        ];
        for (line, level, said) in cases {
            assert_eq!(
                (Line::parse(line).level, message(line).as_str()),
                (level, said),
                "{line}"
            );
        }
    }

    #[test]
    fn a_json_line_loses_no_field_and_has_its_time_once() {
        let line = Line::parse(
            r#"2026-03-10T12:00:01Z {"caller":"a.go:1","ts":"2026-03-10T13:00:01+01:00","msg":"m","a":2,"error":"e"}"#,
        );
        assert_eq!(line.time, NaiveTime::from_hms_opt(12, 0, 1));
        let keys: Vec<_> = line.fields.iter().map(|(key, _)| key.as_str()).collect();
        assert_eq!(keys, ["error", "a", "caller"]);
    }

    #[test]
    fn a_long_error_loses_its_wrappers_and_keeps_its_cause() {
        let wrappers = "failed to do the next thing: ".repeat(12);
        let said = reason(&format!(
            "{wrappers}dial tcp 192.0.2.1:443: connect: connection refused"
        ));
        assert!(
            said.starts_with("…failed to")
                && said.ends_with("192.0.2.1:443: connect: connection refused")
        );
        let said = reason(&format!(
            "{wrappers}x509: certificate signed by unknown authority: {wrappers}"
        ));
        assert!(
            said.starts_with("…certificate signed by unknown authority") && said.ends_with('…'),
            "{said}"
        );
    }

    #[test]
    fn a_reason_leaves_out_a_dumped_struct() {
        let dump = r#""key": "value", "#.repeat(20);
        let line = format!(
            "failed to connect to {{{dump}}}. Err: dial tcp 127.0.0.1:2379: connect: connection refused"
        );
        assert_eq!(
            reason(&line),
            "…dial tcp 127.0.0.1:2379: connect: connection refused"
        );
    }
}
