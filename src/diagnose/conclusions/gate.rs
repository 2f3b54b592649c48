//! What `wait` can wait for, and what is still in the way of it.

use std::str::FromStr;

use super::{
    proof,
    verdict::{self, Banner},
};
use crate::{
    diagnose::{Cluster, Diagnosis, Flavor, extensions::custom_scope, upgrade::versions},
    model::{
        Json, Kind, Scope,
        health::{self, Health},
        sync_state::SyncState,
        text,
        view::{Crd, Operand, Release, upgrade::ClusterVersion},
        wants::{Want, Wants},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Goal {
    Healthy,
    /// To this version, or else to whichever was asked for.
    Upgraded(Option<Release>),
    Rollout,
    Crd(String),
    Controller(String),
    Resource {
        kind: String,
        namespace: Option<String>,
        name: String,
    },
}

impl FromStr for Goal {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let resource = |kind: &str, namespace: Option<&str>, name: &str| Self::Resource {
            kind: kind.to_lowercase(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
        };
        Ok(match text.split('/').collect::<Vec<_>>()[..] {
            ref parts if parts.contains(&"") => return Err("a part of it is empty"),
            ["healthy"] => Self::Healthy,
            ["upgraded"] => Self::Upgraded(None),
            [goal] if let Some(version) = goal.strip_prefix("upgraded=") => {
                Self::Upgraded(Some(version.parse()?))
            }
            ["rollout"] => Self::Rollout,
            ["crd", name] => Self::Crd(name.to_owned()),
            ["controller", group] => Self::Controller(group.to_owned()),
            [kind, name] => resource(kind, None, name),
            [kind, namespace, name] => resource(kind, Some(namespace), name),
            _ => {
                return Err(
                    "use healthy, upgraded[=VERSION], rollout, crd/NAME, controller/GROUP or KIND/[NAMESPACE/]NAME",
                );
            }
        })
    }
}

impl Goal {
    /// Empty once the goal is reached. What is unknown is in the way.
    pub fn obstacles(&self, cluster: &Cluster<'_>, diagnosis: &Diagnosis) -> Vec<String> {
        if let Some(scope) = self.rests_on(cluster).map(Scope::all)
            && !cluster.state.is_fresh(&scope)
        {
            return vec![proof::why_unread(cluster, &scope)];
        }
        match self {
            Self::Healthy if diagnosis.banner() == Banner::Unknown => {
                vec![diagnosis.headline.clone()]
            }
            Self::Healthy => {
                let pending = diagnosis.pending();
                let pending = pending.map(|finding| format!("checking: {}", finding.summary));
                root_causes(diagnosis).chain(pending).collect()
            }
            Self::Upgraded(wanted) => release(cluster, diagnosis, *wanted),
            Self::Rollout => rollouts(cluster),
            Self::Crd(name) => Vec::from_iter(crd(cluster, name)),
            Self::Controller(group) => controllers(cluster, group),
            Self::Resource {
                kind,
                namespace,
                name,
            } => Vec::from_iter(resource(cluster, kind, namespace.as_deref(), name)),
        }
    }

    /// The kind without whose current list nothing can be said.
    fn rests_on(&self, cluster: &Cluster<'_>) -> Option<Kind> {
        match self {
            Self::Upgraded(_) if cluster.flavor == Flavor::OpenShift => Some(Kind::ClusterVersion),
            Self::Upgraded(_) | Self::Rollout => Some(Kind::Node),
            Self::Crd(_) => Some(Kind::Crd),
            _ => None,
        }
    }

    pub fn add_wants(&self, cluster: &Cluster<'_>, wants: &mut Wants) {
        if let Self::Resource {
            kind,
            namespace,
            name,
        } = self
            && let Some(kind) = kind_named(cluster, kind)
        {
            let scope = if kind.is_custom() {
                custom_scope(kind)
            } else {
                Scope::within(kind, namespace.as_deref().unwrap_or_default()).named(name)
            };
            wants.add([scope], Want::PLATFORM);
        }
    }
}

fn root_causes(diagnosis: &Diagnosis) -> impl Iterator<Item = String> {
    diagnosis.roots().map(|root| root.summary.clone())
}

fn release(cluster: &Cluster<'_>, diagnosis: &Diagnosis, wanted: Option<Release>) -> Vec<String> {
    let mut obstacles = Vec::from_iter(diagnosis.upgrade.as_ref().map(verdict::progress_of));
    let version = ClusterVersion::of(cluster.state);
    if let Some(requested) = version.and_then(ClusterVersion::requested_update) {
        obstacles.push(format!("the update to {requested} has not started"));
    }
    obstacles.extend(short_of(cluster, wanted));
    if !obstacles.is_empty() {
        obstacles.extend(root_causes(diagnosis));
    }
    obstacles
}

/// What runs an older version than `wanted`, or else than the newest that anything runs.
fn short_of(cluster: &Cluster<'_>, wanted: Option<Release>) -> Option<String> {
    if let Some(wanted) = wanted.filter(|wanted| cluster.running_version() < Some(wanted.first())) {
        let running = cluster.version().unwrap_or("an unknown version".to_owned());
        return Some(format!("the cluster runs {running}, not {wanted}"));
    }
    if cluster.flavor == Flavor::OpenShift {
        return None;
    }
    let nodes = versions::by_node(cluster);
    let least = match wanted {
        Some(mut wanted) => {
            // A cloud's nodes seldom have the very patch release of its API servers.
            wanted.patch.take_if(|_| cluster.masters.is_empty());
            wanted.first()
        }
        None => versions::progress(&nodes)?.0,
    };
    let behind = nodes.iter().filter(|node| node.oldest() < Some(least));
    let names = text::some_of(behind.map(|node| node.node), 3);
    (!names.is_empty()).then(|| format!("not yet at {least}: {names}"))
}

fn crd(cluster: &Cluster<'_>, name: &str) -> Option<String> {
    match cluster.state.find(&Kind::Crd, "", name) {
        None => Some(format!("the CRD {name} does not exist")),
        Some(crd) if crd.deleted().is_some() => Some(format!("the CRD {name} is being deleted")),
        Some(crd) if Crd(crd).is_established() => None,
        Some(crd) => {
            let conditions =
                text::some_of(crd.conditions().map(|condition| condition.to_string()), 2);
            Some(format!("the CRD {name} is not established: {conditions}"))
        }
    }
}

fn rollouts(cluster: &Cluster<'_>) -> Vec<String> {
    let mut obstacles = Vec::new();
    for rollout in cluster
        .rollouts()
        .iter()
        .filter(|rollout| !rollout.is_done())
    {
        let position = rollout.evidence().text;
        obstacles.push(format!("{}: {position}", rollout.operand.name));
    }
    for operand in Operand::ALL {
        let unready = cluster.static_pods(operand).filter(|pod| !pod.is_ready());
        obstacles.extend(unready.map(|pod| format!("{} is not ready", pod.name())));
    }
    let away = cluster
        .servers()
        .all
        .iter()
        .filter(|server| server.is_away());
    obstacles.extend(away.map(|server| format!("the API server on {} is away", server.name)));
    if cluster.flavor == Flavor::OpenShift && cluster.rollouts().is_empty() {
        obstacles.push("no revision can be read".to_owned());
    }
    obstacles
}

fn controllers(cluster: &Cluster<'_>, group: &str) -> Vec<String> {
    let extension = cluster
        .extensions()
        .iter()
        .find(|extension| extension.group == group);
    let Some(extension) = extension.filter(|extension| !extension.controllers.is_empty()) else {
        return vec![format!("no controller of {group} has been found")];
    };
    let mut obstacles = Vec::new();
    for workload in extension
        .controllers
        .iter()
        .map(|controller| controller.workload)
    {
        let source = cluster.state.source_of(workload.0);
        let is_current = source.is_some_and(|source| source.as_of.is_none());
        let is_short = workload.is_down() || workload.available() < workload.wanted();
        if !is_current || is_short || health::lags(workload.0.json()) {
            obstacles.push(format!("{} has {}", workload.0.id, workload.replicas()));
        }
    }
    obstacles
}

/// By any of the names that kubectl takes.
fn kind_named(cluster: &Cluster<'_>, name: &str) -> Option<Kind> {
    use Kind::{ApiService, ClusterOperator, Deployment, Node, StatefulSet};
    let goes_by = |known: &str, group: &str| {
        let known = known.to_lowercase();
        name == known || name == format!("{known}.{group}")
    };
    let mut crds = cluster.state.all(&Kind::Crd).map(Crd);
    let defined = crds.find(|crd| crd.names().any(|known| goes_by(known, crd.group())));
    let mut kinds = [Node, Deployment, StatefulSet, ApiService, ClusterOperator].into_iter();
    let built_in = kinds.find(|kind| goes_by(kind.name(), kind.group()));
    defined.map(Crd::kind).or(built_in)
}

fn resource(
    cluster: &Cluster<'_>,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
) -> Option<String> {
    let Some(known) = kind_named(cluster, kind) else {
        return Some(format!("no kind is called {kind}"));
    };
    let mut found: Vec<_> = cluster.state.all(&known).collect();
    found.retain(|object| {
        object.name() == name && namespace.is_none_or(|wanted| object.namespace() == wanted)
    });
    let [object] = found[..] else {
        return Some(match found.len() {
            0 => format!("{kind}/{name} has not been seen"),
            _ => format!("several namespaces have {kind}/{name}; use {kind}/NAMESPACE/{name}"),
        });
    };
    let (id, assessed) = (&object.id, object.assessment.clone());
    let own = assessed.unwrap_or_else(|| health::assess(&known, object.json(), &[]).into());
    match cluster.state.source_of(object).map(|source| source.state) {
        Some(SyncState::Fresh) if own.health == Health::Healthy => None,
        Some(SyncState::Fresh) => Some(format!("{id} is {}: {}", own.health.word(), own.reason)),
        _ => Some(format!("what is known of {id} is stale")),
    }
}
