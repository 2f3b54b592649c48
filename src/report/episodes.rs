//! Episodes, in words.

use super::document::Block;
use crate::{
    diagnose::conclusions::status::groups,
    model::{Span, Time, episode::Episode, text},
};

/// `06:37:04Z to 06:37:49Z (45s), API down 40s`, or `since 06:37:04Z (45s)`.
pub fn period(episode: &Episode, now: Time) -> String {
    let began = clock_time(episode.began, now);
    let length = text::span(episode.duration(now));
    let period = match episode.ended {
        Some(ended) => format!("{began} to {} ({length})", clock_time(ended, now)),
        None => format!("since {began} ({length})"),
    };
    period + &availability(episode, now)
}

/// `, API down 40s`, or if something answered all along, the share of probes that failed. Nothing if none did.
pub fn availability(episode: &Episode, now: Time) -> String {
    let downtime = episode.api_downtime(now);
    match episode.failed_probes {
        _ if downtime >= Span::seconds(1) => format!(", API down {}", text::span(downtime)),
        0 => String::new(),
        failed => format!(", {failed} of {} probes failed", episode.probes),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Opened,
    Changed,
    Ended,
}

/// What has happened to each incident between two diagnoses. One that turns out to be part of another ends.
pub fn turns<'e>(before: &'e [Episode], now: &'e [Episode]) -> Vec<(Turn, &'e Episode)> {
    let find = |all: &'e [Episode], key: &str| all.iter().find(|episode| episode.key == key);
    let cause = |episode: &'e Episode| (&episode.id, &episode.subjects, episode.is_critical);
    let open = now.iter().filter(|new| new.is_ongoing()).filter_map(|new| {
        match find(before, &new.key).filter(|old| old.is_ongoing()) {
            None => Some((Turn::Opened, new)),
            Some(old) => (cause(old) != cause(new)).then_some((Turn::Changed, new)),
        }
    });
    let were_open = before.iter().filter(|old| old.is_ongoing());
    let ended = were_open.filter_map(|old| match find(now, &old.key) {
        Some(new) => new.ended.map(|_| (Turn::Ended, new)),
        None => Some((Turn::Ended, old)),
    });
    open.chain(ended).collect()
}

/// The time of day, with the date unless that is today's.
pub fn clock_time(time: Time, now: Time) -> String {
    if time.date_naive() == now.date_naive() {
        text::time_of_day(time)
    } else {
        text::timestamp(time)
    }
}

pub fn block(episode: &Episode, now: Time) -> Block {
    let state = episode.ended.map_or("Ongoing", |_| "Over,");
    let text = format!("{state} {}: {}", period(episode, now), episode.summary);
    Block::status(groups::episode(episode).tone, text)
}
