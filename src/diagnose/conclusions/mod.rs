//! What follows from the findings: the verdict, the walkthrough, and all else that a report or a screen shows.

mod advise;
pub mod alerts;
mod blocker;
pub mod changes;
mod checking;
pub mod checklist;
mod episodes;
pub mod gate;

pub mod path;
pub mod preflight;
mod proof;
pub mod safety;
pub mod sources;
pub mod status;
mod strain;
pub mod timeline;
pub mod verdict;
pub mod walkthrough;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use crate::{
    diagnose::{
        Cluster, Distribution, Finding, Settings, Severity, causes,
        reading::{self, readiness},
        upgrade,
    },
    model::{
        ClusterState, Observation, Time, episode::Episode, machine::Destination, text, wants::Wants,
    },
};
use checklist::Checklist;
use preflight::Preflight;
use verdict::{Banner, Verdict};
use walkthrough::{Step, StepState};

#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub verdict: Verdict,
    banner: Banner,
    pub headline: String,
    /// What the worst trouble means for the cluster's users.
    pub impact: Option<String>,
    /// Each root, worst first, followed by its symptoms.
    pub findings: Vec<Finding>,
    /// The fixes that are on offer, under way or just done.
    pub checklists: Vec<Checklist>,
    /// The masters that ssh has yet to read, as far as they are known. `None` where it cannot read any.
    pub unread_masters: Option<Vec<Destination>>,
    pub distribution: Distribution,
    pub steps: Vec<walkthrough::Evaluated>,
    pub upgrade: Option<upgrade::Upgrade>,
    pub reboot: safety::RebootAdvice,
    pub alerts: Vec<alerts::Placed>,
    pub wants: Wants,
    /// Whether the sources that a verdict rests on have had their first answer.
    pub settled: bool,
    /// Whether the verdict would be healthy, but for something that has been asked for and has not come yet.
    pub awaits_proof: bool,
}

/// A state and its diagnosis at one moment: all that a screen or a report is made from.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub at: Time,
    pub state: ClusterState,
    pub settings: Arc<Settings>,
    pub diagnosis: Diagnosis,
    /// Each incident since the run or the recording began, oldest first.
    pub episodes: Vec<Episode>,
    preflight: OnceLock<Preflight>,
}

impl Snapshot {
    pub fn new(state: ClusterState, at: Time, settings: Arc<Settings>) -> Self {
        let cluster = Cluster::new(&state, at, &settings);
        let diagnosis = diagnose(&cluster);
        let episodes = episodes::follow(&cluster, &diagnosis);
        Self {
            at,
            state,
            settings,
            diagnosis,
            episodes,
            preflight: OnceLock::new(),
        }
    }

    /// For the next minor version. It is worked out when it is first asked for.
    pub fn preflight(&self) -> &Preflight {
        let run = || preflight::run(&self.cluster(), &self.diagnosis, None);
        self.preflight.get_or_init(run)
    }

    /// When it was so, if that is known.
    pub fn time(&self) -> Option<Time> {
        (!self.state.identity().is_undated).then_some(self.at)
    }

    /// The same, for a person.
    pub fn as_of(&self) -> String {
        self.time()
            .map_or_else(|| "an unknown time".to_owned(), text::timestamp)
    }

    /// The diagnosis's outline, which also changes when an incident begins, ends or gets another cause.
    pub fn outline(&self) -> String {
        let episodes = Vec::from_iter(
            self.episodes
                .iter()
                .map(|episode| (&episode.id, episode.is_ongoing())),
        );
        format!("{} {episodes:?}", self.diagnosis.outline())
    }

    /// What the state must be told, for the next diagnosis to go on from this one.
    pub fn to_remember(&self) -> Vec<Observation> {
        let mut changes = Vec::new();
        if self.episodes != self.state.episodes() {
            changes.push(Observation::Episodes(self.episodes.clone()));
        }
        let checklists = self.diagnosis.checklists.iter();
        let checklists: Vec<_> = checklists.flat_map(serde_json::to_value).collect();
        if self.diagnosis.settled && checklists != self.state.checklists() {
            changes.push(Observation::Checklists(checklists));
        }
        changes
    }

    /// Whether every list that is wanted has had its first answer.
    pub fn objects_are_in(&self) -> bool {
        readiness::objects_are_in(&self.state, &self.diagnosis.wants)
    }

    /// Whether a single check, which has waited this long, may report.
    pub fn is_complete(&self, waited: Duration) -> bool {
        let (wants, settled) = (&self.diagnosis.wants, self.diagnosis.settled);
        readiness::is_complete(&self.cluster(), wants, settled, waited)
    }

    pub fn cluster(&self) -> Cluster<'_> {
        Cluster::new(&self.state, self.at, &self.settings)
    }
}

