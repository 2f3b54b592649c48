//! The workloads that the cluster itself depends on, and why those that fail do.
//!
//! The platform is what the cluster marks as such: its system namespaces and priority classes, static pods, and
//! whatever backs a webhook, an API or a CRD. An application team's broken pod is not in it.

use super::inventory::MAX_EXAMINED;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

use super::{
    duty::{Duty, is_system_namespace},
    evidence::Evidence,
};
use crate::diagnose::facts::inventory::RECENT;
use crate::diagnose::facts::reports::Reports;
use crate::model::{
    Kind, Object, ObjectId, Time,
    complaint::{Complaint, Target},
    view::{
        ApiService, Container, Crd, Operand, Pod, PodSpec, Service, ServiceRef, Webhook, Workload,
        settings,
    },
};

/// A namespace that more operators than this list, such as `openshift-config`, belongs to none of them.
const MAX_OWNERS: usize = 3;

pub struct FailingWorkload<'a> {
    pub id: ObjectId,
    /// Static pods have none, and a capture may hold pods without their workload.
    pub object: Option<Workload<'a>>,
    pub spec: PodSpec<'a>,
    pub duty: Option<Duty>,
    pub services: Vec<ServiceRef<'a>>,
    /// The pods that are not ready.
    pub failing: Vec<Pod<'a>>,
    pub available: i64,
    pub wanted: i64,
    pub reason: Reason<'a>,
    pub since: Option<Time>,
}

