//! Health from the conventions that most controllers follow.
//! Healthy needs a status that says so, and none that disagrees.

use itertools::Itertools;
use serde_json::Value;

use super::{
    Assessment, Health,
    condition::{self, health_of_unmet, holds, is_good, reports_a_failure},
    status::{self, StatusSigns},
    words,
};
use crate::model::{Json, Kind, condition::Condition};

/// Conditions that sum a resource up, the most telling first.
const SUMMARIES: &[&str] = &[
    "Ready",
    "Available",
    "Healthy",
    "Succeeded",
    "Successful",
    "Synced",
    "Reconciled",
    "Reachable",
    "Programmed",
    "Accepted",
    "Admitted",
    "Established",
    "Installed",
    "Deployed",
    "Valid",
];
/// All that is read of a spec. A list's healthy resources are parsed without the rest.
pub const SPEC_FIELDS: &[&str] = &[
    "paused",
    "pause",
    "suspend",
    "suspended",
    "updateStrategy",
    "replicas",
];
const PAUSE_SWITCHES: &[&str] = &[
    "spec.paused",
    "spec.pause",
    "spec.suspend",
    "spec.suspended",
    "spec.updateStrategy.paused",
    "spec.updateStrategy.rollingUpdate.paused",
];

/// Deletion and pausing, which hold whatever the status says.
pub fn lifecycle(json: &Value) -> Option<Assessment> {
    if let Some(deleted) = json.time("metadata.deletionTimestamp") {
        let finalizers: Vec<_> = json.texts("metadata.finalizers").collect();
        let reason = format!("being deleted; finalizers: [{}]", finalizers.join(", "));
        return Some(Assessment::new(Health::Progressing, reason).since(Some(deleted)));
    }
    let suspended = |switch| Assessment::new(Health::Suspended, format!("{switch} is set"));
    if let Some(switch) = PAUSE_SWITCHES.iter().find(|path| json.flag(path)) {
        return Some(suspended(*switch));
    }
    json.entries("metadata.annotations")
        .find(|(key, value)| key.ends_with("/paused") && *value != "false")
        .map(|(key, _)| suspended(key))
}

/// The first of these questions to have an answer decides.
pub fn assess(kind: &Kind, json: &Value) -> Assessment {
    let status = StatusSigns::of(kind, json);
    let least_ready = status.counts.iter().min_by_key(|count| count.health);
    let resource = Resource {
        replicas: status::replicas(json).or(least_ready.cloned()),
        summaries: summaries(&status.conditions),
        status,
    };
    let answer = resource
        .stated(Health::Suspended, condition::states_a_pause)
        .or_else(|| resource.unobserved(json))
        .or_else(|| resource.stated_failure())
        .or_else(|| resource.failed_step())
        .or_else(|| scaled_to_zero(json))
        .or_else(|| resource.unmet_summary())
        .or_else(|| resource.busy())
        .or_else(|| resource.unmet_part())
        .or_else(|| resource.stated_health())
        .or_else(|| resource.unmet_step())
        .or_else(|| resource.complaint())
        .or_else(|| resource.implied_health());
    let lack = match json.at("status") {
        Value::Null => "no status",
        _ => "nothing in its status says whether it works",
    };
    answer.unwrap_or_else(|| Assessment::new(Health::Unknown, lack))
}

/// Whether the controller has yet to see the latest spec.
pub fn lag(json: &Value) -> Option<Assessment> {
    let generation = json.int("metadata.generation")?;
    let conditions = json.items("status.conditions").iter();
    let in_conditions = conditions.filter_map(|condition| condition.int("observedGeneration"));
    let stated = json.int("status.observedGeneration");
    let observed = stated.or_else(|| in_conditions.max())?;
    if observed >= generation {
        return None;
    }
    let writes = json.items("metadata.managedFields").iter();
    let edits = writes.filter(|entry| entry.text("subresource").is_empty());
    let last_edit = edits.filter_map(|entry| entry.time("time")).max();
    let reason =
        format!("generation {generation} is not yet observed (the status is of {observed})");
    Some(Assessment::new(Health::Progressing, reason).since(last_edit))
}

/// What is meant to have no replicas is not Available, and has not failed either.
fn scaled_to_zero(json: &Value) -> Option<Assessment> {
    let is_zero = |path| json.int(path) == Some(0);
    (is_zero("spec.replicas") && is_zero("status.replicas"))
        .then(|| Assessment::new(Health::Healthy, "scaled to zero"))
}

fn summaries<'a>(conditions: &[Condition<'a>]) -> Vec<Condition<'a>> {
    let rank = |condition: &Condition<'_>| {
        let name = condition.name();
        SUMMARIES
            .iter()
            .position(|known| known.eq_ignore_ascii_case(name))
    };
    let ranked = conditions
        .iter()
        .copied()
        .filter(|found| rank(found).is_some());
    ranked.sorted_by_key(rank).collect()
}

struct Resource<'a> {
    status: StatusSigns<'a>,
    summaries: Vec<Condition<'a>>,
    replicas: Option<Assessment>,
}

impl<'a> Resource<'a> {
    /// Many controllers raise `status.observedGeneration` only on success, so a failure of the latest spec stands.
    fn unobserved(&self, json: &Value) -> Option<Assessment> {
        let generation = json.int("metadata.generation");
        let has_failed = self.conditions().any(|found| {
            found.0.int("observedGeneration") == generation && reports_a_failure(found)
        });
        if has_failed { None } else { lag(json) }
    }

