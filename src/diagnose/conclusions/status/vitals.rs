//! The colour of each of the vitals, and which certificate expires next.

use super::Tone;
use crate::model::machine::file_name;
use crate::{
    diagnose::{Cluster, conclusions::strain},
    model::{Kind, Time, view::secret::CertificateSecret, vitals::Vital},
};

pub fn tone(cluster: &Cluster<'_>, vital: Vital, value: f64) -> Tone {
    if strain::is_high(cluster, vital, value) {
        Tone::Warning
    } else {
        Tone::Good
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
    let stored = cluster
        .state
        .all(&Kind::Secret)
        .filter_map(CertificateSecret::new)
        .map(|secret| Expiry {
            name: secret.object.name().to_owned(),
            at: secret.not_after,
            is_rotated: secret.is_rotated_by_an_operator(),
        });
    let served = cluster
        .state
        .all_probes()
        .values()
        .filter_map(|history| history.latest.as_ref()?.certificate.as_ref())
        .map(|leaf| Expiry {
            name: leaf.subject.clone(),
            at: leaf.not_after,
            is_rotated: false,
        });
    let on_disk = cluster
        .hosts()
        .iter()
        .flat_map(|host| host.certificates_in_use())
        .map(|used| Expiry {
            name: file_name(used.path).to_owned(),
            at: used.leaf.certificate.not_after,
            is_rotated: false,
        });
    stored
        .chain(served)
        .chain(on_disk)
        .min_by_key(|expiry| expiry.at)
}
