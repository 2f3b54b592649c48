//! Masters are meant to be alike, so what only the sick one has is evidence.

use std::collections::{BTreeMap, BTreeSet};

use super::{cluster::Cluster, evidence::Evidence};
use crate::model::{
    ObjectId,
    machine::Program,
    view::{Node, Operand},
};

pub struct OddOne<'a, T> {
    pub node: &'a str,
    pub own: T,
    pub common: T,
}

/// The one node whose value differs from that of all the others, of which there are at least two.
pub fn odd_one_out<'a, T: Ord>(
    values: impl IntoIterator<Item = (&'a str, T)>,
) -> Option<OddOne<'a, T>> {
    let mut by_value = BTreeMap::<T, BTreeSet<&str>>::new();
    for (node, value) in values {
        by_value.entry(value).or_default().insert(node);
    }
    let mut groups: Vec<_> = by_value.into_iter().collect();
    groups.sort_by_key(|(_, nodes)| nodes.len());
    let [(own, alone), (common, others)] = groups.try_into().ok()?;
    let node = alone
        .first()
        .filter(|_| alone.len() == 1 && others.len() >= 2)?;
    Some(OddOne { node, own, common })
}

/// The flags that name a machine's peers, and so differ by design.
const OF_THE_MEMBERSHIP: &str = "--initial-cluster";

impl Cluster<'_> {
    /// The versions and flags that this master alone has, or alone lacks, of those static pods that `matters` picks.
    pub fn differences_of(
        &self,
        node: &str,
        matters: impl Fn(&'static str) -> bool,
    ) -> Vec<Evidence> {
        let traits: Vec<_> = self
            .masters
            .iter()
            .map(|master| (master.name(), self.traits_of(*master)))
            .collect();
        let names: BTreeSet<_> = traits
            .iter()
            .flat_map(|(_, traits)| traits.keys())
            .collect();
        let mut differences = Vec::new();
        for name @ (program, what) in names {
            if Program::named(program).is_some_and(Program::is_a_static_pod) && !matters(program) {
                continue;
            }
            // A master of which a program was not seen says nothing of its flags.
            let seen = traits
                .iter()
                .filter(|(_, traits)| traits.keys().any(|(own, _)| own == program));
            let Some(odd) = odd_one_out(seen.map(|(node, traits)| (*node, traits.get(name))))
            else {
                continue;
            };
            let text = match (odd.own, odd.common) {
                _ if odd.node != node => continue,
                (Some(own), Some(common)) => {
                    format!("{program} has {what} {own}, and the other masters' has {common}")
                }
                (Some(own), None) => {
                    format!("{program} has {what} {own}, which the other masters' has not")
                }
                (None, _) => format!("{program} lacks {what}, which the other masters' has"),
            };
            differences.push(Evidence::new(ObjectId::node(node), text, None));
        }
        differences
    }

    /// By program and name, with the master's own name and addresses taken out.
    fn traits_of(&self, master: Node<'_>) -> BTreeMap<(&'static str, String), String> {
        let mut traits = BTreeMap::new();
        for (program, field) in [
            ("the kubelet", "kubeletVersion"),
            ("the runtime", "containerRuntimeVersion"),
            ("the kernel", "kernelVersion"),
        ] {
            traits.extend(
                master
                    .info(field)
                    .map(|version| ((program, "version".to_owned()), version.to_owned())),
            );
        }
        for operand in Operand::ALL {
            let mut flags = Vec::new();
            if let Some((host, program)) =
                self.host(master.name()).zip(Program::named(operand.name))
            {
                let settings = host.machine.settings_of(program);
                flags.extend(settings.map(|setting| (&*setting.name, &*setting.value)));
            }
            if let Some(pod) = self.static_pod(operand, master.name()) {
                if let Some(image) = pod.spec().image_of(operand.name) {
                    traits.insert((operand.name, "the image".to_owned()), image.to_owned());
                }
                // A mirror pod may be older than the manifest on the machine.
                if flags.is_empty() {
                    flags.extend(pod.spec().flags());
                }
            }
            flags.retain(|(name, _)| !name.starts_with(OF_THE_MEMBERSHIP));
            for (name, value) in flags {
                let own = master.addresses().chain([master.name()]);
                let value = own.fold(value.to_owned(), |value, own| without(own, &value));
                traits.insert((operand.name, name.to_owned()), value);
            }
        }
        traits
    }
}

/// 192.0.2.1 is no part of 192.0.2.18.
fn without(own: &str, value: &str) -> String {
    let mut pieces = value.split(own);
    let mut general = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_whole =
            !general.ends_with(char::is_alphanumeric) && !piece.starts_with(char::is_alphanumeric);
        general += if is_whole { "(this master)" } else { own };
        general += piece;
    }
    general
}

#[cfg(test)]
mod tests {

    #[test]
    fn only_a_whole_address_is_the_masters_own() {
        let value = "https://192.0.2.1:2379,https://192.0.2.18:2379";
        assert_eq!(
            super::without("192.0.2.1", value),
            "https://(this master):2379,https://192.0.2.18:2379"
        );
    }
}