    fn stated_failure(&self) -> Option<Assessment> {
        let failure = self.stated(Health::Degraded, condition::states_a_failure);
        if failure.is_some() || self.is_ready() {
            return failure;
        }
        let error = self.status.errors.first()?;
        Some(Assessment::new(Health::Degraded, error))
    }

    fn failed_step(&self) -> Option<Assessment> {
        let failed = self.steps().find(|found| reports_a_failure(*found))?;
        Some(because(Health::Degraded, failed))
    }

    fn unmet_summary(&self) -> Option<Assessment> {
        let unmet = *self.summaries.iter().find(|found| !holds(**found))?;
        if self.busy().is_some() {
            return Some(because(Health::Progressing, unmet));
        }
        Some(because(health_of_unmet(unmet), unmet))
    }

    /// The status says that work is under way.
    fn busy(&self) -> Option<Assessment> {
        let is_done = self.phase(Health::Healthy).is_some() && self.is_ready();
        self.stated(Health::Progressing, |found| {
            let is_running = self.status.is_of_a_task && found.name() == "Running";
            !is_done && (condition::states_work(found) || (is_running && found.is_true()))
        })
    }

    fn unmet_part(&self) -> Option<Assessment> {
        if let Some(replicas) = &self.replicas
            && replicas.health != Health::Healthy
        {
            return Some(replicas.clone());
        }
        let unmet = self.steps().find(|found| {
            found.is_false()
                && is_good(*found)
                && !condition::is_only_informative(*found)
                && !words::says_unused(found.reason())
                && (condition::is_about_working(*found) || words::is_bare_negation(found.reason()))
                && !words::is_first_step(found.name())
        })?;
        Some(because(health_of_unmet(unmet), unmet))
    }

    /// A status that says both that it works and that something failed proves neither.
    fn stated_health(&self) -> Option<Assessment> {
        let (claim, objections) = match self.summaries.first() {
            Some(summary) => (because(Health::Healthy, *summary), &self.status.errors),
            None => (self.phase(Health::Healthy)?, &self.status.complaints),
        };
        let Some(objection) = objections.first() else {
            return Some(claim);
        };
        let reason = format!("{}, but it reports: {objection}", claim.reason);
        Some(Assessment::new(Health::Unknown, reason))
    }

    /// Without a summary or a phase, a step that is not reached decides.
    fn unmet_step(&self) -> Option<Assessment> {
        if self.denies_being_degraded() {
            return None;
        }
        let unmet = self.conditions().find(|found| {
            let is_awaited =
                words::tone_of_type(found.name()).is_none() && words::names_work(found.reason());
            (is_good(*found) || is_awaited) && !holds(*found) && !words::says_unused(found.reason())
        })?;
        if words::is_bare_negation(unmet.reason()) || !unmet.is_false() {
            return Some(because(health_of_unmet(unmet), unmet));
        }
        Some(because(Health::Progressing, unmet))
    }

    fn complaint(&self) -> Option<Assessment> {
        let complaint = self.status.complaints.first()?;
        Some(Assessment::new(Health::Degraded, complaint))
    }

    /// Every lesser sign must agree.
    fn implied_health(&self) -> Option<Assessment> {
        if self.status.has_doubt {
            return None;
        }
        let holding = || self.conditions().filter(|found| holds(*found));
        let is_first_step = |found: &Condition<'_>| words::is_first_step(found.name());
        let achieved = holding().find(|found| is_good(*found) && !is_first_step(found));
        let achieved = achieved.map(|found| because(Health::Healthy, found));
        achieved.or_else(|| self.replicas.clone()).or_else(|| {
            let first = holding().find(is_first_step)?.name();
            let reason = format!("it is {first}, but no condition says that it is ready");
            Some(Assessment::new(Health::Progressing, reason))
        })
    }

    /// The resource's own conditions, then its parts'; or none if it denies being degraded.
    fn steps(&self) -> impl Iterator<Item = Condition<'a>> {
        let counts = !self.denies_being_degraded();
        let of_parts = self.status.conditions_of_parts.iter().copied();
        self.conditions().chain(of_parts).filter(move |_| counts)
    }

    fn conditions(&self) -> impl Iterator<Item = Condition<'a>> {
        self.status.conditions.iter().copied()
    }

    /// The first condition that passes `test`, or else a phase of this health.
    fn stated(&self, health: Health, test: impl Fn(Condition<'a>) -> bool) -> Option<Assessment> {
        match self.conditions().find(|condition| test(*condition)) {
            Some(found) => Some(because(health, found)),
            None => self.phase(health),
        }
    }

    fn phase(&self, health: Health) -> Option<Assessment> {
        let mut phases = self.status.phases.iter();
        phases.find(|phase| phase.health == health).cloned()
    }

    fn is_ready(&self) -> bool {
        self.summaries.first().copied().is_some_and(holds)
    }

    /// A controller that keeps a Degraded condition, as OpenShift's do, has weighed its other conditions itself.
    fn denies_being_degraded(&self) -> bool {
        self.conditions().any(condition::denies_degradation)
    }
}

fn because(health: Health, condition: Condition<'_>) -> Assessment {
    let name = condition.name();
    match (health, condition.status()) {
        (Health::Healthy, "") => Assessment::new(health, name),
        (Health::Healthy, status) => Assessment::new(health, format!("{name}={status}")),
        _ => Assessment::new(health, condition.to_string()).since(condition.since()),
    }
}
