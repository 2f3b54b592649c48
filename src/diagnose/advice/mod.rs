//! What to do about a finding: in this incident, on this machine and on this distribution.

mod case;
pub mod command;
mod fix;
mod host;
mod plan;
mod reach;
mod roster;
mod setup;
mod shell;
mod site;
#[cfg(test)]
mod tests;

use self::command::Command;
pub use self::{
    case::{Case, Fact},
    fix::{Done, Fix, FixStep, operand_named},
    plan::plans,
    reach::ApiAccess,
    shell::Shell,
    site::restores_quorum,
};
use super::catalogue::Decision;

#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// The repair in a sentence or two.
    pub recovery: &'static str,
    /// The one repair that the evidence chooses. Only a root has it.
    pub fix: Option<Fix>,
    /// Every branch, the fix's among them, the least drastic first.
    pub procedure: Vec<Action>,
    /// Only what tempts in this incident.
    pub avoid: Vec<String>,
    /// How to know that the repair worked.
    pub fixed_when: Option<String>,
    pub escalation: Option<Escalation>,
    /// Where this distribution documents the procedure.
    pub link: &'static str,
    pub case: Case,
}

impl Advice {
    /// Takes what it lacks from the advice of a second finding of the same fault.
    pub(super) fn absorb(&mut self, other: Self) {
        self.case.program = self.case.program.or(other.case.program);
        for (name, fact) in other.case.facts {
            self.case.add(name, fact);
        }
        self.fixed_when = self.fixed_when.take().or(other.fixed_when);
        if self.avoid.is_empty() {
            self.avoid = other.avoid;
        }
    }
}

const CHANGES_THE_CLUSTER: &str = "changes the cluster";

/// One decision of a procedure.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// What the engineer sees, or which action this one follows.
    pub when: String,
    /// Whether it goes on from the action before it.
    pub is_sequel: bool,
    pub action: String,
    pub command: Option<String>,
    /// Whether it changes the cluster or a machine. It is only ever shown, never run.
    pub mutates: bool,
    /// Whether it discards data or removes a member.
    pub is_irreversible: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Escalation {
    pub when: String,
    /// Gathers what support will ask for.
    pub collect: Option<Command>,
    /// Whether collecting starts a pod or a container, as OpenShift's tools do.
    pub mutates: bool,
}

impl Escalation {
    pub fn mark(&self) -> Option<&'static str> {
        (self.mutates && self.collect.is_some()).then_some(CHANGES_THE_CLUSTER)
    }
}

impl Action {
    /// The `when` of a step that follows the one before it.
    const SEQUEL: &'static str = "You have done that";
    /// The `when` of what is left to do after the cure.
    pub const AFTERWARDS: &'static str = "Afterwards";

    /// What every output says beside it.
    pub fn mark(&self) -> Option<&'static str> {
        self.mutates.then_some(CHANGES_THE_CLUSTER)
    }

    /// The steps of one branch, which holds `when`.
    pub fn branch(when: &str, steps: &[FixStep]) -> Vec<Self> {
        let action = |(at, step): (usize, &FixStep)| {
            let goes_on = at > 0 || when == Decision::THEN;
            Self {
                when: if goes_on { Self::SEQUEL } else { when }.to_owned(),
                is_sequel: goes_on || when == Self::AFTERWARDS,
                action: step.action.clone(),
                command: step.command.clone(),
                mutates: step.mutates,
                is_irreversible: step.is_irreversible,
            }
        };
        steps.iter().enumerate().map(action).collect()
    }
}
