//! The steps that an expert takes, in order, each evaluated.

mod by_hand;
mod survey;

pub use crate::diagnose::catalogue::Step;

use itertools::Itertools;

use crate::{
    diagnose::{Area, Cluster, Command, Evidence, Finding, Flavor, Severity, advice, map::Part},
    model::{Kind, ObjectId, Time, view::Operand},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepState {
    Ok,
    Warning,
    Critical,
    Unknown,
    NotApplicable,
}

#[derive(Clone, Debug)]
pub struct Evaluated {
    pub step: Step,
    pub state: StepState,
    pub summary: String,
    /// The indices of its findings, causes first.
    pub findings: Vec<usize>,
    /// What was looked at, whether or not it is a fault.
    pub evidence: Vec<Evidence>,
    /// Set when the evidence is only the last known state: when its source was last read.
    pub stale_since: Option<Time>,
    /// Commands that show the same by hand.
    pub by_hand: Vec<Command>,
}

impl Evaluated {
    /// A step that cannot apply to this cluster is hidden on screen, and stays in JSON.
    pub fn applies(&self) -> bool {
        self.state != StepState::NotApplicable
    }
}

pub(super) fn evaluate(cluster: &Cluster<'_>, findings: &[Finding]) -> Vec<Evaluated> {
    let places: Vec<_> = findings
        .iter()
        .map(|finding| step_of(cluster, finding))
        .collect();
    let evaluate = |step| {
        let indices = places.iter().positions(|place| *place == step);
        evaluate_step(cluster, step, findings, indices.collect())
    };
    Step::ALL.map(evaluate).into()
}

fn is_asked_of(step: Step, part: &Part) -> bool {
    matches!(
        (step, part),
        (Step::Etcd, Part::EtcdMember(_)) | (Step::ApiServers, Part::ApiServer(_))
    )
}

fn evaluate_step(
    cluster: &Cluster<'_>,
    step: Step,
    all: &[Finding],
    findings: Vec<usize>,
) -> Evaluated {
    let survey = survey::survey(cluster, step, all);
    let here = || findings.iter().map(|&index| &all[index]);
    let alarms = || here().filter(|finding| finding.severity > Severity::Info);
    let is_critical = |finding: &Finding| finding.severity == Severity::Critical;
    let breaks_it = |finding: &&Finding| {
        finding.is_alarm()
            && finding
                .links
                .breaks
                .iter()
                .any(|part| is_asked_of(step, part))
    };
    let (state, summary) =
        if let Some(worst) = alarms().find_or_first(|finding| is_critical(finding)) {
            let summary = match alarms().count() - 1 {
                0 => worst.summary.clone(),
                others => format!("{} (+{others} more)", worst.summary),
            };
            if is_critical(worst) {
                (StepState::Critical, summary)
            } else {
                (StepState::Warning, summary)
            }
        } else if let Some(pending) = here().find(|finding| finding.is_pending()) {
            (StepState::Unknown, format!("checking: {}", pending.summary))
        } else if let (StepState::Ok, Some(cause)) = (survey.state, all.iter().find(breaks_it)) {
            (
                StepState::Warning,
                format!("it runs, but {}", cause.summary),
            )
        } else {
            (survey.state, survey.summary)
        };
    Evaluated {
        step,
        state,
        summary,
        findings,
        evidence: survey.evidence,
        stale_since: survey.stale_since,
        by_hand: match state {
            StepState::NotApplicable => Vec::new(),
            _ => advice::Shell(cluster).usable(by_hand::commands(cluster, step)),
        },
    }
}

/// Rules name their step on OpenShift. Elsewhere, other steps take the place of those about operators.
fn step_of(cluster: &Cluster<'_>, finding: &Finding) -> Step {
    let step = finding.rule.step;
    if cluster.flavor == Flavor::OpenShift {
        return step;
    }
    let objects = || finding.objects.iter();
    let is_about = |operand: &'static Operand| {
        matches!(finding.parts(), [Part::Component(name, _), ..] if *name == operand.name)
            || objects().any(|id| belongs_to(cluster, id, operand))
    };
    match step {
        Step::ApiServers if is_about(Operand::CONTROLLER_MANAGER) => Step::ControllerManager,
        Step::ApiServers if is_about(Operand::SCHEDULER) => Step::Scheduler,
        _ if objects().any(|id| survey::is_cluster_dns(cluster, id)) => Step::Dns,
        _ if finding.area() == Area::Network => Step::PodNetwork,
        _ if finding.area() == Area::Upgrade => Step::Versions,
        _ if step.is_only_for_openshift() => Step::Extensions,
        _ => step,
    }
}

/// Whether `id` is the operand's leader Lease, or one of its static pods.
fn belongs_to(cluster: &Cluster<'_>, id: &ObjectId, operand: &'static Operand) -> bool {
    let is_its_lease = id.kind == Kind::Lease && *id.name == *operand.name;
    is_its_lease || cluster.static_pods(operand).any(|pod| pod.0.id == *id)
}
