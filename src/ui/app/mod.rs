//! The dashboard's state.

mod bars;
mod layout;
mod update;

use std::sync::Arc;

use ratatui::layout::Rect;
use strum::VariantArray;

use super::{
    Theme, Travel,
    details::Details,
    draw::View,
    news::{self, Acknowledged},
    page::Item,
    screens::Screen,
    ssh::Ssh,
    viewer::Viewer,
    widgets::Offer,
};
use crate::{
    diagnose::{Distribution, Finding, Snapshot, alerts, walkthrough::Step},
    model::{
        Kind, Scope,
        machine::Destination,
        wants::{LogWant, Want, Wants},
    },
};

/// What the dashboard asks of the world outside it.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Copy(String),
    ReadMachines(Vec<Destination>),
    Export,
    /// Of the incident with this key, or else of the last.
    Postmortem(Option<String>),
    Note(String),
    SaveHistory,
    Suspend,
    Quit,
}

/// Where the user is on one screen.
#[derive(Clone, Default)]
struct Cursor {
    anchor: Anchor,
    /// Among the rows that can be selected. It decides when the row itself is gone.
    index: usize,
    /// The first row that its pane shows.
    top: usize,
    filter: String,
}

#[derive(Clone, Default, PartialEq)]
enum Anchor {
    /// The user has not moved, so the cursor follows the root cause.
    #[default]
    Start,
    /// On the row with this key.
    Row(String),
    /// Just moved to `Cursor::index`.
    Index,
}

pub struct App {
    pub travel: Travel,
    /// Shown in the footer, until the next key or for a few seconds.
    pub message: Option<String>,
    /// Whether a file is being recorded, or why it stopped.
    pub recording: Option<Result<(), String>>,
    theme: Theme,
    latest: Arc<Snapshot>,
    past: Option<Arc<Snapshot>>,
    screen: Screen,
    cursors: [Cursor; Screen::VARIANTS.len()],
    viewer: Option<Viewer>,
    /// Keys go to the filter or the search.
    is_typing: bool,
    /// Whether the walkthrough lists the steps that are fine.
    is_unfolded: bool,
    /// The step that the walkthrough was opened on. It is never folded away.
    asked_step: Option<Step>,
    details_top: usize,
    /// The next copy takes the command after this one.
    copied: Option<Offer>,
    ssh: Ssh,
    /// The engineer's note, while it is being typed.
    note: Option<String>,
    acknowledged: Acknowledged,

    // The rest is the result of the last layout.
    area: Rect,
    /// False once a key has been handled, since the next key must act on what that one left.
    is_laid_out: bool,
    screens: Vec<Screen>,
    pub(super) view: View,
    selection: Option<Item>,
    details: Details,
    /// The rows that a page of scrolling moves by.
    page_rows: usize,
}

impl App {
    pub fn new(snapshot: Arc<Snapshot>, travel: Travel, theme: Theme) -> Self {
        Self {
            travel,
            message: None,
            recording: None,
            theme,
            latest: snapshot,
            past: None,
            screen: Screen::Overview,
            cursors: Default::default(),
            viewer: None,
            is_typing: false,
            is_unfolded: false,
            asked_step: None,
            details_top: 0,
            copied: None,
            ssh: Ssh::default(),
            note: None,
            acknowledged: Acknowledged::default(),
            area: Rect::new(0, 0, 80, 24),
            is_laid_out: false,
            screens: Screen::VARIANTS.into(),
            view: View::default(),
            selection: None,
            details: Details::default(),
            page_rows: 1,
        }
    }

    pub fn open_on_alert(&mut self, name: &str) {
        let step = alerts::step_of(name);
        if step.is_none() {
            self.say(format!(
                "No step is known for the alert {name}; this is the root cause's."
            ));
        }
        self.walk_to(step);
    }

    /// What is on screen.
    pub fn snapshot(&self) -> &Arc<Snapshot> {
        match &self.past {
            Some(past) if self.travel.position.is_some() => past,
            _ => &self.latest,
        }
    }

    /// Returns what is worth a bell.
    pub fn set_latest(&mut self, snapshot: Arc<Snapshot>) -> Option<String> {
        let before = std::mem::replace(&mut self.latest, snapshot);
        let (before, now) = (&before.diagnosis, &self.latest.diagnosis);
        // Once the cause has gone, the cursor goes on to its fix or to the next cause.
        let has_gone = |old: &Finding| now.roots().all(|root| root.key() != old.key());
        if before.root().is_some_and(has_gone) && self.viewer.is_none() {
            for screen in [Screen::Overview, Screen::Walkthrough] {
                self.cursors[screen as usize].anchor = Anchor::Start;
            }
        }
        news::between(before, now, &self.acknowledged)
    }

    fn is_openshift(&self) -> bool {
        self.snapshot().diagnosis.distribution == Distribution::OpenShift
    }

    pub fn machines_were_read(&mut self, problems: &[String]) {
        self.ssh.finish(problems);
        if problems.is_empty() {
            self.say("The masters have been read, and are followed from now on.");
        }
    }

    pub fn set_past(&mut self, snapshot: Option<Arc<Snapshot>>) {
        self.past = snapshot;
    }

    /// What the screen needs of a live cluster, besides what the diagnosis wants.
    pub fn wants(&self) -> Wants {
        let mut wants = Wants::default();
        if let Some(log) = self.viewer.as_ref().and_then(Viewer::log) {
            wants.add_logs([log.clone()], LogWant::Urgent);
        }
        if matches!(self.screen, Screen::Upgrade | Screen::ApiServers) && self.is_openshift() {
            wants.add([Scope::all(Kind::ApiRequestCount)], Want::POLLED_SELDOM);
        }
        wants
    }

    /// The viewer's search, or else the screen's filter.
    pub(super) fn typed(&self) -> &str {
        match &self.viewer {
            Some(viewer) => &viewer.search,
            None => &self.cursor().filter,
        }
    }

    fn cursor(&self) -> &Cursor {
        &self.cursors[self.screen as usize]
    }

    fn cursor_mut(&mut self) -> &mut Cursor {
        &mut self.cursors[self.screen as usize]
    }

    fn say(&mut self, message: impl Into<String>) {
        self.message = Some(message.into());
    }

    fn switch_to(&mut self, screen: Screen) {
        self.screen = screen;
        self.viewer = None;
        self.details_top = 0;
    }

    /// Without a step, to the root cause's.
    fn walk_to(&mut self, step: Option<Step>) {
        self.switch_to(Screen::Walkthrough);
        self.is_unfolded = false;
        self.asked_step = step;
        *self.cursor_mut() = Cursor::default();
        if let Some(step) = step {
            self.cursor_mut().anchor = Anchor::Row(Item::Step(step).key());
        }
    }
}
