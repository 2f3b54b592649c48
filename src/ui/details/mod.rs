//! What there is to say of the selected row, and where one can drill down from it.

mod decision;
mod evidence;
mod parts;

use itertools::Itertools;
use ratatui::layout::Rect;

use super::{
    page::{FindingRef, Item},
    screens::Scene,
    widgets::{Line, Sheet, marked, plain, strong},
};
use crate::{
    diagnose::{Cluster, Evidence, conclusions::status, preflight::Check, timeline::Entry},
    model::{
        Kind, Object, ObjectId,
        episode::Episode,
        log::LogId,
        text,
        view::{Event, Operand, Pod, Workload},
    },
    report::{decision::offered, episodes},
    ui::keys::{self, Intent},
};

pub use evidence::evidence;

const MAX_LOGS: usize = 16;

#[derive(Default)]
pub struct Details {
    pub title: Line,
    pub sheet: Sheet,
    pub objects: Vec<ObjectId>,
    pub logs: Vec<LogId>,
    /// Whose revisions to compare.
    pub operand: Option<&'static Operand>,
    /// What acknowledging the row acknowledges.
    pub findings: Vec<FindingRef>,
}

/// How much is said of a finding.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Brief,
    /// Without a quotation of its own.
    BesideEvidence,
    /// Nothing is folded, and the evidence follows.
    Whole,
}

impl Details {
    /// Laid out for `area`.
    pub fn of(scene: &Scene<'_, '_>, item: &Item, area: Rect, extent: Extent) -> Self {
        let cluster = scene.cluster;
        let room = match extent {
            Extent::Whole => usize::MAX,
            _ => area.height.into(),
        };
        let mut details = Self {
            sheet: sheet_for(area),
            ..Self::default()
        };
        let sheet = &mut details.sheet;
        match item {
            Item::Step(step)
                if let Some(step) = scene.step(*step)
                    && step.findings.is_empty() =>
            {
                details.step(scene, step)
            }
            Item::Step(_) | Item::Findings(_) => {
                details.findings(scene, &findings_of(scene, item), extent, room)
            }
            Item::Fix(key) => details.fix(scene, key, room),
            Item::Steps(named) => {
                // Without any named, all that apply.
                for step in &scene.diagnosis.steps {
                    if named.contains(&step.step) || (named.is_empty() && step.applies()) {
                        let lead = marked(step.state, format!("{:<16}", step.step.guide().title));
                        sheet.hanging(lead, &[plain(&step.summary)]);
                    }
                }
            }
            Item::Object(id) => details.object(cluster, id),
            Item::Server(target) => details.server(cluster, target),
            Item::Rollout(operand) => details.rollout(cluster, operand),
            Item::Extension(group) => details.extension(scene, group),
            Item::Entry(entry) => details.entry(cluster, entry),
            Item::Episode(episode) => details.episode(scene, episode),
            Item::Check(check) => details.check(cluster, check),
            Item::Sources => sheet.note("Enter lists every source, with its state and its age."),
            Item::Quotes(_, evidence, command) => {
                sheet.quotes(evidence, cluster.now);
                if let Some(command) = command {
                    sheet.command(command);
                }
            }
        }
        let ids = details.objects.iter().unique();
        let objects: Vec<_> = ids.filter_map(|id| cluster.state.get(id)).collect();
        let of_objects = objects.iter().flat_map(|object| logs_of(cluster, object));
        let logs = details.logs.into_iter().chain(of_objects.take(MAX_LOGS));
        details.logs = logs.unique().collect();
        details.objects = objects.iter().map(|object| object.id.clone()).collect();
        details
    }

    fn check(&mut self, cluster: &Cluster<'_>, check: &Check) {
        self.title = vec![strong(check.id)];
        let sheet = &mut self.sheet;
        sheet.section("Check").marked(check.outcome, &check.summary);
        sheet.statements("Fix", &check.fix.as_ref().map(offered).unwrap_or_default());
        if let Some(owner) = &check.owner {
            sheet.section("Owner").text(owner);
        }
        sheet.section("Why").quotes(&check.evidence, cluster.now);
        self.objects.extend(check.object.clone());
    }

    fn entry(&mut self, cluster: &Cluster<'_>, entry: &Entry) {
        let quote = Evidence::new(&entry.subject, &entry.text, Some(entry.at));
        self.sheet.quote(&quote, cluster.now, None);
        let id = entry.object.as_ref().filter(|_| entry.is_event);
        let event = id.and_then(|id| Event::new(cluster.state.get(id)?));
        self.objects.extend(event.map(|event| event.regarding()));
        self.objects.extend(entry.object.clone());
    }

    fn episode(&mut self, scene: &Scene<'_, '_>, episode: &Episode) {
        self.title = vec![strong("Incident")];
        let (sheet, now) = (&mut self.sheet, scene.latest.at);
        let tone = status::groups::episode(episode).tone;
        sheet.section("Cause").marked(tone, &episode.summary);
        sheet.section("When").text(episodes::period(episode, now));
        let delay = text::span(episode.noticed - episode.began);
        sheet.note(format!("First shown {delay} after it began."));
        sheet.line(&keys::hint(Intent::Postmortem, "writes its post-mortem"));
    }
}

fn sheet_for(area: Rect) -> Sheet {
    Sheet::new(area.width.into()).airy(area.height >= 24)
}

/// The indices of the findings that `item` stands for, and that have not cleared.
fn findings_of(scene: &Scene<'_, '_>, item: &Item) -> Vec<usize> {
    let index = |finding: &FindingRef| finding.index_in(scene.diagnosis);
    match item {
        Item::Findings(findings) => findings.iter().filter_map(index).collect(),
        Item::Step(step) if let Some(step) = scene.step(*step) => step.findings.clone(),
        _ => Vec::new(),
    }
}

/// The main container first, and a previous run wherever there was one.
fn logs_of(cluster: &Cluster<'_>, object: &Object) -> Vec<LogId> {
    let pods: Vec<_> = match object.id.kind {
        Kind::Pod => vec![Pod(object)],
        Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet => {
            Workload(object).pods(cluster.state).collect()
        }
        _ => Vec::new(),
    };
    let mut logs = Vec::new();
    for pod in pods.into_iter().take(MAX_LOGS) {
        let names = pod.container_names();
        for name in names.sorted_by_key(|name| *name != pod.main_container()) {
            logs.push(pod.log(name, false));
            if pod
                .container(name)
                .is_some_and(|container| container.restarts() > 0)
            {
                logs.push(pod.log(name, true));
            }
        }
    }
    logs
}