/// The most telling reason among a workload's pods.
#[derive(Clone, Debug)]
pub enum Reason<'a> {
    ScaledToZero,
    Crashing(Pod<'a>, Container<'a>),
    /// With what admission said.
    NotCreated(Evidence),
    CannotPull(Pod<'a>),
    Unschedulable(Pod<'a>),
    NotStarted(Pod<'a>),
    NotReady(Pod<'a>),
    NodeDown(Pod<'a>),
    /// Its pods have not been read, or there are none.
    Unknown,
}

impl<'a> FailingWorkload<'a> {
    pub(super) fn all(reports: &Reports<'a>) -> Vec<Self> {
        let mut candidates = BTreeMap::<ObjectId, Option<Workload<'a>>>::new();
        for workload in Workload::all(reports.state) {
            if workload.is_short()
                || (workload.wanted() == 0 && workload.0.id.kind != Kind::DaemonSet)
            {
                candidates.insert(workload.0.id.clone(), Some(workload));
            }
        }
        for pod in reports.pods().filter(|pod| is_failing(reports, *pod)) {
            // The control plane's own static pods have rules of their own.
            if Operand::ALL.iter().any(|operand| operand.runs_in(pod.0)) {
                continue;
            }
            if let Some(id) = reports.workload_of(pod) {
                let object = if pod.is_static() {
                    None
                } else {
                    reports.state.get(&id).map(Workload)
                };
                candidates.insert(id, object);
            }
        }
        if candidates.is_empty() {
            return Vec::new();
        }
        let backing = reports.backing_services();
        let extensions = reports
            .extensions()
            .iter()
            .flat_map(|extension| &extension.controllers);
        let controllers: BTreeSet<_> = extensions
            .map(|controller| &controller.workload.0.id)
            .collect();
        let is_of_the_platform = |workload: &Self| {
            is_system_namespace(&workload.id.namespace)
                || workload.id.kind == Kind::Pod
                || workload.spec.is_system_critical()
                || (workload.duty == Some(Duty::PodNetwork) && workload.spec.uses_host_network())
                || controllers.contains(&workload.id)
                || workload
                    .services
                    .iter()
                    .any(|service| backing.contains(service))
                || reports
                    .operators_of(&workload.id.namespace)
                    .next()
                    .is_some()
        };
        let candidates = candidates
            .into_iter()
            .sorted_by_key(|(id, _)| !is_system_namespace(&id.namespace));
        let failing = candidates.filter_map(|(id, object)| Self::new(reports, id, object));
        let failing = failing.filter(is_of_the_platform).take(MAX_EXAMINED);
        failing.sorted_by(|a, b| a.id.cmp(&b.id)).collect()
    }

    fn new(reports: &Reports<'a>, id: ObjectId, object: Option<Workload<'a>>) -> Option<Self> {
        if object.is_some_and(|workload| workload.0.deleted().is_some()) {
            return None;
        }
        let pods = reports.pods_of(&id);
        let spec = pods
            .first()
            .map(|pod| pod.spec())
            .or(object.map(Workload::template))?;
        let failing: Vec<_> = pods
            .iter()
            .copied()
            .filter(|pod| is_failing(reports, *pod))
            .collect();
        let count = |pods: usize| i64::try_from(pods).unwrap_or(i64::MAX);
        let serving = count(pods.len() - failing.len());
        let available = match object {
            // A pod that is ready between its crashes keeps its workload looking available.
            Some(workload) if pods.is_empty() || count(pods.len()) < workload.available() => {
                workload.available()
            }
            Some(workload) => workload.available().min(serving),
            None => serving,
        };
        let services = reports
            .state
            .within(&Kind::Service, &id.namespace)
            .filter(|service| match object {
                Some(workload) => workload.is_behind(service),
                None => pods.iter().any(|pod| Service(service).selects(*pod)),
            });
        let onsets = failing.iter().filter_map(|pod| {
            pod.not_ready()
                .and_then(|ready| ready.since())
                .or(pod.0.created())
        });
        let onset = if available == 0 {
            onsets.max()
        } else {
            onsets.min()
        };
        let stated = object.and_then(|workload| {
            workload
                .down_since()
                .or_else(|| workload.replica_failure()?.since())
        });
        Some(Self {
            duty: Duty::of(&id, spec),
            services: services
                .map(|service| ServiceRef::of(&service.id))
                .collect(),
            wanted: object.map_or(count(pods.len()), Workload::wanted),
            reason: reason(reports, object, &failing),
            since: stated.or(onset),
            id,
            object,
            spec,
            failing,
            available,
        })
    }

    /// What the cluster says of why it fails, with the pod that this is about, if any.
    pub fn explanation(&self, reports: &Reports<'a>) -> Option<(Evidence, Option<Pod<'a>>)> {
        let (evidence, pod) = match &self.reason {
            Reason::NotCreated(refusal) => return Some((refusal.clone(), None)),
            Reason::Crashing(pod, container) => {
                let words = reports.last_words(*pod, *container)?;
                (
                    Evidence {
                        text: words.message(),
                        ..words.evidence()
                    },
                    pod,
                )
            }
            Reason::Unschedulable(pod) => {
                let scheduled = pod.unschedulable()?;
                (
                    Evidence::new(&pod.0.id, scheduled.message(), scheduled.since()),
                    pod,
                )
            }
            Reason::NotStarted(pod) | Reason::CannotPull(pod) => {
                let waiting = pod
                    .containers()
                    .map(Container::waiting_message)
                    .find(|message| !message.is_empty());
                match waiting {
                    Some(message) => (Evidence::fact(pod.0, message), pod),
                    None => (reports.last_warning(pod.0)?, pod),
                }
            }
            Reason::NotReady(pod) => (
                reports
                    .last_logged_error(*pod)
                    .or_else(|| reports.last_warning(pod.0))?,
                pod,
            ),
            Reason::ScaledToZero | Reason::NodeDown(_) | Reason::Unknown => return None,
        };
        Some((evidence, Some(*pod)))
    }

    /// The nodes of its failing pods.
    pub fn nodes(&self) -> impl Iterator<Item = &'a str> {
        self.failing.iter().filter_map(|pod| pod.scheduled_to())
    }

    /// Whether no pod of it works.
    pub fn is_out(&self) -> bool {
        self.available == 0
    }

    /// Whether it has one pod on each node that it runs on.
    pub fn is_per_node(&self) -> bool {
        matches!(self.id.kind, Kind::DaemonSet | Kind::Pod)
    }
}

fn is_failing(reports: &Reports<'_>, pod: Pod<'_>) -> bool {
    let is_unwell = pod.not_ready().is_some() || pod.is_pending();
    let is_going = pod.has_ended() || pod.0.deleted().is_some();
    !is_going
        && (is_unwell
            || pod
                .containers()
                .any(|container| keeps_crashing(reports, container)))
}

fn keeps_crashing(reports: &Reports<'_>, container: Container<'_>) -> bool {
    container.is_crash_looping(reports.now) || container.fails_at_once(reports.now)
}

fn reason<'a>(
    reports: &Reports<'a>,
    object: Option<Workload<'a>>,
    failing: &[Pod<'a>],
) -> Reason<'a> {
    if object.is_some_and(|workload| workload.wanted() == 0) {
        return Reason::ScaledToZero;
    }
    // The status of a pod is frozen while its kubelet is silent.
    let (frozen, current): (Vec<Pod<'a>>, Vec<Pod<'a>>) = failing
        .iter()
        .partition(|pod| reports.is_node_silent(pod.node()));
    if let Some((pod, container)) = first_to_crash(reports, &current) {
        return Reason::Crashing(pod, container);
    }
    if let Some(refusal) = object.and_then(|workload| refusal(reports, workload)) {
        return Reason::NotCreated(refusal);
    }
    let first = |test: fn(Pod<'a>) -> bool| current.iter().copied().find(|pod| test(*pod));
    first(|pod| pod.containers().any(Container::cannot_pull))
        .map(Reason::CannotPull)
        .or_else(|| first(|pod| pod.unschedulable().is_some()).map(Reason::Unschedulable))
        .or_else(|| first(Pod::is_pending).map(Reason::NotStarted))
        .or_else(|| current.first().copied().map(Reason::NotReady))
        .or_else(|| frozen.first().copied().map(Reason::NodeDown))
        .unwrap_or(Reason::Unknown)
}

/// Of several crashing containers, one that does not blame a socket: the others crash for want of it.
fn first_to_crash<'a>(reports: &Reports<'a>, pods: &[Pod<'a>]) -> Option<(Pod<'a>, Container<'a>)> {
    let containers = pods
        .iter()
        .flat_map(|pod| pod.containers().map(|container| (*pod, container)));
    let crashing = containers.filter(|(_, container)| keeps_crashing(reports, *container));
    crashing.take(20).min_by_key(|(pod, container)| {
        let words = reports.last_words(*pod, *container);
        let complaints = words
            .as_ref()
            .map(|words| Complaint::parse(words.line))
            .unwrap_or_default();
        let blames_a_socket = complaints
            .iter()
            .any(|complaint| matches!(complaint.target, Target::Socket(_)));
        (blames_a_socket, words.is_none())
    })
}

/// Only a Deployment has a condition for it. The other kinds have events.
fn refusal(reports: &Reports<'_>, workload: Workload<'_>) -> Option<Evidence> {
    if let Some(failure) = workload.replica_failure() {
        return Some(Evidence::new(
            &workload.0.id,
            failure.message(),
            failure.since(),
        ));
    }
    // Retries back off to more than a quarter of an hour.
    let mut events = reports.events_within(RECENT * 2);
    let event = events.find(|event| {
        event.reason == "FailedCreate" && event.is_about(workload.0) && workload.is_short()
    })?;
    Some(Evidence::message_of(event))
}

impl<'a> Reports<'a> {
    pub fn workload_of(&self, pod: Pod<'_>) -> Option<ObjectId> {
        let selecting = || {
            Workload::within(self.state, pod.0.namespace())
                .find(|workload| workload.selects(pod) && pod.has_owner())
        };
        pod.workload().or_else(|| Some(selecting()?.0.id.clone()))
    }

    /// The pods of a workload that have not ended, and are not being deleted.
    pub fn pods_of(&self, workload: &ObjectId) -> Vec<Pod<'a>> {
        let nearby = self.state.within(&Kind::Pod, &workload.namespace).map(Pod);
        let current = nearby.filter(|pod| {
            pod.name().starts_with(&*workload.name) && !pod.has_ended() && pod.0.deleted().is_none()
        });
        current
            .filter(|pod| self.workload_of(*pod).as_ref() == Some(workload))
            .collect()
    }

    /// The pods that do a job, as far as they have been read.
    pub fn pods_on_duty(&self, duty: Duty) -> impl Iterator<Item = Pod<'a>> {
        let system = self.pods().filter(|pod| {
            !pod.has_ended()
                && (is_system_namespace(pod.0.namespace()) || pod.spec().is_system_critical())
        });
        system.filter(move |pod| {
            self.workload_of(*pod)
                .is_some_and(|id| Duty::of(&id, pod.spec()) == Some(duty))
        })
    }

    pub fn pods_behind(&self, service: ServiceRef<'_>) -> Vec<Pod<'a>> {
        let Some(found) = self
            .state
            .find(&Kind::Service, service.namespace, service.name)
        else {
            return Vec::new();
        };
        let nearby = self.state.within(&Kind::Pod, service.namespace).map(Pod);
        nearby
            .filter(|pod| !pod.has_ended() && Service(found).selects(*pod))
            .collect()
    }

    /// The Services that the API servers call: those of webhooks and of aggregated APIs.
    pub fn backing_services(&self) -> BTreeSet<ServiceRef<'a>> {
        let admission = Webhook::all(self.state).filter_map(Webhook::service);
        let conversion = self
            .unquiet_crds()
            .filter_map(|crd| Crd(crd).conversion_service());
        admission
            .chain(conversion)
            .chain(ApiService::all(self.state).filter_map(ApiService::service))
            .collect()
    }

    /// The cluster operators that a namespace belongs to.
    pub fn operators_of(&self, namespace: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let owns = |operator: &&Object| {
            is_named_after(namespace, operator.name())
                || settings::related_namespaces(operator).any(|related| related == namespace)
        };
        let mut owners: Vec<_> = self
            .state
            .all(&Kind::ClusterOperator)
            .filter(owns)
            .map(Object::name)
            .collect();
        if owners.len() > MAX_OWNERS || namespace == "kube-system" {
            owners.retain(|operator| is_named_after(namespace, operator));
        }
        owners.sort_by_key(|operator| !is_named_after(namespace, operator));
        owners.into_iter()
    }

    /// The namespaces that belong to a cluster operator.
    pub fn namespaces_of(&self, operator: &str) -> BTreeSet<String> {
        let related = self
            .state
            .find(&Kind::ClusterOperator, "", operator)
            .into_iter()
            .flat_map(settings::related_namespaces);
        let mut namespaces: BTreeSet<_> = related.map(str::to_owned).collect();
        namespaces.retain(|namespace| self.operators_of(namespace).any(|owner| owner == operator));
        namespaces.insert(format!(
            "openshift-{}",
            operator.trim_start_matches("openshift-")
        ));
        namespaces
    }
}

fn is_named_after(namespace: &str, operator: &str) -> bool {
    let Some(rest) = namespace.strip_prefix("openshift-") else {
        return false;
    };
    rest.trim_start_matches("cluster-")
        .trim_end_matches("-operator")
        == operator.trim_start_matches("openshift-")
}
