//! What each key does.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};

use super::{Anchor, App, Effect};
use crate::{
    diagnose::Flavor,
    model::{Span, text, view::Operand},
    report::chat,
    ui::{
        Mode,
        keys::{self, Intent, Jump},
        page::Item,
        screens::Screen,
        viewer::{Content, Viewer},
        widgets::Offer,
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
            Event::Key(key) if self.ssh.is_asking() && key.modifiers != KeyModifiers::CONTROL => {
                return self.ssh.answer(key.code).map(Effect::ReadMachines);
            }
            Event::Key(key) if self.note.is_some() && key.modifiers != KeyModifiers::CONTROL => {
                return self.type_note(key.code);
            }
            Event::Key(key) if self.is_typing && key.modifiers != KeyModifiers::CONTROL => {
                self.type_key(*key);
                return None;
            }
            Event::Key(key) => keys::intent(*key)?,
            Event::Paste(text) if self.is_typing || self.note.is_some() || self.ssh.is_asking() => {
                let letters = text.chars().filter(|letter| !text::is_unsafe(*letter));
                for letter in letters.take(MAX_PASTED) {
                    self.handle(&Event::Key(KeyCode::Char(letter).into()));
                }
                return None;
            }
            Event::Paste(_) => {
                self.say("The paste was ignored. To search for it, press / first.");
                return None;
            }
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollDown => Intent::Move(1),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::ScrollUp => Intent::Move(-1),
            _ => return None,
        };
        self.update(intent)
    }

    fn type_note(&mut self, key: KeyCode) -> Option<Effect> {
        let mut note = self.note.take()?;
        match key {
            KeyCode::Char(letter) => note.push(letter),
            KeyCode::Backspace => drop(note.pop()),
            KeyCode::Enter if !note.trim().is_empty() => {
                self.say("Noted, in the Timeline and for the post-mortem.");
                return Some(Effect::Note(note.trim().to_owned()));
            }
            KeyCode::Enter | KeyCode::Esc => return None,
            _ => {}
        }
        self.note = Some(note);
        None
    }

    fn type_key(&mut self, key: KeyEvent) {
        let text = match &mut self.viewer {
            Some(viewer) => &mut viewer.search,
            None => &mut self.cursors[self.screen as usize].filter,
        };
        match key.code {
            KeyCode::Char(letter) => text.push(letter),
            KeyCode::Backspace => drop(text.pop()),
            KeyCode::Esc => text.clear(),
            _ => {}
        }
        self.is_typing = matches!(key.code, KeyCode::Char(_) | KeyCode::Backspace);
        self.is_laid_out = false;
        if let Some(viewer) = &mut self.viewer
            && !viewer.find(0)
            && key.code == KeyCode::Enter
        {
            self.say("No match.");
        }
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
            Intent::Note if self.travel.mode != Mode::Live => {
                self.say("Only a live run takes notes.")
            }
            Intent::Note => self.note = Some(String::new()),
            Intent::SaveHistory => return Some(Effect::SaveHistory),
            Intent::CopyCommand => return self.copy_command(),
            Intent::CopySummary => return Some(self.copy_summary()),
            Intent::Show(screen) => self.show(screen),
            Intent::Search => self.is_typing = true,
            Intent::ReadMachines => match &self.latest.diagnosis.unread_masters {
                _ if self.travel.mode != Mode::Live => self.say("Only a live run reads machines."),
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
            Intent::Yaml if self.details.objects.is_empty() => {
                self.say("No object is known for this row.")
            }
            Intent::Yaml => self.open_viewer(Content::Objects(self.details.objects.clone())),
            Intent::Logs if self.details.logs.is_empty() => self.say("No log belongs to this row."),
            Intent::Logs => self.open_viewer(Content::Logs(self.details.logs.clone())),
            Intent::RevisionDiff if self.flavor != Flavor::OpenShift => {
                self.say("Only OpenShift keeps revisions of its static pods.");
            }
            Intent::RevisionDiff => {
                self.open_viewer(Content::Revisions(
                    self.details.operand.unwrap_or(Operand::API_SERVER),
                ));
            }
            Intent::Travel(jump) => self.travel(jump),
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

    fn show(&mut self, screen: Screen) {
        if self.screens.contains(&screen) {
            self.switch_to(screen);
        } else {
            self.say("This cluster has nothing to show on that screen.");
        }
    }

    fn neighbour(&self, by: isize) -> Screen {
        let screens = &self.screens;
        let here = screens
            .iter()
            .position(|screen| *screen == self.screen)
            .unwrap_or(0);
        screens[(here + screens.len()).saturating_add_signed(by) % screens.len()]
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
            Some(viewer) => &viewer.commands,
            None => &self.details.sheet.commands,
        };
        let is_the_last = |offer: &Offer| {
            self.copied
                .as_ref()
                .is_some_and(|last| (&last.command, last.step) == (&offer.command, offer.step))
        };
        let at = offers
            .iter()
            .position(is_the_last)
            .map_or(0, |last| (last + 1) % offers.len());
        let Some(offer) = offers.get(at).cloned() else {
            self.say("There is no command to copy here.");
            return None;
        };
        let which = match offer.step {
            Some(number) => format!("step {number}"),
            None => format!("{} of {}", at + 1, offers.len()),
        };
        let warning = offer
            .mark
            .map(|mark| format!(", which {}", mark.words().to_uppercase()));
        self.say(format!(
            "Copied {which}{}: {}",
            warning.unwrap_or_default(),
            offer.command
        ));
        self.copied = Some(offer.clone());
        Some(Effect::Copy(offer.command))
    }

    fn copy_summary(&mut self) -> Effect {
        let summary = chat::summary(self.snapshot());
        self.say(format!(
            "Copied a summary of {} lines.",
            summary.lines().count()
        ));
        Effect::Copy(summary)
    }

    fn acknowledge(&mut self) {
        let snapshot = self.snapshot().clone();
        let mut is_acknowledged = None;
        for finding in &self.details.findings {
            if let Some(index) = finding.index_in(&snapshot.diagnosis) {
                is_acknowledged = Some(
                    self.acknowledged
                        .toggle(&snapshot.diagnosis.findings[index]),
                );
            }
        }
        self.say(match is_acknowledged {
            Some(true) => "Acknowledged: it stays dim and quiet unless it gets worse.",
            Some(false) => "No longer acknowledged.",
            None => "Select a finding to acknowledge it.",
        });
    }

    fn travel(&mut self, jump: Jump) {
        if self.travel.mode == Mode::Capture {
            return self.say("A capture holds one moment; --record keeps a history.");
        }
        match jump {
            Jump::Step(by) => self.travel.step(by > 0, &self.latest),
            Jump::Minute(by) => self.travel.skip(Span::minutes(by.into())),
            Jump::Pause => self.travel.toggle_pause(),
            Jump::Speed(by) => self.travel.change_speed(by),
            Jump::Now => {
                self.travel.position = None;
                self.travel.is_playing = false;
            }
        }
    }
}
