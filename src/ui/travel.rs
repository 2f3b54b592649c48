//! Where in time the dashboard stands.

use std::time::Duration;

use super::{keys::Jump, widgets::chart::column_of};
use crate::{
    diagnose::{
        Snapshot, Verdict,
        timeline::{self, Entry},
    },
    model::{Span, Time},
};

const SPEEDS: [u32; 7] = [1, 2, 4, 10, 30, 120, 600];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Live,
    /// One moment, from an archive or a snapshot.
    Capture,
    Replay,
    Demo,
}

impl Mode {
    pub fn is_recorded(self) -> bool {
        matches!(self, Self::Replay | Self::Demo)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Travel {
    pub mode: Mode,
    /// The moment to show. `None` is now, or the end of a recording.
    pub position: Option<Time>,
    pub is_playing: bool,
    /// Playing stops here, until it is asked to go on.
    pub waits_at: Option<Time>,
    speed: usize,
    pub span: Option<(Time, Time)>,
    pub verdicts: Vec<(Time, Verdict)>,
}

impl Travel {
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            speed: usize::from(mode == Mode::Demo),
            ..Self::default()
        }
    }

    pub fn speed(&self) -> u32 {
        SPEEDS[self.speed]
    }

    pub(super) fn jump(&mut self, jump: Jump, latest: &Snapshot) {
        match jump {
            Jump::Step(by) => self.step(by > 0, latest),
            Jump::Minute(by) => self.skip(Span::minutes(by.into())),
            Jump::Pause => self.toggle_pause(),
            Jump::Speed(by) => {
                let speed = self.speed.saturating_add_signed(by.into());
                self.speed = speed.min(SPEEDS.len() - 1);
            }
            Jump::Now => (self.position, self.is_playing) = (None, false),
        }
    }

    /// Going past the end returns to now.
    pub fn go_to(&mut self, time: Time) {
        let span = self.span.filter(|(_, end)| time < *end);
        self.position = span.map(|(start, _)| time.max(start));
        self.is_playing &= self.position.is_some();
    }

    pub fn skip(&mut self, by: Span) {
        if let Some(from) = self.position.or(self.span.map(|(_, end)| end)) {
            self.go_to(from + by);
        }
    }

    pub fn advance(&mut self, elapsed: Duration) {
        if !self.is_playing {
            return;
        }
        let stop = self
            .waits_at
            .filter(|stop| self.position.is_some_and(|here| here < *stop));
        self.skip(Span::from_std(elapsed * self.speed()).unwrap_or_default());
        if let Some(stop) = stop.filter(|stop| self.position.is_none_or(|here| here >= *stop)) {
            self.position = Some(stop);
            self.is_playing = false;
        }
    }

    /// At the end, a live run freezes and a recording starts again.
    pub fn toggle_pause(&mut self) {
        match (self.position, self.span, self.mode) {
            (Some(_), ..) => self.is_playing = !self.is_playing,
            (None, Some((_, end)), Mode::Live) => self.position = Some(end),
            (None, Some((start, _)), _) => {
                self.position = Some(start);
                self.is_playing = true;
            }
            (None, None, _) => {}
        }
    }

    /// To the next or previous entry of the timeline, or change of verdict. `latest` knows them all.
    fn step(&mut self, forwards: bool, latest: &Snapshot) {
        let Some((start, end)) = self.span else {
            return;
        };
        // An event's time is in whole seconds, and it arrives a little after that.
        let arrival =
            |entry: Entry| entry.at + Span::milliseconds(if entry.is_event { 1200 } else { 0 });
        let mut stops: Vec<_> = timeline::entries(&latest.cluster()).map(arrival).collect();
        stops.extend(self.verdicts.iter().map(|(at, _)| *at));
        let stops = stops.into_iter().filter(|at| (start..end).contains(at));
        let here = self.position.unwrap_or(end);
        self.is_playing = false;
        self.go_to(if forwards {
            stops.filter(|at| *at > here).min().unwrap_or(end)
        } else {
            stops.filter(|at| *at < here).max().unwrap_or(start)
        });
    }

    /// The worst verdict in each of `cells` equal parts of the span, and the part that is shown.
    pub fn scrubber(&self, cells: usize) -> Option<(Vec<Verdict>, usize)> {
        let (start, end) = self.span.filter(|_| cells > 0)?;
        let cell = |time| column_of(time, start, end, cells);
        let badness = |verdict: &Verdict| match verdict {
            Verdict::Healthy => 0,
            Verdict::Unknown => 1,
            Verdict::Warning => 2,
            Verdict::Critical => 3,
        };
        let mut parts = vec![Verdict::Healthy; cells];
        for (at, (from, verdict)) in self.verdicts.iter().enumerate() {
            let until = self.verdicts.get(at + 1).map_or(end, |(next, _)| *next);
            for part in parts.iter_mut().take(cell(until) + 1).skip(cell(*from)) {
                *part = std::cmp::max_by_key(*part, *verdict, badness);
            }
        }
        Some((parts, cell(self.position.unwrap_or(end))))
    }
}
