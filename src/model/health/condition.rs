//! What one condition says, judged by its type, status, reason and message.

use super::{Health, words};
use crate::model::{Json, condition::Condition, text::ends_with_any};

/// When one of these is false, something was tried and refused. Other good conditions also start out false.
const VERDICTS: &[&str] = &["Accepted", "Admitted", "Valid", "Synced", "Succeeded"];
/// How the conditions end that say whether something works, rather than whether a step was reached.
const WORKING_ENDINGS: &[&str] = &[
    "Ready",
    "Available",
    "Healthy",
    "Synced",
    "Valid",
    "ResolvedRefs",
];
/// As in `UpdatingVersion`. Other verbs in front may name a good state: `AcceptingConnections`.
const WORK_BEGINNINGS: &[&str] = &["Updating", "Upgrading", "Replacing"];

/// Some controllers list a condition only while it holds, and give it no status.
pub fn holds(condition: Condition<'_>) -> bool {
    condition.is_true() || condition.status().is_empty()
}

/// Whether it is good for this condition to hold.
pub fn is_good(condition: Condition<'_>) -> bool {
    words::tone_of_type(condition.name()) == Some(Health::Healthy)
}

pub fn is_about_working(condition: Condition<'_>) -> bool {
    ends_with_any(condition.name(), WORKING_ENDINGS)
}

/// Knative and Cluster API give the severity Info to what does not bear on the whole.
pub fn is_only_informative(condition: Condition<'_>) -> bool {
    condition.0.text("severity") == "Info"
}

/// Such as `Degraded=False`.
pub fn denies_degradation(condition: Condition<'_>) -> bool {
    condition.is_false() && ends_with_any(condition.name(), &["Degraded", "Failing"])
}

pub fn states_a_pause(condition: Condition<'_>) -> bool {
    let (name, reason) = (condition.name(), condition.reason());
    if condition.is_true() {
        // `ProvisionStopped` and its like say that the controller gave up.
        let endings = ["Paused", "Suspended", "Hibernated", "Hibernating"];
        return name == "Stopped" || ends_with_any(name, &endings);
    }
    // A condition that is about pausing keeps its reason when it turns false.
    ends_with_any(reason, &["Paused", "Suspended"])
        && !reason.contains("Not")
        && words::tone(name) != Some(Health::Suspended)
}

/// A bad condition that holds, such as `Stalled=True`.
pub fn states_a_failure(condition: Condition<'_>) -> bool {
    // `NotReady=True (Creating)` is a beginning, not a failure.
    let is_beginning = || {
        words::is_bare_negation(condition.name())
            && words::tone(condition.reason()) == Some(Health::Progressing)
    };
    holds(condition)
        && words::tone_of_type(condition.name()) == Some(Health::Degraded)
        && !is_beginning()
}

/// Any other condition that tells of a failure, such as `Progressing=False (ProgressDeadlineExceeded)`.
pub fn reports_a_failure(condition: Condition<'_>) -> bool {
    // Some controllers leave the old reason in place when the resource recovers.
    if condition.is_true() && matches!(condition.name(), "Ready" | "Available") {
        return false;
    }
    if words::tone_of_type(condition.name()) == Some(Health::Degraded) {
        return states_a_failure(condition);
    }
    // Some write `Available=Degraded`.
    if words::names_a_failure(condition.reason()) || words::names_a_failure(condition.status()) {
        return true;
    }
    // Prose counts only where it explains why a good condition does not hold, and the reason does not.
    let reason = condition.reason();
    let is_vague =
        reason == "Unknown" || words::tone(reason).is_none() || words::is_bare_negation(reason);
    is_good(condition)
        && !holds(condition)
        && is_vague
        && !is_only_informative(condition)
        && !words::says_unused(reason)
        && words::names_a_failure(condition.message())
}

/// Such as `Reconciling=True`.
pub fn states_work(condition: Condition<'_>) -> bool {
    let (name, reason) = (condition.name(), condition.reason());
    // Deployments and their imitators stay `Progressing=True`: `ReplicaSetUpdated` during a rollout, and
    // `NewReplicaSetAvailable` after it.
    let is_done = || {
        reason.contains("Available")
            || (words::tone(reason) == Some(Health::Healthy) && !reason.ends_with("Updated"))
    };
    let is_work = words::is_activity(&words::last(name))
        || WORK_BEGINNINGS.iter().any(|verb| name.starts_with(verb));
    holds(condition) && is_work && !is_done()
}

/// Whether a good condition that does not hold is a failure, or only not reached yet.
pub fn health_of_unmet(condition: Condition<'_>) -> Health {
    let (reason, message) = (condition.reason(), condition.message());
    let is_on_its_way = if condition.is_false() {
        let stated = words::tone(reason).filter(|_| !words::is_bare_negation(reason));
        let is_unexplained = reason.is_empty() && message.is_empty();
        is_only_informative(condition)
            || stated.or_else(|| words::tone(message)) == Some(Health::Progressing)
            || (is_unexplained && !VERDICTS.contains(&condition.name()))
    } else {
        // As for a Node, Unknown is also what is written once an agent has stopped reporting.
        words::split(message).iter().all(|word| word != "stopped")
    };
    if is_on_its_way {
        Health::Progressing
    } else {
        Health::Degraded
    }
}