fn diagnose(cluster: &Cluster<'_>) -> Diagnosis {
    let mut findings = causes::explain(cluster);
    let mut checklists = checklist::follow(cluster, &mut findings);
    changes::attach(cluster, &mut findings);
    let wants = reading::wants(cluster, &findings);
    let gap = proof::gap(cluster, &wants);
    checking::add(cluster, &mut findings, gap.is_some());
    advise::attach(cluster, &mut findings);
    checklist::offer(cluster, &findings, &mut checklists);
    let steps = walkthrough::evaluate(cluster, &findings);
    let settled = readiness::is_settled(cluster, &findings, &wants);
    let (verdict, banner, mut headline) =
        verdict::reach(cluster, &findings, &steps, settled, gap.as_ref());
    if settled && let Some(accepted) = verdict::acceptances(&findings) {
        headline = format!("{headline} {accepted}");
    }
    let is_quiet = findings
        .iter()
        .all(|finding| !finding.is_alarm() && finding.pending_as != Some(Severity::Critical));
    Diagnosis {
        verdict,
        banner,
        awaits_proof: is_quiet && gap.is_some_and(|gap| gap.is_coming),
        headline,
        impact: impact(&findings),
        checklists,
        unread_masters: advise::unread_masters(cluster),
        distribution: cluster.distribution(),
        steps,
        upgrade: blocker::upgrade(cluster, &findings),
        reboot: safety::reboot_advice(cluster, &findings, verdict),
        alerts: alerts::place(cluster, &findings),
        wants,
        settled,
        findings,
    }
}

/// Whether it is the cause of an incident.
fn is_a_root(finding: &Finding) -> bool {
    finding.caused_by.is_none() && finding.tree_severity > Severity::Info
}

/// That of the first of the worst findings in the worst tree, which is often a symptom.
fn impact(findings: &[Finding]) -> Option<String> {
    if findings.first()?.tree_severity == Severity::Info {
        return None;
    }
    status::groups::tree(findings, 0)
        .map(|at| &findings[at])
        .filter(|finding| finding.impact.is_some())
        .min_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.is_impact_minor))?
        .impact
        .clone()
}

impl Diagnosis {
    pub fn banner(&self) -> Banner {
        self.banner
    }

    /// The findings that are waiting out a grace period, or have only just cleared.
    pub fn pending(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_pending())
    }

    /// Healthy, with nothing pending and no step unknown.
    pub fn is_proven(&self) -> bool {
        self.banner() == Banner::Healthy
            && self
                .steps
                .iter()
                .all(|step| step.state != StepState::Unknown)
    }

    /// The step that holds the finding at `index`, on this cluster.
    pub fn step_of(&self, index: usize) -> Step {
        let holder = self
            .steps
            .iter()
            .find(|step| step.findings.contains(&index));
        holder.map_or(Step::Events, |step| step.step)
    }

    /// The root cause of the worst trouble.
    pub fn root(&self) -> Option<&Finding> {
        self.roots().next()
    }

    /// The cause of each incident, the worst first.
    pub fn roots(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| is_a_root(finding))
    }

    /// The fix of this finding: the one under way, or else the one that its evidence chooses.
    pub fn checklist_of(&self, finding: &Finding) -> Option<&Checklist> {
        let mut checklists = self.checklists.iter();
        checklists.find(|checklist| is_a_root(finding) && checklist.is_for(finding))
    }

    /// The fixes that were started, and whose cause is no longer among the roots. The newest comes first.
    pub fn fixes_without_a_root(&self) -> impl Iterator<Item = &Checklist> {
        self.checklists.iter().rev().filter(|checklist| {
            checklist.started.is_some()
                && !checklist.is_superseded
                && !self.roots().any(|root| checklist.is_for(root))
        })
    }

    /// Changes with the verdict, an upgrade's progress, or a finding's id, severity, subjects or cause; not with ages.
    pub fn outline(&self) -> String {
        let findings = self.findings.iter();
        let findings = findings.map(|f| {
            (
                f.rule.id,
                f.severity,
                f.is_pending(),
                &f.subjects,
                f.caused_by,
            )
        });
        let upgrade = self.upgrade.as_ref().map(|upgrade| {
            let under_way = upgrade.nodes().filter(|node| node.phase.is_under_way());
            let phases: Vec<_> = under_way.map(|node| (&node.name, node.phase)).collect();
            (upgrade.progress(), phases)
        });
        let findings: Vec<_> = findings.collect();
        format!("{:?} {findings:?} {upgrade:?}", self.verdict)
    }

    pub fn symptoms_of(&self, cause: usize) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |finding| finding.caused_by == Some(cause))
    }
}
