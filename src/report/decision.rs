//! What is said of a finding, topic by topic. The screens, the reports and the chat summary choose among the topics
//! and draw them, but word none of it.

use crate::{
    diagnose::{
        Checklist, Command, Confidence, Diagnosis, Finding,
        advice::{Action, Done, Fix, FixStep, command::Needs},
        conclusions::{
            checklist::Tick,
            status::{Status, Tone, groups},
        },
    },
    model::text::time_of_day,
};

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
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
    #[strum(to_string = "How sure")]
    HowSure,
    /// The repairs that the evidence does not choose.
    Options,
    /// The same, with the last resorts folded, and all of them where there is a fix.
    #[strum(to_string = "Options")]
    FoldedOptions,
    #[strum(to_string = "Fixed if")]
    FixedIf,
    /// The other commands that only read.
    #[strum(to_string = "Look at")]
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
        self.into()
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

impl<'a> From<&'a FixStep> for Statement<'a> {
    fn from(step: &'a FixStep) -> Self {
        Self {
            text: step.action.clone(),
            command: step.command.as_deref(),
            mark: Mark::of(step.command.is_some(), step.mutates, step.is_irreversible),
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
    let mut title = title(fix);
    title.why = format!("({standing}{tried})");
    // The condition goes on mattering for as long as a step that cannot be undone is to come.
    let is_risky = fix.steps.iter().skip(next).any(|step| step.is_irreversible);
    if checklist.started.is_some() && !is_risky {
        title.text.clear();
    }
    let mut statements = vec![title];
    for (at, step) in fix.steps.iter().enumerate() {
        let done = &step.done;
        let (tone, why) = match checklist.progress(at) {
            Tick::Done => (Tone::Good, format!("Seen: {done}.")),
            Tick::Passed => (Tone::Good, String::new()),
            Tick::Unknown => (Tone::Unknown, format!("Cannot see now whether {done}.")),
            Tick::Next if checklist.is_overdue => (Tone::Warning, done_when(done)),
            Tick::Next => (Tone::Note, done_when(done)),
            Tick::Waiting => (Tone::Quiet, done_when(done)),
        };
        let mut statement = Statement {
            step: Some((at + 1, tone)),
            why,
            is_folded: tone == Tone::Good || at < next,
            ..step.into()
        };
        if tone == Tone::Good {
            (statement.command, statement.mark) = (None, None);
        } else if checklist.copied == Some(at) {
            statement.when = "Copied:".to_owned();
        }
        statements.push(statement);
    }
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
    if let [] | [_] = fix.steps[..] {
        return fix.steps.iter().map(Statement::from).collect();
    }
    let steps = (1..).zip(&fix.steps).map(|(number, step)| Statement {
        step: Some((number, Tone::Quiet)),
        ..step.into()
    });
    std::iter::once(title(fix)).chain(steps).collect()
}

/// With what the engineer must judge first.
fn title(fix: &Fix) -> Statement<'_> {
    let mut condition = fix.only_if.clone().unwrap_or_default();
    if let Some(initial) = condition.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    let text = fix.only_if.as_ref().map(|_| format!("if {condition}"));
    Statement {
        when: fix.title.clone(),
        text: text.unwrap_or_default(),
        ..Statement::default()
    }
}

fn done_when(sign: &Done) -> String {
    match sign {
        Done::Unseen => String::new(),
        sign => format!("Done when {sign}."),
    }
}

/// What is left to do after the cure. Run too soon, a command such as the undoing of a bypass brings the fault back.
pub fn afterwards(checklist: &Checklist, with_commands: bool) -> Vec<Statement<'_>> {
    let mut statements = Vec::from_iter(checklist.fix.later.iter().map(Statement::from));
    for statement in statements.iter_mut().filter(|_| !with_commands) {
        statement.command = None;
        statement.mark.take_if(|mark| *mark == Mark::Changes);
    }
    statements
}

/// That it has worked, and on what evidence; and each bypass that is still in force.
pub fn outcome(checklist: &Checklist) -> Vec<Status> {
    let mut outcome = Vec::new();
    if let Some(at) = checklist.fixed.map(time_of_day) {
        let mut steps = checklist.fix.steps.iter().enumerate();
        let last = steps.rfind(|(at, step)| {
            checklist.progress(*at) == Tick::Done && step.done != Done::Cleared
        });
        let sign = last.map_or(String::new(), |(_, step)| format!("{}, and ", step.done));
        let text = format!("Fixed at {at}: {sign}the cause and its symptoms are gone.");
        outcome.push(Tone::Good.saying(text));
    }
    for (_, until) in checklist.bypasses() {
        let text = format!("A temporary bypass is still in force. It is undone when {until}.");
        outcome.push(Tone::Warning.saying(text));
    }
    outcome
}

/// Lettered branches, with the last resort last.
fn options<'a>(
    finding: &'a Finding,
    fix: Option<&Checklist>,
    may_fold: bool,
) -> Vec<Statement<'a>> {
    let is_of_the_fix = |action: &Action| {
        let is_it = |step: &FixStep| {
            step.action == action.action
                || (step.command.is_some() && step.command == action.command)
        };
        fix.is_some_and(|checklist| {
            checklist
                .fix
                .steps
                .iter()
                .chain(&checklist.fix.later)
                .any(is_it)
        })
    };
    let procedure = &finding.advice.procedure;
    let mut branches: Vec<_> = procedure.chunk_by(|_, next| next.is_sequel).collect();
    let is_a_last_resort = |branch: &[Action]| branch.iter().any(|action| action.is_irreversible);
    branches.retain(|branch| !branch.iter().all(is_of_the_fix));
    branches.sort_by_key(|branch| is_a_last_resort(branch));
    let mut statements = Vec::new();
    for (letter, branch) in ('a'..).zip(branches) {
        let is_folded = may_fold && (fix.is_some() || is_a_last_resort(branch));
        let shown = if is_folded { &branch[..1] } else { branch };
        for (number, action) in (1..).zip(shown) {
            let command = action.command.as_deref();
            let mark = Mark::of(command.is_some(), action.mutates, action.is_irreversible);
            let (letter, when) = match number {
                1 => (format!("{letter}) "), format!("{}:", action.when)),
                _ => (format!("{letter}{number} "), String::new()),
            };
            statements.push(Statement {
                letter: Some(letter),
                when,
                text: action.action.clone(),
                command: command.filter(|_| !is_folded),
                mark: mark.filter(|_| !is_folded),
                is_folded,
                ..Statement::default()
            });
        }
    }
    statements
}

fn sentences<'a>(texts: impl IntoIterator<Item = impl ToString>) -> Vec<Statement<'a>> {
    let sentences = texts.into_iter().map(|text| Statement {
        text: text.to_string(),
        ..Statement::default()
    });
    sentences.collect()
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
