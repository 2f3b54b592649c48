//! Go or no-go: whether it is safe to upgrade to a version. docs/upgrades.md lists what is checked, and what is not.

mod control_plane;
mod drains;
mod openshift;
mod removals;
#[cfg(test)]
mod tests;
mod versions;

use super::Diagnosis;
use super::status::Tone;
use crate::{
    diagnose::{
        Cluster, Evidence, Flavor,
        advice::{Case, Fix, FixStep, plans},
        catalogue::releases::{self, Changes},
        extensions::gitops_owner,
    },
    model::{
        Kind, Object, ObjectId, Scope,
        view::{Release, Version},
        wants::{Want, Wants},
    },
};

/// Of one check. The others are counted.
const MAX_PROBLEMS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Stop,
    Caution,
    Unknown,
    Go,
}

pub struct Preflight {
    pub outcome: Outcome,
    pub from: Option<Version>,
    pub to: Option<Release>,
    /// The worst first. A check stands once for each problem that it finds.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub id: &'static str,
    pub outcome: Outcome,
    pub summary: String,
    pub evidence: Vec<Evidence>,
    pub object: Option<ObjectId>,
    pub owner: Option<String>,
    pub fix: Option<Fix>,
}

/// The upgrade that is judged.
struct Plan<'c, 'a> {
    cluster: &'c Cluster<'a>,
    diagnosis: &'c Diagnosis,
    from: Version,
    to: Release,
}

/// Returns nothing where it does not apply.
type Checker = fn(&Plan<'_, '_>) -> Vec<Check>;

const CHECKERS: [(&str, Checker); 17] = [
    ("etcd-redundancy", control_plane::redundancy),
    ("etcd-space", control_plane::space),
    ("version-path", versions::path),
    ("version-skew", versions::skew),
    ("removed-apis", removals::apis),
    ("stored-versions", removals::stored_versions),
    ("removed-settings", removals::settings),
    ("node-requirements", versions::of_nodes),
    ("disruption-budgets", drains::budgets),
    ("bare-pods", drains::bare_pods),
    ("webhooks", drains::webhooks),
    ("certificates", control_plane::certificates),
    ("etcd-backup", control_plane::backup),
    ("upgradeable", openshift::upgradeable),
    ("admin-acks", openshift::acknowledgements),
    ("update-risks", openshift::risks),
    ("paused-pools", openshift::paused_pools),
];

/// Without `to`, the target is the next minor version.
pub fn run(cluster: &Cluster<'_>, diagnosis: &Diagnosis, to: Option<Release>) -> Preflight {
    let from = cluster
        .version()
        .and_then(|version| Version::parse(&version));
    let to = to.or(from.map(Release::after));
    let health = Check {
        id: "health",
        ..control_plane::health(diagnosis)
    };
    let is_blind = health.outcome == Outcome::Unknown;
    let mut checks = vec![health];
    match from.zip(to) {
        Some((from, to)) => {
            let plan = Plan {
                cluster,
                diagnosis,
                from,
                to,
            };
            for (id, checker) in CHECKERS {
                checks.extend(
                    abridged(checker(&plan))
                        .into_iter()
                        .map(|check| Check { id, ..check }),
                );
            }
        }
        None => checks.push(Check {
            id: "version-path",
            ..Outcome::Unknown
                .because("the cluster's version is not known, so nothing else was checked")
        }),
    }
    checks.sort_by_key(|check| check.outcome);
    let outcome = match checks[0].outcome {
        Outcome::Stop => Outcome::Stop,
        _ if is_blind => Outcome::Unknown,
        Outcome::Go => Outcome::Go,
        Outcome::Caution | Outcome::Unknown => Outcome::Caution,
    };
    Preflight {
        outcome,
        from,
        to,
        checks,
    }
}

/// What `preflight` reads besides what a diagnosis does. The Upgrade screen leaves the pods out.
pub fn add_wants(cluster: &Cluster<'_>, wants: &mut Wants) {
    wants.add(drains::scopes(cluster), Want::POLLED_SELDOM);
    if cluster.flavor == Flavor::OpenShift {
        wants.add([Scope::all(Kind::ApiRequestCount)], Want::POLLED_SELDOM);
    }
}

fn abridged(mut checks: Vec<Check>) -> Vec<Check> {
    checks.sort_by_key(|check| check.outcome);
    if let Some(next) = checks.get(MAX_PROBLEMS) {
        let rest = next.outcome.because(format!(
            "{} more of the same kind",
            checks.len() - MAX_PROBLEMS
        ));
        checks.truncate(MAX_PROBLEMS);
        checks.push(rest);
    }
    checks
}

