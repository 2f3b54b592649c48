//! Go or no-go: whether it is safe to upgrade to a version. docs/upgrades.md lists what is checked, and what is not.

mod control_plane;
mod drains;
mod openshift;
mod removals;
#[cfg(test)]
mod tests;
mod versions;

use super::{Diagnosis, status::Tone};
use crate::{
    diagnose::{
        Cluster, Evidence, Flavor, Topology,
        advice::{Case, Fix, FixStep, plans},
        catalogue::releases::{self, Changes},
        extensions::gitops_owner,
    },
    model::{
        Kind, Object, ObjectId, Scope,
        view::{Release, Version, Workload},
        wants::{Want, Wants},
    },
};

/// Of one check. The others are counted.
const MAX_PROBLEMS: usize = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Stop,
    Caution,
    #[default]
    Unknown,
    Go,
}

#[derive(Clone, Debug)]
pub struct Preflight {
    pub outcome: Outcome,
    pub from: Option<Version>,
    pub to: Option<Release>,
    /// The worst first. A check stands once for each problem that it finds.
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, Default)]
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

type Checker = fn(&Plan<'_, '_>) -> Vec<Check>;

/// Each with its id, and whether it applies to this cluster.
fn checkers(cluster: &Cluster<'_>) -> [(&'static str, bool, Checker); 17] {
    let has_masters = cluster.topology() != Topology::Managed;
    // There, operators set the flags, bring the runtime along and judge the skew.
    let is_openshift = cluster.flavor == Flavor::OpenShift;
    let is_by_hand = has_masters && !is_openshift;
    // A lone node has nowhere to send its pods, so it is upgraded with them in place.
    let is_drained = cluster.nodes().count() != 1;
    [
        ("etcd-redundancy", has_masters, control_plane::redundancy),
        ("etcd-space", has_masters, control_plane::space),
        ("version-path", true, versions::path),
        ("version-skew", !is_openshift, versions::skew),
        ("removed-apis", true, removals::apis),
        ("stored-versions", true, removals::stored_versions),
        ("removed-settings", is_by_hand, removals::settings),
        ("node-requirements", is_by_hand, versions::of_nodes),
        ("disruption-budgets", is_drained, drains::budgets),
        ("bare-pods", is_drained, drains::bare_pods),
        ("webhooks", is_drained, drains::webhooks),
        ("certificates", has_masters, control_plane::certificates),
        ("etcd-backup", true, control_plane::backup),
        ("upgradeable", is_openshift, openshift::upgradeable),
        ("admin-acks", is_openshift, openshift::acknowledgements),
        ("update-risks", true, openshift::risks),
        ("paused-pools", is_openshift, openshift::paused_pools),
    ]
}

/// Without `to`, the target is the next minor version.
pub fn run(cluster: &Cluster<'_>, diagnosis: &Diagnosis, to: Option<Release>) -> Preflight {
    let from = cluster.running_version();
    let to = to.or(from.map(Release::after));
    let health = control_plane::health(diagnosis);
    let is_blind = health.outcome == Outcome::Unknown;
    let mut checks = abridged("health", vec![health]);
    if let Some((from, to)) = from.zip(to) {
        let plan = Plan {
            cluster,
            diagnosis,
            from,
            to,
        };
        for (id, _, checker) in checkers(cluster).iter().filter(|(_, applies, _)| *applies) {
            checks.extend(abridged(id, checker(&plan)));
        }
    } else {
        let why = "the cluster's version is not known, so nothing else was checked";
        checks.extend(abridged("version-path", vec![Check::unknown(why)]));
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

fn abridged(id: &'static str, mut checks: Vec<Check>) -> Vec<Check> {
    checks.sort_by_key(|check| check.outcome);
    if let Some(next) = checks.get(MAX_PROBLEMS) {
        let more = checks.len() - MAX_PROBLEMS;
        let rest = Check::new(next.outcome, format!("{more} more of the same kind"));
        checks.splice(MAX_PROBLEMS.., [rest]);
    }
    checks
        .into_iter()
        .map(|check| Check { id, ..check })
        .collect()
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
        self.into()
    }

    /// A problem, and the order that puts it right.
    fn with(self, summary: impl ToString, fix: impl ToString) -> Check {
        let fix = fix.to_string();
        let fix = Some(Fix::new(
            fix.trim_end_matches('.'),
            [FixStep::by_hand(&fix)],
        ));
        Check {
            fix,
            ..Check::new(self, summary)
        }
    }

    fn stop_if(is_a_stop: bool) -> Self {
        if is_a_stop { Self::Stop } else { Self::Caution }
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
    fn new(outcome: Outcome, summary: impl ToString) -> Self {
        Self {
            outcome,
            summary: summary.to_string(),
            ..Self::default()
        }
    }

    fn go(summary: impl ToString) -> Self {
        Self::new(Outcome::Go, summary)
    }

    fn unknown(why: impl ToString) -> Self {
        Self::new(Outcome::Unknown, why)
    }

    /// Takes `fact` as evidence, and the object's owner as the problem's.
    fn about(mut self, object: &Object, fact: impl ToString) -> Self {
        let release = object.annotation("meta.helm.sh/release-name");
        let helm = release.map(|release| format!("Helm release {release}"));
        let marked = |key| object.label(key).or(object.annotation(key));
        let team = marked("owner").or(marked("team")).map(str::to_owned);
        self.owner = team.or_else(|| gitops_owner(object)).or(helm);
        self.object = Some(object.id.clone());
        self.quoting(vec![Evidence::fact(object, fact)])
    }

    fn quoting(self, evidence: Vec<Evidence>) -> Self {
        Self { evidence, ..self }
    }

    /// Takes the catalogue's repair of its object, if that can be spelt out here.
    fn repair(mut self, plan: &Plan<'_, '_>, name: &str, mut case: Case) -> Self {
        case.add("object", self.object.as_ref());
        let repair = plans(plan.cluster, &case, "", &[name.to_owned()]).pop();
        self.fix = repair.or(self.fix);
        self
    }
}

impl Plan<'_, '_> {
    fn is_minor(&self) -> bool {
        (self.to.major, self.to.minor) > (self.from.major, self.from.minor)
    }

    fn kube_proxy(&self) -> Option<Workload<'_>> {
        let state = self.cluster.state;
        let found = state.find(&Kind::DaemonSet, "kube-system", "kube-proxy");
        found.map(Workload)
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
    fn pass_if_known(&self, summary: impl ToString) -> Check {
        let count = self.kubernetes().map(|(from, to)| to.saturating_sub(from));
        if !self.is_minor() || count == self.releases().count().try_into().ok() {
            return Check::go(summary);
        }
        let (to, reach) = (self.to, releases::reach());
        Check::unknown(format!(
            "what {to} changes is not known: this build knows Kubernetes {reach}"
        ))
    }

    /// A pass, unless the objects of that kind were not read. A capture holds them by namespace.
    fn pass_if_read(&self, kind: Kind, summary: &str) -> Check {
        let state = self.cluster.state;
        let is_in_a_capture = !self.cluster.is_live() && state.all(&kind).next().is_some();
        let scope = Scope::all(kind);
        if state.is_fresh(&scope) || (is_in_a_capture && state.damaged_files().next().is_none()) {
            return Check::go(summary);
        }
        Check::unknown(super::proof::why_unread(self.cluster, &scope))
    }
}
