//! Which line of a log says why the program ended, and what that line says.

use crate::model::text;

/// Follows a log line by line, and keeps the best candidate so far.
#[derive(Default)]
pub struct LastWords {
    line: String,
    rank: Rank,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    #[default]
    None,
    /// Any line, for a program that ended without an error.
    Chatter,
    Error,
    /// What follows it is a stack trace or a usage text.
    Fatal,
}

impl LastWords {
    /// `has_ended` is set for the log of a run that is over.
    pub fn read(&mut self, line: &str, has_ended: bool) {
        // The kubelet sends this in place of a log that is gone.
        if line.starts_with("unable to retrieve container logs for ") {
            return;
        }
        let rank = if ["panic:", "fatal error:", "Error:"]
            .iter()
            .any(|start| line.starts_with(start))
        {
            Rank::Fatal
        } else if is_an_error(line) {
            Rank::Error
        } else if !has_ended || line.is_empty() || self.rank == Rank::Fatal {
            return;
        } else if is_a_bare_sentence(line) {
            // Many programs print their reason to exit without going through their logger.
            Rank::Error
        } else if self.rank <= Rank::Chatter {
            Rank::Chatter
        } else {
            return;
        };
        self.rank = rank;
        line.clone_into(&mut self.line);
    }

    pub fn line(&self) -> Option<&str> {
        (self.rank != Rank::None).then_some(&self.line)
    }
}

/// Where a logger puts its timestamp, caller and level.
fn header(line: &str) -> &str {
    &line[..line.floor_char_boundary(80)]
}

fn is_an_error(line: &str) -> bool {
    let levels = [
        "Error:",
        "Error during ",
        "error:",
        "\"error\"",
        "\"fatal\"",
        "\"panic\"",
        "ERROR",
        "FATAL",
        "=error",
        "=fatal",
        "|ERR|",
        "|EMER|",
        "[emerg]",
        "[ALERT]",
        "failed to ",
    ];
    let is_klog = matches!(line.as_bytes(), [b'E' | b'F', b'0'..=b'1', b'0'..=b'9', ..]);
    is_klog || text::contains_any(header(line), &levels)
}

/// A line with no logger's header, which is no part of a stack trace or a usage text either.
fn is_a_bare_sentence(line: &str) -> bool {
    let is_klog = matches!(line.as_bytes(), [b'I' | b'W', b'0'..=b'1', b'0'..=b'9', ..]);
    let is_something_else = text::contains_any(
        header(line),
        &[
            "level=",
            "goroutine ",
            "created by ",
            "(0x",
            "({0x",
            "Usage",
            "flags:",
            "Flags:",
        ],
    );
    line.starts_with(char::is_alphabetic)
        && line.split(' ').nth(2).is_some()
        && !is_klog
        && !is_something_else
}

/// What a log line says, without klog's header, or the JSON or logfmt around it.
pub fn gist(line: &str) -> String {
    if let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(line) {
        let parts: Vec<_> = ["msg", "message", "error", "err", "took"]
            .iter()
            .filter_map(|key| fields.get(*key)?.as_str())
            .collect();
        if !parts.is_empty() {
            return parts.join(": ");
        }
    }
    let message = match line.split_once("] ") {
        Some((header, rest)) if header.contains(".go:") => rest,
        _ => line,
    };
    let field = message
        .split_once(" err=\"")
        .or_else(|| message.split_once(" msg=\""));
    let said = match field {
        Some((_, value)) => text::up_to_the_closing_quote(value),
        None => message,
    };
    said.replace("\\\"", "\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_words(log: &str) -> String {
        let mut words = LastWords::default();
        for line in log.lines() {
            words.read(line, true);
        }
        gist(words.line().unwrap())
    }

    #[test]
    fn a_reason_without_a_level_is_kept() {
        assert_eq!(
            last_words("E0601 1 a.go:1] retrying\nzone is defined twice"),
            "zone is defined twice"
        );
    }

    #[test]
    fn a_stack_trace_or_a_usage_text_is_not_the_reason() {
        assert_eq!(
            last_words("panic: boom\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:3"),
            "panic: boom"
        );
        assert_eq!(
            last_words("Error: no such flag\nUsage:\n  app [flags]\nUse app help for more"),
            "Error: no such flag"
        );
    }

    #[test]
    fn a_goodbye_does_not_hide_the_error_before_it() {
        assert_eq!(
            last_words(
                "ts=1 level=error err=\"open \\\"wal\\\": full\" a=b\nts=2 level=info msg=\"See you\""
            ),
            "open \"wal\": full"
        );
    }

    #[test]
    fn a_run_without_an_error_still_has_last_words() {
        assert_eq!(
            last_words("I0601 1 a.go:1] starting\nI0601 1 a.go:2] got SIGTERM"),
            "got SIGTERM"
        );
    }

    #[test]
    fn the_kubelets_excuse_is_not_the_programs_last_words() {
        let mut words = LastWords::default();
        words.read(
            "unable to retrieve container logs for containerd://8e34fab72badb",
            true,
        );
        assert_eq!(words.line(), None);
    }
}
