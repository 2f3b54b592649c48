//! A machine's clock and time zone. Its journal is in local time, and names neither the zone nor the year.

use std::borrow::Cow;

use chrono::{Datelike, NaiveDateTime};
use itertools::Itertools;

use super::{envelope::program_line, layout::FileRole, tree::Tree};
use crate::model::{Span, Time, parse_time, text};

pub(super) struct Clock {
    pub now: Option<Time>,
    /// A date without a year is taken to be the last such before this.
    reference: Option<Time>,
    /// How far local time is ahead of UTC.
    offset: Span,
}

impl Clock {
    pub fn read(tree: &Tree, timestamp: Option<Time>) -> Self {
        let local = time_in(tree, "date", "Local time: ");
        let universal = time_in(tree, "date_--utc", "Universal time: ");
        let now = universal.map(|time| time.and_utc()).or(timestamp);
        // The two commands ran some seconds apart, and zones differ by quarters of an hour.
        let quarters = local.zip(now).map_or(0, |(local, now)| {
            ((local - now.naive_utc()).num_seconds() as f64 / 900.0).round() as i64
        });
        let mut clock = Self {
            now: now.or(local.map(|time| time.and_utc())),
            reference: None,
            offset: Span::minutes(15 * quarters.clamp(-56, 56)),
        };
        let newest_line = |is_chosen: fn(FileRole) -> bool| {
            let logs = tree.all().filter(|(_, role, _)| is_chosen(*role));
            logs.filter_map(|(.., text)| clock.end_of(text)).max()
        };
        let of_containers = || newest_line(|role| matches!(role, FileRole::ContainerLog(_)));
        let now = clock.now.or_else(of_containers);
        let reference = now.or_else(|| newest_line(|role| matches!(role, FileRole::PlainLog(_))));
        (clock.now, clock.reference) = (now, reference.or_else(|| Some(chrono::Utc::now())));
        clock
    }

    /// The time of a journal's `Mar 10 09:27:45`, or of its other forms.
    pub fn journal_time(&self, stamp: &str) -> Option<Time> {
        let full = || NaiveDateTime::parse_and_remainder(stamp.split_once(' ')?.1, "%F %T").ok();
        self.in_the_last_year(stamp, "%Y %b %e %H:%M:%S%.f")
            .or_else(|| parse_time(stamp))
            .or_else(|| Some(full()?.0.and_utc() - self.offset))
            .or_else(|| Time::from_timestamp(stamp.split_once('.')?.0.parse().ok()?, 0))
    }

    /// A line of one program's log, and its time. A runtime's stamp is trusted before the program's own.
    pub fn dated<'a>(&self, line: &'a str) -> (Option<Time>, Cow<'a, str>) {
        let (stamp, line) = program_line(line);
        (stamp.or_else(|| self.own_time(&line)), line)
    }

    /// The time of the last dated line of one program's log.
    pub fn end_of(&self, log: &str) -> Option<Time> {
        let mut last_lines = log.lines().rev().take(100);
        last_lines.find_map(|line| self.dated(line).0)
    }

    /// As zap, logrus, klog or an old etcd writes it.
    pub fn own_time(&self, line: &str) -> Option<Time> {
        let quoted = ["\"ts\":\"", "time=\""]
            .into_iter()
            .find_map(|key| parse_time(text::between(line, key, "\"")?));
        let seconds = || text::between(line, "\"ts\":", ".")?.get(..10)?.parse().ok();
        quoted
            .or_else(|| self.in_the_last_year(line.get(1..14)?, "%Y %m%d %H:%M:%S"))
            .or_else(|| parse_time(&format!("{}T{}Z", line.get(..10)?, line.get(11..19)?)))
            .or_else(|| Time::from_timestamp(seconds()?, 0))
    }

    /// For a stamp whose month is in another language: the last time that its day and its hour came round.
    pub fn latest_on_that_day(&self, stamp: &str) -> Option<Time> {
        let mut words = stamp.split_whitespace().rev();
        let (time, day) = (words.next()?, words.next()?);
        let months = (1..=12).filter_map(|month| {
            self.in_the_last_year(&format!("{month} {day} {time}"), "%Y %m %d %T%.f")
        });
        months.max()
    }

    fn in_the_last_year(&self, stamp: &str, format: &str) -> Option<Time> {
        let now = self.reference?;
        let local_year = (now + self.offset).year();
        [local_year, local_year - 1].into_iter().find_map(|year| {
            let local = NaiveDateTime::parse_from_str(&format!("{year} {stamp}"), format).ok()?;
            let time = local.and_utc() - self.offset;
            (time < now + Span::days(1)).then_some(time)
        })
    }
}

/// `Tue Mar 10 11:50:08 CET 2026`, or the same with the day first or with AM or PM.
fn date(output: &str) -> Option<NaiveDateTime> {
    let is_a_zone = |word: &&str| {
        word.starts_with(['+', '-'])
            || (word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase()))
    };
    let words = output.split_whitespace().skip(1);
    let date = words.filter(|word| !is_a_zone(word)).join(" ");
    let formats = [
        "%b %d %T %Y",
        "%b %d %r %Y",
        "%d %b %T %Y",
        "%d %b %Y %T",
        "%d %b %Y %r",
    ];
    let parse = |format| NaiveDateTime::parse_from_str(&date, format).ok();
    let time = formats.into_iter().find_map(parse);
    time.filter(|time| (1970..10_000).contains(&time.year()))
}

/// What `command` says, or else timedatectl: `Universal time: Tue 2026-03-10 10:50:08 UTC`.
fn time_in(tree: &Tree, command: &'static str, label: &str) -> Option<NaiveDateTime> {
    tree.output(command).and_then(date).or_else(|| {
        let line = text::between(tree.output("timedatectl")?, label, "\n")?;
        let (time, _) = NaiveDateTime::parse_and_remainder(line, "%a %Y-%m-%d %H:%M:%S").ok()?;
        Some(time)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_journal_line_of_last_december_is_in_the_past() {
        let clock = Clock {
            now: parse_time("2026-01-01T00:10:00Z"),
            reference: parse_time("2026-01-01T00:10:00Z"),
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
