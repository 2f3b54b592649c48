//! What a failing workload is for, and how worrying its failure is yet.

use super::inventory::{BLIP, RECENT, SOME_RETRIES};
use super::upgrade::Upgrade;
use super::{
    distribution::Distribution,
    duty::Duty,
    platform::{FailingWorkload, Reason},
};
use crate::model::{
    Kind, Scope, Span,
    view::{ApiService, Condition, Node, Pod, ServiceRef, Webhook, Workload},
};

use crate::diagnose::facts::reports::Reports;
use crate::model::{
    complaint::{Complaint, Mode, Obstacle, Policy, Sign, Target},
    log::Level,
    view::Container,
};

/// How long a workload may be short of some of its pods: rollouts and slow starts take minutes.
const PARTIAL_GRACE: Span = Span::minutes(10);
/// How long the pods of a node that has just joined or rebooted may take to settle.
const SETTLING: Span = Span::minutes(5);
/// Fewer restarts than this may be a pod that started before what it needs.
const RESTARTS_OF_A_LOOP: i64 = 3;

#[derive(Clone, Copy, Debug)]
pub enum Purpose<'a> {
    /// One of OpenShift's operators, with its ClusterOperator. The cluster version operator has none.
    Operator(Option<&'a str>),
    Network(Duty),
    ApiAddress,
    Kms,
    Etcd,
    Webhook(Webhook<'a>),
    /// It reconciles an extension's resources.
    Controller,
    /// What this ClusterOperator manages.
    Operand(&'a str),
    AggregatedApi(ApiService<'a>),
    AddOn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// It has lost only its redundancy, or was switched off on purpose.
    Note,
    /// Nodes or versions are changing, which restarts pods.
    Planned,
    /// It may be an ordinary restart.
    Pending,
    Alarm,
}

impl<'a> FailingWorkload<'a> {
    fn serves(&self, service: Option<ServiceRef<'_>>) -> bool {
        service.is_some_and(|service| self.services.contains(&service))
    }

    pub fn webhooks<'c>(&self, reports: &Reports<'c>) -> Vec<Webhook<'c>> {
        let all = Webhook::all(reports.state);
        all.filter(|one| self.serves(one.service())).collect()
    }

    pub fn aggregated_apis<'c>(&self, reports: &Reports<'c>) -> Vec<ApiService<'c>> {
        let all = ApiService::all(reports.state);
        all.filter(|api| self.serves(api.service())).collect()
    }

    /// Of several purposes, the one whose loss does the most harm.
    pub fn purpose<'c>(&self, reports: &Reports<'c>) -> Purpose<'c> {
        let owner = reports.operators_of(&self.id.namespace).next();
        if self.is_the_operator_of(owner) {
            return Purpose::Operator(owner);
        }
        match self.duty {
            Some(Duty::ApiAddress) => return Purpose::ApiAddress,
            Some(Duty::Kms) => return Purpose::Kms,
            Some(Duty::Etcd) => return Purpose::Etcd,
            Some(Duty::Ingress | Duty::CloudController | Duty::Storage) | None => {}
            Some(duty) => return Purpose::Network(duty),
        }
        let webhooks = self.webhooks(reports);
        let blocks_others =
            |webhook: &&Webhook<'_>| webhook.fails_closed() && webhook.covers_built_in_kinds();
        if let Some(webhook) = webhooks.iter().find(blocks_others) {
            return Purpose::Webhook(*webhook);
        }
        if reports
            .controllers()
            .any(|(_, controller)| controller.workload.0.id == self.id)
        {
            return Purpose::Controller;
        }
        if let Some(owner) = owner {
            return Purpose::Operand(owner);
        }
        if let Some(api) = self.aggregated_apis(reports).first() {
            return Purpose::AggregatedApi(*api);
        }
        match webhooks.iter().max_by_key(|webhook| webhook.fails_closed()) {
            Some(webhook) => Purpose::Webhook(*webhook),
            None => Purpose::AddOn,
        }
    }

    fn is_the_operator_of(&self, owner: Option<&str>) -> bool {
        let (namespace, name) = (&*self.id.namespace, &*self.id.name);
        let is_named_for_it =
            owner.is_some_and(|owner| namespace.ends_with("-operator") || name.contains(owner));
        name == "cluster-version-operator" || (name.ends_with("-operator") && is_named_for_it)
    }

    /// `None` if it is not worth a word.
    pub fn concern(&self, reports: &Reports<'a>) -> Option<Concern> {
        let created = self.object.and_then(|workload| workload.0.created());
        let has_lasted = |long| reports.has_lasted(self.since.or(created), long);
        match &self.reason {
            Reason::ScaledToZero => self.concern_when_switched_off(reports),
            Reason::Unknown if self.awaits_its_pods(reports) => None,
            // The node's own finding says all that there is to say.
            Reason::NodeDown(_) if self.is_per_node() => None,
            Reason::NotReady(pod) if self.is_out() && reports.has_just_come_back(pod.node()) => {
                Some(Concern::Pending)
            }
            _ if self.is_out() => Some(self.concern_when_out(reports, has_lasted)),
            Reason::NodeDown(_) | Reason::Unknown => None,
            Reason::Crashing(_, one) if one.was_oom_killed() => Some(Concern::Alarm),
            Reason::Crashing(pod, _) if reports.is_settling(pod.node()) => None,
            Reason::Crashing(_, one) if one.restarts() >= RESTARTS_OF_A_LOOP => {
                Some(Concern::Alarm)
            }
            Reason::NotCreated(_) => has_lasted(BLIP).then_some(Concern::Alarm),
            Reason::Unschedulable(_) | Reason::CannotPull(_) => {
                has_lasted(BLIP).then_some(Concern::Note)
            }
            _ => has_lasted(PARTIAL_GRACE).then_some(Concern::Alarm),
        }
    }

    fn concern_when_out(
        &self,
        reports: &Reports<'a>,
        has_lasted: impl Fn(Span) -> bool,
    ) -> Concern {
        let was_retried = has_lasted(SOME_RETRIES);
        let will_not_pass = match self.reason {
            Reason::Crashing(pod, container) => {
                container.restarts() >= RESTARTS_OF_A_LOOP
                    || container.was_oom_killed()
                    || gives_up(reports, pod, container)
            }
            Reason::CannotPull(pod) => was_retried || is_refused_its_image(reports, pod),
            Reason::NotCreated(ref refusal) => {
                was_retried || (is_a_denial(&refusal.text) && !self.is_new(reports))
            }
            // Maintenance takes some of the nodes at a time.
            Reason::Unschedulable(_) if reports.are_all_of_several_nodes_cordoned() => true,
            // An autoscaler may still make room, but gives no node another label or taint.
            Reason::Unschedulable(pod) => was_retried && !reports.is_changing() && !lacks_room(pod),
            _ => false,
        };
        if will_not_pass || has_lasted(BLIP) {
            Concern::Alarm
        } else if reports.is_changing() {
            Concern::Planned
        } else {
            Concern::Pending
        }
    }

    /// An installation may apply a workload before what lets its pods in.
    fn is_new(&self, reports: &Reports<'_>) -> bool {
        let created = self.object.and_then(|workload| workload.0.created());
        !reports.has_lasted(created, SOME_RETRIES)
    }

    fn awaits_its_pods(&self, reports: &Reports<'_>) -> bool {
        reports.is_live()
            && !reports
                .state
                .has_answered(&Scope::within(Kind::Pod, &self.id.namespace))
    }

    fn concern_when_switched_off(&self, reports: &Reports<'_>) -> Option<Concern> {
        match self.purpose(reports) {
            // GKE's own resolver, or a second DNS workload, may have taken over.
            Purpose::Network(Duty::Dns) => {
                let has_another = Workload::all(reports.state).any(|other| {
                    !other.is_down()
                        && other.0.id.kind == Kind::Deployment
                        && Duty::of(&other.0.id, other.template()) == Some(Duty::Dns)
                });
                (!has_another && reports.distribution() != Distribution::Gke)
                    .then_some(Concern::Alarm)
            }
            Purpose::Operator(_)
            | Purpose::Webhook(_)
            | Purpose::Controller
            | Purpose::AggregatedApi(_) => Some(Concern::Alarm),
            _ if self.duty.is_some() || !self.aggregated_apis(reports).is_empty() => {
                Some(Concern::Note)
            }
            _ => None,
        }
    }
}

