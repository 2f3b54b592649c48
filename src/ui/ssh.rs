//! Asks before any master is read over ssh, and says how that went.

use crossterm::event::KeyCode;

use super::widgets::{Line, Tone, marked, plain, strong, wrap};
use crate::model::machine::Destination;

#[derive(Default)]
pub struct Ssh {
    state: State,
    /// The destinations, with spaces between them. They are kept after a failure, to be corrected.
    typed: String,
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
    pub fn answer(&mut self, key: KeyCode) -> Option<Vec<Destination>> {
        match key {
            KeyCode::Char(letter) => self.typed.push(letter),
            KeyCode::Backspace => drop(self.typed.pop()),
            KeyCode::Esc => self.state = State::Idle,
            KeyCode::Enter => {
                let parsed: Result<Vec<_>, _> =
                    self.destinations().map(|word| word.parse()).collect();
                self.state = match &parsed {
                    Ok(all) if all.is_empty() => State::Asking,
                    Ok(_) => State::Reading,
                    Err(problem) => State::Failed(format!("That is no destination: {problem}")),
                };
                return parsed.ok().filter(|all| !all.is_empty());
            }
            _ => {}
        }
        None
    }

    /// A last word such as `root@` names the user of them all.
    fn destinations(&self) -> impl Iterator<Item = String> {
        let mut words: Vec<_> = self.typed.split_whitespace().collect();
        let user = words.pop_if(|last| last.ends_with('@'));
        words.into_iter().map(move |word| match user {
            Some(user) => format!("{user}{}", word.rsplit('@').next().unwrap_or(word)),
            None => word.to_owned(),
        })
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
        let (tone, body) = match &self.state {
            State::Idle => return Vec::new(),
            State::Asking => {
                let question =
                    "Log in with your ssh and sudo, and read these masters? It changes nothing. ";
                let hint = if typed.is_empty() {
                    "Type their addresses: "
                } else {
                    ""
                };
                (
                    Tone::Note,
                    vec![plain(question), plain(hint), strong(format!("{typed}█"))],
                )
            }
            State::Reading => (
                Tone::Note,
                vec![plain(format!("Reading {}…", typed.trim_end()))],
            ),
            State::Failed(problem) => {
                let way_out =
                    "ssh cannot prompt here, so it needs a key and a known host. m tries again.";
                (
                    Tone::Warning,
                    vec![
                        plain(format!("{}. ", problem.trim_end_matches('.'))),
                        plain(way_out),
                    ],
                )
            }
        };
        wrap(&[marked(tone, "")], &body, width)
    }
}
