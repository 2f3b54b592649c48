//! A whole diagnosis: short for the terminal, and in full as a handover.

use std::collections::BTreeMap;

use super::{
    decision::Topic,
    document::{Block, Document, Tone},
    episodes, root_cause,
};
use crate::{
    diagnose::{
        Area, Cluster, Diagnosis, Finding, Severity, Snapshot,
        advice::ApiAccess,
        alerts::Placed,
        safety::{self, Answer},
        sources::{self, SourceRow},
        timeline,
        walkthrough::StepState,
    },
    model::{sync_state::SyncState, text, transition::Trend},
};

const TIMELINE_ENTRIES: usize = 30;
const SOURCES_LISTED: usize = 8;
const ALERTS_LISTED: usize = 15;
/// In a handover, the lesser roots after these are only listed.
const ROOTS_IN_FULL: usize = 3;

/// `OpenShift 4.18.3`.
pub fn product(cluster: &Cluster<'_>) -> String {
    let name = cluster.distribution().name();
    match cluster.version() {
        Some(version) => format!("{name} {version}"),
        None => name.to_owned(),
    }
}

/// The verdict and its reason, on one line.
pub fn one_line(diagnosis: &Diagnosis) -> String {
    format!("{}  {}", diagnosis.banner().word(), diagnosis.headline)
}

pub(super) fn severity(is_critical: bool) -> &'static str {
    if is_critical { "critical" } else { "warning" }
}

fn opening(document: &mut Document, snapshot: &Snapshot, cluster: &Cluster<'_>) {
    let diagnosis = &snapshot.diagnosis;
    document.status(diagnosis.banner(), one_line(diagnosis));
    if let Some(root) = diagnosis.root() {
        root_cause::answers(document, diagnosis, root, cluster.now);
    }
    root_cause::fixes(document, diagnosis);
    let name = &snapshot.state.identity().name;
    let (product, time) = (product(cluster), snapshot.as_of());
    document.field("Cluster", format!("{name}, {product}, as of {time}"));
    if let Some(upgrade) = &diagnosis.upgrade {
        let (progress, answer) = (upgrade.progress(), upgrade.answer(cluster.now));
        let story = format!("{} → {} is {progress}. {answer}", upgrade.from, upgrade.to);
        document.field("Upgrade", story);
    }
    if diagnosis.reboot.answer != Answer::NotApplicable {
        document.field("Reboot a master", &diagnosis.reboot);
    }
}

/// The first `in_full` roots that are alarms with their reasons, and then every other finding as a row.
fn findings(document: &mut Document, diagnosis: &Diagnosis, cluster: &Cluster<'_>, in_full: usize) {
    let mut trees = root_cause::trees(diagnosis).peekable();
    let mut heading = "Notes";
    for at in 0..in_full {
        let Some(tree) = trees.next_if(|tree| tree[0].tree_severity > Severity::Info) else {
            break;
        };
        // The worst one's answers open the report.
        if at > 0 {
            document.push(Block::Title(format!("Also wrong: {}", tree[0].summary)));
            root_cause::answers(document, diagnosis, &tree[0], cluster.now);
        }
        let options = if in_full > 1 {
            Topic::Options
        } else {
            Topic::FoldedOptions
        };
        root_cause::reasons(document, diagnosis, tree, options, cluster.now);
        heading = "Other findings";
    }
    let row = |finding: &Finding| root_cause::tree_row(finding, finding.depth);
    document.section(heading, trees.flatten().map(row));
    let alerts = diagnosis.alerts.iter();
    let unexplained = alerts.filter(|placed| placed.explained_by.is_none());
    let rows = unexplained.take(ALERTS_LISTED).map(alert);
    document.section("Alerts that no finding explains", rows);
}

fn alert(Placed { alert, .. }: &Placed) -> Block {
    let mut line = format!("alert {} ({}", alert.name, alert.severity);
    let keys = ["node", "name", "namespace"];
    if let Some(about) = keys.iter().find_map(|key| alert.labels.get(*key)) {
        line += &format!(", {about}");
    }
    line += &format!("): {}", alert.summary);
    Block::Bullet(line.trim_end_matches([':', ' ']).to_owned())
}

