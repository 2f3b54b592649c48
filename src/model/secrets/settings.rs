//! Of configuration, specs and command lines, only the strings that are known to be harmless are kept.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{REDACTED, is_credential, is_harmless, redact, split_assignment};
use crate::model::text;

/// What is kept of a setting's value.
pub fn setting(name: &str, value: &str) -> String {
    // k3s takes its components' flags as `kubelet-arg: NAME=VALUE`.
    if name.ends_with("-arg")
        && let Some((flag, value)) = split_assignment(value)
    {
        return format!("{flag}={}", setting(flag, value));
    }
    if is_harmless(name, value) {
        redact(value).into_owned()
    } else {
        REDACTED.to_owned()
    }
}

/// Keeps the keys, numbers and booleans of the field `name`, and its harmless strings.
pub fn hide_strings(name: &str, field: &mut Value) {
    match field {
        Value::String(value) => *value = setting(name, value),
        Value::Number(_) if is_credential(name) => *field = REDACTED.into(),
        Value::Array(items) => {
            for item in items {
                hide_strings(name, item);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                hide_strings(name, field);
            }
        }
        _ => {}
    }
}

/// Keeps the names of a command line's flags, and their harmless values. An argument may be a whole shell script.
/// `hide` is given the flag's name and the value, and returns what stands in for the value.
pub fn hide_arguments(arguments: &mut [Value], hide: impl Fn(&str, &str) -> String) {
    static FLAG: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r"(?-u)^(--[A-Za-z][\w.-]*|-[a-z][a-z-]*)(=|$)"));

    // The flag that the next word may be the value of.
    let mut flag = String::new();
    for argument in arguments {
        let Value::String(argument) = argument else {
            continue;
        };
        let mut lines = Vec::new();
        for line in argument.split('\n') {
            let mut words = Vec::new();
            for word in line.split_whitespace().filter(|word| *word != "\\") {
                let (lead, value) = word.split_at(FLAG.find(word).map_or(0, |found| found.end()));
                if !lead.is_empty() {
                    flag = lead.trim_end_matches('=').to_owned();
                }
                if is_harmless(&flag, value) {
                    words.push(word.to_owned());
                } else {
                    words.push(format!("{lead}{}", hide(&flag, value)));
                }
                if !value.is_empty() {
                    flag.clear();
                }
            }
            words.dedup_by(|word, previous| word == REDACTED && previous == REDACTED);
            lines.push(words.join(" "));
        }
        *argument = lines.join("\n");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_command_line_keeps_its_flags_and_their_harmless_values() {
        let mut arguments = [
            "--profilling=false",
            "--peers=a:hunter",
            "--pin",
            "hunter",
            "--password",
            "1234",
            "--cloud-provider",
            "aws",
            "echo a b\nexec x -v=2 -pHunter2",
        ]
        .map(Value::from);
        hide_arguments(&mut arguments, |_, _| REDACTED.to_owned());
        assert_eq!(
            arguments,
            [
                "--profilling=false",
                "--peers=<redacted>",
                "--pin",
                "<redacted>",
                "--password",
                "<redacted>",
                "--cloud-provider",
                "aws",
                "<redacted>\n<redacted> -v=2 <redacted>",
            ]
        );
    }

    #[test]
    fn a_spec_keeps_its_keys_numbers_and_booleans() {
        let mut spec = json!({
            "replicas": 3, "paused": true, "interval": "10m", "secretName": "tls",
            "valuesContent": "a: hunter", "set": [{"name": "auth.pin", "value": "1234"}], "password": 1234,
        });
        hide_strings("spec", &mut spec);
        assert_eq!(
            spec,
            json!({
                "replicas": 3, "paused": true, "interval": "10m", "secretName": "tls",
                "valuesContent": REDACTED, "set": [{"name": "auth.pin", "value": REDACTED}], "password": REDACTED,
            })
        );
    }
}
