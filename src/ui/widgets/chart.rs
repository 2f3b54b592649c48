//! Bars over a time axis.

use std::collections::VecDeque;

use super::{Line, Tone, faint, spaces, spread, toned};
use crate::{
    diagnose::facts::vitals::Series,
    model::{
        Span, Time,
        probe::{RoundTrip, ServerState},
    },
};

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// How far back the Overview looks: as far as probes are kept.
pub const WINDOW: Span = Span::minutes(5);

/// Probes are two seconds apart, so one stands for the time until the next is overdue.
const PROBE_STANDS: Span = Span::seconds(6);

/// A stretch of time that ends now, divided among columns.
#[derive(Clone, Copy)]
pub struct Axis {
    pub end: Time,
    pub length: Span,
    pub columns: usize,
}

impl Axis {
    /// The start and the end of each column.
    fn slots(self) -> impl Iterator<Item = (Time, Time)> {
        let columns = i32::try_from(self.columns).unwrap_or(0);
        let edge = move |column: i32| self.end - self.length * (columns - column) / columns;
        (0..columns).map(move |column| (edge(column), edge(column + 1)))
    }

    pub fn labels(self, title: &str) -> Line {
        let start = faint(format!("-{}m {title}", self.length.num_minutes()));
        spread(&[start], &[faint("now")], self.columns)
    }

    /// The highest value in each column, or `None` where nothing was measured.
    pub fn sample(self, series: &Series) -> Vec<Option<f64>> {
        let value = |(start, end): (Time, Time)| {
            let first = series.0.partition_point(|point| point.at <= start);
            let within = series.0[first..].iter().take_while(|point| point.at <= end);
            let values = within.map(|point| point.value);
            values.chain(series.value_at(end)).reduce(f64::max)
        };
        self.slots().map(value).collect()
    }
}

/// A measured zero still draws a floor, so that it differs from a gap.
pub fn bars(
    values: &[Option<f64>],
    ceiling: f64,
    height: usize,
    tone: impl Fn(f64) -> Tone,
) -> Vec<Line> {
    let cell = |value: Option<f64>, row| match value {
        Some(value) => toned(tone(value), block(value / ceiling, height, row)),
        None if row == 0 => faint("·"),
        None => spaces(1),
    };
    let line = |row| values.iter().map(|value| cell(*value, row)).collect();
    (0..height).rev().map(line).collect()
}

/// Which of `columns` equal parts of the time from `start` to `end` holds `time`.
pub fn column_of(time: Time, start: Time, end: Time, columns: usize) -> usize {
    let share = (time - start).as_seconds_f64() / (end - start).as_seconds_f64().max(0.001);
    ((share * columns as f64) as usize).min(columns.saturating_sub(1))
}

/// The part of a bar that lies in `row`, counted from the bottom.
fn block(share: f64, height: usize, row: usize) -> &'static str {
    let eighths = ((share * (height * 8) as f64).round() as usize).max(1);
    EIGHTHS[eighths.saturating_sub(row * 8).min(8)]
}

/// The latency of probes, with a cross for each failure.
pub fn probes(samples: &VecDeque<RoundTrip>, axis: Axis, ceiling_millis: f64) -> Line {
    let column = |(start, end): (Time, Time)| {
        let past = samples.partition_point(|sample| sample.at <= end);
        let mut first = samples.partition_point(|sample| sample.at <= start);
        if first == past && past > 0 && end - samples[past - 1].at <= PROBE_STANDS {
            first = past - 1;
        }
        let within = || samples.range(first..past);
        if within().any(|sample| sample.state.is_fault()) {
            return toned(Tone::Critical, "×");
        }
        if within().any(|sample| sample.state != ServerState::Ready) {
            return toned(Tone::Note, "~");
        }
        match within().map(|sample| sample.millis).max() {
            Some(millis) => toned(Tone::Good, block(f64::from(millis) / ceiling_millis, 1, 0)),
            None => faint("·"),
        }
    };
    axis.slots().map(column).collect()
}

pub fn progress(tone: Tone, done: usize, all: usize, columns: usize) -> Line {
    let filled = (columns * done / all.max(1)).min(columns);
    let (full, empty) = ("█".repeat(filled), "░".repeat(columns - filled));
    vec![toned(tone, full), faint(empty)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::vitals::Point, testing::ago, ui::widgets::text_of};

    #[test]
    fn a_column_is_a_time_and_a_gap_stays_a_gap() {
        let points = [(9, 8.0), (8, 0.0), (1, 4.0)].map(|(minutes, value)| Point {
            at: ago(minutes),
            value,
        });
        let axis = Axis {
            end: ago(0),
            length: Span::minutes(10),
            columns: 10,
        };
        let lines = bars(&axis.sample(&Series(points.into())), 8.0, 1, |_| Tone::Good);
        assert_eq!(text_of(&lines[0]), "█▁······▄▄");
    }
}
