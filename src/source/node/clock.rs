//! A machine's clock and time zone. Its journal is in local time, and names neither the zone nor the year.

use chrono::{Datelike, NaiveDateTime};

use super::{layout::FileRole, tree::Tree};
use crate::model::{Span, Time, parse_time, text};

pub(super) struct Clock {
    pub now: Option<Time>,
    /// How far local time is ahead of UTC.
    offset: Span,
}

impl Clock {
    pub fn read(tree: &Tree, timestamp: Option<Time>) -> Self {
        let local = tree
            .output("date")
            .and_then(date)
            .or_else(|| timedatectl(tree, "Local time: "));
        let universal = tree
            .output("date_--utc")
            .and_then(date)
            .or_else(|| timedatectl(tree, "Universal time: "));
        let now = universal.map(|time| time.and_utc()).or(timestamp);
        // The two commands ran some seconds apart, and zones differ by quarters of an hour.
        let quarters = local.zip(now).map_or(0, |(local, now)| {
            ((local - now.naive_utc()).num_seconds() as f64 / 900.0).round() as i64
        });
        Self {
            now: now
                .or(local.map(|time| time.and_utc()))
                .or_else(|| newest_container_line(tree)),
            offset: Span::minutes(15 * quarters.clamp(-56, 56)),
        }
    }

    /// The time of a journal's `Mar 10 09:27:45`.
    pub fn journal_time(&self, stamp: &str) -> Option<Time> {
        self.in_the_last_year(stamp, "%Y %b %e %H:%M:%S")
    }

    /// The time of klog's `0310 09:27:45`.
    pub fn klog_time(&self, stamp: &str) -> Option<Time> {
        self.in_the_last_year(stamp, "%Y %m%d %H:%M:%S")
    }

    fn in_the_last_year(&self, stamp: &str, format: &str) -> Option<Time> {
        let now = self.now?;
        let local_year = (now + self.offset).year();
        [local_year, local_year - 1].into_iter().find_map(|year| {
            let time = NaiveDateTime::parse_from_str(&format!("{year} {stamp}"), format)
                .ok()?
                .and_utc()
                - self.offset;
            (time < now + Span::days(1)).then_some(time)
        })
    }
}

/// `Tue Mar 10 11:50:08 CET 2026`
fn date(output: &str) -> Option<NaiveDateTime> {
    let [_, month, day, time, _, year] = output.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    NaiveDateTime::parse_from_str(
        &format!("{year:.4} {month} {day} {time}"),
        "%Y %b %d %H:%M:%S",
    )
    .ok()
}

/// `Universal time: Tue 2026-03-10 10:50:08 UTC`
fn timedatectl(tree: &Tree, label: &str) -> Option<NaiveDateTime> {
    let line = text::between(tree.output("timedatectl")?, label, "\n")?;
    let (time, _) = NaiveDateTime::parse_and_remainder(line, "%a %Y-%m-%d %H:%M:%S").ok()?;
    Some(time)
}

fn newest_container_line(tree: &Tree) -> Option<Time> {
    let logs = tree
        .all()
        .filter(|(_, role, _)| matches!(role, FileRole::ContainerLog(_)));
    logs.filter_map(|(_, _, text)| parse_time(text.lines().next_back()?.split(' ').next()?))
        .max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_line_of_last_december_is_in_the_past() {
        let clock = Clock {
            now: parse_time("2026-01-01T00:10:00Z"),
            offset: Span::hours(1),
        };
        assert_eq!(
            clock.journal_time("Dec 31 23:30:00"),
            parse_time("2025-12-31T22:30:00Z")
        );
        assert_eq!(
            clock.journal_time("Jan  1 01:05:00"),
            parse_time("2026-01-01T00:05:00Z")
        );
    }
}
