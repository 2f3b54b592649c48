//! What to do about a finding: in this incident, on this machine and on this distribution.

pub mod command;
pub mod etcd;
mod fix;
mod host;
mod machine;
mod reach;
mod runbook;
mod setup;
#[cfg(test)]
mod tests;
mod tools;
pub mod vendor;

use self::command::{Command, Needs};
pub(super) use self::reach::{make_usable, usable};
pub use self::{
    fix::{Done, Fix, FixStep},
    reach::ApiAccess,
};

#[derive(Clone, Debug, Default)]
pub struct Advice {
    /// The repair in a sentence or two.
    pub recovery: &'static str,
    /// The one repair that the evidence chooses. Only a root has it.
    pub fix: Option<Fix>,
    /// What to do for each thing that `Finding::next` may show, the least drastic first.
    pub procedure: Vec<Action>,
    /// Only what tempts in this incident.
    pub avoid: Vec<String>,
    /// How to know that the repair worked.
    pub fixed_when: Option<String>,
    pub escalation: Option<Escalation>,
    /// Where this distribution documents the procedure.
    pub link: &'static str,
}

const CHANGES_THE_CLUSTER: &str = "changes the cluster";

/// One decision of a procedure.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// What the engineer sees, or which action this one follows.
    pub when: String,
    pub action: String,
    pub command: Option<String>,
    /// Whether it changes the cluster or a machine. It is only ever shown, never run.
    pub mutates: bool,
    /// Whether it discards data or removes a member.
    pub is_irreversible: bool,
    pub(super) needs: Needs,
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
    /// An action that only reads.
    pub fn look(
        when: impl Into<String>,
        action: impl Into<String>,
        command: impl Into<Option<Command>>,
    ) -> Self {
        let command = command.into();
        Self {
            when: when.into(),
            action: action.into(),
            needs: command
                .as_ref()
                .map_or(Needs::Nothing, |command| command.needs.clone()),
            command: command.map(|command| command.command),
            mutates: false,
            is_irreversible: false,
        }
    }

    /// An action that changes the cluster or a machine.
    pub fn change(
        when: impl Into<String>,
        action: impl Into<String>,
        command: impl Into<Option<Command>>,
    ) -> Self {
        Self {
            mutates: true,
            ..Self::look(when, action, command)
        }
    }

    pub fn irreversible(self) -> Self {
        Self {
            mutates: true,
            is_irreversible: true,
            ..self
        }
    }

    /// What every output says beside it.
    pub fn mark(&self) -> Option<&'static str> {
        if self.is_irreversible {
            Some("cannot be undone")
        } else {
            self.mutates.then_some(CHANGES_THE_CLUSTER)
        }
    }

    /// A change for which there is no one command.
    pub fn manual(when: impl Into<String>, action: impl Into<String>) -> Self {
        Self::change(when, action, None)
    }
}
