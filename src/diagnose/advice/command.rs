//! Commands to suggest. Names from the cluster only ever enter them quoted.

use crate::model::{ObjectId, log::LogId, machine::MachineOrigin, text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub command: String,
    pub why: &'static str,
    pub needs: Needs,
}

/// What must work in the cluster for a command to work.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Needs {
    /// It runs on the engineer's own machine, or on a node over ssh.
    Nothing,
    Api,
    /// The API, the pod, a container that has run, and the kubelet of its node.
    Log(LogId),
}

impl Command {
    /// `command` is already quoted.
    pub fn new(command: String, why: &'static str) -> Self {
        Self {
            command,
            why,
            needs: Needs::Nothing,
        }
    }

    /// Fills each `{}` of `template` with the next of `names`, as one shell word.
    pub fn shell(template: &'static str, names: &[&str], why: &'static str) -> Self {
        Self::new(fill(template, names), why)
    }

    pub fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }
}

pub(in crate::diagnose) fn fill(template: &'static str, names: &[&str]) -> String {
    let mut names = names.iter();
    let mut filled = String::new();
    for literal in template.split("{}") {
        filled.push_str(literal);
        if let Some(name) = names.next() {
            filled.push_str(&quote(name));
        }
    }
    filled
}

fn quote(name: &str) -> String {
    // A leading dash would make it an option, quoted or not.
    let guard = if name.starts_with('-') { " " } else { "" };
    let name = format!("{guard}{}", text::printable(name));
    shlex::try_quote(&name).map_or_else(|_| "''".to_owned(), Into::into)
}

/// Whether it can be no option, and ends no word, string or pattern of a shell, of sed or of JSON.
pub(super) fn is_plain(word: &str) -> bool {
    !word.starts_with('-')
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.,/:=@+[]".contains(c))
}

/// `line`, which is already quoted, for the shell of the machine at `destination`.
pub(super) fn over_ssh(destination: &str, line: &str) -> String {
    let ssh = fill("ssh {}", &[destination]);
    if line
        .split(' ')
        .all(|word| is_plain(word.trim_start_matches('-')))
    {
        return format!("{ssh} {line}");
    }
    format!("{ssh} '{}'", line.replace('\'', r"'\''"))
}

/// `line` on a machine, by the way that its evidence came. A copy came by no way that we know.
pub(super) fn by_way_of(origin: &MachineOrigin, line: &str) -> Option<String> {
    match origin {
        MachineOrigin::Ssh(destination) => Some(over_ssh(destination.as_str(), line)),
        MachineOrigin::ThisMachine => Some(line.to_owned()),
        MachineOrigin::Copy => None,
    }
}

/// How kubectl is told one object: `pod etcd-0 -n kube-system`.
pub(super) fn arguments_for(id: &ObjectId) -> String {
    let kind = id.kind.for_kubectl();
    if id.namespace.is_empty() {
        fill("{} {}", &[&kind, &id.name])
    } else {
        fill("{} {} -n {}", &[&kind, &id.name, &id.namespace])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_name_stays_one_word_and_no_option(name in "[-;$`'\"\\\\ \n{}a-z]{0,12}") {
            let words = shlex::split(&Command::shell("get {} {} -o yaml", &[&name, "b"], "").command).unwrap();
            prop_assert_eq!(&words[2..], ["b", "-o", "yaml"]);
            prop_assert!(!words[1].starts_with('-'));
        }

        #[test]
        fn a_line_reaches_the_machine_as_it_is(line in "[a-z][-;$`'\"\\\\|{}a-z]{0,12}( [-'a-z]{1,4})?") {
            let words = shlex::split(&over_ssh("root@a", &line)).unwrap();
            prop_assert_eq!(words[2..].join(" "), line);
        }
    }
}
