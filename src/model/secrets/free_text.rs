//! Hides the credentials in a message, a line of a log, or a command that is quoted back.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;

use super::{REDACTED, any_of, is_credential, is_harmless, is_no_credential, whole};
use crate::model::text;

/// Each finds the first secret that starts at or after a position.
type Finder = fn(&str, usize) -> Option<Range<usize>>;

const FINDERS: [Finder; 4] = [by_shape, login, by_name, random_word];
/// `pass=x` has as many bytes.
const SHORTEST: usize = 6;

/// `text`, with whatever has the name or the shape of a credential replaced.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::from(text);
    if text.len() < SHORTEST {
        return text;
    }
    for find in FINDERS {
        let mut kept = String::new();
        let mut end = 0;
        while let Some(secret) = find(&text, end) {
            kept.extend([&text[end..secret.start], REDACTED]);
            end = secret.end;
        }
        if end > 0 {
            text = (kept + &text[end..]).into();
        }
    }
    text
}

/// Where a shape has a group, only that is the secret.
fn by_shape(text: &str, from: usize) -> Option<Range<usize>> {
    static SHAPE: LazyLock<Regex> = LazyLock::new(|| {
        let shapes = [
            // A boundary that knows all of Unicode would be far slower.
            &any_of("TOKENS").replace(r"\b", r"(?-u:\b)"),
            r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.)*",
            // A line of PEM.
            r"(?m:(?:^| )(?<line>[A-Za-z0-9+/]{64})$)",
            // The kubelet logs the whole spec of a container that cannot start.
            r",Value:(?<variables>.+),ValueFrom:",
            r#" (?:-u|--user) +[^ :]+:(?<password>[^ "]+)"#,
        ];
        text::pattern(&shapes.join("|"))
    });
    let start = SHAPE.find_at(text, from)?.start();
    let found = SHAPE.captures_at(text, start)?;
    let mut groups = SHAPE.capture_names().flatten();
    let secret = groups.find_map(|group| found.name(group));
    Some(secret.unwrap_or(found.get_match()).range())
}

/// `user:password@host`, with or without a scheme, and `scheme://token@host`.
fn login(text: &str, from: usize) -> Option<Range<usize>> {
    /// An image's digest, a Go module's version, an `@` in a URL's path, and a user's name with its provider's.
    static NO_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r"@(sha[0-9]+:|v[0-9]+\.)[^@]*$|^([^:/]*(:[0-9]+)?/|(system|oidc|serviceAccount|mailto):)",
        )
    });
    let is_between_words = |c: char| c.is_ascii_whitespace() || c == '"' || c == '\'';
    let mut end = from;
    loop {
        let sign = end + text[end..].find('@')?;
        let word_start = text[..sign].rfind(is_between_words).map_or(0, |at| at + 1);
        end = text[sign..]
            .find(is_between_words)
            .map_or(text.len(), |length| sign + length);
        let scheme = text[word_start..sign].rfind("://");
        let start = word_start + scheme.map_or(0, |at| at + "://".len());
        let last_sign = start + text[start..end].rfind('@')?;
        let secret_start = match text[start..last_sign].find(':') {
            Some(colon) => start + colon + 1,
            None if scheme.is_some() && !text[..start].ends_with("ssh://") => start,
            None => continue,
        };
        if secret_start >= from && secret_start < last_sign && !NO_LOGIN.is_match(&text[start..end])
        {
            return Some(secret_start..last_sign);
        }
    }
}

