//! A container's log: the time, the level and the message of each line.

use super::Style;
use crate::{
    diagnose::{Cluster, advice::Shell, conclusions::status::freshness},
    model::{
        complaint::Phrases,
        log::{self, Level, LogId, PodLog},
        sync_state::SourceId,
        text,
    },
    ui::widgets::{Cell, Line, Sheet, Tone, faint, plain, spaces, toned},
};

pub fn write(sheet: &mut Sheet, cluster: &Cluster<'_>, id: &LogId, style: Style) {
    sheet.copies(&Shell(cluster).show_log(id));
    let source = cluster.state.sources().get(&SourceId::Log(id.clone()));
    let Some(digest) = cluster.state.logs().get(id) else {
        return sheet.note(match source.map(|source| (source.state, &source.problem)) {
            Some((_, Some(problem))) => format!("It cannot be read: {problem}"),
            Some((state, None)) => format!("This log is {}.", freshness::source(state).text),
            None if cluster.is_live() => "It has not been read.".to_owned(),
            None => "The capture does not hold it.".to_owned(),
        });
    };

    let lines = lines_of(digest);
    let mut shown = 0;
    for &line in &lines {
        let record = log::Line::parse(line);
        let is_telltale = Phrases::of(line).signs().any(|sign| !sign.is_vague());
        if style.errors_only && record.level < Some(Level::Error) && !is_telltale {
            continue;
        }
        shown += 1;
        let words = if style.is_raw { line } else { &record.message };
        let mut body = if is_telltale {
            vec![toned(Tone::Warning, words)]
        } else {
            vec![plain(words)]
        };
        let mut lead = Line::new();
        if !style.is_raw {
            lead.extend(record.time.map(|time| faint(time.format("%H:%M:%S "))));
            lead.push(level(record.level));
            let fields = record.fields.iter();
            body.extend(fields.map(|(key, value)| faint(format!(" {key}={value}"))));
        }
        sheet.wrap_if(style.wraps, &lead, &body);
    }

    let mut end = text::count(lines.len(), "line");
    if style.errors_only {
        end = format!("{} in {end}", text::count(shown, "error"));
    }
    if digest.tail.is_empty() {
        end += "; a recording keeps only the lines that tell of a fault";
    } else if let Some(as_of) = source.and_then(|source| source.as_of) {
        end += &format!(", read {} ago", text::span(cluster.clock - as_of));
    }
    sheet.note(format!("({end})"));
}

fn lines_of(log: &PodLog) -> Vec<&str> {
    if !log.tail.is_empty() {
        return log.tail.iter().map(String::as_str).collect();
    }
    let mut lines: Vec<_> = log
        .digest
        .lines
        .iter()
        .map(|sample| &*sample.text)
        .collect();
    lines.extend(log.last_words().filter(|words| !lines.contains(words)));
    lines
}

fn level(level: Option<Level>) -> Cell {
    match level {
        Some(Level::Error | Level::Fatal) => toned(Tone::Critical, "ERROR "),
        Some(Level::Warning) => toned(Tone::Warning, "WARN  "),
        Some(Level::Info) => faint("INFO  "),
        Some(Level::Debug) => faint("DEBUG "),
        None => spaces(6),
    }
}
