//! What is said of a finding, topic by topic. The screens, the reports and the chat summary choose among the topics
//! and draw them, but word none of it.

use crate::diagnose::advice::Fix;
use crate::{
    diagnose::{
        Checklist, Command, Confidence, Diagnosis, Finding,
        advice::{Action, Done, command::Needs},
        conclusions::{
            checklist::Tick,
            status::{Status, Tone, groups},
        },
    },
    model::Time,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Impact,
    /// The repair that the evidence chooses: its title, and then its steps.
    Fix,
    /// What is left to do after it.
    Later,
    /// The read that would choose a fix, or a better one.
    Check,
    Caution,
    Runbook,
    HowSure,
    /// The repairs that the evidence does not choose.
    Options,
    /// The same, with the last resorts folded, and all of them where there is a fix.
    FoldedOptions,
    FixedIf,
    /// The other commands that only read.
    LookAt,
    Escalate,
    Means,
    Docs,
}

/// A sentence, a command, or both.
#[derive(Clone, Default)]
pub struct Statement<'a> {
    /// The number and the state of a fix's step.
    pub step: Option<(usize, Tone)>,
    /// Of an option, with the number of any step of it but the first.
    pub letter: Option<String>,
    /// What stands out before the text: the title of a fix, or what the engineer sees if an option holds.
    pub when: String,
    pub text: String,
    pub command: Option<&'a str>,
    /// What the command shows, or what shows the step done.
    pub why: String,
    /// Set if it changes something.
    pub mark: Option<Mark>,
    /// A screen gives it one line, without its command.
    pub is_folded: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Changes,
    Irreversible,
}

impl Mark {
    /// Only a command is said to change something: a sentence that tells one to act does so by itself.
    fn of(has_a_command: bool, mutates: bool, is_irreversible: bool) -> Option<Self> {
        match is_irreversible {
            true => Some(Self::Irreversible),
            false => (mutates && has_a_command).then_some(Self::Changes),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Changes => "changes the cluster",
            Self::Irreversible => "cannot be undone",
        }
    }
}

impl Topic {
    /// What stands beside a cause, wherever one is shown.
    pub const ANSWERS: [Self; 5] = [
        Self::Impact,
        Self::Fix,
        Self::Check,
        Self::Caution,
        Self::Runbook,
    ];

