//! What a message complains of: "I could not get this from that, in this way".
//!
//! Nearly every message in a cluster is a Go error chain over a small vocabulary: `net`, `crypto/x509`, gRPC, and the
//! API's own refusals. One parser reads them all, so a controller that we have never heard of is still a witness.

mod mode;
mod parse;
mod phrases;
mod sign;
mod target;
#[cfg(test)]
mod tests;

pub use mode::Mode;
pub use phrases::{Phrases, has_phrase};
pub use sign::Sign;
pub use target::{HostPort, Obstacle, Policy, Target};

use super::text;

/// A condition can list hundreds of failures, and the first ones tell what the rest do.
const MAX_LINES: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Complaint {
    pub target: Target,
    pub mode: Mode,
}

impl Mode {
    pub fn of(line: &str) -> Option<Self> {
        Phrases::of(line).mode()
    }
}

impl Sign {
    pub fn is_in(self, line: &str) -> bool {
        Phrases::of(line).has(self)
    }
}

impl Complaint {
    /// The complaints of each line, from what the caller asked for down to what failed.
    pub fn parse(message: &str) -> Vec<Self> {
        let mut complaints = Vec::new();
        for line in message.lines().take(MAX_LINES) {
            // klog and JSON logs escape the quotes inside an error.
            let line = line.replace("\\\"", "\"");
            let phrases = Phrases::of(&line);
            let Some(mode) = phrases.mode() else {
                continue;
            };
            for target in parse::targets(&line, &phrases, mode) {
                // Admission words a missing ServiceAccount as a refusal.
                let mode = match target {
                    Target::Object { .. } => Mode::NotFound,
                    _ => mode,
                };
                let complaint = Self { target, mode };
                if !complaints.contains(&complaint) {
                    complaints.push(complaint);
                }
            }
        }
        complaints
    }
}

/// What RBAC refused, as the API server words it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    pub user: String,
    pub verb: String,
    /// With its group, as kubectl takes it.
    pub resource: String,
    pub subresource: Option<String>,
    /// `None` at the cluster scope.
    pub namespace: Option<String>,
}

impl Refusal {
    pub fn parse(line: &str) -> Option<Self> {
        let line = line.replace("\\\"", "\"");
        let quoted = |lead| text::between(&line, lead, "\"");
        let mut path = quoted(" resource \"")?.splitn(2, '/').map(str::to_owned);
        let resource = match quoted(" in API group \"") {
            None | Some("") => path.next()?,
            Some(group) => format!("{}.{group}", path.next()?),
        };
        Some(Self {
            user: quoted("User \"")?.to_owned(),
            verb: text::between(&line, "\" cannot ", " ")?.to_owned(),
            resource,
            subresource: path.next(),
            namespace: quoted(" in the namespace \"").map(str::to_owned),
        })
    }
}

/// `list networkpolicies.networking.k8s.io in shop`
impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        if let Some(subresource) = &self.subresource {
            write!(f, "/{subresource}")?;
        }
        match &self.namespace {
            Some(namespace) => write!(f, " in {namespace}"),
            None => Ok(()),
        }
    }
}