/// A step with a fault has been told of as a finding, so only the others are left to say.
fn steps(diagnosis: &Diagnosis, cluster: &Cluster<'_>) -> Vec<Block> {
    let mut unknown = Vec::<(&str, Vec<&str>)>::new();
    let mut fine = Vec::new();
    for step in &diagnosis.steps {
        let id = step.step.guide().id;
        let reason = match cluster.api_access() {
            ApiAccess::Down => "not checked while the API is down",
            _ => &step.summary,
        };
        let alike = unknown.iter_mut().find(|(why, _)| *why == reason);
        match (step.state, alike) {
            (StepState::Ok, _) => fine.push(id),
            (StepState::Unknown, Some((_, ids))) => ids.push(id),
            (StepState::Unknown, None) => unknown.push((reason, vec![id])),
            _ => {}
        }
    }
    let fine = (!fine.is_empty())
        .then(|| Block::status(Tone::Good, format!("no fault: {}", fine.join(", "))));
    let unknown = unknown.iter().map(|(why, ids)| {
        let line = format!("{}: {}", ids.join(", "), text::brief(why, 160));
        Block::status(Tone::Unknown, line)
    });
    fine.into_iter().chain(unknown).collect()
}

fn unknowns(cluster: &Cluster<'_>) -> Vec<Block> {
    // In an outage they all fail for one reason.
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for mut row in sources::rows(cluster).into_iter().filter(SourceRow::is_gap) {
        if row.state == SyncState::Stale {
            row.detail.clear();
        }
        let reason = (row.state.word(), row.detail);
        alike.entry(reason).or_default().push(row.name);
    }
    let mut lines = Vec::new();
    for ((state, detail), names) in alike.iter().take(SOURCES_LISTED) {
        let line = format!("{}: {state} ({detail})", text::some_of(names, 4));
        lines.push(line.trim_end_matches(" ()").to_owned());
    }
    if let more @ 1.. = alike.len().saturating_sub(SOURCES_LISTED) {
        lines.push(format!("{more} more; -o json lists them all"));
    }
    lines.extend(cluster.state.notices().iter().cloned());
    lines.into_iter().map(Block::Bullet).collect()
}

/// For `check`.
pub fn check(snapshot: &Snapshot) -> Document {
    let cluster = snapshot.cluster();
    let mut document = Document::default();
    opening(&mut document, snapshot, &cluster);
    findings(&mut document, &snapshot.diagnosis, &cluster, 1);
    let past = snapshot
        .episodes
        .iter()
        .filter(|episode| !episode.is_ongoing());
    let past = past.map(|episode| episodes::block(episode, snapshot.at));
    document.section("Earlier incidents", past);
    document.section("Other steps", steps(&snapshot.diagnosis, &cluster));
    document.section("Not read", unknowns(&cluster));
    document
}

/// For whoever takes the incident over.
pub fn handover(snapshot: &Snapshot) -> Document {
    let cluster = snapshot.cluster();
    let mut document = Document::titled(format!("Handover: {}", snapshot.state.identity().name));
    let incident = |episode| episodes::block(episode, snapshot.at);
    document.section("Incidents", snapshot.episodes.iter().map(incident));
    document.push(Block::Heading("Now".to_owned()));
    opening(&mut document, snapshot, &cluster);
    findings(&mut document, &snapshot.diagnosis, &cluster, ROOTS_IN_FULL);
    let mut findings = snapshot.diagnosis.findings.iter();
    if findings.any(|finding| finding.area() == Area::Overload) {
        document.section("Who loads the API server", [clients(&cluster)]);
    }
    let masters = cluster.masters.iter().filter_map(|node| {
        let usage = safety::usage(&cluster, *node)?;
        let (node, cpu, memory) = (usage.node, usage.cpu_percent, usage.memory_percent);
        Some(format!("{node}: {cpu}% CPU, {memory}% memory"))
    });
    document.section("Masters", masters.map(Block::Bullet));
    document.section("Timeline", timeline_rows(&cluster));
    document.section("Other steps", steps(&snapshot.diagnosis, &cluster));
    document.section("Not read", unknowns(&cluster));
    document
}

/// Oldest first, as a list, since a chat does not draw tables.
fn timeline_rows(cluster: &Cluster<'_>) -> Vec<Block> {
    let entries =
        timeline::entries(cluster).filter(|entry| !entry.is_event || entry.trend == Trend::Worse);
    let mut rows = Vec::new();
    for entry in entries.take(TIMELINE_ENTRIES) {
        let time = episodes::clock_time(entry.at, cluster.now);
        let text = text::brief(&entry.text, 160);
        rows.push(Block::Quote(format!("{time} {}", entry.subject), text));
    }
    rows.reverse();
    rows
}

fn clients(cluster: &Cluster<'_>) -> Block {
    let busiest = cluster.clients().iter().take(5);
    let rows = busiest.map(|client| vec![client.name().to_owned(), client.load()]);
    Block::Table(vec!["client", "load"], rows.collect())
}
