//! Keeps credentials out of all that is shown or stored.
//!
//! `settings` keeps a value only if it is known to be harmless. Messages and logs have no such structure, so
//! `free_text` hides what has the name or the shape of a credential. Both use the tables of the node script, which does
//! the same on a machine. `tests/node/canaries.rs` holds the two to the same results.

mod free_text;
mod settings;

use std::sync::LazyLock;

use regex::Regex;

pub use self::{
    free_text::redact,
    settings::{hide_arguments, hide_strings, is_harmless, setting},
};
use super::text;

pub const REDACTED: &str = "<redacted>";

const SCRIPT: &str = include_str!("../../../assets/node-script.sh");

/// One of the script's tables, as one expression.
fn any_of(table: &str) -> String {
    let rows = text::between(SCRIPT, &format!("\n{table}='"), "'");
    let rows: Vec<_> = rows
        .expect("tests use each table")
        .split_whitespace()
        .collect();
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

/// Whether a value stands for one that was hidden.
pub fn is_redacted(value: &str) -> bool {
    value.starts_with("<redacted")
}

/// A hidden value with a word about it, which has no space: `<redacted:enum>`.
pub fn redacted_with(note: &str) -> String {
    format!("<redacted:{note}>")
}
