//! What a Secret's metadata says about the certificate in it.

use crate::model::{Json, Object, Span, Time, parse_time};

pub const NOT_BEFORE: &str = "auth.openshift.io/certificate-not-before";
pub const NOT_AFTER: &str = "auth.openshift.io/certificate-not-after";
/// Our own, on a Secret whose dates were read from its public certificate rather than from an operator's annotations.
pub const SUBJECT: &str = "kubevitals/certificate-subject";

pub fn is_certificate_annotation(key: &str) -> bool {
    key.starts_with("auth.openshift.io/certificate-")
        || key.starts_with("certificates.openshift.io/")
}

#[derive(Clone, Copy, Debug)]
pub struct CertificateSecret<'a> {
    pub object: &'a Object,
    pub not_before: Time,
    pub not_after: Time,
}

impl<'a> CertificateSecret<'a> {
    /// `None` for other Secrets, and for a revision's copy, which keeps the dates that it was made with.
    pub fn new(object: &'a Object) -> Option<Self> {
        let mut owners = object.texts_in("metadata.ownerReferences", "name");
        if owners.any(|owner| owner.starts_with("revision-status-")) {
            return None;
        }
        let date = |key| parse_time(object.annotation(key)?);
        Some(Self {
            object,
            not_before: date(NOT_BEFORE)?,
            not_after: date(NOT_AFTER)?,
        })
    }

    pub fn is_rotated_by_an_operator(self) -> bool {
        let has = |key| self.object.annotation(key).is_some();
        !has(SUBJECT) || has("auth.openshift.io/certificate-issuer")
    }

    /// When rotation is overdue by any reading: past the latest refresh that an operator schedules, and some slack.
    pub fn overdue_from(self) -> Time {
        let life = self.not_after - self.not_before;
        // etcd's five-year certificates are refreshed at 84% of their life; all others by 80%.
        let percent = if life > Span::days(4 * 365) { 85 } else { 80 };
        self.not_before + life / 100 * percent + Span::minutes(10)
    }
}
