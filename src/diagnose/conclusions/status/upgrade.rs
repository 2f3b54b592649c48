//! Upgrades, rollouts and versions.

use itertools::Itertools;

use super::{Status, Tone};
use crate::{
    diagnose::{
        Area, Diagnosis, Finding,
        revisions::{NodeRevision, Rollout},
        upgrade::{
            Progress, Stage, State, Upgrade,
            pools::{Phase, Pool},
        },
    },
    model::view::{Version, upgrade::HistoryEntry},
};

pub fn upgrade(upgrade: &Upgrade) -> Status {
    match upgrade.state {
        _ if upgrade.blocked.is_some() => Tone::Warning.saying("blocked"),
        State::Slow | State::Stalled => Tone::Warning.saying(upgrade.state.word()),
        State::Progressing | State::Workers => Tone::Note.saying(upgrade.state.word()),
    }
}

/// Of the control plane's part of `whole`, or the workers'.
pub fn part(whole: &Upgrade, progress: Progress) -> Tone {
    if progress.done == progress.all {
        Tone::Good
    } else {
        upgrade(whole).tone
    }
}

/// The findings that bear on upgrading. During an upgrade any root may hold it up, and planned work belongs to it.
pub fn findings(diagnosis: &Diagnosis) -> Vec<usize> {
    let bears_on_it = |finding: &Finding| {
        let matters = finding.is_alarm() || finding.is_planned() || finding.area() == Area::Upgrade;
        match diagnosis.upgrade {
            Some(_) => finding.caused_by.is_none() && matters,
            None => matches!(finding.area(), Area::Upgrade | Area::Revision),
        }
    };
    diagnosis.findings.iter().positions(bears_on_it).collect()
}

pub fn stage(stage: Stage) -> Status {
    match stage {
        Stage::Updated => Tone::Good.saying("updated"),
        Stage::Updating => Tone::Note.saying("updating"),
        Stage::Waiting => Tone::Quiet.saying("waiting"),
    }
}

pub fn pool(pool: &Pool) -> Tone {
    if pool.count(Phase::Degraded) > 0 {
        Tone::Warning
    } else if pool.left() == 0 {
        Tone::Good
    } else {
        Tone::Note
    }
}

pub fn phase(phase: Phase) -> Status {
    let tone = match phase {
        Phase::Degraded | Phase::Unavailable => Tone::Warning,
        Phase::Draining | Phase::Updating | Phase::Rebooting => Tone::Note,
        Phase::Paused | Phase::Pending => Tone::Quiet,
        Phase::Updated => Tone::Good,
    };
    tone.saying(phase.word())
}

pub fn history_entry(entry: &HistoryEntry<'_>) -> Status {
    match entry.ended {
        _ if entry.is_completed => Tone::Good.saying("completed"),
        None => Tone::Note.saying("under way"),
        Some(_) => Tone::Warning.saying("partial"),
    }
}

pub fn revision(rollout: &Rollout<'_>, node: &NodeRevision<'_>) -> Status {
    let tone = if node.failure.is_some() {
        Tone::Warning
    } else if node.target.is_some() {
        Tone::Note
    } else if node.current >= rollout.latest {
        Tone::Good
    } else {
        Tone::Quiet
    };
    tone.saying(node.position())
}

/// `newest` is the newest version that is within the supported skew.
pub fn version(version: Version, newest: Version, is_skewed: bool) -> Status {
    if is_skewed {
        Tone::Warning.saying(version)
    } else if version == newest {
        Tone::Good.saying(version)
    } else {
        Tone::Quiet.saying(version)
    }
}
