//! Everything in the cluster that is complaining now: conditions, events and logs.

use super::{evidence::Evidence, platform::FailingWorkload};
use crate::model::{
    Kind, Object, ObjectId, Span, Time,
    complaint::{Complaint, Target},
    log::{LogId, PodLog, Sample},
    view::{ApiService, Condition, Event, Pod, PodSpec},
};

pub use super::origin::Origin;
use super::{duty::is_system_namespace, machine::Host, said::Said};
use crate::diagnose::facts::inventory::RECENT;
use crate::diagnose::facts::reports::Reports;
use crate::model::machine::Program;

/// A failed call that is older than this says nothing of the present.
const STILL_FAILING: Span = Span::minutes(10);
/// Of one log, the newest first.
const MAX_COMPLAINTS: usize = 16;
const MAX_EVENTS: usize = 500;
const MAX_RESOURCES: usize = 100;
/// A condition stands for as long as its fault does, so it counts as several failures.
const WEIGHT_OF_A_CONDITION: i64 = 3;

/// One line that the cluster wrote, with what it complains of.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quote {
    pub text: String,
    pub origin: Origin,
    pub complaints: Vec<Complaint>,
}

impl Quote {
    pub fn lines<'t>(message: &'t str, origin: &'t Origin) -> impl Iterator<Item = Self> + 't {
        message
            .lines()
            .take(20)
            .map(|line| Self::new(line, origin.clone()))
    }

    fn new(line: &str, mut origin: Origin) -> Self {
        let complaints = Complaint::parse(line);
        // Whoever reports a webhook's failure, it was an API server that called it.
        let is_relayed = complaints.iter().any(|complaint| {
            matches!(complaint.target, Target::Webhook(_) | Target::Conversion(_))
        });
        if is_relayed && !origin.is_an_api_server() {
            origin = Origin::ApiServer(None);
        }
        Self {
            text: line.to_owned(),
            origin,
            complaints,
        }
    }

    pub fn complaint_of(&self, target: &Target) -> Option<&Complaint> {
        self.complaints
            .iter()
            .find(|complaint| complaint.target == *target)
    }
}

#[derive(Clone, Debug)]
pub struct Witness {
    /// The operator, workload, node or resource that complains. Two of one name are not independent.
    pub name: String,
    /// The object that the complaint stands on, or the pod whose log it is.
    pub object: ObjectId,
    pub log: Option<LogId>,
    /// The program whose log it is, where that was read on the machine that `object` names.
    pub program: Option<Program>,
    /// False for an application, and for an extension's resources.
    pub is_platform: bool,
    pub quote: Quote,
    pub evidence: Evidence,
    pub count: i64,
    pub first: Option<Time>,
    /// `None` for a condition, which holds until now.
    pub last: Option<Time>,
}

