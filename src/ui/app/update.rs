//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};

use super::{Anchor, App, Effect};
use crate::{
    model::{text, view::Operand},
    report::chat,
    ui::{
        Mode,
        details::Details,
        keys::{self, Intent},
        page::Item,
        screens::Screen,
        viewer::{Content, Viewer},
    },
};

/// Of a paste into a search, only so many characters are taken.
const MAX_PASTED: usize = 253;

impl App {
    /// Ctrl-C. It quits whatever is open or being typed, and need not wait for the keys before it.
    pub fn is_interrupt(event: &Event) -> bool {
        matches!(event, Event::Key(key) if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL)
    }

    pub fn handle(&mut self, event: &Event) -> Option<Effect> {
        if Self::is_interrupt(event) {
            return Some(Effect::Quit);
        }
        if !self.is_laid_out {
            self.lay_out(self.area);
        }
        let intent = match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return None,
            Event::Key(key) if self.input().is_some() && key.modifiers != KeyModifiers::CONTROL => {
                return self.type_key(key.code);
            }
            Event::Key(key) => keys::intent(*key)?,
            Event::Paste(text) => {
                if self.input().is_none() {
                    self.say("The paste was ignored. To search for it, press / first.");
                }
                let letters = text.chars().filter(|letter| !text::is_unsafe(*letter));
                for letter in letters.take(MAX_PASTED) {
                    self.type_key(KeyCode::Char(letter));
                }
                return None;
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => Intent::Move(1),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => Intent::Move(-1),
            _ => return None,
        };
        self.update(intent)
    }

    /// The line that keys go to, while one is being typed.
    fn input(&mut self) -> Option<&mut String> {
        match &mut self.viewer {
            _ if self.ssh.is_asking() => Some(&mut self.ssh.typed),
            _ if !self.is_typing => self.note.as_mut(),
            Some(viewer) => Some(&mut viewer.search),
            None => Some(&mut self.cursors[self.screen as usize].filter),
        }
    }

    fn type_key(&mut self, key: KeyCode) -> Option<Effect> {
        let input = self.input()?;
        match key {
            KeyCode::Char(letter) => input.push(letter),
            KeyCode::Backspace => drop(input.pop()),
            KeyCode::Esc => input.clear(),
            _ => {}
        }
        if self.is_typing {
            self.is_typing = matches!(key, KeyCode::Char(_) | KeyCode::Backspace);
            self.is_laid_out = false;
            if self.viewer.as_mut().is_some_and(|viewer| !viewer.find(0)) && key == KeyCode::Enter {
                self.say("No match.");
            }
        } else if matches!(key, KeyCode::Enter | KeyCode::Esc) {
            let Some(note) = self.note.take() else {
                return self
                    .ssh
                    .answer(key == KeyCode::Enter)
                    .map(Effect::ReadMachines);
            };
            if !note.trim().is_empty() {
                self.say("Noted, in the Timeline and for the post-mortem.");
                return Some(Effect::Note(note.trim().to_owned()));
            }
        }
        None
    }

