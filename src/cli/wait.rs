use std::time::Duration;

use color_eyre::eyre::Result;
use itertools::Itertools;
use tokio::time::{Instant, timeout_at};

use super::{
    args::Wait,
    context::{Context, Invocation},
    exit::Exit,
    output,
};
use crate::model::text;

/// Ages in the messages change every second; progress is told no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub async fn run(context: Context, options: Wait) -> Result<Exit> {
    let (goal, timeout) = (options.goal, options.timeout);
    let (started, wanted) = (Instant::now(), goal.clone());
    let session = context.connect(Invocation::Follow, move |cluster, wants| {
        wanted.add_wants(cluster, wants)
    });
    let mut session = session.await?;
    // Until every source has answered, "nothing in the way" may only mean "nothing seen yet".
    let limit = match timeout {
        Duration::ZERO => context.global.request_timeout,
        timeout => timeout,
    };
    let mut snapshot = session.complete(limit).await;
    let mut holds_since = None;
    let mut told: Option<(Instant, usize)> = None;
    loop {
        let mut obstacles = goal.obstacles(&snapshot.cluster(), &snapshot.diagnosis);
        if obstacles.is_empty() && !snapshot.objects_are_in() && holds_since.is_none() {
            obstacles.push("not every source has answered".to_owned());
        }
        let count = obstacles.len();
        let waited = started.elapsed().as_secs();
        holds_since = (count == 0).then(|| holds_since.unwrap_or_else(Instant::now));
        if holds_since.is_some_and(|since| since.elapsed() >= options.stable) {
            output::print(&format!("reached after {waited} s\n"))?;
            return Ok(Exit::Success);
        }
        if told.is_none_or(|(at, before)| before != count || at.elapsed() > PROGRESS_INTERVAL) {
            let state = obstacles
                .first()
                .map_or("it holds, and must stay so", String::as_str);
            output::note(&format!("waiting ({waited} s): {state}"));
            told = Some((Instant::now(), count));
        }
        let change = timeout_at(started + timeout, session.snapshots.changed());
        if started.elapsed() >= timeout || change.await.is_err() {
            let held = holds_since.map(|since| since.elapsed().as_secs());
            obstacles.extend(held.map(|seconds| format!("it has held for only {seconds} s")));
            let lines = obstacles
                .iter()
                .map(|own| text::printable(own))
                .join("\n- ");
            output::print(&format!("timed out; still in the way:\n- {lines}\n"))?;
            return Ok(Exit::Unmet);
        }
        snapshot = session.snapshots.borrow_and_update().clone();
    }
}
