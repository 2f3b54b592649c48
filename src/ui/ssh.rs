//! Asks before any master is read over ssh, and says how that went.

use super::widgets::{Line, Tone, marked, plain, strong, wrap};
use crate::model::machine::Destination;

const QUESTION: &str = "Log in with your ssh and sudo, and read these masters? It changes nothing.";
const WAY_OUT: &str = "ssh cannot prompt here, so it needs a key and a known host. m tries again.";

#[derive(Default)]
pub struct Ssh {
    state: State,
    /// The destinations, with spaces between them. They are kept after a failure, to be corrected.
    pub typed: String,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Asking,
    Reading,
    Failed(String),
}

impl Ssh {
    pub fn ask(&mut self, unread: &[Destination]) {
        match self.state {
            State::Reading => return,
            State::Failed(_) => {}
            _ => {
                self.typed = unread
                    .iter()
                    .map(|destination| format!("{destination} "))
                    .collect()
            }
        }
        self.state = State::Asking;
    }

    pub fn is_asking(&self) -> bool {
        matches!(self.state, State::Asking)
    }

    /// Returns the destinations once the engineer has said yes to them.
    pub fn answer(&mut self, is_yes: bool) -> Option<Vec<Destination>> {
        let mut words: Vec<_> = self.typed.split_whitespace().collect();
        // Asked a question, people type their answer.
        words.pop_if(|last| ["y", "yes"].contains(last));
        // A last word such as `root@` names the user of them all.
        let user = words.pop_if(|last| last.ends_with('@'));
        let destinations = words.into_iter().map(|word| match user {
            Some(user) => format!("{user}{}", word.rsplit('@').next().unwrap_or(word)).parse(),
            None => word.parse(),
        });
        let parsed: Result<Vec<_>, _> = destinations.collect();
        self.state = match &parsed {
            _ if !is_yes => State::Idle,
            Ok(all) if all.is_empty() => State::Asking,
            Ok(_) => State::Reading,
            Err(problem) => State::Failed(format!("That is no destination: {problem}")),
        };
        parsed.ok().filter(|all| is_yes && !all.is_empty())
    }

    pub fn finish(&mut self, problems: &[String]) {
        self.state = match problems {
            [] => State::Idle,
            [only] => State::Failed(only.clone()),
            [first, others @ ..] => {
                State::Failed(format!("{first} {} more failed too", others.len()))
            }
        };
    }

    pub fn dismiss(&mut self) {
        if matches!(self.state, State::Failed(_)) {
            self.state = State::Idle;
        }
    }

    /// They stand above the footer.
    pub fn lines(&self, width: usize) -> Vec<Line> {
        let typed = &self.typed;
        let (tone, words) = match &self.state {
            State::Idle => return Vec::new(),
            State::Asking if typed.is_empty() => {
                (Tone::Note, format!("{QUESTION} Type their addresses: "))
            }
            State::Asking => (Tone::Note, format!("{QUESTION} ")),
            State::Reading => (Tone::Note, format!("Reading {}…", typed.trim_end())),
            State::Failed(problem) => {
                let problem = problem.trim_end_matches('.');
                (Tone::Warning, format!("{problem}. {WAY_OUT}"))
            }
        };
        let mut body = vec![plain(words)];
        body.extend(self.is_asking().then(|| strong(format!("{typed}█"))));
        wrap(&[marked(tone, "")], &body, width)
    }
}
