//! What is said of a finding, topic by topic. The screens, the reports and the chat summary choose among the topics
//! and draw them, but word none of it.

use crate::diagnose::{Command, Confidence, Diagnosis, Finding, conclusions::status::groups};

#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Impact,
    /// The first command. It only reads.
    Check,
    Caution,
    Runbook,
    HowSure,
    Repair,
    FixedIf,
    /// The commands after the first.
    LookAt,
    Escalate,
    Means,
    Docs,
}

/// A sentence, a command, or both.
#[derive(Default)]
pub struct Statement<'a> {
    /// What the engineer sees, if it holds only then.
    pub when: Option<&'a str>,
    pub text: String,
    pub command: Option<&'a str>,
    /// What the command shows.
    pub why: &'static str,
    /// Set if it changes something.
    pub mark: Option<&'static str>,
}

impl Topic {
    /// What stands beside a cause, wherever one is shown.
    pub const ANSWERS: [Self; 4] = [Self::Impact, Self::Check, Self::Caution, Self::Runbook];

    /// At most eight columns.
    pub fn label(self) -> &'static str {
        match self {
            Self::Impact => "Impact",
            Self::Check => "Check",
            Self::Caution => "Caution",
            Self::Runbook => "Runbook",
            Self::HowSure => "How sure",
            Self::Repair => "Repair",
            Self::FixedIf => "Fixed if",
            Self::LookAt => "Look at",
            Self::Escalate => "Escalate",
            Self::Means => "Means",
            Self::Docs => "Docs",
        }
    }

    /// The most important first. `finding` is one of the diagnosis's.
    pub fn of<'a>(self, diagnosis: &Diagnosis, finding: &'a Finding) -> Vec<Statement<'a>> {
        let advice = &finding.advice;
        let is_the_root = diagnosis
            .root()
            .is_some_and(|root| std::ptr::eq(root, finding));
        match self {
            Self::Impact if is_the_root => sentences(&diagnosis.impact),
            Self::Impact => sentences(&finding.impact),
            Self::Check => {
                let mut first = finding.next.first().map(Statement::from);
                if let (Some(first), Some(_)) = (&mut first, finding.caused_by) {
                    first.text = "Repair its cause first. To look at this one:".to_owned();
                }
                Vec::from_iter(first)
            }
            Self::Caution => sentences(&advice.avoid),
            Self::Runbook => sentences(&finding.runbook),
            Self::HowSure => {
                let explained = |sure: Confidence| format!("{}: {}", sure.word(), sure.meaning());
                sentences(finding.confidence.map(explained))
            }
            Self::Repair if advice.procedure.is_empty() => sentences([advice.recovery]),
            Self::Repair => {
                let actions = advice.procedure.iter().map(|action| Statement {
                    when: Some(&action.when),
                    text: action.action.clone(),
                    command: action.command.as_deref(),
                    why: "",
                    mark: action.mark(),
                });
                actions.collect()
            }
            Self::FixedIf => sentences(&advice.fixed_when),
            Self::LookAt => finding.next.iter().skip(1).map(Statement::from).collect(),
            Self::Escalate => {
                let escalations = advice.escalation.iter().map(|escalation| Statement {
                    text: escalation.when.clone(),
                    mark: escalation.mark(),
                    ..escalation
                        .collect
                        .as_ref()
                        .map(Statement::from)
                        .unwrap_or_default()
                });
                escalations.collect()
            }
            Self::Means => sentences([finding.rule.meaning]),
            Self::Docs => sentences([advice.link]),
        }
    }
}

impl<'a> From<&'a Command> for Statement<'a> {
    fn from(command: &'a Command) -> Self {
        Self {
            command: Some(&command.command),
            why: command.why,
            ..Self::default()
        }
    }
}

fn sentences<'a>(texts: impl IntoIterator<Item = impl ToString>) -> Vec<Statement<'a>> {
    let sentence = |text| Statement {
        text,
        ..Statement::default()
    };
    texts
        .into_iter()
        .map(|text| sentence(text.to_string()))
        .collect()
}

/// The label of the finding's own summary.
pub fn standing(finding: &Finding) -> &'static str {
    if finding.caused_by.is_some() {
        "Symptom"
    } else if finding.is_pending() {
        "Checking"
    } else if groups::finding(finding).tone.is_fault() {
        "Cause"
    } else {
        "Note"
    }
}

/// How sure a cause is, to stand beside it.
pub fn sureness(finding: &Finding) -> Option<&'static str> {
    let is_a_cause = groups::finding(finding).tone.is_fault();
    Some(match finding.confidence.filter(|_| is_a_cause)? {
        Confidence::Certain => "certain cause",
        Confidence::Likely => "likely cause",
        Confidence::Possible => "possible cause, not confirmed",
    })
}
