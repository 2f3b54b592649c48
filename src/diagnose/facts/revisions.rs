//! Where each static pod's rollout stands, node by node.

use crate::diagnose::Evidence;
use crate::diagnose::facts::inventory::Inventory;
use crate::model::{
    Kind, Object, Span, Time, text,
    view::{
        Operand, Pod,
        operator::{self, NodeStatus, OperatorResource},
    },
};

pub struct Rollout<'a> {
    pub operand: &'static Operand,
    /// The operator's resource, which `cluster-reader` may not read and Insights archives lack.
    pub resource: Option<&'a Object>,
    pub latest: i64,
    pub nodes: Vec<NodeRevision<'a>>,
    /// When the latest revision was made, and why.
    pub made: Option<(Time, &'a str)>,
}

#[derive(Default)]
pub struct NodeRevision<'a> {
    pub node: &'a str,
    pub current: i64,
    pub target: Option<i64>,
    /// When this node's turn began.
    pub started: Option<Time>,
    /// The newest installer pod for the revision that it is moving to.
    pub installer: Option<Pod<'a>>,
    pub stage: Option<(&'static str, Option<Time>)>,
    /// The last failure, unless a later success made it history.
    pub failure: Option<InstallerFailure<'a>>,
}

pub struct InstallerFailure<'a> {
    pub revision: i64,
    pub reason: &'a str,
    pub count: i64,
    pub at: Option<Time>,
    /// The last line of the installer's output.
    pub error: &'a str,
}

impl<'a> Rollout<'a> {
    pub(in crate::diagnose) fn all(inventory: &Inventory<'a>) -> Vec<Self> {
        Operand::ALL
            .into_iter()
            .filter_map(|operand| Self::new(inventory, operand))
            .collect()
    }

    fn new(inventory: &Inventory<'a>, operand: &'static Operand) -> Option<Self> {
        let resource = inventory.resource_of(operand);
        let statuses = resource
            .into_iter()
            .flat_map(|resource| OperatorResource(resource).node_statuses());
        let made = revisions(inventory, operand);
        let mut nodes: Vec<_> = statuses.map(NodeRevision::from_status).collect();
        if nodes.is_empty() {
            nodes = inventory
                .static_pods(operand)
                .filter_map(|pod| NodeRevision::from_pod(inventory, operand, pod))
                .collect();
        }
        let seen = nodes
            .iter()
            .map(|node| node.target.unwrap_or(node.current))
            .chain(made.last().map(|(number, _)| *number));
        let stated = resource.and_then(|resource| OperatorResource(resource).latest_revision());
        let latest = stated.or_else(|| seen.chain(latest_in_message(inventory, operand)).max())?;
        nodes.sort_by_key(|node| node.node);
        for node in &mut nodes {
            node.time_its_turn(inventory, operand);
        }
        let status = made
            .iter()
            .find(|(number, _)| *number == latest)
            .map(|(_, status)| *status);
        let made =
            status.and_then(|status| Some((status.created()?, operator::revision_reason(status))));
        Some(Self {
            operand,
            resource,
            latest,
            nodes,
            made,
        })
    }

    pub fn is_done(&self) -> bool {
        self.nodes.iter().all(|node| node.current >= self.latest)
    }

    pub fn node(&self, name: &str) -> Option<&NodeRevision<'a>> {
        self.nodes.iter().find(|node| node.node == name)
    }

    /// The node whose turn it is.
    pub fn active(&self) -> Option<&NodeRevision<'a>> {
        self.nodes.iter().find(|node| node.target.is_some())
    }

    /// When it last moved: a node's turn began, a node finished, or the revision was made.
    pub fn last_progress(&self, inventory: &Inventory<'_>) -> Option<Time> {
        let done = inventory
            .static_pods(self.operand)
            .filter(|pod| pod.revision() == Some(self.latest));
        let ready = done.filter_map(|pod| pod.0.condition_if_true("Ready")?.since());
        let began = self.resource.and_then(|resource| {
            resource
                .condition_if_true("NodeInstallerProgressing")?
                .since()
        });
        let turn = self.active().and_then(|node| node.started);
        turn.or_else(|| ready.chain(began).chain(self.made.map(|(at, _)| at)).max())
    }

    pub fn evidence(&self) -> Evidence {
        let nodes: Vec<_> = self
            .nodes
            .iter()
            .map(|node| format!("{} at {}", node.node, node.position()))
            .collect();
        let why = self
            .made
            .map(|(_, reason)| format!(" ({reason})"))
            .unwrap_or_default();
        let text = format!("latest revision {}{why}; {}", self.latest, nodes.join(", "));
        Evidence::new(
            format!("{} revisions", self.operand.name),
            text,
            self.made.map(|(at, _)| at),
        )
    }
}

