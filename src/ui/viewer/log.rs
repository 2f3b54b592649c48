//! A container's log: the time, the level and the message of each line.

use super::Style;
use crate::{
    diagnose::{Cluster, conclusions::status},
    model::{
        complaint::Phrases,
        log::{self, Level, LogId, PodLog},
        sync_state::SourceId,
        text,
    },
    ui::widgets::{Cell, Line, Sheet, Tone, faint, plain, spaces, toned, wrap},
};

pub fn sheet(cluster: &Cluster<'_>, id: &LogId, style: Style, width: usize) -> Sheet {
    let mut sheet = Sheet::new(width).copies(cluster.show_log(id));
    let source = cluster.state.sources().get(&SourceId::Log(id.clone()));
    let Some(digest) = cluster.state.logs().get(id) else {
        sheet.note(match source.map(|source| (source.state, &source.problem)) {
            Some((_, Some(problem))) => format!("It cannot be read: {problem}"),
            Some((state, None)) => {
                format!("This log is {}.", status::freshness::source(state).text)
            }
            None if cluster.is_live() => "It has not been read.".to_owned(),
            None => "The capture does not hold it.".to_owned(),
        });
        return sheet;
    };

    let lines = lines_of(digest);
    let mut shown = 0;
    for line in &lines {
        let record = log::Line::parse(line);
        let is_telltale = Phrases::of(line).signs().any(|sign| !sign.is_vague());
        if style.errors_only && record.level < Some(Level::Error) && !is_telltale {
            continue;
        }
        shown += 1;
        let colour = |text: &str| {
            if is_telltale {
                toned(Tone::Warning, text)
            } else {
                plain(text)
            }
        };
        let mut lead = Line::new();
        let mut body = vec![colour(line)];
        if !style.is_raw {
            lead.extend(record.time.map(|time| faint(time.format("%H:%M:%S "))));
            lead.push(level(record.level));
            body = vec![colour(&record.message)];
            body.extend(
                record
                    .fields
                    .iter()
                    .map(|(key, value)| faint(format!(" {key}={value}"))),
            );
        }
        if style.wraps {
            sheet.lines.extend(wrap(&lead, &body, width));
        } else {
            sheet.lines.push([lead, body].concat());
        }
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
    sheet
}

fn lines_of(log: &PodLog) -> Vec<&str> {
    if !log.tail.is_empty() {
        return log.tail.iter().map(String::as_str).collect();
    }
    let mut lines: Vec<_> = log
        .digest
        .lines
        .iter()
        .map(|sample| sample.text.as_str())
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
