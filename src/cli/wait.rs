use std::time::Duration;

use color_eyre::eyre::Result;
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

pub async fn run(
    context: Context,
    Wait {
        goal,
        stable,
        timeout,
    }: Wait,
) -> Result<Exit> {
    let (started, wanted) = (Instant::now(), goal.clone());
    let mut session = context
        .connect(Invocation::Follow, move |cluster, wants| {
            wanted.add_wants(cluster, wants)
        })
        .await?;
    // Until every source has answered, "nothing in the way" may only mean "nothing seen yet".
    let mut snapshot = session
        .complete(if timeout.is_zero() {
            context.request_timeout()
        } else {
            timeout
        })
        .await;
    let mut holds_since = None;
    let mut told: Option<(Instant, usize)> = None;
    loop {
        let mut obstacles = goal.obstacles(&snapshot.cluster(), &snapshot.diagnosis);
        if obstacles.is_empty() && !snapshot.objects_are_in() && holds_since.is_none() {
            obstacles.push("not every source has answered".to_owned());
        }
        holds_since = obstacles
            .is_empty()
            .then(|| holds_since.unwrap_or_else(Instant::now));
        if holds_since.is_some_and(|since| since.elapsed() >= stable) {
            output::print(&format!(
                "reached after {} s\n",
                started.elapsed().as_secs()
            ))?;
            return Ok(Exit::Success);
        }
        if told
            .is_none_or(|(at, count)| count != obstacles.len() || at.elapsed() > PROGRESS_INTERVAL)
        {
            let state = obstacles
                .first()
                .map_or("it holds, and must stay so", String::as_str);
            output::note(&format!(
                "waiting ({} s): {state}",
                started.elapsed().as_secs()
            ));
            told = Some((Instant::now(), obstacles.len()));
        }
        if started.elapsed() >= timeout
            || timeout_at(started + timeout, session.snapshots.changed())
                .await
                .is_err()
        {
            obstacles.extend(
                holds_since
                    .map(|since| format!("it has held for only {} s", since.elapsed().as_secs())),
            );
            let lines: String = obstacles
                .iter()
                .map(|obstacle| format!("- {}\n", text::printable(obstacle)))
                .collect();
            output::print(&format!("timed out; still in the way:\n{lines}"))?;
            return Ok(Exit::Unmet);
        }
        snapshot = session.snapshots.borrow_and_update().clone();
    }
}
