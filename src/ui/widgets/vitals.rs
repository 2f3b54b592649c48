//! The vitals: as charts on one time axis where there is room, and as two lines of figures where there is not.

use super::{
    Cell, Line, Tone,
    chart::{self, Axis},
    faint, joined, plain, short_name, side_by_side, spaces, spread, strong, toned, wrap,
};
use crate::{
    diagnose::{
        Cluster,
        conclusions::status,
        facts::vitals::{self, Series, Unavailable},
    },
    model::{
        Span, text,
        vitals::{HISTORY, Vital},
    },
};

/// A title, two rows of bars and the axis.
const SMALLEST_CHART: (usize, usize) = (24, 4);
const TALLEST_CHART: usize = 10;
const GAP: usize = 3;

#[derive(Clone, Copy)]
enum Unit {
    Seconds,
    PerSecond,
    Count,
    Bytes,
    Percent,
}

struct Gauge {
    vital: Vital,
    title: &'static str,
    unit: Unit,
    /// The scale goes at least this high, so that noise stays flat.
    least_ceiling: f64,
}

const fn gauge(vital: Vital, title: &'static str, unit: Unit, least_ceiling: f64) -> Gauge {
    Gauge {
        vital,
        title,
        unit,
        least_ceiling,
    }
}

const GAUGES: [Gauge; 10] = [
    gauge(Vital::ApiLatency, "API p99", Unit::Seconds, 0.1),
    gauge(Vital::ApiErrors, "5xx", Unit::PerSecond, 1.0),
    gauge(Vital::ApiRejections, "429", Unit::PerSecond, 1.0),
    gauge(Vital::ApiInFlight, "in flight", Unit::Count, 10.0),
    gauge(Vital::ApiRequests, "requests", Unit::PerSecond, 10.0),
    gauge(Vital::EtcdLatency, "etcd p99", Unit::Seconds, 0.1),
    gauge(Vital::EtcdSize, "etcd size", Unit::Bytes, 1.0),
    gauge(Vital::EtcdDiskSync, "etcd fsync", Unit::Seconds, 0.02),
    gauge(Vital::Cpu, "master CPU", Unit::Percent, 100.0),
    gauge(Vital::Memory, "master memory", Unit::Percent, 100.0),
];

/// What is charted first when there is no room for all.
const KEY_VITALS: [Vital; 4] = [
    Vital::ApiLatency,
    Vital::EtcdLatency,
    Vital::ApiErrors,
    Vital::ApiInFlight,
];

impl Unit {
    fn format(self, value: f64) -> String {
        match self {
            Self::Seconds if value >= 1.0 => format!("{value:.1}s"),
            Self::Seconds => format!("{:.0}ms", value * 1000.0),
            Self::PerSecond if value > 0.0 && value < 9.95 => format!("{value:.1}/s"),
            Self::PerSecond => format!("{value:.0}/s"),
            Self::Count => format!("{value:.0}"),
            Self::Bytes => text::bytes(value),
            Self::Percent => format!("{value:.0}%"),
        }
    }
}

fn gauge_of(vital: Vital) -> Option<&'static Gauge> {
    GAUGES.iter().find(|gauge| gauge.vital == vital)
}

pub fn title(vital: Vital) -> &'static str {
    gauge_of(vital).map_or("", |gauge| gauge.title)
}

/// With its unit, and in colour if it deserves a second look.
pub fn value(cluster: &Cluster<'_>, vital: Vital, value: f64) -> Cell {
    let text = gauge_of(vital)
        .map_or(Unit::Count, |gauge| gauge.unit)
        .format(value);
    match status::vitals::tone(cluster, vital, value) {
        Tone::Good => plain(text),
        tone => toned(tone, text),
    }
}

