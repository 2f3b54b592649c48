//! The one table of what upstream's words mean: `assets/catalogue/phrases.toml`.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::Deserialize;

use super::{mode::Mode, sign::Sign, target::Target};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    mode: Option<Mode>,
    target: Option<Target>,
    sign: Option<Sign>,
    words: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
    #[serde(default)]
    conclusive: bool,
}

struct Table {
    automaton: AhoCorasick,
    /// Each phrase with its row, by the automaton's pattern id.
    phrases: Vec<(&'static str, &'static Row)>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        phrases: Vec<Row>,
    }
    let file: File = toml::from_str(include_str!("../../../assets/catalogue/phrases.toml"))
        .expect("tests read the table");
    let mut phrases = Vec::new();
    for row in &*file.phrases.leak() {
        phrases.extend(row.words.iter().map(|phrase| (phrase.as_str(), row)));
    }
    let automaton = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        // A DFA would take some megabytes.
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(phrases.iter().map(|(phrase, _)| phrase))
        .expect("the phrases are few and short");
    Table { automaton, phrases }
});

/// Whether `line` has `phrase`. One without capitals matches in any case.
pub fn has_phrase(line: &str, phrase: &str) -> bool {
    line.contains(phrase) || (!has_capitals(phrase) && line.to_ascii_lowercase().contains(phrase))
}

fn has_capitals(phrase: &str) -> bool {
    phrase.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// The known phrases of one line, each with where it starts.
#[derive(Clone, Debug, Default)]
pub struct Phrases(Vec<(&'static Row, usize)>);

impl Phrases {
    pub fn of(line: &str) -> Self {
        let is_digit = |at: usize| line.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let mut found = Vec::new();
        for hit in TABLE.automaton.find_overlapping_iter(line) {
            let (phrase, row) = TABLE.phrases[hit.pattern()];
            // `: 401` is a status, and `: 4012` is not.
            let cuts_a_number =
                phrase.starts_with(": ") && is_digit(hit.end() - 1) && is_digit(hit.end());
            let is_other_case = has_capitals(phrase) && &line[hit.range()] != phrase;
            if !cuts_a_number
                && !is_other_case
                && !row.unless.iter().any(|word| has_phrase(line, word))
            {
                found.push((row, hit.start()));
            }
        }
        Self(found)
    }

    pub fn mode(&self) -> Option<Mode> {
        self.0.iter().filter_map(|(row, _)| row.mode).min()
    }

    pub fn has(&self, sign: Sign) -> bool {
        self.signs().any(|own| own == sign)
    }

    pub fn signs(&self) -> impl Iterator<Item = Sign> {
        self.0.iter().filter_map(|(row, _)| row.sign)
    }

    pub(super) fn name(&self, target: &Target) -> bool {
        let mut named = self.0.iter().flat_map(|(row, _)| &row.target);
        named.any(|named| named == target)
    }

    /// Whether the words can mean only one thing.
    pub fn are_conclusive(&self) -> bool {
        self.0.iter().any(|(row, _)| row.conclusive)
    }

    /// Where the words start that tell best what went wrong: conclusive ones, or else those that give the mode.
    pub fn cause(&self) -> Option<usize> {
        let telling = self.0.iter().filter(|(row, _)| {
            row.conclusive || row.mode.is_some_and(|mode| mode < Mode::Unavailable)
        });
        let (_, place) = telling.min_by_key(|(row, _)| (!row.conclusive, row.mode))?;
        Some(*place)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_cause_decides() {
        let of_interest = [
            Sign::Corrupt,
            Sign::DiskFull,
            Sign::ExpiredCertificate,
            Sign::UntimelyConnection,
        ];
        for (line, sign) in [
            (
                "failed to read WAL: walpb: crc mismatch",
                Some(Sign::Corrupt),
            ),
            (
                "failed to open database: invalid database",
                Some(Sign::Corrupt),
            ),
            ("failed to open database: cannot allocate memory", None),
            ("failed to open WAL: fileutil: file already locked", None),
            (
                "failed to recover v3 backend: open db: too many open files",
                None,
            ),
            (
                "failed to open WAL: write 0.tmp: no space left on device",
                Some(Sign::DiskFull),
            ),
            ("inotify_add_watch /a: no space left on device", None),
            ("unable to create session key: disk quota exceeded", None),
            ("cluster ID mismatch", None),
            (
                "certificate has expired or is not yet valid: 2020-01-01T00:00:00Z is before 2026",
                None,
            ),
            (
                "Loopback request to x, possibly a sign for a broken load balancer setup",
                None,
            ),
        ] {
            let found = Phrases::of(line)
                .signs()
                .find(|sign| of_interest.contains(sign));
            assert_eq!(found, sign, "{line}");
        }
    }

    #[test]
    fn only_a_phrase_without_capitals_matches_in_any_case() {
        assert!(Phrases::of("Failed to renew lease").has(Sign::LeaseLost));
        assert!(Phrases::of("get: Unauthorized").name(&Target::Api));
        assert!(!Phrases::of("pull: unauthorized").name(&Target::Api));
    }

    #[test]
    fn no_phrase_means_the_same_twice() {
        for (at, (phrase, row)) in TABLE.phrases.iter().enumerate() {
            for (other, others_row) in &TABLE.phrases[..at] {
                let have_modes = row.mode.is_some() && others_row.mode.is_some();
                assert!(phrase != other || !have_modes, "{phrase}");
            }
        }
    }
}