/// Whether it exits on something of its own, which no amount of waiting mends.
fn gives_up<'a>(reports: &Reports<'a>, pod: Pod<'a>, container: Container<'a>) -> bool {
    reports.last_words(pod, container).is_some_and(|words| {
        let is_fatal = Level::of(words.line) == Some(Level::Fatal) && words.mode().is_none();
        // On a node that is still settling, it may only have missed a file that another pod writes.
        let is_early = words.has(Sign::FileUnreadable) && reports.is_settling(pod.node());
        words.mode() == Some(Mode::Invalid) || (is_fatal && !is_early)
    })
}

/// Whether a policy has refused the pod as it is written. Unlike a quota, it will say the same at each retry.
fn is_a_denial(refusal: &str) -> bool {
    Complaint::parse(refusal).iter().any(|complaint| {
        matches!(
            complaint.target,
            Target::Policy(Policy::Validating(_) | Policy::PodSecurity(_))
        )
    })
}

/// Whether the registry has answered, and said no.
pub fn is_refused_its_image(reports: &Reports<'_>, pod: Pod<'_>) -> bool {
    let warnings = reports
        .events_within(BLIP)
        .filter(|event| event.is_about(pod.0))
        .map(|event| event.message);
    let mut messages = pod
        .containers()
        .map(Container::waiting_message)
        .chain(warnings);
    messages.any(|message| {
        matches!(
            Mode::of(message),
            Some(Mode::NotFound | Mode::Unauthorized | Mode::Forbidden)
        )
    })
}