    fn update(&mut self, intent: Intent) -> Option<Effect> {
        self.is_laid_out = false;
        self.message = None;
        // A fix goes on from its last step, whatever is looked at meanwhile.
        self.copied
            .take_if(|offer| intent != Intent::CopyCommand && offer.step.is_none());
        if intent == Intent::Back {
            self.ssh.dismiss();
        }
        let is_live = self.travel.mode == Mode::Live;
        let Details { objects, logs, .. } = &self.details;
        match intent {
            Intent::Quit if self.viewer.is_none() => return Some(Effect::Quit),
            Intent::Suspend => return Some(Effect::Suspend),
            Intent::Export => return Some(Effect::Export),
            Intent::Postmortem => {
                self.say("Writing the post-mortem…");
                return Some(Effect::Postmortem(match &self.selection {
                    Some(Item::Episode(episode)) => Some(episode.key.clone()),
                    _ => None,
                }));
            }
            Intent::Note if is_live => self.note = Some(String::new()),
            Intent::Note => self.say("Only a live run takes notes."),
            Intent::SaveHistory => return Some(Effect::SaveHistory),
            Intent::CopyCommand => return self.copy_command(),
            Intent::CopySummary => return Some(self.copy_summary()),
            Intent::Show(screen) if self.screens.contains(&screen) => self.switch_to(screen),
            Intent::Show(_) => self.say("This cluster has nothing to show on that screen."),
            Intent::Search => self.is_typing = true,
            Intent::ReadMachines => match &self.latest.diagnosis.unread_masters {
                _ if !is_live => self.say("Only a live run reads machines."),
                Some(unread) => self.ssh.ask(unread),
                None => self.say("The masters of this cluster take no ssh."),
            },
            Intent::Acknowledge => self.acknowledge(),
            Intent::Help => self.open_viewer(Content::Help),
            Intent::Sources => self.open_viewer(Content::Sources),
            Intent::Vitals => self.open_viewer(Content::Vitals),
            Intent::Details => match self.selection.clone() {
                Some(item) => self.open_viewer(Content::Details(item)),
                None => self.say("Nothing is selected."),
            },
            Intent::Yaml if objects.is_empty() => self.say("No object is known for this row."),
            Intent::Yaml => self.open_viewer(Content::Objects(objects.clone())),
            Intent::Logs if logs.is_empty() => self.say("No log belongs to this row."),
            Intent::Logs => self.open_viewer(Content::Logs(logs.clone())),
            Intent::RevisionDiff if !self.is_openshift() => {
                self.say("Only OpenShift keeps revisions of its static pods.");
            }
            Intent::RevisionDiff => {
                let operand = self.details.operand.unwrap_or(Operand::API_SERVER);
                self.open_viewer(Content::Revisions(operand));
            }
            Intent::Travel(_) if self.travel.mode == Mode::Capture => {
                self.say("A capture holds one moment; --record keeps a history.")
            }
            Intent::Travel(jump) => self.travel.jump(jump, &self.latest),
            Intent::Back | Intent::Quit | Intent::Open if self.viewer.is_some() => {
                self.viewer = None
            }
            _ => match &mut self.viewer {
                Some(viewer) => self.message = viewer.update(intent),
                None => self.update_page(intent),
            },
        }
        None
    }

    fn update_page(&mut self, intent: Intent) {
        match intent {
            Intent::Tab(by) | Intent::Sideways(by) => self.switch_to(self.neighbour(by)),
            Intent::Move(by) => self.move_by(by),
            Intent::Page(by) if self.screen == Screen::Walkthrough => {
                self.update_page(Intent::ScrollDetails(by * 12))
            }
            Intent::Page(by) => self.move_by(by * self.page_rows.cast_signed()),
            // At the top of the timeline, the cursor stays on the newest entry.
            Intent::First if self.screen == Screen::Timeline => {
                self.cursor_mut().anchor = Anchor::Start
            }
            Intent::First => self.move_by(isize::MIN),
            Intent::Last => self.move_by(isize::MAX),
            Intent::ScrollDetails(by) => {
                self.details_top = self.details_top.saturating_add_signed(by)
            }
            Intent::Open => self.open(),
            Intent::Back if self.cursor().filter.is_empty() => self.switch_to(Screen::Overview),
            Intent::Back => self.cursor_mut().filter.clear(),
            _ => {}
        }
    }

    fn neighbour(&self, by: isize) -> Screen {
        let screens = &self.screens;
        let here = screens.iter().position(|screen| *screen == self.screen);
        screens[(here.unwrap_or(0) + screens.len()).saturating_add_signed(by) % screens.len()]
    }

    fn move_by(&mut self, by: isize) {
        let cursor = self.cursor_mut();
        cursor.index = cursor.index.saturating_add_signed(by);
        cursor.anchor = Anchor::Index;
        self.details_top = 0;
    }

