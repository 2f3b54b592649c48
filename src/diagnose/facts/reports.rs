//! What the operators, the rollouts, the extensions and the machines report of themselves.

use super::upgrade::pools::Phase;
use crate::model::view::Node;
use std::{cell::OnceCell, collections::BTreeSet, ops::Deref};

use super::{
    extensions::{Controller, Extension},
    inventory::Inventory,
    machine::Host,
    operators::{ControllerCondition, Operator},
    revisions::Rollout,
    upgrade::Upgrade,
};
use crate::model::{ObjectId, Span, Time, view::Operand};

pub struct Reports<'a> {
    inventory: Inventory<'a>,
    operators: OnceCell<Vec<Operator<'a>>>,
    rollouts: OnceCell<Vec<Rollout<'a>>>,
    upgrade: OnceCell<Option<Upgrade>>,
    extensions: OnceCell<Vec<Extension<'a>>>,
    hosts: OnceCell<Vec<Host<'a>>>,
}

impl<'a> Deref for Reports<'a> {
    type Target = Inventory<'a>;

    fn deref(&self) -> &Inventory<'a> {
        &self.inventory
    }
}

impl<'a> Reports<'a> {
    pub(super) fn new(inventory: Inventory<'a>) -> Self {
        Self {
            inventory,
            operators: OnceCell::new(),
            rollouts: OnceCell::new(),
            upgrade: OnceCell::new(),
            extensions: OnceCell::new(),
            hosts: OnceCell::new(),
        }
    }

    pub fn operators(&self) -> &[Operator<'a>] {
        self.operators.get_or_init(|| Operator::all(self))
    }

    /// The bad conditions of the four static-pod operators whose controller is one of `controllers`.
    pub fn conditions_of<'s>(
        &'s self,
        controllers: &'s [&str],
    ) -> impl Iterator<Item = &'s ControllerCondition<'a>> {
        self.bad_conditions().filter(|condition| {
            condition.operand().is_some() && controllers.contains(&condition.controller())
        })
    }

    /// The same, of one of those operators.
    pub fn conditions_on<'s>(
        &'s self,
        operand: &Operand,
        controllers: &'s [&str],
    ) -> Vec<&'s ControllerCondition<'a>> {
        let all = self.conditions_of(controllers);
        all.filter(|one| one.operator == operand.name).collect()
    }

    pub fn bad_conditions(&self) -> impl Iterator<Item = &ControllerCondition<'a>> {
        self.operators()
            .iter()
            .flat_map(|operator| &operator.conditions)
    }

    pub fn upgrade(&self) -> Option<&Upgrade> {
        self.upgrade
            .get_or_init(|| Upgrade::under_way(self, self.operators()))
            .as_ref()
    }

    /// The first few nodes that are cordoned before their turn, in an upgrade that no operator runs.
    pub fn draining_for_an_upgrade(&self) -> impl Iterator<Item = Node<'a>> {
        let nodes = self
            .upgrade()
            .filter(|upgrade| !upgrade.has_operators)
            .into_iter()
            .flat_map(Upgrade::nodes);
        nodes
            .filter(|node| node.phase == Phase::Draining)
            .take(5)
            .filter_map(|node| self.node(&node.name))
    }

    pub fn extensions(&self) -> &[Extension<'a>] {
        self.extensions.get_or_init(|| Extension::all(self))
    }

    /// Each extension's controller once, with the first extension that it serves.
    pub fn controllers(&self) -> impl Iterator<Item = (&Extension<'a>, &Controller<'a>)> {
        let mut seen = BTreeSet::new();
        self.extensions()
            .iter()
            .filter(|extension| !extension.is_platform())
            .flat_map(|extension| {
                extension
                    .controllers
                    .iter()
                    .map(move |controller| (extension, controller))
            })
            .filter(move |(_, controller)| seen.insert(&controller.workload.0.id))
    }

    /// The extensions whose resources a workload reconciles.
    pub fn extensions_of(&self, workload: &ObjectId) -> impl Iterator<Item = &Extension<'a>> {
        self.extensions().iter().filter(move |extension| {
            extension
                .controllers
                .iter()
                .any(|controller| controller.workload.0.id == *workload)
        })
    }

    /// How many custom kinds are to be read, and have not answered yet.
    pub fn kinds_loading(&self) -> usize {
        let wanted = self
            .extensions()
            .iter()
            .flat_map(Extension::scopes)
            .filter(|_| self.is_live());
        wanted
            .filter(|scope| !self.state.has_answered(scope))
            .count()
    }

    /// The machines whose own evidence is at hand.
    pub fn hosts(&self) -> &[Host<'a>] {
        self.hosts.get_or_init(|| Host::all(self.state, self.clock))
    }

    pub fn host(&self, name: &str) -> Option<&Host<'a>> {
        self.hosts().iter().find(|host| host.name() == name)
    }

    pub fn rollouts(&self) -> &[Rollout<'a>] {
        self.rollouts.get_or_init(|| Rollout::all(self))
    }

    pub fn rollout(&self, operand: &Operand) -> Option<&Rollout<'a>> {
        self.rollouts()
            .iter()
            .find(|rollout| rollout.operand.name == operand.name)
    }

    /// Why a static pod may be away for a moment, and since when: a rollout, a graceful stop or work on its node.
    pub fn planned_restart(&self, operand: &'static Operand, node: &str) -> Option<(Time, String)> {
        if self.is_crashing(operand, node) {
            return None;
        }
        if let Some(since) = self.node(node).and_then(|node| self.planned_work(node)) {
            return Some((since, "its node is being updated".to_owned()));
        }
        if let Some(since) = self.host(node).and_then(Host::restarting_since) {
            return Some((since, "a manifest has just been changed".to_owned()));
        }
        if let Some(since) = self.host(node).and_then(Host::reconnecting_since) {
            return Some((
                since,
                "etcd is back, and the API server has yet to reconnect".to_owned(),
            ));
        }
        if self.is_node_down(node) {
            return None;
        }
        if let Some(rollout) = self.rollout(operand)
            && let Some(target) = rollout.node(node).and_then(|node| node.target)
        {
            let since = rollout.last_progress(self).unwrap_or(self.now);
            if self.is_within(Some(since), self.thresholds().rollout_stuck) {
                return Some((since, format!("revision {target} is rolling out")));
            }
        }
        let since = self.graceful_stop(operand, node)?;
        if !self.is_within(Some(since), self.thresholds().shutdown_grace) {
            return None;
        }
        Some((since, "it was stopped gracefully".to_owned()))
    }

    /// When a static pod that has not been ready since was told to stop.
    fn graceful_stop(&self, operand: &'static Operand, node: &str) -> Option<Time> {
        let pod = self.static_pod(operand, node);
        let name = match pod {
            Some(pod) => pod.name().to_owned(),
            None => format!("{}-{node}", operand.name),
        };
        let is_stop = |reason| matches!(reason, "ShutdownInitiated" | "TerminationStart");
        let mut events = self
            .events_within(Span::hours(1))
            .filter(|event| event.about("name") == name);
        let latest = events.find(|event| is_stop(event.reason) || event.reason == "KubeAPIReadyz");
        let stopped = latest
            .filter(|event| is_stop(event.reason))
            .map(|event| event.last);
        // A changed manifest makes a new mirror pod, which is how a kubeadm upgrade looks.
        let replaced = pod
            .filter(|pod| !pod.is_ready())
            .and_then(|pod| pod.0.created());
        stopped.max(replaced)
    }
}