/// The problems, or if there are none, what is left to say.
fn or_else(problems: impl IntoIterator<Item = Check>, otherwise: Check) -> Vec<Check> {
    let problems = Vec::from_iter(problems);
    if problems.is_empty() {
        vec![otherwise]
    } else {
        problems
    }
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::Caution => "caution",
            Self::Unknown => "unknown",
            Self::Go => "go",
        }
    }

    fn stop_if(is_a_stop: bool) -> Self {
        if is_a_stop { Self::Stop } else { Self::Caution }
    }

    fn because(self, summary: impl Into<String>) -> Check {
        let summary = summary.into();
        Check {
            id: "",
            outcome: self,
            summary,
            evidence: Vec::new(),
            object: None,
            owner: None,
            fix: None,
        }
    }
}

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Go => Self::Good,
            Outcome::Caution => Self::Warning,
            Outcome::Stop => Self::Critical,
            Outcome::Unknown => Self::Unknown,
        }
    }
}

impl Check {
    /// Takes `fact` as evidence, and the object's owner as the problem's.
    fn about(mut self, object: &Object, fact: impl ToString) -> Self {
        let helm = object
            .annotation("meta.helm.sh/release-name")
            .map(|release| format!("Helm release {release}"));
        let team = ["owner", "team"]
            .into_iter()
            .find_map(|key| object.label(key).or(object.annotation(key)));
        self.owner = self
            .owner
            .or(team.map(str::to_owned))
            .or_else(|| gitops_owner(object))
            .or(helm);
        self.object.get_or_insert(object.id.clone());
        self.evidence.push(Evidence::fact(object, fact));
        self
    }

    /// For a fix that takes a person's judgement.
    fn fix(self, order: impl Into<String>) -> Self {
        let order = order.into();
        Self {
            fix: Some(Fix::new(
                order.trim_end_matches('.'),
                [FixStep::by_hand(&order)],
            )),
            ..self
        }
    }

    /// Takes the catalogue's repair of its object, if that can be spelt out here. `holds` names a fact that it needs.
    fn repair(self, plan: &Plan<'_, '_>, name: &str, holds: Option<&'static str>) -> Self {
        let mut case = Case::default();
        case.add("object", self.object.as_ref());
        holds.into_iter().for_each(|fact| case.add(fact, true));
        let fix = plans(plan.cluster, &case, "", &[name.to_owned()]).pop();
        Self {
            fix: fix.or(self.fix),
            ..self
        }
    }
}

impl Plan<'_, '_> {
    fn is_minor(&self) -> bool {
        (self.to.major, self.to.minor) > (self.from.major, self.from.minor)
    }

    /// The minor versions of Kubernetes before and after.
    fn kubernetes(&self) -> Option<(u32, u32)> {
        match self.cluster.flavor {
            Flavor::OpenShift => releases::in_openshift(self.from.major, self.from.minor)
                .zip(releases::in_openshift(self.to.major, self.to.minor)),
            Flavor::Kubernetes => (self.to.major == 1).then_some((self.from.minor, self.to.minor)),
        }
    }

    /// Each release on the way that is known, with its minor version.
    fn releases(&self) -> impl Iterator<Item = (u32, &'static Changes)> {
        let (from, to) = self.kubernetes().unwrap_or_default();
        (from.saturating_add(1)..=to).map_while(|minor| Some((minor, releases::of(minor)?)))
    }

    /// A pass, unless a release on the way is not known.
    fn pass_if_known(&self, summary: impl Into<String>) -> Check {
        let count = self
            .kubernetes()
            .map(|(from, to)| to.saturating_sub(from) as usize);
        if !self.is_minor() || count == Some(self.releases().count()) {
            return Outcome::Go.because(summary);
        }
        let reach = releases::reach();
        Outcome::Unknown.because(format!(
            "what {} changes is not known: this build knows Kubernetes {reach}",
            self.to
        ))
    }

    /// A pass, unless the objects of that kind were not read. A capture holds them by namespace.
    fn pass_if_read(&self, kind: Kind, summary: impl Into<String>) -> Check {
        let state = self.cluster.state;
        let is_in_a_capture = !self.cluster.is_live() && state.all(&kind).next().is_some();
        let scope = Scope::all(kind);
        if state.is_fresh(&scope) || (is_in_a_capture && state.damaged_files().next().is_none()) {
            Outcome::Go.because(summary)
        } else {
            Outcome::Unknown.because(super::proof::why_unread(self.cluster, &scope))
        }
    }
}
