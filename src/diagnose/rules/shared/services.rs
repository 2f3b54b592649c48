//! The Services that the API servers call, and why a call to one fails.

use crate::diagnose::{map, rules::prelude::*};
use crate::model::view::Service;

/// A failed call older than this says nothing of the present.
const STILL_FAILING: Span = Span::minutes(10);
/// Fewer failed calls than this are what any restart causes.
const CALLS_THAT_COUNT: i64 = 3;

pub enum ServiceFault {
    Gone,
    /// With the time at which its pods went, if that is known.
    NoEndpoints(Option<Time>),
    /// With the cause that the latest failed call ends in.
    CallsFail(String),
}

pub struct ServiceTrouble<'a> {
    pub fault: ServiceFault,
    /// `None` for a webhook that is called by URL.
    service: Option<ServiceRef<'a>>,
}

impl<'a> ServiceTrouble<'a> {
    /// Why the API server cannot use a Service: as its own state shows, or else as failed calls say.
    pub fn find(
        cluster: &Cluster<'_>,
        service: Option<ServiceRef<'a>>,
        calls: &[Evidence],
    ) -> Option<Self> {
        let fault = match service {
            Some(service) => fault_of_service(cluster, service, calls)?,
            None => ServiceFault::CallsFail(cause_of(calls)?),
        };
        Some(Self { fault, service })
    }

    pub fn why(&self) -> String {
        let service = self
            .service
            .map(|service| service.to_string())
            .unwrap_or_default();
        match &self.fault {
            ServiceFault::Gone => {
                format!("its Service {service} does not exist, as after an uninstall")
            }
            ServiceFault::NoEndpoints(_) => format!("its Service {service} has no ready endpoints"),
            ServiceFault::CallsFail(cause) => cause.clone(),
        }
    }

    /// Whether its pods went so lately that they may only be restarting.
    pub fn is_brief(&self, cluster: &Cluster<'_>) -> bool {
        matches!(self.fault, ServiceFault::NoEndpoints(since) if !cluster.has_lasted(since, BLIP))
    }

    pub fn add_to(&self, cluster: &Cluster<'_>, finding: Finding) -> Finding {
        let Some(service) = self.service else {
            return finding;
        };
        let stated = Evidence::proof(format!("service/{service}"), self.why());
        let finding = match self.fault {
            ServiceFault::Gone => finding.role(Role::Fault).evidence([stated]),
            ServiceFault::NoEndpoints(since) => finding.since(since).evidence([stated]),
            ServiceFault::CallsFail(_) => finding,
        };
        behind_service(cluster, finding, service)
    }
}

fn fault_of_service(
    cluster: &Cluster<'_>,
    service: ServiceRef<'_>,
    calls: &[Evidence],
) -> Option<ServiceFault> {
    let latest_mode = calls.first().and_then(|call| Mode::of(&call.text));
    let found = match cluster
        .state
        .presence(&Kind::Service, service.namespace, service.name)
    {
        Presence::Found(found) => found,
        Presence::Absent => return Some(ServiceFault::Gone),
        Presence::Unknown if latest_mode == Some(Mode::NotFound) => {
            return Some(ServiceFault::Gone);
        }
        Presence::Unknown => return cause_of(calls).map(ServiceFault::CallsFail),
    };
    let is_empty = service
        .ready_endpoints(cluster.state)
        .is_some_and(|ready| ready.is_empty());
    if is_empty && !Service(found).is_external_name() {
        let behind = Workload::within(cluster.state, service.namespace)
            .filter(|workload| workload.is_behind(found));
        return Some(ServiceFault::NoEndpoints(
            behind.filter_map(Workload::down_since).min(),
        ));
    }
    let has_recovered = matches!(latest_mode, Some(Mode::NoEndpoints | Mode::NotFound))
        || came_back_since(cluster, service, calls);
    if has_recovered {
        return None;
    }
    cause_of(calls).map(ServiceFault::CallsFail)
}

fn came_back_since(cluster: &Cluster<'_>, service: ServiceRef<'_>, calls: &[Evidence]) -> bool {
    let pods = cluster.pods_behind(service);
    let Some(ready) = pods
        .iter()
        .filter_map(|pod| pod.0.condition_if_true("Ready")?.since())
        .max()
    else {
        return false;
    };
    calls.iter().all(|call| {
        // Calls time out for a while after a restart, but a bad certificate can only come from a pod that answers.
        let aftermath = if call.text.contains("x509:") { 5 } else { 30 };
        call.at
            .is_some_and(|at| at <= ready + Span::seconds(aftermath))
    })
}

/// A Go error ends with its cause. An x509 one is only whole from `x509:` on.
fn cause_of(calls: &[Evidence]) -> Option<String> {
    let error = &calls.first()?.text;
    let cause = match error.find("x509:") {
        Some(at) => &error[at..],
        None => error.rsplit(": ").next()?,
    };
    Some(log::reason(cause))
}

/// Makes a finding depend on a Service, and asks for what is behind that.
pub fn behind_service(cluster: &Cluster<'_>, finding: Finding, service: ServiceRef<'_>) -> Finding {
    let kinds = [
        Kind::Deployment,
        Kind::DaemonSet,
        Kind::StatefulSet,
        Kind::Pod,
        Kind::NetworkPolicy,
    ];
    let part = Part::Service(service.id());
    let mut needs = vec![Need::unwell(part.clone())];
    needs.extend(map::needs(cluster, &part));
    // With its pods unknown, what every pod needs is all that there is to go by.
    if cluster.pods_behind(service).is_empty() {
        needs.push(Need::out(Part::everywhere(Duty::PodNetwork)));
    }
    finding
        .each(needs, Finding::needs)
        .each([service.itself(), service.slices()], Finding::want)
        .each(
            kinds.map(|kind| Scope::within(kind, service.namespace)),
            Finding::want,
        )
        .next([Shell(cluster).kubectl(
            "get deployments,services,pods -n {} -o wide",
            &[service.namespace],
            "What is left behind that Service, and on which nodes.",
        )])
}

/// The recent events, log lines and conditions that pass `is_about_it`, if they are more than a stray failure.
pub fn failed_calls(cluster: &Cluster<'_>, is_about_it: impl Fn(&str) -> bool) -> Vec<Evidence> {
    let mut calls = Vec::new();
    for event in cluster
        .events_within(STILL_FAILING)
        .filter(|event| is_about_it(event.message))
    {
        calls.push((event.count(), Evidence::event(event)));
    }
    let is_a_call = |sample: &log::Sample| {
        !sample.complaints().is_empty() && is_about_it(&sample.text.replace("\\\"", "\""))
    };
    for said in cluster.said_lately(STILL_FAILING, is_a_call) {
        calls.push((said.count.into(), said.evidence()));
    }
    for condition in cluster
        .bad_conditions()
        .filter(|condition| is_about_it(&condition.message))
    {
        // A condition holds until now, whenever it began.
        calls.push((
            CALLS_THAT_COUNT,
            Evidence {
                at: None,
                ..condition.evidence()
            },
        ));
    }
    if calls.iter().map(|(count, _)| count).sum::<i64>() < CALLS_THAT_COUNT {
        return Vec::new();
    }
    calls
        .into_iter()
        .take(5)
        .map(|(_, evidence)| evidence)
        .collect()
}
