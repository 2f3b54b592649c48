//! About ten plain lines, to paste into a chat.

use itertools::Itertools;

use super::{
    decision::{self, Topic},
    episodes, summary,
};
use crate::{
    diagnose::{Snapshot, conclusions::verdict},
    model::text,
};

const EPISODES_TOLD: usize = 4;

pub fn summary(snapshot: &Snapshot) -> String {
    let diagnosis = &snapshot.diagnosis;
    let name = &snapshot.state.identity().name;
    let product = summary::product(&snapshot.cluster());
    let (verdict, time) = (diagnosis.banner().word(), snapshot.as_of());
    let mut lines = vec![format!("{name} ({product}) is {verdict} at {time}")];
    match diagnosis.root() {
        Some(root) => {
            let sureness = decision::sureness(root).unwrap_or_default();
            lines.push(format!("Cause: {} ({sureness})", root.summary));
            for topic in Topic::ANSWERS {
                if let Some(first) = topic.of(diagnosis, root).first() {
                    let words = format!("{} {} {}", first.when, first.text, first.why);
                    let gist = first.command.unwrap_or(words.trim()).replace("  ", " ");
                    lines.push(format!("{}: {gist}", topic.label()));
                }
            }
            lines.extend(verdict::acceptances(&diagnosis.findings));
        }
        None => lines.push(diagnosis.headline.clone()),
    }
    for checklist in diagnosis.fixes_without_a_root() {
        let title = &decision::fix(checklist)[0];
        lines.push(format!("Fix: {} {}", checklist.fix.title, title.why));
    }
    let outcomes = diagnosis.checklists.iter().flat_map(decision::outcome);
    lines.extend(outcomes.map(|status| status.text));
    if let Some(upgrade) = &diagnosis.upgrade {
        let progress = upgrade.progress();
        lines.push(format!("The upgrade to {} is {progress}.", upgrade.to));
    }
    let is_the_cause = |id: &str| diagnosis.root().is_some_and(|root| root.rule.id == id);
    for episode in snapshot.episodes.iter().rev().take(EPISODES_TOLD) {
        let period = episodes::period(episode, snapshot.at);
        lines.push(match episode.ended {
            Some(_) => format!("Earlier, {period}: {}", episode.summary),
            None if is_the_cause(&episode.id) => format!("Ongoing {period}"),
            None => format!("Also, {period}: {}", episode.summary),
        });
    }
    lines.iter().map(|line| text::printable(line)).join("\n") + "\n"
}
