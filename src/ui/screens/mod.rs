//! One file a screen. Each turns a `Scene` into a `Page`.

mod extensions;
mod masters;
mod operators;
mod overview;
mod platform;
mod servers;
mod timeline;
mod upgrade;
mod walkthrough;

use itertools::Itertools;
use ratatui::layout::Rect;
use strum::VariantArray;

use super::{
    Mode,
    keys::{self, Intent},
    news::Acknowledged,
    page::{Item, Page, Row},
    widgets::{Cell, Line, badge, faint, plain, sentence, short_name, text_of},
};
use crate::{
    diagnose::{
        Cluster, Diagnosis, Finding, Flavor, Snapshot,
        conclusions::status::{self, groups::Group},
        walkthrough::{Evaluated, Step},
    },
    model::Scope,
    report::decision::{Statement, Topic},
};

pub use super::keys::Screen;

/// All that a screen is made from.
pub struct Scene<'s, 'a> {
    pub snapshot: &'a Snapshot,
    pub diagnosis: &'a Diagnosis,
    pub cluster: &'s Cluster<'a>,
    /// The newest snapshot, even while the screen shows the past.
    pub latest: &'s Snapshot,
    pub acknowledged: &'s Acknowledged,
    pub mode: Mode,
    pub area: Rect,
    pub is_unfolded: bool,
    pub asked_step: Option<Step>,
    /// The command that was copied last.
    pub copied: Option<&'s str>,
    /// A long list need not build more rows than this.
    pub depth: usize,
}

impl Screen {
    /// Those that have something to show of this cluster. Each keeps its number.
    pub fn shown(cluster: &Cluster<'_>) -> impl Iterator<Item = Self> + use<> {
        let has_api_servers = cluster.is_live() || !cluster.servers().all.is_empty();
        let has_objects = !cluster.has_only_machines();
        Self::VARIANTS
            .iter()
            .copied()
            .filter(move |screen| match screen {
                Self::Overview | Self::Walkthrough => true,
                Self::ApiServers => has_api_servers,
                Self::Platform | Self::Extensions | Self::Upgrade | Self::Timeline => has_objects,
            })
    }

    pub fn number(self) -> usize {
        self as usize + 1
    }

    /// From the longest to the shortest.
    pub fn titles(self, cluster: &Cluster<'_>) -> [&'static str; 3] {
        match (self, cluster.flavor) {
            (Self::Overview, _) => ["Overview", "Overview", "Home"],
            (Self::Walkthrough, _) => ["Diagnose", "Diagnose", "Diag"],
            (Self::Platform, Flavor::OpenShift) => ["Operators", "Operators", "Ops"],
            (Self::Platform, Flavor::Kubernetes) => ["Platform", "Platform", "Plat"],
            (Self::ApiServers, _) => ["API servers", "API", "API"],
            (Self::Extensions, _) => ["Extensions", "CRDs", "CRDs"],
            (Self::Upgrade, _) => ["Upgrade", "Upgrade", "Upg"],
            (Self::Timeline, _) => ["Timeline", "Timeline", "Time"],
        }
    }

    pub fn page(self, scene: &Scene<'_, '_>) -> Page {
        match (self, scene.cluster.flavor) {
            (Self::Overview, _) => overview::page(scene),
            (Self::Walkthrough, _) => walkthrough::page(scene),
            (Self::Platform, Flavor::OpenShift) => operators::page(scene),
            (Self::Platform, Flavor::Kubernetes) => platform::page(scene),
            (Self::ApiServers, _) => servers::page(scene),
            (Self::Extensions, _) => extensions::page(scene),
            (Self::Upgrade, _) => upgrade::page(scene),
            (Self::Timeline, _) => timeline::page(scene),
        }
    }
}

impl<'a> Scene<'_, 'a> {
    /// The columns that a line can take, between the margins.
    pub fn width(&self) -> usize {
        usize::from(self.area.width).saturating_sub(2)
    }

    pub fn is_wide(&self) -> bool {
        self.area.width >= 130
    }

    pub fn is_tall(&self) -> bool {
        self.area.height >= 34
    }

    /// Without its domain, unless there is room for that.
    fn node_name(&self, name: &str) -> Cell {
        plain(if self.is_wide() {
            name
        } else {
            short_name(name)
        })
    }

    pub fn step(&self, step: Step) -> Option<&'a Evaluated> {
        self.diagnosis
            .steps
            .iter()
            .find(|evaluated| evaluated.step == step)
    }

    pub fn finding(&self, index: usize) -> &'a Finding {
        &self.diagnosis.findings[index]
    }

    /// The indices of the findings that are wanted.
    fn indices(&self, is_wanted: impl Fn(&Finding) -> bool) -> Vec<usize> {
        let findings = &self.diagnosis.findings;
        findings.iter().positions(is_wanted).collect()
    }

    /// Those that apply to this cluster, in the order in which an engineer takes them.
    fn steps(&self) -> Vec<&'a Evaluated> {
        let steps = self.diagnosis.steps.iter().filter(|step| step.applies());
        steps
            .sorted_by_key(|evaluated| evaluated.step as usize)
            .collect()
    }

    /// A line that says so, if what is known of `scope` is not current.
    fn caveat(&self, scope: &Scope) -> Vec<Line> {
        let caveat = status::freshness::caveat(self.cluster, scope);
        caveat.iter().map(|caveat| vec![badge(caveat)]).collect()
    }

    /// The read that comes first. Where the dashboard can read the masters itself, it is the key for that.
    pub fn check(&self, finding: &'a Finding) -> Vec<Statement<'a>> {
        let mut check = Topic::Check.of(self.diagnosis, finding);
        let has_a_key = finding.needs_a_machine && self.mode == Mode::Live;
        if has_a_key && let Some(first) = check.first_mut() {
            first.when = format!("Press {}", keys::label(Intent::ReadMachines));
            first.text = "to read the masters over ssh. It asks first.".to_owned();
            first.why.clear();
            first.is_folded = true;
        }
        check
    }

    /// One row for each group of like findings.
    fn finding_rows(&self, indices: impl IntoIterator<Item = usize>) -> Vec<Row> {
        let is_acknowledged = |&index: &usize| self.acknowledged.covers(self.finding(index));
        let row = |group: Group| {
            let mut line = sentence(&group.status(self.diagnosis));
            if group.0.iter().all(is_acknowledged) {
                line = vec![faint(text_of(&line))];
            }
            Row::new(line, Item::findings(self.diagnosis, &group.0))
        };
        let groups = status::groups::fold(self.diagnosis, indices);
        groups.into_iter().map(row).collect()
    }
}