type Measured = (&'static Gauge, Series);

pub struct Vitals<'s, 'a> {
    cluster: &'s Cluster<'a>,
    measured: Vec<Measured>,
    /// The titles of what cannot be read, by the reason.
    missing: Vec<(Unavailable, Vec<&'static str>)>,
    leader: Option<Line>,
    /// How far back the charts go.
    window: Span,
}

impl<'s, 'a> Vitals<'s, 'a> {
    pub fn of(cluster: &'s Cluster<'a>) -> Self {
        let mut all = Self {
            cluster,
            measured: Vec::new(),
            missing: Vec::new(),
            leader: None,
            window: chart::WINDOW,
        };
        for gauge in &GAUGES {
            match vitals::chart(cluster, gauge.vital) {
                Ok(chart) => all.measured.push((gauge, chart.overall)),
                Err(why) => all.add_missing(gauge.title, why),
            }
        }
        match vitals::etcd_leader(cluster) {
            Ok(leader) => {
                let name = strong(leader.as_deref().map_or("none", short_name));
                all.leader = Some(vec![faint("etcd leader "), name]);
            }
            Err(why) => all.add_missing("etcd leader", why),
        }
        all
    }

    fn add_missing(&mut self, title: &'static str, why: Unavailable) {
        match self.missing.iter_mut().find(|(known, _)| *known == why) {
            Some((_, titles)) => titles.push(title),
            None => self.missing.push((why, vec![title])),
        }
    }

    /// Goes as far back as is known. The window grows in steps, so that the charts do not stretch as they fill.
    pub fn with_all_history(mut self) -> Self {
        let starts = self
            .measured
            .iter()
            .filter_map(|(_, series)| series.0.first());
        let known = starts
            .map(|point| self.cluster.clock - point.at)
            .max()
            .unwrap_or_default();
        let window = [chart::WINDOW, HISTORY / 2]
            .into_iter()
            .find(|window| known <= *window * 3 / 2);
        self.window = window.unwrap_or(HISTORY);
        self
    }

    /// Whether there is more than a moment to chart.
    pub fn has_history(&self) -> bool {
        self.measured
            .iter()
            .any(|(_, series)| series.0.len() > 1 || self.cluster.is_live())
    }

    /// At most `height` lines.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line> {
        let mut lines = self
            .charts(width, height)
            .or_else(|| self.one_row_of_charts(width, height))
            .unwrap_or_else(|| self.figures(width));
        lines.truncate(height);
        lines
    }

    /// Every figure and every reason, however many lines that takes.
    pub fn in_full(&self, width: usize, height: usize) -> Vec<Line> {
        if let Some(charts) = self
            .charts(width, height)
            .or_else(|| self.charts(width, height * 3))
        {
            return charts;
        }
        let figures = self
            .measured
            .iter()
            .map(|(gauge, series)| self.figure(gauge, series));
        figures
            .chain(self.notes())
            .flat_map(|line| wrap(&[], &line, width))
            .collect()
    }

    fn notes(&self) -> impl Iterator<Item = Line> {
        self.leader
            .clone()
            .into_iter()
            .chain([self.certificate(true)])
            .chain(self.reasons())
    }

    /// `None` if they do not all fit.
    fn charts(&self, width: usize, height: usize) -> Option<Vec<Line>> {
        let notes = wrap(&[], &joined(self.notes(), GAP, usize::MAX), width);
        let room = height.checked_sub(notes.len())?;
        let count = self.measured.len();
        let most_columns = (width + GAP) / (SMALLEST_CHART.0 + GAP);
        if !self.has_history() || most_columns == 0 {
            return None;
        }
        let rows = count
            .div_ceil(most_columns)
            .max((room / 6).min(count.div_ceil(3)));
        let columns = count.div_ceil(rows);
        let chart_height = (room / count.div_ceil(columns)).min(TALLEST_CHART);
        if chart_height < SMALLEST_CHART.1 {
            return None;
        }
        let rows = self.measured.chunks(columns);
        let charts = rows.flat_map(|row| self.row(row, columns, width, chart_height));
        Some(charts.chain(notes).collect())
    }

    /// Charts side by side, in a row that has room for `columns` of them.
    fn row(&self, row: &[Measured], columns: usize, width: usize, height: usize) -> Vec<Line> {
        let axis = self.axis((width + GAP) / columns - GAP);
        let chart = |(gauge, series): &Measured| self.chart(gauge, series, axis, height);
        side_by_side(&Vec::from_iter(row.iter().map(chart)), axis.columns, GAP)
    }

    /// As many of the key figures as fit side by side, over a line with the others.
    fn one_row_of_charts(&self, width: usize, height: usize) -> Option<Vec<Line>> {
        let mut ranked = self.measured.clone();
        ranked.sort_by_key(|(gauge, _)| {
            KEY_VITALS
                .iter()
                .position(|vital| *vital == gauge.vital)
                .unwrap_or(usize::MAX)
        });
        let columns = ((width + GAP) / (SMALLEST_CHART.0 + GAP)).min(ranked.len());
        if !self.has_history() || columns == 0 || height <= SMALLEST_CHART.1 {
            return None;
        }
        let (charted, others) = ranked.split_at(columns);

        let figures = others
            .iter()
            .map(|(gauge, series)| self.figure(gauge, series));
        let mut lines = self.row(charted, columns, width, (height - 1).min(TALLEST_CHART));
        lines.push(joined(
            std::iter::once(self.certificate(false)).chain(figures),
            2,
            width,
        ));
        Some(lines)
    }

    fn axis(&self, columns: usize) -> Axis {
        Axis {
            end: self.cluster.clock,
            length: self.window,
            columns,
        }
    }

    fn chart(&self, gauge: &Gauge, series: &Series, axis: Axis, height: usize) -> Vec<Line> {
        let values = axis.sample(series);
        let ceiling = self.ceiling(gauge, &values);
        let scale = match self.quota(gauge) {
            Some(_) => Line::new(),
            None => vec![faint(format!("↑{}", gauge.unit.format(ceiling)))],
        };
        let mut lines = vec![spread(&self.figure(gauge, series), &scale, axis.columns)];
        let tone = |value| status::vitals::tone(self.cluster, gauge.vital, value);
        lines.extend(chart::bars(&values, ceiling, height - 2, tone));
        lines.push(axis.labels(""));
        lines
    }

    fn figures(&self, width: usize) -> Vec<Line> {
        let axis = self.axis(if width >= 120 { 10 } else { 5 });
        let mut of_the_api = Vec::new();
        let mut others = Vec::new();
        for (gauge, series) in &self.measured {
            let mut figure = self.figure(gauge, series);
            if self.has_history() && self.quota(gauge).is_none() {
                let values = axis.sample(series);
                let tone = |value| status::vitals::tone(self.cluster, gauge.vital, value);
                figure.push(spaces(1));
                figure.extend(chart::bars(&values, self.ceiling(gauge, &values), 1, tone).concat());
            }
            match gauge.vital {
                Vital::EtcdLatency | Vital::EtcdSize | Vital::EtcdDiskSync => others.push(figure),
                // The table of masters has these.
                Vital::Cpu | Vital::Memory => {}
                _ => of_the_api.push(figure),
            }
        }
        if of_the_api.is_empty() {
            of_the_api.extend(
                self.missing
                    .first()
                    .map(|(why, _)| vec![faint(format!("API metrics: {why}"))]),
            );
        }
        others.insert(others.len().min(2), self.certificate(false));
        others.extend(self.leader.clone());
        if self.cluster.is_live() {
            others.extend(self.reasons());
        }
        if self.measured.is_empty() && !self.cluster.is_live() {
            return vec![joined(of_the_api.into_iter().chain(others), 2, width)];
        }
        vec![joined(of_the_api, 2, width), joined(others, 2, width)]
    }

    fn figure(&self, gauge: &Gauge, series: &Series) -> Line {
        let mut line = vec![faint(format!("{} ", gauge.title))];
        let Some(latest) = series.latest() else {
            return line;
        };
        let is_current = series.value_at(self.cluster.clock).is_some();
        let value = value(self.cluster, gauge.vital, latest.value);
        line.push(if is_current { value } else { faint(value.1) });
        if let Some(quota) = self.quota(gauge) {
            line.push(faint(format!(" of {}", text::bytes(quota))));
        }
        if !is_current {
            line.push(faint(format!(
                ", {} ago",
                text::span(self.cluster.clock - latest.at)
            )));
        }
        line
    }

    fn quota(&self, gauge: &Gauge) -> Option<f64> {
        match gauge.vital {
            Vital::EtcdSize => vitals::etcd_quota(self.cluster),
            _ => None,
        }
    }

    fn ceiling(&self, gauge: &Gauge, values: &[Option<f64>]) -> f64 {
        let peak = values
            .iter()
            .flatten()
            .copied()
            .fold(gauge.least_ceiling, f64::max);
        match (self.quota(gauge), gauge.unit) {
            (Some(quota), _) => quota,
            (None, Unit::Percent) => 100.0,
            (None, _) => round_up(peak),
        }
    }

    fn certificate(&self, is_named: bool) -> Line {
        let Some(expiry) = status::vitals::next_expiry(self.cluster) else {
            let why = if self.cluster.is_live() {
                "none read"
            } else {
                "not in this capture"
            };
            return vec![faint(format!("certificates: {why}"))];
        };
        let left = expiry.at - self.cluster.now;
        let mut line: Vec<Cell> = if left < Span::zero() {
            vec![
                faint("cert expired "),
                toned(Tone::Warning, format!("{} ago", text::span(-left))),
            ]
        } else {
            vec![faint("next cert expiry "), strong(text::span(left))]
        };
        if is_named {
            let rotation = if expiry.is_rotated {
                ", rotated by its operator"
            } else {
                ""
            };
            line.push(plain(format!(" ({}{rotation})", expiry.name)));
        }
        line
    }

    fn reasons(&self) -> impl Iterator<Item = Line> {
        self.missing
            .iter()
            .map(|(why, titles)| vec![faint(format!("{}: {why}", titles.join(", ")))])
    }
}

/// To 1, 2 or 5 times a power of ten.
fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .into_iter()
        .find(|step| step * power >= value * 0.999);
    step.unwrap_or(10.0) * power
}