impl<'a> NodeRevision<'a> {
    fn at(node: &'a str, current: i64, target: Option<i64>) -> Self {
        Self {
            node,
            current,
            target: target.filter(|target| *target > current),
            ..Self::default()
        }
    }

    fn from_status(status: NodeStatus<'a>) -> Self {
        let mut node = Self::at(status.node, status.current, status.target);
        if let Some(revision) = status.last_failed
            && revision > status.current
        {
            node.failure = Some(InstallerFailure {
                revision,
                reason: status.last_failed_reason,
                count: status.last_failed_count,
                at: status.last_failed_at,
                error: last_line(status.last_error.unwrap_or_default()),
            });
        }
        node
    }

    /// Without the operator's resource, the pods' labels and the installers' names tell nearly as much.
    fn from_pod(inventory: &Inventory<'a>, operand: &Operand, pod: Pod<'a>) -> Option<Self> {
        let running = pod.revision()?;
        let installed =
            installers(inventory, operand, pod.node()).max_by_key(|(revision, _)| *revision);
        let is_new = |(_, installer): (i64, Pod<'_>)| {
            !inventory.has_lasted(installer.0.created(), Span::hours(1))
        };
        let is_starting =
            !pod.is_ready() && installed.is_some_and(|found| found.0 == running && is_new(found));
        Some(Self::at(
            pod.node(),
            running.saturating_sub(is_starting.into()),
            installed.map(|(revision, _)| revision),
        ))
    }

    fn time_its_turn(&mut self, inventory: &Inventory<'a>, operand: &'static Operand) {
        let Some(target) = self.target else { return };
        let tries: Vec<_> = installers(inventory, operand, self.node)
            .filter(|(r, _)| *r == target)
            .map(|(_, pod)| pod)
            .collect();
        let announced = inventory.events().iter().filter(|event| {
            event.reason == "NodeTargetRevisionChanged"
                && event.object.namespace() == operand.operator_namespace
                && text::mentions(event.message, self.node)
                && event.message.contains(&format!(" to {target} "))
        });
        self.started = tries
            .iter()
            .filter_map(|pod| pod.0.created())
            .chain(announced.map(|event| event.first()))
            .min();
        self.installer = tries.into_iter().max_by_key(|pod| pod.0.created());
        let finished = self
            .installer
            .and_then(|pod| pod.containers().next()?.exited_at());
        let new_pod = inventory
            .static_pod(operand, self.node)
            .filter(|pod| pod.revision() == Some(target));
        self.stage = Some(match (new_pod, self.installer) {
            (Some(pod), _) => ("new pod starting", pod.0.created()),
            (None, Some(installer)) if installer.has_failed() => {
                ("waiting to retry the installer", finished)
            }
            (None, Some(installer)) if installer.has_ended() => ("old pod draining", finished),
            (None, Some(installer)) => ("installing", installer.0.created()),
            (None, None) => ("waiting for the installer", self.started),
        });
    }

    /// `12`, or `11 → 12`.
    pub fn position(&self) -> String {
        self.target.map_or_else(
            || self.current.to_string(),
            |target| format!("{} → {target}", self.current),
        )
    }
}

/// Why the revision with this `revision-status-N` was made.
pub fn reason(status: &Object) -> &str {
    operator::revision_reason(status)
}

/// The revisions that still have their `revision-status-N`, oldest first.
pub fn revisions<'a>(inventory: &Inventory<'a>, operand: &Operand) -> Vec<(i64, &'a Object)> {
    let numbered = |map: &'a Object| {
        Some((
            map.name().strip_prefix("revision-status-")?.parse().ok()?,
            map,
        ))
    };
    let mut found: Vec<_> = inventory
        .state
        .within(&Kind::ConfigMap, operand.namespace)
        .filter_map(numbered)
        .collect();
    found.sort_by_key(|(number, _)| *number);
    found
}

fn installers<'a>(
    inventory: &Inventory<'a>,
    operand: &Operand,
    node: &str,
) -> impl Iterator<Item = (i64, Pod<'a>)> {
    let pods = inventory
        .state
        .within(&Kind::Pod, operand.namespace)
        .map(Pod)
        .filter(move |pod| pod.node() == node);
    pods.filter_map(|pod| {
        Some((
            pod.name()
                .strip_prefix("installer-")?
                .split('-')
                .next()?
                .parse()
                .ok()?,
            pod,
        ))
    })
}

fn latest_in_message(inventory: &Inventory<'_>, operand: &Operand) -> Option<i64> {
    let message = inventory
        .state
        .find(&Kind::ClusterOperator, "", operand.name)?
        .condition("Progressing")?
        .message();
    let after = message.split("revision ").skip(1);
    after
        .filter_map(|rest| {
            rest.split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        })
        .max()
}

pub fn last_line(output: &str) -> &str {
    output
        .lines()
        .map(|line| line.trim_start_matches("installer:").trim())
        .rfind(|line| !line.is_empty())
        .unwrap_or_default()
}
