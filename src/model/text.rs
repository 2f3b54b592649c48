//! Making text from the cluster safe and short, and wording the rest.

use std::borrow::Cow;

use regex::Regex;
use sha2::{Digest, Sha256};

use super::{Span, Time};

/// Compiles a pattern written in this crate.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns are literals, and tests compile each")
}

/// Whether a character could move the cursor, start an escape sequence or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// One line that a terminal shows as it is: control characters are spelt out.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let spelt = text.chars().map(|c| match c {
        '\n' | '\t' => " ".to_owned(),
        c if c.is_ascii_control() => format!("\\x{:02x}", u32::from(c)),
        c if is_unsafe(c) => c.escape_unicode().to_string(),
        c => c.to_string(),
    });
    spelt.collect::<String>().into()
}

/// Cuts `text` to about `bytes`, and says how much went. What has been cut already stays as it is.
pub fn cap(text: &mut String, bytes: usize) {
    const NOTE_BYTES: usize = 40;
    if text.len() > bytes && !(text.len() < bytes + NOTE_BYTES && text.ends_with(" bytes dropped]"))
    {
        let end = text.floor_char_boundary(bytes);
        *text = format!("{}… [{} bytes dropped]", &text[..end], text.len() - end);
    }
}

/// `text` on one line of at most `width` characters. The middle goes, since Go errors end with their cause.
pub fn brief(text: &str, width: usize) -> String {
    let line = text.trim().replace('\n', " ");
    if line.chars().count() <= width {
        return line;
    }
    let line: Vec<char> = line.chars().collect();
    let head = &line[..width / 2];
    let tail = &line[line.len() - width.saturating_sub(width / 2 + 1)..];
    // A word that the cut runs through goes too, unless that would take more than half of its side.
    let last_space = (head.len() / 2..head.len()).rfind(|&at| head[at] == ' ');
    let first_space = tail.iter().take(tail.len() / 2 + 1).position(|&c| c == ' ');
    let head = last_space.map_or(head, |at| &head[..=at]);
    let tail = first_space.map_or(tail, |at| &tail[at..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

/// The text between the first `start` and the next `end`, or the end of the text.
pub fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    text.split_once(start)?.1.split(end).next()
}

/// The inside of a string whose opening quote stood just before `text`.
pub fn up_to_the_closing_quote(text: &str) -> &str {
    let mut quotes = text.match_indices('"');
    let closing = quotes.find(|(at, _)| !text[..*at].ends_with('\\'));
    closing.map_or(text, |(at, _)| &text[..at])
}

/// Whether `name` stands in `text` as a whole name: `master-1` is not in `master-10`, but is in `etcd-master-1`.
pub fn mentions(text: &str, name: &str) -> bool {
    let stands_alone = |(at, _): (usize, &str)| {
        let goes_on =
            text[at + name.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '-');
        !goes_on && !text[..at].ends_with(char::is_alphanumeric)
    };
    !name.is_empty() && text.match_indices(name).any(stands_alone)
}

/// The candidate that `typed` is most likely a slip for, if any is close enough.
pub fn closest<'a>(typed: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let distance = |candidate: &&str| strsim::damerau_levenshtein(typed, candidate);
    let is_its_start =
        |name: &str| name.split('.').next() == Some(typed) && name.matches('.').count() > 1;
    let close = candidates.filter(|name| distance(name) <= 3 || is_its_start(name));
    close.min_by_key(distance)
}

pub fn contains_any(text: &str, needles: &[&str]) -> bool {
    needles.iter().any(|needle| text.contains(needle))
}

pub fn ends_with_any(text: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| text.ends_with(ending))
}

/// A duration as kubectl rounds it: `45s`, `14m`, `2h5m`, `9d`.
pub fn span(span: Span) -> String {
    match span.num_seconds().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 if seconds % 3600 >= 60 => {
            format!("{}h{}m", seconds / 3600, seconds % 3600 / 60)
        }
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn timestamp(time: Time) -> String {
    time.format("%Y-%m-%d %H:%M:%SZ").to_string()
}

pub fn time_of_day(time: Time) -> String {
    time.format("%H:%M:%SZ").to_string()
}

/// `1 node`, `3 nodes`.
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `the namespace a`, `the namespaces a, b, +3`.
pub fn the(noun: &str, names: &[&str], most: usize) -> String {
    let plural = if names.len() == 1 { "" } else { "s" };
    format!("the {noun}{plural} {}", some_of(names, most))
}

/// The first few of a list: `a, b, +3`.
pub fn some_of(names: impl IntoIterator<Item = impl AsRef<str>>, most: usize) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(most);
    let mut shown = Vec::from_iter(first.map(|name| name.as_ref().to_owned()));
    if let rest @ 1.. = names.count() {
        shown.push(format!("+{rest}"));
    }
    shown.join(", ")
}

pub fn bytes(bytes: f64) -> String {
    const MIB: f64 = 1024.0 * 1024.0;
    if bytes >= 1024.0 * MIB {
        format!("{:.1} GiB", bytes / MIB / 1024.0)
    } else {
        format!("{:.0} MiB", bytes / MIB)
    }
}

/// Sixteen hexadecimal digits that stand for `text`.
pub fn short_hash(text: &str) -> String {
    let hash = Sha256::digest(text);
    hash[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn brief_text_is_cut_between_words() {
        let message = "container runtime network not ready: the plugin is not initialized";
        assert_eq!(brief(message, 44), "container runtime … is not initialized");
        assert_eq!(brief("0123456789abcdef", 9), "0123…cdef");
    }

    #[test]
    fn a_name_is_not_found_inside_a_longer_one() {
        assert!(mentions("pod/etcd-master-1 is down", "master-1"));
        assert!(!mentions("master-10 is down", "master-1"));
        assert!(!mentions("192.0.2.11:2379", "192.0.2.1"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn printable_text_cannot_control_a_terminal(text in "(.|[\\x00-\\x1f\\x7f-\\x9f\u{202e}])*") {
            prop_assert!(!printable(&text).contains(is_unsafe));
        }

        #[test]
        fn brief_text_fits(text in ".*", width in 1..80_usize) {
            prop_assert!(brief(&text, width).chars().count() <= width);
        }
    }
}