    /// At most eight columns.
    pub fn label(self) -> &'static str {
        match self {
            Self::Impact => "Impact",
            Self::Fix => "Fix",
            Self::Later => "Later",
            Self::Check => "Check",
            Self::Caution => "Caution",
            Self::Runbook => "Runbook",
            Self::HowSure => "How sure",
            Self::Options | Self::FoldedOptions => "Options",
            Self::FixedIf => "Fixed if",
            Self::LookAt => "Look at",
            Self::Escalate => "Escalate",
            Self::Means => "Means",
            Self::Docs => "Docs",
        }
    }

    /// The most important first. `finding` is one of the diagnosis's.
    pub fn of<'a>(self, diagnosis: &'a Diagnosis, finding: &'a Finding) -> Vec<Statement<'a>> {
        let advice = &finding.advice;
        let checklist = diagnosis.checklist_of(finding);
        let has_steps_left = checklist.is_some_and(|checklist| !checklist.is_through());
        // A master that has not been read may well show a better fix.
        let has_a_check = !has_steps_left || finding.needs_a_machine;
        let is_the_root = diagnosis
            .root()
            .is_some_and(|root| std::ptr::eq(root, finding));
        match self {
            Self::Impact if is_the_root => sentences(&diagnosis.impact),
            Self::Impact => sentences(&finding.impact),
            Self::Fix => checklist.map(fix).unwrap_or_default(),
            Self::Later => checklist.map_or_else(Vec::new, |checklist| afterwards(checklist, true)),
            Self::FixedIf if has_steps_left => Vec::new(),
            Self::Check if !has_a_check => Vec::new(),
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
            Self::Options | Self::FoldedOptions
                if advice.procedure.is_empty() && checklist.is_none() =>
            {
                sentences([advice.recovery])
            }
            Self::Options => options(finding, checklist, false),
            Self::FoldedOptions => options(finding, checklist, true),
            Self::FixedIf => sentences(&advice.fixed_when),
            Self::LookAt => {
                let others = finding.next.iter().skip(usize::from(has_a_check));
                others.map(Statement::from).collect()
            }
            Self::Escalate => {
                let escalations = advice.escalation.iter().map(|escalation| Statement {
                    text: escalation.when.clone(),
                    command: escalation
                        .collect
                        .as_ref()
                        .map(|collect| collect.command.as_str()),
                    mark: escalation.mark().map(|_| Mark::Changes),
                    ..Statement::default()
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
        let speaks_for_itself =
            matches!(command.needs, Needs::Log(_)) || command.command.ends_with(" -o yaml");
        Self {
            command: Some(&command.command),
            why: if speaks_for_itself { "" } else { command.why }.to_owned(),
            ..Self::default()
        }
    }
}

/// The title, and then each step.
pub fn fix(checklist: &Checklist) -> Vec<Statement<'_>> {
    let (fix, next) = (&checklist.fix, checklist.next());
    let tried = if fix.is_tried {
        "tried on a real cluster"
    } else {
        "untried"
    };
    let standing = match checklist.moved {
        Some(moved) if checklist.is_overdue => {
            format!("no progress since {}; ", time_of_day(moved))
        }
        _ if checklist.is_through() && checklist.fixed.is_none() => {
            "all done, but the incident is not over yet; ".to_owned()
        }
        _ if next >= fix.steps.len() || fix.steps.len() == 1 => String::new(),
        Some(_) => format!("step {} of {}; ", next + 1, fix.steps.len()),
        None => format!("{} steps; ", fix.steps.len()),
    };
    // It goes on mattering for as long as a step that cannot be undone is to come.
    let is_risky = fix.steps.iter().skip(next).any(|step| step.is_irreversible);
    let condition = fix
        .only_if
        .as_deref()
        .filter(|_| checklist.started.is_none() || is_risky);
    let title = Statement {
        when: fix.title.clone(),
        text: condition
            .map(|condition| format!("if {}", uncapitalised(condition)))
            .unwrap_or_default(),
        why: format!("({standing}{tried})"),
        ..Statement::default()
    };
    let steps = fix.steps.iter().enumerate().map(|(at, step)| {
        let (tone, why) = match checklist.progress(at) {
            Tick::Done => (Tone::Good, format!("Seen: {}.", step.done)),
            Tick::Passed => (Tone::Good, String::new()),
            Tick::Unknown => (
                Tone::Unknown,
                format!("Cannot see now whether {}.", step.done),
            ),
            Tick::Next if checklist.is_overdue => (Tone::Warning, done_when(&step.done)),
            Tick::Next => (Tone::Note, done_when(&step.done)),
            Tick::Waiting => (Tone::Quiet, done_when(&step.done)),
        };
        let is_open = tone != Tone::Good;
        let mark = Mark::of(step.command.is_some(), step.mutates, step.is_irreversible);
        Statement {
            step: Some((at + 1, tone)),
            when: if is_open && checklist.copied == Some(at) {
                "Copied:"
            } else {
                ""
            }
            .to_owned(),
            text: step.action.clone(),
            command: step.command.as_deref().filter(|_| is_open),
            why,
            mark: mark.filter(|_| is_open),
            is_folded: !is_open || at < next,
            ..Statement::default()
        }
    });
    let mut statements: Vec<_> = std::iter::once(title).chain(steps).collect();
    // A lone step needs no title that only repeats it.
    if let [title, only] = &mut statements[..]
        && only.text.starts_with(&fix.title)
        && title.text.is_empty()
    {
        (only.step, only.why) = (None, std::mem::take(&mut title.why));
        statements.remove(0);
    }
    statements
}

/// A fix that nobody follows step by step.
pub fn offered(fix: &Fix) -> Vec<Statement<'_>> {
    let steps = fix.steps.iter().enumerate().map(|(at, step)| Statement {
        step: (fix.steps.len() > 1).then_some((at + 1, Tone::Quiet)),
        text: step.action.clone(),
        command: step.command.as_deref(),
        mark: Mark::of(step.command.is_some(), step.mutates, step.is_irreversible),
        ..Statement::default()
    });
    let condition = fix
        .only_if
        .as_deref()
        .map(|condition| format!("if {}", uncapitalised(condition)));
    let title = Statement {
        when: fix.title.clone(),
        text: condition.unwrap_or_default(),
        ..Statement::default()
    };
    (fix.steps.len() > 1)
        .then_some(title)
        .into_iter()
        .chain(steps)
        .collect()
}

fn uncapitalised(sentence: &str) -> String {
    let mut letters = sentence.chars();
    let first = letters.next().map(|first| first.to_ascii_lowercase());
    first.into_iter().chain(letters).collect()
}

fn done_when(sign: &Done) -> String {
    match sign {
        Done::Unseen => String::new(),
        sign => format!("Done when {sign}."),
    }
}

fn time_of_day(time: Time) -> impl std::fmt::Display {
    time.format("%H:%M:%SZ")
}

/// What is left to do after the cure. Run too soon, a command such as the undoing of a bypass brings the fault back.
pub fn afterwards(checklist: &Checklist, with_commands: bool) -> Vec<Statement<'_>> {
    let statements = checklist.fix.later.iter().map(|step| {
        let command = step.command.as_deref().filter(|_| with_commands);
        Statement {
            text: step.action.clone(),
            command,
            mark: Mark::of(command.is_some(), step.mutates, step.is_irreversible),
            ..Statement::default()
        }
    });
    statements.collect()
}

