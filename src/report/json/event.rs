//! What `watch --events` prints.

use super::{SCHEMA, Wire, report};
use crate::{diagnose::Snapshot, model::episode::Episode, report::episodes::Turn};

pub fn event<'e>(snapshot: &'e Snapshot, turn: Turn, episode: &'e Episode) -> impl Wire {
    object! {
        schema: SCHEMA,
        event: word!(turn, {
            Turn::Opened => "opened",
            Turn::Changed => "changed",
            Turn::Ended => "ended",
        }),
        at: snapshot.at,
        cluster: &snapshot.state.identity().name,
        #[serde(flatten)]
        incident: report::incident(episode, snapshot.at),
    }
}
