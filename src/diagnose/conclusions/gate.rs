//! What `wait` can wait for, and what is still in the way of it.

use crate::model::view::{Release, Version};
use std::str::FromStr;

use super::{proof, verdict::Banner};
use crate::diagnose::{Cluster, Diagnosis, Flavor, extensions::custom_scope, upgrade::versions};
use crate::model::{
    Kind, Object, Scope,
    health::{self, Health},
    sync_state::SyncState,
    text,
    view::{Crd, Operand, upgrade::ClusterVersion},
    wants::{Want, Wants},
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
                let pending = diagnosis
                    .pending()
                    .map(|finding| format!("checking: {}", finding.summary));
                root_causes(diagnosis).chain(pending).collect()
            }
            Self::Upgraded(wanted) => release(cluster, diagnosis, *wanted),
            Self::Rollout => rollouts(cluster),
            Self::Crd(name) => crd(cluster, name).into_iter().collect(),
            Self::Controller(group) => controllers(cluster, group),
            Self::Resource {
                kind,
                namespace,
                name,
            } => resource(cluster, kind, namespace.as_deref(), name)
                .err()
                .into_iter()
                .collect(),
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
    let mut obstacles = Vec::new();
    if let Some(upgrade) = &diagnosis.upgrade {
        obstacles.push(format!(
            "the upgrade to {} is {}",
            upgrade.to,
            upgrade.progress()
        ));
    }
    if let Some(requested) =
        ClusterVersion::of(cluster.state).and_then(ClusterVersion::requested_update)
    {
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
    let running = cluster
        .version()
        .and_then(|version| Version::parse(&version));
    if let Some(wanted) = wanted
        && running.is_none_or(|running| running < wanted.first())
    {
        return Some(format!(
            "the cluster runs {}, not {wanted}",
            cluster.version().as_deref().unwrap_or("an unknown version")
        ));
    }
    if cluster.flavor == Flavor::OpenShift {
        return None;
    }
    let nodes = versions::by_node(cluster);
    let least = match wanted {
        // A cloud's nodes seldom have the very patch release of its API servers.
        Some(wanted) if cluster.masters.is_empty() => Release {
            patch: None,
            ..wanted
        }
        .first(),
        Some(wanted) => wanted.first(),
        None => versions::progress(&nodes)?.0,
    };
    let behind = nodes
        .iter()
        .filter(|node| node.oldest() < Some(least))
        .map(|node| node.node);
    Some(text::some_of(behind, 3))
        .filter(|names| !names.is_empty())
        .map(|names| format!("not yet at {least}: {names}"))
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
    let revisions = cluster
        .rollouts()
        .iter()
        .filter(|rollout| !rollout.is_done());
    let revisions =
        revisions.map(|rollout| format!("{}: {}", rollout.operand.name, rollout.evidence().text));
    let pods = Operand::ALL
        .into_iter()
        .flat_map(|operand| cluster.static_pods(operand))
        .filter(|pod| !pod.is_ready());
    let servers = cluster
        .servers()
        .all
        .iter()
        .filter(|server| server.is_away())
        .map(|server| format!("the API server on {} is away", server.name));
    let unseen = (cluster.flavor == Flavor::OpenShift && cluster.rollouts().is_empty())
        .then(|| "no revision can be read".to_owned());
    revisions
        .chain(pods.map(|pod| format!("{} is not ready", pod.name())))
        .chain(servers)
        .chain(unseen)
        .collect()
}

fn controllers(cluster: &Cluster<'_>, group: &str) -> Vec<String> {
    let found = cluster
        .extensions()
        .iter()
        .find(|extension| extension.group == group)
        .map_or(&[][..], |extension| &extension.controllers);
    if found.is_empty() {
        return vec![format!("no controller of {group} has been found")];
    }
    let short = found
        .iter()
        .map(|controller| controller.workload)
        .filter(|workload| {
            let is_current = cluster
                .state
                .source_of(workload.0)
                .is_some_and(|source| source.as_of.is_none());
            !is_current
                || workload.is_down()
                || workload.available() < workload.wanted()
                || health::lags(&workload.0.json)
        });
    short
        .map(|workload| format!("{} has {}", workload.0.id, workload.replicas()))
        .collect()
}

/// By any of the names that kubectl takes.
fn kind_named(cluster: &Cluster<'_>, name: &str) -> Option<Kind> {
    let goes_by = |known: &str, group: &str| {
        let known = known.to_lowercase();
        name == known || name == format!("{known}.{group}")
    };
    let defined = cluster
        .state
        .all(&Kind::Crd)
        .map(Crd)
        .find(|crd| crd.names().any(|known| goes_by(known, crd.group())));
    let built_in = [
        Kind::Node,
        Kind::Deployment,
        Kind::StatefulSet,
        Kind::ApiService,
        Kind::ClusterOperator,
    ];
    defined.map(Crd::kind).or_else(|| {
        built_in
            .into_iter()
            .find(|kind| goes_by(kind.name(), kind.group()))
    })
}

fn resource(
    cluster: &Cluster<'_>,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
) -> Result<(), String> {
    let known = kind_named(cluster, kind).ok_or_else(|| format!("no kind is called {kind}"))?;
    let is_it = |object: &&Object| {
        object.name() == name && namespace.is_none_or(|namespace| object.namespace() == namespace)
    };
    let object = match cluster.state.all(&known).filter(is_it).collect::<Vec<_>>()[..] {
        [only] => only,
        [] => return Err(format!("{kind}/{name} has not been seen")),
        _ => {
            return Err(format!(
                "several namespaces have {kind}/{name}; use {kind}/NAMESPACE/{name}"
            ));
        }
    };
    let assessment = object
        .assessment
        .clone()
        .unwrap_or_else(|| health::assess(&known, &object.json, &[]));
    match cluster.state.source_of(object).map(|source| source.state) {
        Some(SyncState::Fresh) if assessment.health == Health::Healthy => Ok(()),
        Some(SyncState::Fresh) => Err(format!(
            "{} is {}: {}",
            object.id,
            assessment.health.word(),
            assessment.reason
        )),
        _ => Err(format!("what is known of {} is stale", object.id)),
    }
}