/// That it has worked, and on what evidence; and each bypass that is still in force.
pub fn outcome(checklist: &Checklist) -> Vec<Status> {
    let steps = checklist.fix.steps.iter().enumerate();
    let mut seen = steps
        .filter(|(at, step)| checklist.progress(*at) == Tick::Done && step.done != Done::Cleared);
    let last = seen
        .next_back()
        .map(|(_, step)| format!("{}, and ", step.done));
    let fixed = checklist.fixed.map(|at| {
        let (at, last) = (time_of_day(at), last.unwrap_or_default());
        Tone::Good.saying(format!(
            "Fixed at {at}: {last}the cause and its symptoms are gone."
        ))
    });
    let bypasses = checklist.bypasses().map(|(_, until)| {
        Tone::Warning.saying(format!(
            "A temporary bypass is still in force. It is undone when {until}."
        ))
    });
    fixed.into_iter().chain(bypasses).collect()
}

/// Lettered branches, with the last resort last.
fn options<'a>(
    finding: &'a Finding,
    fix: Option<&Checklist>,
    may_fold: bool,
) -> Vec<Statement<'a>> {
    let is_of_the_fix = |action: &Action| {
        let mut steps = fix
            .iter()
            .flat_map(|checklist| checklist.fix.steps.iter().chain(&checklist.fix.later));
        steps.any(|step| {
            step.action == action.action
                || (step.command.is_some() && step.command == action.command)
        })
    };
    let mut branches: Vec<_> = finding
        .advice
        .procedure
        .chunk_by(|_, next| next.is_sequel)
        .collect();
    let is_a_last_resort = |branch: &[Action]| branch.iter().any(|action| action.is_irreversible);
    branches.retain(|branch| !branch.iter().all(is_of_the_fix));

    branches.sort_by_key(|branch| is_a_last_resort(branch));

    let mut statements = Vec::new();
    for (letter, branch) in ('a'..).zip(branches) {
        let is_folded = may_fold && (fix.is_some() || is_a_last_resort(branch));
        for (at, action) in branch
            .iter()
            .enumerate()
            .take(if is_folded { 1 } else { usize::MAX })
        {
            let mark = Mark::of(
                action.command.is_some(),
                action.mark().is_some(),
                action.is_irreversible,
            );
            statements.push(Statement {
                letter: Some(if at == 0 {
                    format!("{letter}) ")
                } else {
                    format!("{letter}{} ", at + 1)
                }),
                when: if at == 0 {
                    format!("{}:", action.when)
                } else {
                    String::new()
                },
                text: action.action.clone(),
                command: action.command.as_deref().filter(|_| !is_folded),
                mark: mark.filter(|_| !is_folded),
                is_folded,
                ..Statement::default()
            });
        }
    }
    statements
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
