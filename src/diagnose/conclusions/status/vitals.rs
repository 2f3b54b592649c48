//! The colour of each of the vitals, and which certificate expires next.

use itertools::chain;

use super::Tone;
use crate::{
    diagnose::{Cluster, conclusions::strain},
    model::{Kind, Time, machine::file_name, view::secret::CertificateSecret, vitals::Vital},
};

/// A figure that is not high is neither good nor bad.
pub fn tone(cluster: &Cluster<'_>, vital: Vital, value: f64) -> Tone {
    if strain::is_high(cluster, vital, value) {
        Tone::Warning
    } else {
        Tone::Quiet
    }
}

pub struct Expiry {
    pub name: String,
    pub at: Time,
    /// Whether an operator is expected to replace it first.
    pub is_rotated: bool,
}

/// Of those that the API serves, those whose Secrets state their dates, and those on the machines at hand.
pub fn next_expiry(cluster: &Cluster<'_>) -> Option<Expiry> {
    let secrets = cluster.state.all(&Kind::Secret);
    let stored = secrets.filter_map(CertificateSecret::new).map(|secret| {
        let is_rotated = secret.is_rotated_by_an_operator();
        (secret.object.name(), secret.not_after, is_rotated)
    });
    let probes = cluster.state.all_probes().values();
    let served = probes.filter_map(|history| history.latest.as_ref()?.certificate.as_ref());
    let served = served.map(|leaf| (&*leaf.subject, leaf.not_after, false));
    let hosts = cluster.hosts().iter();
    let on_disk = hosts.flat_map(|host| host.certificates_in_use());
    let on_disk =
        on_disk.map(|used| (file_name(used.path), used.leaf.certificate.not_after, false));
    let (name, at, is_rotated) = chain!(stored, served, on_disk).min_by_key(|(_, at, _)| *at)?;
    Some(Expiry {
        name: name.to_owned(),
        at,
        is_rotated,
    })
}