    fn open(&mut self) {
        let Some(item) = self.selection.clone() else {
            return;
        };
        let snapshot = self.snapshot().clone();
        let diagnosis = &snapshot.diagnosis;
        match (item, self.screen) {
            (Item::Episode(episode), _) => {
                self.travel.is_playing = false;
                self.travel.go_to(episode.diagnosed_at);
                self.switch_to(Screen::Overview);
                self.cursor_mut().anchor = Anchor::Start;
            }
            (Item::Sources, _) => self.open_viewer(Content::Sources),
            (Item::Steps(_), Screen::Walkthrough) => self.is_unfolded = true,
            (Item::Steps(_), _) => {
                self.walk_to(None);
                self.is_unfolded = true;
            }
            (Item::Step(step), Screen::Overview) => self.walk_to(Some(step)),
            (Item::Findings(findings), Screen::Overview) => {
                // The walkthrough shows the first finding of each step. Any other is opened as it is.
                let index = findings.first().and_then(|first| first.index_in(diagnosis));
                let mut steps = diagnosis.steps.iter();
                match steps.find(|step| index.is_some() && step.findings.first().copied() == index)
                {
                    _ if index == Some(0) && findings.len() == 1 => self.walk_to(None),
                    Some(step) if findings.len() == 1 => self.walk_to(Some(step.step)),
                    _ => self.open_viewer(Content::Details(Item::Findings(findings))),
                }
            }
            (item @ Item::Fix(_), Screen::Overview) if diagnosis.root().is_none() => {
                self.walk_to(None);
                self.cursor_mut().anchor = Anchor::Row(item.key());
            }
            (item @ (Item::Step(_) | Item::Findings(_)), Screen::Walkthrough) => {
                self.open_viewer(Content::Evidence(item))
            }
            (item, _) => self.open_viewer(Content::Details(item)),
        }
    }

    fn open_viewer(&mut self, content: Content) {
        let viewer = Viewer::new(content);
        // The logs and the YAML that are opened next must be of the same row, even if a worse finding arrives.
        if viewer.is_of_the_selection()
            && let Some(item) = &self.selection
        {
            self.cursor_mut().anchor = Anchor::Row(item.key());
        }
        self.viewer = Some(viewer);
    }

    fn copy_command(&mut self) -> Option<Effect> {
        let offers = match &self.viewer {
            Some(viewer) => &viewer.sheet.commands,
            None => &self.details.sheet.commands,
        };
        let last = offers
            .iter()
            .position(|offer| Some(offer) == self.copied.as_ref());
        let at = last.map_or(0, |last| (last + 1) % offers.len());
        let Some(offer) = offers.get(at).cloned() else {
            self.say("There is no command to copy here.");
            return None;
        };
        let mut which = match offer.step {
            Some(number) => format!("step {number}"),
            None => format!("{} of {}", at + 1, offers.len()),
        };
        if let Some(mark) = offer.mark {
            which += &format!(", which {}", mark.words().to_uppercase());
        }
        self.say(format!("Copied {which}: {}", offer.command));
        self.copied = Some(offer.clone());
        Some(Effect::Copy(offer.command))
    }

    fn copy_summary(&mut self) -> Effect {
        let summary = chat::summary(self.snapshot());
        let lines = summary.lines().count();
        self.say(format!("Copied a summary of {lines} lines."));
        Effect::Copy(summary)
    }

    fn acknowledge(&mut self) {
        let diagnosis = &self.snapshot().clone().diagnosis;
        let mut is_acknowledged = None;
        for finding in &self.details.findings {
            if let Some(index) = finding.index_in(diagnosis) {
                is_acknowledged = Some(self.acknowledged.toggle(&diagnosis.findings[index]));
            }
        }
        self.say(match is_acknowledged {
            Some(true) => "Acknowledged: it stays dim and quiet unless it gets worse.",
            Some(false) => "No longer acknowledged.",
            None => "Select a finding to acknowledge it.",
        });
    }
}