/// The value after `NAME=`, `NAME: ` or `NAME `, in any quotes.
fn by_name(text: &str, from: usize) -> Option<Range<usize>> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let credential = any_of("CREDENTIAL_NAMES");
        let variable = r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+";
        text::pattern(&format!(
            r#"(?-u)([\w.-]*(?i:{credential})|--[\w.-]+|{variable}|\b(?i:basic|bearer)|\bvalue)[\\"' ,:=]"#
        ))
    });
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r#"^(\\*["']? ?[:=] *\[?\\*["']?|["']?[, ] *["']?)"#));

    let mut position = from;
    loop {
        let found = NAME.find_at(text, position)?;
        position = found.end() - 1;
        let name = &text[found.start()..position];
        let Some(link) = LINK.find(&text[position..]) else {
            continue;
        };
        position += link.end();
        let value = value_after(link.as_str(), &text[position..]);
        let end = position + value.len();
        let ends_the_line = text[end..].is_empty() || text[end..].starts_with('\n');
        if is_secret(name, link.as_str(), value, ends_the_line) {
            return Some(position..end);
        }
    }
}

/// Up to the closing quote if `link` ends with an opening one, and else one word.
fn value_after<'t>(link: &str, text: &'t str) -> &'t str {
    let line = text.split('\n').next().unwrap_or_default();
    let up_to = |end: Option<usize>| &line[..end.unwrap_or(line.len())];
    if link.ends_with("\\\"") {
        up_to(line.find('"')).trim_end_matches('\\')
    } else if link.ends_with('"') {
        text::up_to_the_closing_quote(line)
    } else if link.ends_with('\'') {
        up_to(line.find('\''))
    } else {
        let word = up_to(line.find([' ', '\t', '"', '\'']));
        word.trim_end_matches(['\\', ',', ';', ')', '}', ']'])
    }
}

fn is_secret(name: &str, link: &str, value: &str, ends_the_line: bool) -> bool {
    static AFTER_A_FLAG: LazyLock<Regex> = LazyLock::new(|| whole("PROSE_AFTER_A_FLAG"));
    static SECRETS_NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern("^[a-z0-9-]+/[a-z0-9.-]+$"));

    let lowercase = name.to_lowercase();
    if is_no_credential(value) {
        return false;
    }
    if !link.contains([':', '=']) {
        if name.starts_with("--") {
            return is_credential(name) && !AFTER_A_FLAG.is_match(value);
        }
        let leads_a_credential = ["basic", "bearer", "password"].contains(&lowercase.as_str());
        return leads_a_credential && link == " " && !is_prose(value);
    }
    if name == "value" {
        return link.trim_start_matches('\\').starts_with("\":");
    }
    if !is_credential(name) {
        // A variable may hold flags, which are then judged one by one.
        return link.contains('=') && !value.starts_with("--") && !is_harmless(name, value);
    }
    if name == "secret" && SECRETS_NAME.is_match(value) {
        return false;
    }
    let may_be_a_sentence = link.trim_end() == ":"
        && !(ends_the_line && text::contains_any(&lowercase, &["pass", "key"]));
    !(may_be_a_sentence && is_prose(value))
}

fn is_prose(word: &str) -> bool {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| whole("PROSE"));
    let word = word.strip_suffix('.').unwrap_or(word);
    word.len() < 24 && PROSE.is_match(word)
}

/// Capitals, small letters, and digits in three places: no name is spelt so.
fn random_word(text: &str, from: usize) -> Option<Range<usize>> {
    let mut start = from;
    for word in text.as_bytes()[from..].split(|byte| !byte.is_ascii_alphanumeric()) {
        let runs = word.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
        if word.len() >= 12
            && word.iter().any(u8::is_ascii_uppercase)
            && word.iter().any(u8::is_ascii_lowercase)
            && runs.filter(|run| run[0].is_ascii_digit()).count() >= 3
        {
            return Some(start..start + word.len());
        }
        start += word.len() + 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_private_key_is_hidden_with_all_its_lines() {
        let text = "bad key: -----BEGIN EC PRIVATE KEY-----\nabc\n-----END EC PRIVATE KEY-----";
        assert_eq!(redact(text), "bad key: <redacted>");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        /// A recording is redacted each time that it is opened.
        #[test]
        fn redacting_again_changes_nothing(text in r#"(token|--x|A_B|://|[ :=@"'\\,/é]|a1|Bearer ){0,12}"#) {
            let once = redact(&text);
            prop_assert_eq!(&redact(&once), &once);
        }
    }
}
