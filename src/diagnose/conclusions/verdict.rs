//! From findings to one word and one sentence.

use std::collections::BTreeSet;

use super::{proof::Gap, strain};
use crate::{
    diagnose::{
        Cluster, Finding, Severity,
        finding::worst,
        upgrade::Upgrade,
        walkthrough::{Evaluated, StepState},
    },
    model::text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Healthy,
    Warning,
    Critical,
    Unknown,
}

impl Verdict {
    /// In the order of their exit codes.
    pub const ALL: [Self; 4] = [Self::Healthy, Self::Warning, Self::Critical, Self::Unknown];

    pub fn exit_code(self) -> u8 {
        self as u8
    }

    pub fn word(self) -> &'static str {
        Banner::from(self).word()
    }
}

/// The verdict as a person is told it. Scripts know only the four verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Banner {
    Healthy,
    /// No fault is confirmed, but a finding is pending.
    Checking,
    Warning,
    Critical,
    Unknown,
}

impl Banner {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl From<Verdict> for Banner {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Healthy => Self::Healthy,
            Verdict::Warning => Self::Warning,
            Verdict::Critical => Self::Critical,
            Verdict::Unknown => Self::Unknown,
        }
    }
}

/// A fault that was found stands. Without one, healthy needs proof, and nothing critical may be pending.
pub(super) fn reach(
    cluster: &Cluster<'_>,
    findings: &[Finding],
    steps: &[Evaluated],
    settled: bool,
    gap: Option<&Gap>,
) -> (Verdict, Banner, String) {
    let plain = |verdict: Verdict, headline| (verdict, verdict.into(), headline);
    if !settled {
        return plain(Verdict::Unknown, "Reading the control plane…".to_owned());
    }
    let root = findings
        .first()
        .filter(|root| root.tree_severity > Severity::Info);
    match (
        worst(findings),
        root.map(|root| sentence(&root.summary)),
        gap,
    ) {
        (Severity::Critical, Some(root), _) => plain(Verdict::Critical, root),
        (Severity::Warning, Some(root), _) => plain(Verdict::Warning, root),
        (_, Some(root), Some(_)) => plain(Verdict::Unknown, root),
        (_, None, Some(gap)) => {
            let headline = sentence(&format!("Too little is known: {}", gap.why));
            plain(Verdict::Unknown, headline)
        }
        (.., None) => {
            let headline = no_fault(cluster, findings, steps);
            match findings
                .iter()
                .filter_map(|finding| finding.pending_as)
                .max()
            {
                Some(Severity::Critical) => (Verdict::Unknown, Banner::Checking, headline),
                Some(_) => (Verdict::Healthy, Banner::Checking, headline),
                None => plain(Verdict::Healthy, headline),
            }
        }
    }
}

/// As a clause.
pub(super) fn progress_of(upgrade: &Upgrade) -> String {
    format!("the upgrade to {} is {}", upgrade.to, upgrade.progress())
}

/// What the config keeps out of the verdict, as a sentence.
pub fn acceptances(findings: &[Finding]) -> Option<String> {
    let is_accepted = |finding: &&Finding| finding.accepted.is_some();
    let follows_one = |finding: &&Finding| {
        finding
            .caused_by
            .is_some_and(|cause| is_accepted(&&findings[cause]))
    };
    let (symptoms, causes): (Vec<_>, Vec<_>) =
        findings.iter().filter(is_accepted).partition(follows_one);
    let ids: BTreeSet<_> = causes.iter().map(|cause| cause.rule.id).collect();
    let mut what = text::some_of(ids, 3);
    if causes
        .iter()
        .any(|cause| cause.tree_severity > Severity::Info)
    {
        what += ", but not all that follows from it";
    } else if !symptoms.is_empty() {
        what += &format!(", with {}", text::count(symptoms.len(), "symptom"));
    }
    (!causes.is_empty()).then(|| format!("Accepted in the config: {what}."))
}

fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}

fn no_fault(cluster: &Cluster<'_>, findings: &[Finding], steps: &[Evaluated]) -> String {
    let mut pending = findings.iter().filter(|finding| finding.is_pending());
    if let Some(first) = pending.next() {
        let first = sentence(&first.summary);
        return match pending.count() {
            0 => first,
            others => format!("{first} {others} more to confirm."),
        };
    }

    let mut sentences = vec![coverage(cluster, steps)];
    if let Some(upgrade) = cluster.upgrade() {
        let (to, progress) = (&upgrade.to, upgrade.progress());
        sentences.push(format!("The upgrade to {to} is {progress}."));
    }
    let is_planned_root = |finding: &&Finding| finding.is_planned() && finding.caused_by.is_none();
    if let Some(planned) = findings.iter().find(is_planned_root) {
        sentences.push(sentence(&format!("Expected: {}", planned.summary)));
    }
    sentences.join(" ")
}

/// How much of the cluster the healthy verdict speaks for.
fn coverage(cluster: &Cluster<'_>, steps: &[Evaluated]) -> String {
    if cluster.has_only_machines() {
        let which = match cluster.hosts() {
            [only] => format!("{}: this machine", only.name()),
            all => format!("{} machines: these", all.len()),
        };
        return format!("No fault on {which} only, as the API was not asked.");
    }
    if cluster.kinds_loading() > 0 {
        return "No fault in the platform; custom resources are still loading.".to_owned();
    }
    if let Some(figure) = strain::first(cluster) {
        return format!("No fault has been found, but {figure} is high.");
    }
    let applying = || steps.iter().filter(|step| step.applies());
    let read = applying().filter(|step| step.state != StepState::Unknown);
    match (read.count(), applying().count()) {
        (read, all) if read == all => "Nothing needs doing.".to_owned(),
        (read, all) => format!("No fault in the {read} of {all} steps that could be read."),
    }
}
