//! Keeps credentials out of all that is shown or stored.
//!
//! `settings` keeps a value only if it is known to be harmless. Messages and logs have no such structure, so
//! `free_text` hides what has the name or the shape of a credential. Both use the tables of the node script, which does
//! the same on a machine. `tests/node/canaries.rs` holds the two to the same results.

mod free_text;
mod settings;

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

pub use self::{
    free_text::redact,
    settings::{hide_arguments, hide_strings, setting},
};
use super::text;

pub const REDACTED: &str = "<redacted>";

const SCRIPT: &str = include_str!("../../../assets/node-script.sh");

/// One of the script's tables, as one expression.
fn any_of(table: &str) -> String {
    let rows = text::between(SCRIPT, &format!("\n{table}='"), "'");
    let mut rows = rows.expect("tests use each table").split_whitespace();
    format!("(?:{})", rows.join("|"))
}

/// Matches a text that is, from end to end, one of the table's rows.
fn whole(table: &str) -> Regex {
    text::pattern(&format!("^{}$", any_of(table)))
}

/// Whether a field, a flag or a variable is named as a credential is.
pub fn is_credential(name: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(&format!("(?i-u){}$", any_of("CREDENTIAL_NAMES"))));
    NAME.is_match(name)
}

/// Whether the value of such a name is a switch or a path, and so no credential.
fn is_no_credential(value: &str) -> bool {
    static VALUE: LazyLock<Regex> = LazyLock::new(|| whole("NO_CREDENTIAL"));
    value.is_empty() || VALUE.is_match(value)
}

/// Whether the value of the setting or flag `name` may be kept.
pub fn is_harmless(name: &str, value: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let names = any_of("HARMLESS_NAMES").replace('-', "");
        text::pattern(&format!("^{names}$"))
    });
    static VALUE: LazyLock<Regex> = LazyLock::new(|| whole("HARMLESS_VALUES"));

    // An environment variable's `value` has its name in another field.
    if value.is_empty() || name == "value" || is_credential(name) {
        return is_no_credential(value);
    }
    let is_a_harmless_item = |item: &str| {
        let item = item.trim_matches(['"', '\'']);
        VALUE.is_match(split_assignment(item).map_or(item, |(_, value)| value))
    };
    NAME.is_match(&name.to_lowercase().replace(['-', '_'], ""))
        || value.split(',').all(is_a_harmless_item)
}

fn split_assignment(text: &str) -> Option<(&str, &str)> {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "_./-".contains(c);
    let (name, value) = text.split_once('=')?;
    let is_assignment = name.chars().all(is_in_a_name) && value.contains(|c| c != '=');
    is_assignment.then_some((name, value))
}

/// Whether a value stands for one that was hidden.
pub fn is_redacted(value: &str) -> bool {
    value.starts_with("<redacted")
}

/// A hidden value with a word about it, which has no space: `<redacted:enum>`.
pub fn redacted_with(note: &str) -> String {
    format!("<redacted:{note}>")
}
