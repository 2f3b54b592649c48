//! What a wrong setting should be, as far as the evidence tells.

use crate::diagnose::rules::prelude::*;

pub const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";

/// Without such a flag, a program may well start, and be open to all or blind to its data.
const VITAL: [&str; 9] = [
    "auth",
    "encryption",
    "admission",
    "etcd",
    "service-",
    "address",
    "url",
    "cluster",
    "name",
];

/// The known word that `typed` is a slip for.
pub fn meant_by<'w>(typed: &str, known: impl Iterator<Item = &'w str>) -> Option<&'w str> {
    let typed = typed.trim_start_matches("experimental-");
    let slips = known.map(|word| (strsim::damerau_levenshtein(typed, word), word));
    let (distance, word) = slips.min()?;
    (distance <= 2 && distance * 4 <= word.len()).then_some(word)
}

impl Finding {
    /// A person must edit a file of this program. `edit` is a sentence without its full stop.
    pub(in crate::diagnose) fn edits(self, program: Program, file: &str, edit: String) -> Self {
        self.acts_on(program)
            .with("file", file)
            .with("edit", edit)
            .with("is_kubelet_config", file == KUBELET_CONFIG)
    }

    /// The repair is to this setting.
    pub(in crate::diagnose) fn changes(self, setting: &Setting, edit: String) -> Self {
        let key = setting.name.trim_start_matches('-');
        // A mirror pod does not say where its flags are, but kubeadm has one place for them.
        let usual = format!("/etc/kubernetes/manifests/{}.yaml", setting.program);
        let file = Some(&setting.file).filter(|file| file.starts_with('/'));
        let line = (setting.line > 0).then(|| setting.line.to_string());
        self.edits(setting.program, file.unwrap_or(&usual), edit)
            .with("line", line.unwrap_or_default())
            .with("key", key)
            .with("flag", setting.is_flag().then_some(key))
    }

    /// The same, where the program refuses it with `message`. A master that works shows best what it should be.
    pub(in crate::diagnose) fn corrects(
        self,
        process: &Process<'_, '_>,
        setting: &Setting,
        message: &str,
        edit: String,
    ) -> Self {
        let name = setting.name.trim_start_matches('-');
        let (finding, twin) = (self.changes(setting, edit), working_twin(process));
        let is_risky = text::contains_any(name, &VITAL[..2]);
        if text::contains_any(message, &["unknown flag", "flag provided but not defined"]) {
            let flags = twin.into_iter().flat_map(|pod| pod.spec().flags());
            let theirs = flags.map(|(name, _)| name.trim_start_matches('-'));
            let is_unset = |known: &&str| {
                let mut own = process.settings.iter();
                own.all(|own| own.name.trim_start_matches('-') != *known)
            };
            let meant = meant_by(name, known_words().chain(theirs).filter(is_unset));
            return finding.with("meant", meant).with("is_spare", !is_risky);
        }
        let theirs = twin.map(|pod| pod.spec().flag(name));
        let copied = theirs.flatten().filter(|value| {
            *value != setting.value && twin.is_some_and(|pod| !names(process, pod.node(), value))
        });
        let misspelt = |host: &Host<'_>| {
            let files = host.machine.files.keys().map(String::as_str);
            // A file that has a use of its own is no slip for this one: ca.key is one letter from sa.key.
            let is_unused =
                |file: &&str| host.machine.settings.iter().all(|own| own.value != *file);
            meant_by(&setting.value, files.filter(is_unused)).map(str::to_owned)
        };
        let host = process.host().filter(|_| theirs.flatten().is_none());
        let value = copied
            .map(str::to_owned)
            .or_else(|| misspelt(host?))
            .or_else(|| without_the_refused(&setting.value, message));
        let is_optional = !text::contains_any(name, &VITAL) && !setting.value.starts_with('/');
        let is_spare = !is_risky && theirs.map_or(is_optional, |value| value.is_none());
        finding.with("value", value).with("is_spare", is_spare)
    }
}

/// The same program's pod on another master, if that is ready.
pub fn working_twin<'a>(process: &Process<'_, 'a>) -> Option<Pod<'a>> {
    let operand = operand_named(process.program.name())?;
    let mut pods = process.cluster.static_pods(operand);
    pods.find(|pod| pod.node() != process.node && pod.is_ready())
}

/// The one flag in which it differs from that pod, besides those that name its own machine or its peers.
pub fn only_odd_flag<'p>(process: &'p Process<'_, '_>) -> Option<&'p Setting> {
    let twin = working_twin(process)?.spec();
    let odd = process.settings.iter().filter(|setting| {
        setting.is_flag()
            && !setting.name.starts_with("--initial-cluster")
            && !names(process, process.node, &setting.value)
            && !twin.flags().contains(&(&*setting.name, &*setting.value))
    });
    odd.exactly_one().ok()
}

fn names(process: &Process<'_, '_>, node: &str, value: &str) -> bool {
    text::contains_any(value, &[node, process.cluster.address_of(node)])
}

/// A list in which the item that `message` names is corrected or left out, if any is left.
fn without_the_refused(list: &str, message: &str) -> Option<String> {
    let is_refused = |item: &&str| text::mentions(message, item.split('=').next().unwrap_or(item));
    // A message may repeat the whole list, and name the item last.
    let refused = list.split(',').filter(is_refused);
    let refused = refused.max_by_key(|item| message.rfind(item))?;
    let meant = meant_by(refused, known_words()).filter(|meant| *meant != refused);
    let corrected = |item| if item == refused { meant } else { Some(item) };
    Some(list.split(',').filter_map(corrected).join(",")).filter(|list| !list.is_empty())
}