fn lacks_room(pod: Pod<'_>) -> bool {
    let said = pod.unschedulable().map_or("", Condition::message);
    let lacks = |complaint: &Complaint| {
        matches!(
            complaint.target,
            Target::Scheduler(Obstacle::NoRoom | Obstacle::NoNodes)
        )
    };
    Complaint::parse(said).iter().any(lacks)
}

impl Reports<'_> {
    /// Its pods need some seconds more.
    fn has_just_come_back(&self, node: &str) -> bool {
        let ready_since = self.node(node).and_then(Node::ready_since);
        ready_since.is_some_and(|since| self.age(since) < SOME_RETRIES)
    }

    /// Whether a node has only just joined or come back, or is being updated.
    pub fn is_settling(&self, node: &str) -> bool {
        self.node(node).is_some_and(|node| {
            let is_back = node
                .ready_since()
                .is_some_and(|since| self.age(since) < SETTLING);
            is_back || node.is_updating() || !self.has_lasted(node.0.created(), SETTLING)
        })
    }

    fn are_all_of_several_nodes_cordoned(&self) -> bool {
        self.nodes().count() > 1 && self.nodes().all(Node::is_cordoned)
    }

    /// Whether an update runs, or nodes are coming and going.
    pub fn is_changing(&self) -> bool {
        let is_moving = |upgrade: &Upgrade| {
            upgrade.has_operators || !self.has_lasted(upgrade.last_progress, RECENT)
        };
        self.upgrade().is_some_and(is_moving)
            || self
                .nodes()
                .any(|node| node.is_cordoned() || self.is_settling(node.name()))
    }
}
