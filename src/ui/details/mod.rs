//! What there is to say of the selected row, and where one can drill down from it.

mod decision;
mod evidence;
mod parts;

use crate::{
    diagnose::preflight::Check,
    report::decision::offered,
    ui::keys::{self, Intent},
};
pub use evidence::evidence;
use ratatui::layout::Rect;

use super::{
    page::{FindingRef, Item},
    screens::Scene,
    widgets::{Line, Sheet, marked, plain, strong},
};
use crate::{
    diagnose::{Cluster, Evidence, conclusions::status, timeline::Entry, walkthrough::Step},
    model::{
        Kind, Object, ObjectId,
        episode::Episode,
        log::LogId,
        text,
        view::{Event, Operand, Pod, Workload},
    },
    report::episodes,
};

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
        let mut details = Self {
            sheet: sheet_for(area),
            ..Self::default()
        };
        match item {
            Item::Findings(_) => details.findings(scene, &findings_of(scene, item), extent),
            Item::Fix(key) => details.fix(scene, key),
            Item::Step(step) => details.step(scene, *step, extent),
            Item::Steps(steps) => details.steps(scene, steps),
            Item::Object(id) => details.object(cluster, id),
            Item::Server(target) => details.server(cluster, target),
            Item::Rollout(operand) => details.rollout(cluster, operand),
            Item::Extension(group) => details.extension(scene, group),
            Item::Entry(entry) => details.entry(cluster, entry),
            Item::Episode(episode) => details.episode(scene, episode),
            Item::Check(check) => details.check(cluster, check),
            Item::Sources => details
                .sheet
                .note("Enter lists every source, with its state and its age."),
            Item::Quotes(_, evidence, command) => {
                for quote in evidence {
                    details.sheet.quote(quote, cluster.now, None);
                }
                if let Some(command) = command {
                    details.sheet.command(command);
                }
            }
        }
        details.objects.retain(|id| cluster.state.get(id).is_some());
        let objects = details
            .objects
            .iter()
            .filter_map(|id| cluster.state.get(id));
        add_new(
            &mut details.logs,
            objects
                .flat_map(|object| logs_of(cluster, object))
                .take(MAX_LOGS),
        );
        details
    }

    /// Without any named, all that apply.
    fn steps(&mut self, scene: &Scene<'_, '_>, named: &[Step]) {
        for step in &scene.diagnosis.steps {
            if named.contains(&step.step) || (named.is_empty() && step.applies()) {
                let lead = marked(step.state, format!("{:<16}", step.step.guide().title));
                self.sheet.hanging(lead, &[plain(&step.summary)]);
            }
        }
    }

    fn check(&mut self, cluster: &Cluster<'_>, check: &Check) {
        self.title = vec![strong(check.id)];
        let sheet = &mut self.sheet;
        sheet
            .section("Check")
            .hanging(marked(check.outcome, ""), &[plain(&check.summary)]);
        sheet
            .section("Fix")
            .statements(&check.fix.as_ref().map(offered).unwrap_or_default());
        if let Some(owner) = &check.owner {
            sheet.section("Owner").text(owner);
        }
        sheet.section("Why");
        for quote in &check.evidence {
            sheet.quote(quote, cluster.now, None);
        }
        self.objects.extend(check.object.clone());
    }

    fn entry(&mut self, cluster: &Cluster<'_>, entry: &Entry) {
        self.sheet.quote(
            &Evidence::new(&entry.subject, &entry.text, Some(entry.at)),
            cluster.now,
            None,
        );
        if let Some(id) = &entry.object {
            if entry.is_event
                && let Some(event) = cluster.state.get(id).and_then(Event::new)
            {
                self.objects.push(event.regarding());
            }
            self.objects.push(id.clone());
        }
    }

    fn episode(&mut self, scene: &Scene<'_, '_>, episode: &Episode) {
        let now = scene.latest.at;
        self.title = vec![strong("Incident")];
        self.sheet.section("Cause").status(
            &status::groups::episode(episode)
                .tone
                .saying(&episode.summary),
        );
        self.sheet
            .section("When")
            .text(episodes::period(episode, now));
        let delay = text::span(episode.noticed - episode.began);
        self.sheet
            .note(format!("First shown {delay} after it began."));
        self.sheet
            .line(&keys::hint(Intent::Postmortem, "writes its post-mortem"));
    }
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn sheet_for(area: Rect) -> Sheet {
    Sheet::new(area.width.into()).airy(area.height >= 24)
}

/// The indices of the findings that `item` stands for, and that have not cleared.
fn findings_of(scene: &Scene<'_, '_>, item: &Item) -> Vec<usize> {
    let findings = match item {
        Item::Findings(findings) => findings.as_slice(),
        Item::Step(step) => {
            return scene
                .step(*step)
                .map(|step| step.findings.clone())
                .unwrap_or_default();
        }
        _ => &[],
    };
    findings
        .iter()
        .filter_map(|finding| finding.index_in(scene.diagnosis))
        .collect()
}

/// The main container first, and a previous run wherever there was one.
fn logs_of(cluster: &Cluster<'_>, object: &Object) -> Vec<LogId> {
    let pods: Vec<_> = match object.id.kind {
        Kind::Pod => vec![Pod(object)],
        Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet => Workload(object)
            .pods(cluster.state)
            .take(MAX_LOGS)
            .collect(),
        _ => Vec::new(),
    };
    let mut logs = Vec::new();
    for pod in pods {
        let mut names: Vec<_> = pod.container_names().collect();
        names.sort_by_key(|name| *name != pod.main_container());
        for name in names {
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
