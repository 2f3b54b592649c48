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
    let downtime = episode.api_downtime(now);
    if downtime < Span::seconds(1) {
        return period;
    }
    format!("{period}, API down {}", text::span(downtime))
}

/// The time of day, with the date unless that is today's.
pub fn clock_time(time: Time, now: Time) -> String {
    if time.date_naive() == now.date_naive() {
        time.format("%H:%M:%SZ").to_string()
    } else {
        text::timestamp(time)
    }
}

pub fn block(episode: &Episode, now: Time) -> Block {
    let state = if episode.is_ongoing() {
        "Ongoing"
    } else {
        "Over,"
    };
    Block::status(
        groups::episode(episode).tone,
        format!("{state} {}: {}", period(episode, now), episode.summary),
    )
}