impl Witness {
    pub(super) fn all<'a>(reports: &Reports<'a>, failing: &[FailingWorkload<'a>]) -> Vec<Self> {
        let mut all = Vec::new();
        for bad in reports.bad_conditions() {
            let witness = Self::standing(bad.operator, &bad.holder.id, bad.evidence());
            all.extend(witness.saying(&bad.message, &bad.origin()));
        }
        let mut add = |object: &Object, condition: Option<Condition<'_>>, origin| {
            if let Some(condition) = condition {
                let evidence = Evidence::condition(object, condition);
                let witness = Self::standing(object.name(), &object.id, evidence);
                all.extend(witness.saying(condition.message(), &origin));
            }
        };
        for api in ApiService::all(reports.state) {
            add(api.0, api.unavailable(), Origin::ApiServer(None));
        }
        for node in reports.unquiet_nodes() {
            add(node.0, node.not_ready(), Origin::Node(node.name().into()));
        }
        let extensions = reports.extensions().iter();
        let resources = extensions.flat_map(|extension| extension.unwell(reports.state));
        for (Object { id, assessment, .. }, _) in resources.take(MAX_RESOURCES) {
            if let Some(assessment) = assessment {
                let evidence = Evidence::new(id, &assessment.reason, assessment.since);
                let witness = Self::standing(id.kind.group(), id, evidence);
                all.extend(witness.saying(&assessment.reason, &Origin::Unknown));
            }
        }
        for workload in failing {
            all.extend(Self::of_workload(reports, workload));
        }
        // The kubelet's probes and OpenShift's network checks fail at every restart.
        let is_routine = |reason| {
            matches!(
                reason,
                "Unhealthy" | "ProbeError" | "BackOff" | "ConnectivityOutageDetected"
            )
        };
        let events = reports
            .events_within(STILL_FAILING)
            .filter(|event| event.is_warning() && !is_routine(event.reason));
        for event in events.take(MAX_EVENTS) {
            all.extend(Self::in_event(reports, event));
        }
        for log in reports.state.logs().values() {
            all.extend(Self::in_log(reports, log));
        }
        for host in reports.hosts() {
            all.extend(Self::on_machine(host));
        }
        // Whoever failed once and has not failed since has succeeded.
        let is_over = |witness: &Self| {
            witness.count == 1
                && witness
                    .last
                    .is_some_and(|last| reports.age(last) > STILL_FAILING / 2)
        };
        all.retain(|witness| !witness.quote.complaints.is_empty() && !is_over(witness));
        all
    }

    /// It has yet to be given its words, by `saying`.
    fn standing(name: &str, object: &ObjectId, evidence: Evidence) -> Self {
        Self {
            name: name.to_owned(),
            object: object.clone(),
            log: None,
            program: None,
            is_platform: !object.kind.is_custom(),
            quote: Quote::default(),
            count: WEIGHT_OF_A_CONDITION,
            first: evidence.at,
            last: None,
            evidence,
        }
    }

    /// One for each line of `message`.
    fn saying(self, message: &str, origin: &Origin) -> Vec<Self> {
        let witness = |quote| Self {
            quote,
            ..self.clone()
        };
        Quote::lines(message, origin).map(witness).collect()
    }

    fn of_workload<'a>(reports: &Reports<'a>, workload: &FailingWorkload<'a>) -> Vec<Self> {
        let Some((evidence, pod)) = workload.explanation(reports) else {
            return Vec::new();
        };
        let object = pod.map_or(&workload.id, |pod| &pod.0.id);
        let witness = Self {
            is_platform: is_platform(&workload.id, Some(workload.spec)),
            first: workload.since,
            ..Self::standing(&workload.id.name, object, evidence.clone())
        };
        witness.saying(&evidence.text, &pod.map_or(Origin::Unknown, Origin::of))
    }

    fn in_event(reports: &Reports<'_>, event: Event<'_>) -> Option<Self> {
        let object = event.regarding();
        let pod = reports.pod(&object);
        // What kept a pod from starting is history once it runs.
        if pod.is_some_and(Pod::is_ready) {
            return None;
        }
        let origin = event
            .host()
            .or_else(|| pod?.scheduled_to())
            .map_or(Origin::Unknown, |node| Origin::Node(node.to_owned()));
        let quote =
            Quote::lines(event.message, &origin).find(|quote| !quote.complaints.is_empty())?;
        Some(Self {
            name: name_of(reports, pod, &object),
            is_platform: object.kind == Kind::Node || is_platform(&object, pod.map(Pod::spec)),
            object,
            log: None,
            program: None,
            quote,
            evidence: Evidence::event(event),
            count: event.count(),
            first: Some(event.first()),
            last: Some(event.last),
        })
    }

    fn in_log<'a>(reports: &Reports<'a>, log: &'a PodLog) -> Vec<Self> {
        let object = log.id.pod_id();
        let pod = reports.state.get(&object).map(Pod);
        let is_failing = pod.is_some_and(|pod| !pod.is_ready());
        let is_current = |sample: &Sample| match sample.last {
            Some(last) if is_failing => reports.age(last) <= RECENT,
            Some(last) => !log.id.previous && reports.age(last) <= STILL_FAILING,
            // A dump has no times. There, only the last error may still stand.
            None => is_failing || (!log.id.previous && log.last_words() == Some(&sample.text)),
        };
        let witness = |said| Self {
            name: name_of(reports, pod, &object),
            is_platform: is_platform(&object, pod.map(Pod::spec)),
            ..Self::logged(
                &said,
                object.clone(),
                pod.map_or(Origin::Unknown, Origin::of),
            )
        };
        let said = reports.said_in(log, |sample| accuses_another(sample) && is_current(sample));
        said.into_iter().take(MAX_COMPLAINTS).map(witness).collect()
    }

    /// The kubelet and the runtime are left out: they speak of every application on their node.
    fn on_machine(host: &Host<'_>) -> Vec<Self> {
        let mut all = Vec::new();
        for log in host
            .machine
            .logs
            .iter()
            .filter(|log| log.program.is_a_static_pod())
        {
            let origin = match log.program {
                Program::ApiServer => Origin::ApiServer(Some(host.name().to_owned())),
                _ => Origin::Node(host.name().to_owned()),
            };
            let is_current = |said: &Said<'_>| {
                said.is_current || (host.is_down(log.program) && host.is_recent(said.last, RECENT))
            };
            let said = host
                .said_in(log, accuses_another)
                .into_iter()
                .filter(is_current);
            all.extend(
                said.take(MAX_COMPLAINTS)
                    .map(|said| Self::logged(&said, ObjectId::node(host.name()), origin.clone())),
            );
        }
        all
    }

    fn logged(said: &Said<'_>, object: ObjectId, origin: Origin) -> Self {
        Self {
            name: said.speaker().to_owned(),
            object,
            log: said.pod_log().cloned(),
            program: said.program().filter(|_| said.pod_log().is_none()),
            is_platform: true,
            quote: Quote::new(said.line, origin),
            evidence: said.evidence(),
            count: said.count.into(),
            first: said.first,
            last: said.last,
        }
    }
}

fn is_platform(object: &ObjectId, spec: Option<PodSpec<'_>>) -> bool {
    is_system_namespace(&object.namespace) || spec.is_some_and(PodSpec::is_system_critical)
}

/// Controllers complain of pods and of their own input all day, while they wait for things.
fn accuses_another(sample: &Sample) -> bool {
    let mut complaints = sample.complaints().iter();
    complaints.any(|complaint| !matches!(complaint.target, Target::Pods | Target::Itself))
}

fn name_of(reports: &Reports<'_>, pod: Option<Pod<'_>>, object: &ObjectId) -> String {
    let workload = pod.and_then(|pod| reports.workload_of(pod));
    let named = workload.as_ref().unwrap_or(object);
    // A ReplicaSet speaks for its Deployment.
    match named.name.rsplit_once('-') {
        Some((deployment, _)) if named.kind == Kind::ReplicaSet => deployment.to_owned(),
        _ => named.name.to_string(),
    }
}
