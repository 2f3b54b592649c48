//! Reads the settings of a YAML, TOML or environment file line by line, since advice must name the line and a file
//! with a syntax error still has settings.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    model::{
        machine::{Program, Setting},
        secrets, text,
    },
    source::quote,
};

const MAX_SETTINGS: usize = 500;
const QUOTES: [char; 2] = ['"', '\''];

pub(super) fn read(program: Program, file: &str, text: &str) -> Vec<Setting> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r#"^(?:- )?"?([A-Za-z][A-Za-z0-9_.-]*)"? *(?::$|: +| = *|=)(.*)"#)
    });
    let mut settings = Vec::new();
    // The key that a YAML list's items belong to.
    let mut list = None;
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.starts_with('#') {
            continue;
        }
        let words = line
            .split([' ', '"', '\''])
            .map(|word| word.find("=--").map_or(word, |at| &word[at + 1..]));
        let flags: Vec<_> = words.filter_map(flag).collect();
        let item = line.strip_prefix("- ").filter(|item| !item.contains(": "));
        let mut add = |name, value| settings.push(setting(program, file, number, name, value));
        if !flags.is_empty() {
            for (name, value) in flags {
                add(name, value);
            }
        } else if let (Some(item), Some(name)) = (item, list) {
            add(name, item);
        } else if let Some(fields) = KEY.captures(line) {
            let (_, [name, value]) = fields.extract();
            list = Some(name);
            if !value.is_empty() {
                add(name, value);
            }
        }
    }
    settings.truncate(MAX_SETTINGS);
    settings
}

/// The name and value of `--name=value` or `--name`.
pub(super) fn flag(argument: &str) -> Option<(&str, &str)> {
    let (name, value) = argument.split_once('=').unwrap_or((argument, "true"));
    let is_a_name = name.strip_prefix("--")?.starts_with(char::is_alphabetic);
    is_a_name.then_some((name, value))
}

pub(super) fn setting(program: Program, file: &str, line: u32, name: &str, value: &str) -> Setting {
    let value = value.split(" #").next().unwrap_or_default();
    let value = value.trim_end_matches(',').trim().trim_matches(QUOTES);
    Setting {
        program,
        file: file.to_owned(),
        line,
        name: quote(name, 100),
        value: text::brief(&secrets::setting(name, value), 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        let settings = read(Program::Kubelet, "f", text);
        settings
            .iter()
            .map(|setting| format!("{} {setting}", setting.place()))
            .collect()
    }

    #[test]
    fn flags_keys_and_list_items_keep_their_lines() {
        let text = "ARGS=\"--v=2 --fail-swap-on\"\n# --old=1\n\
            cgroupDriver: systemd\n  SystemdCgroup = true\nkubelet-arg:\n- \"v=2\"";
        assert_eq!(
            lines(text),
            [
                "f:1 --v=2",
                "f:1 --fail-swap-on=true",
                "f:3 cgroupDriver: systemd",
                "f:4 SystemdCgroup: true",
                "f:6 kubelet-arg: v=2"
            ]
        );
    }

    #[test]
    fn credentials_are_not_kept() {
        let text = "token: canary\netcd-s3-secret-key: canary\nauth = \"canary\"\n\
            datastore-endpoint: mysql://u:canary@db/k\nany: canary";
        assert!(
            lines(text)
                .iter()
                .all(|line| line.contains(secrets::REDACTED) && !line.contains("canary"))
        );
    }
}
