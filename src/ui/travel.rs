//! Where in time the dashboard stands.

use std::time::Duration;

use crate::{
    diagnose::{Snapshot, Verdict, timeline},
    model::{Span, Time},
};

const SPEEDS: [u32; 7] = [1, 2, 4, 10, 30, 120, 600];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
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

#[derive(Clone, Debug)]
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
            position: None,
            is_playing: false,
            waits_at: None,
            speed: usize::from(mode == Mode::Demo),
            span: None,
            verdicts: Vec::new(),
        }
    }

    pub fn speed(&self) -> u32 {
        SPEEDS[self.speed]
    }

    pub fn change_speed(&mut self, by: i8) {
        self.speed = self
            .speed
            .saturating_add_signed(by.into())
            .min(SPEEDS.len() - 1);
    }

    /// Going past the end returns to now.
    pub fn go_to(&mut self, time: Time) {
        self.position = self
            .span
            .filter(|(_, end)| time < *end)
            .map(|(start, _)| time.max(start));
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
    pub fn step(&mut self, forwards: bool, latest: &Snapshot) {
        let Some((start, end)) = self.span else {
            return;
        };
        // An event's time is in whole seconds, and it arrives a little after that.
        let cluster = latest.cluster();
        let entries = timeline::entries(&cluster)
            .map(|entry| entry.at + Span::milliseconds(if entry.is_event { 1200 } else { 0 }));
        let stops = entries
            .chain(self.verdicts.iter().map(|(at, _)| *at))
            .filter(|at| (start..end).contains(at));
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
        if cells == 0 {
            return None;
        }
        let (start, end) = self.span?;
        let cell = |time: Time| {
            let share = (time - start).as_seconds_f64() / (end - start).as_seconds_f64().max(0.001);
            ((share * cells as f64) as usize).min(cells - 1)
        };
        let badness = |verdict| {
            [
                Verdict::Healthy,
                Verdict::Unknown,
                Verdict::Warning,
                Verdict::Critical,
            ]
            .iter()
            .position(|ranked| *ranked == verdict)
        };
        let mut parts = vec![Verdict::Healthy; cells];
        for (at, (from, verdict)) in self.verdicts.iter().enumerate() {
            let until = self.verdicts.get(at + 1).map_or(end, |(next, _)| *next);
            for part in parts
                .iter_mut()
                .take(cell(until) + 1)
                .skip(cell(*from))
                .filter(|part| badness(**part) < badness(*verdict))
            {
                *part = *verdict;
            }
        }
        Some((parts, cell(self.position.unwrap_or(end))))
    }
}
