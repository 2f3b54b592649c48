//! A machine as `ssh` names it.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// `host`, `user@host` or `ssh://user@host:port`. It can be no option of ssh, and means nothing to a shell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Destination(String);

impl Destination {
    pub fn parse(text: &str) -> Option<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@:[]".contains(c);
        let address = text.strip_prefix("ssh://").unwrap_or(text);
        // ssh hands the user and the host to a ProxyCommand, so neither may start like an option.
        let are_names = address
            .split('@')
            .all(|name| !name.is_empty() && !name.starts_with('-'));
        (are_names && address.chars().all(is_plain)).then(|| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or(
            "use HOST, USER@HOST or ssh://USER@HOST:PORT; ssh's options belong in ~/.ssh/config",
        )
    }
}

impl TryFrom<String> for Destination {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ssh_takes_for_a_machine_is_accepted() {
        for text in [
            "master-0",
            "core@192.0.2.12",
            "root@2001:db8::1",
            "ssh://core@[::1]:2222",
        ] {
            assert_eq!(Destination::parse(text).unwrap().as_str(), text);
        }
    }

    #[test]
    fn options_and_shell_syntax_are_refused() {
        for text in [
            "", "-v", "-oPort=1", "core@-v", "ssh://-v", "a b", "a;b", "$(a)", "a\nb", "@a",
        ] {
            assert_eq!(Destination::parse(text), None, "{text}");
        }
    }
}
