//! The vitals: as charts on one time axis where there is room, and as two lines of figures where there is not.

use itertools::{Itertools, chain};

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
    let unit = gauge_of(vital).map_or(Unit::Count, |gauge| gauge.unit);
    match status::vitals::tone(cluster, vital, value) {
        Tone::Quiet => plain(unit.format(value)),
        tone => toned(tone, unit.format(value)),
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
        let known = starts.map(|point| self.cluster.clock - point.at).max();
        let mut windows = [chart::WINDOW, HISTORY / 2].into_iter();
        let window = windows.find(|window| known <= Some(*window * 3 / 2));
        self.window = window.unwrap_or(HISTORY);
        self
    }

    /// Whether there is more than a moment to chart.
    pub fn has_history(&self) -> bool {
        let mut all = self.measured.iter();
        all.any(|(_, series)| series.0.len() > 1 || self.cluster.is_live())
    }

    /// At most `height` lines.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line> {
        let charts = self.charts(width, height);
        let charts = charts.or_else(|| self.one_row_of_charts(width, height));
        let mut lines = charts.unwrap_or_else(|| self.figures(width));
        lines.truncate(height);
        lines
    }

    /// Every figure and every reason, however many lines that takes.
    pub fn in_full(&self, width: usize, height: usize) -> Vec<Line> {
        let charts = self.charts(width, height);
        let charts = charts.or_else(|| self.charts(width, height * 3));
        charts.unwrap_or_else(|| {
            let figures = self.measured.iter().map(|measured| self.figure(measured));
            let lines = figures.chain(self.notes());
            lines.flat_map(|line| wrap(&[], &line, width)).collect()
        })
    }

    fn notes(&self) -> impl Iterator<Item = Line> {
        let certificate = [self.certificate(true)];
        chain!(self.leader.clone(), certificate, self.reasons())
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
        let chart = |measured| {
            let (bars, scale) = self.bars(measured, axis, height - 2);
            let title = spread(&self.figure(measured), scale.as_slice(), axis.columns);
            chain!([title], bars, [axis.labels("")]).collect()
        };
        side_by_side(&row.iter().map(chart).collect_vec(), axis.columns, GAP)
    }

    /// As many of the key figures as fit side by side, over a line with the others.
    fn one_row_of_charts(&self, width: usize, height: usize) -> Option<Vec<Line>> {
        let mut ranked = self.measured.clone();
        let rank = |vital| KEY_VITALS.iter().position(|key| *key == vital);
        ranked.sort_by_key(|(gauge, _)| rank(gauge.vital).unwrap_or(usize::MAX));
        let columns = ((width + GAP) / (SMALLEST_CHART.0 + GAP)).min(ranked.len());
        if !self.has_history() || columns == 0 || height <= SMALLEST_CHART.1 {
            return None;
        }
        let (charted, others) = ranked.split_at(columns);
        let figures = others.iter().map(|measured| self.figure(measured));
        let mut lines = self.row(charted, columns, width, (height - 1).min(TALLEST_CHART));
        lines.push(joined(chain([self.certificate(false)], figures), 2, width));
        Some(lines)
    }

    fn axis(&self, columns: usize) -> Axis {
        Axis {
            end: self.cluster.clock,
            length: self.window,
            columns,
        }
    }

    /// With the top of their scale, unless that is the quota.
    fn bars(&self, measured: &Measured, axis: Axis, height: usize) -> (Vec<Line>, Option<Cell>) {
        let (gauge, series) = measured;
        let values = axis.sample(series);
        let known = values.iter().flatten().copied();
        let ceiling = self.quota(gauge).unwrap_or_else(|| match gauge.unit {
            Unit::Percent => 100.0,
            _ => round_up(known.fold(gauge.least_ceiling, f64::max)),
        });
        let tone = |value| status::vitals::tone(self.cluster, gauge.vital, value);
        let scale = faint(format!("↑{}", gauge.unit.format(ceiling)));
        let scale = self.quota(gauge).is_none().then_some(scale);
        (chart::bars(&values, ceiling, height, tone), scale)
    }

    fn figures(&self, width: usize) -> Vec<Line> {
        let axis = self.axis(if width >= 120 { 10 } else { 5 });
        let (mut of_the_api, mut others) = (Vec::new(), Vec::new());
        for measured in &self.measured {
            let mut figure = self.figure(measured);
            if self.has_history() && self.quota(measured.0).is_none() {
                figure.push(spaces(1));
                figure.extend(self.bars(measured, axis, 1).0.concat());
            }
            match measured.0.vital {
                Vital::EtcdLatency | Vital::EtcdSize | Vital::EtcdDiskSync => others.push(figure),
                // The table of masters has these.
                Vital::Cpu | Vital::Memory => {}
                _ => of_the_api.push(figure),
            }
        }
        if let Some((why, _)) = self.missing.first().filter(|_| of_the_api.is_empty()) {
            of_the_api.push(vec![faint(format!("API metrics: {why}"))]);
        }
        others.insert(others.len().min(2), self.certificate(false));
        others.extend(self.leader.clone());
        if self.cluster.is_live() {
            others.extend(self.reasons());
        } else if self.measured.is_empty() {
            return vec![joined(chain(of_the_api, others), 2, width)];
        }
        vec![joined(of_the_api, 2, width), joined(others, 2, width)]
    }

    fn figure(&self, (gauge, series): &Measured) -> Line {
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
            let age = text::span(self.cluster.clock - latest.at);
            line.push(faint(format!(", {age} ago")));
        }
        line
    }

    fn quota(&self, gauge: &Gauge) -> Option<f64> {
        (gauge.vital == Vital::EtcdSize).then(|| vitals::etcd_quota(self.cluster))?
    }

    fn certificate(&self, is_named: bool) -> Line {
        let expiry = match status::vitals::next_expiry(self.cluster) {
            Some(expiry) => expiry,
            None if self.cluster.is_live() => return vec![faint("certificates: none read")],
            None => return vec![faint("certificates: not in this capture")],
        };
        let left = expiry.at - self.cluster.now;
        let mut line = if left < Span::zero() {
            let ago = self.cluster.ago(expiry.at);
            vec![faint("cert expired "), toned(Tone::Warning, ago)]
        } else {
            vec![faint("next cert expiry "), strong(text::span(left))]
        };
        let name = if expiry.is_rotated {
            format!(" ({}, rotated by its operator)", expiry.name)
        } else {
            format!(" ({})", expiry.name)
        };
        line.extend(is_named.then(|| plain(name)));
        line
    }

    fn reasons(&self) -> impl Iterator<Item = Line> {
        let missing = self.missing.iter();
        missing.map(|(why, titles)| vec![faint(format!("{}: {why}", titles.join(", ")))])
    }
}

/// To 1, 2 or 5 times a power of ten.
fn round_up(value: f64) -> f64 {
    let power = 10_f64.powf(value.log10().floor());
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|step| step * power);
    steps
        .find(|step| *step >= value * 0.999)
        .unwrap_or(10.0 * power)
}
