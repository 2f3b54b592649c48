//! Follows incidents from one diagnosis to the next.
//!
//! An incident is a tree of findings, but its root changes as evidence arrives, and the tree falls apart during a
//! recovery. So a tree continues the episode with which it shares a finding, and the episode keeps its best cause.

use std::collections::{BTreeSet, VecDeque};

use itertools::Itertools;

use super::{Diagnosis, verdict::Verdict};
use crate::{
    diagnose::{Area, Cluster, Finding, Severity, catalogue},
    model::{Span, Time, episode::Episode, probe::RoundTrip},
};

/// A fault that returns within this time continues its episode.
const RELAPSE: Span = Span::seconds(30);
/// For this long, evidence is still arriving, and any new root is a better cause than the last.
const FIRST_GUESSES: Span = Span::seconds(15);
/// Beyond this many, the oldest that have ended are forgotten.
const MAX_EPISODES: usize = 200;
const MAX_FINDINGS: usize = 200;
const UNLUCKY_STREAK: Span = Span::seconds(10);

/// The state's episodes, brought up to date with this diagnosis. Oldest first.
pub(super) fn follow(cluster: &Cluster<'_>, diagnosis: &Diagnosis) -> Vec<Episode> {
    let known = Vec::from_iter(cluster.state.episodes().iter().map(with_current_ids));
    if !diagnosis.settled {
        return known;
    }
    let endpoint = cluster.servers().endpoint;
    let failing = endpoint.filter(|history| history.confirmed_fault().is_some());
    let failing_since = failing.and_then(|history| history.failing_since);
    // Behind a balancer, two failures in a row may be bad luck.
    let is_down = |since: &Time| {
        let servers = cluster.servers();
        servers.ready().next().is_none()
            && (servers.seen_directly || cluster.clock - *since >= UNLUCKY_STREAK)
    };
    let moment = Moment {
        now: cluster.clock,
        trees: trees(&diagnosis.findings, cluster.skew()),
        api_down_since: failing_since.filter(is_down),
        // With the endpoint failing, a finding can vanish only because its source has gone stale.
        is_blind: diagnosis.verdict == Verdict::Unknown || failing.is_some(),
        probes: endpoint.map(|history| &history.samples),
    };
    moment.advance(known)
}

/// What one diagnosis shows.
struct Moment<'a> {
    now: Time,
    /// The worst first.
    trees: Vec<Tree>,
    api_down_since: Option<Time>,
    /// Too little is known to say that a fault is gone.
    is_blind: bool,
    /// The latest of the endpoint, oldest first.
    probes: Option<&'a VecDeque<RoundTrip>>,
}

/// A root finding and its symptoms.
struct Tree {
    id: &'static str,
    summary: String,
    subjects: Vec<String>,
    is_critical: bool,
    since: Option<Time>,
    /// Pairs of id and subject.
    findings: BTreeSet<(String, String)>,
}

fn trees(findings: &[Finding], skew: Span) -> Vec<Tree> {
    let keys_of = |finding: &Finding| keys(finding.rule.id, &finding.subjects);
    let mut trees = Vec::new();
    for tree in findings.chunk_by(|_, next| next.caused_by.is_some()) {
        let root = &tree[0];
        // Our own credentials, clock or rights are no incident of the cluster's.
        if root.tree_severity == Severity::Info || root.area() == Area::Client {
            continue;
        }
        trees.push(Tree {
            id: root.rule.id,
            summary: root.summary.clone(),
            subjects: root.subjects.clone(),
            is_critical: root.tree_severity == Severity::Critical,
            since: root.since.map(|since| since - skew),
            findings: tree.iter().flat_map(keys_of).collect(),
        });
    }
    trees
}

/// A finding without a subject is its own subject.
fn keys(id: &str, subjects: &[String]) -> BTreeSet<(String, String)> {
    let key = |subject: &str| (id.to_owned(), subject.to_owned());
    match subjects {
        [] => [key(id)].into(),
        _ => subjects.iter().map(|subject| key(subject)).collect(),
    }
}

impl Moment<'_> {
    fn advance(&self, mut episodes: Vec<Episode>) -> Vec<Episode> {
        for tree in &self.trees {
            merge_those_joined_by(tree, &mut episodes);
        }
        let owners = self.assign_trees(&mut episodes);
        self.count_outage(&mut episodes, owners.first().copied());
        for (index, episode) in episodes.iter_mut().enumerate() {
            if episode.is_ongoing() {
                self.count_probes(episode);
                if !owners.contains(&index) && !self.is_blind && self.api_down_since.is_none() {
                    episode.ended = Some(self.now);
                }
            }
            if !episode.is_ongoing() && !self.may_relapse(episode) {
                episode.findings.clear();
            }
        }
        episodes.sort_by_key(|episode| episode.began);
        while episodes.len() > MAX_EPISODES
            && let Some(oldest) = episodes.iter().position(|episode| !episode.is_ongoing())
        {
            episodes.remove(oldest);
        }
        episodes
    }

    /// Adds each tree to its episode, or to a new one. Returns the index of each tree's episode.
    fn assign_trees(&self, episodes: &mut Vec<Episode>) -> Vec<usize> {
        let continued = self
            .trees
            .iter()
            .map(|tree| self.continued_by(tree, episodes));
        let continued: Vec<_> = continued.collect();
        let mut without_a_tree: Vec<_> = episodes.iter().positions(Episode::is_ongoing).collect();
        without_a_tree.retain(|index| !continued.contains(&Some(*index)));
        let mut owners = Vec::new();
        for (tree, continued) in self.trees.iter().zip(continued) {
            // A root that appears just as an equally bad one goes is the same trouble, seen differently.
            let is_replaced = |index: &mut usize| {
                let episode = &episodes[*index];
                (episode.is_critical && tree.is_critical) || shares_a_subject(tree, episode)
            };
            let owner = continued
                .or_else(|| without_a_tree.extract_if(.., is_replaced).next())
                .or_else(|| {
                    episodes
                        .iter()
                        .position(|episode| is_left_over_from(episode, tree))
                });
            owners.push(owner.unwrap_or(episodes.len()));
            match owner {
                Some(index) => self.extend(&mut episodes[index], tree),
                None => episodes.push(self.begin(tree, episodes)),
            }
        }
        owners
    }

    fn continued_by(&self, tree: &Tree, episodes: &[Episode]) -> Option<usize> {
        let goes_on = |episode: &Episode| {
            episode.is_ongoing() && !episode.findings.is_disjoint(&tree.findings)
        };
        let relapses =
            |episode: &Episode| self.may_relapse(episode) && has_had_its_root(episode, tree);
        let ongoing = episodes.iter().position(goes_on);
        ongoing.or_else(|| episodes.iter().rposition(relapses))
    }

    fn count_probes(&self, episode: &mut Episode) {
        let (began, counted) = (episode.began, episode.last_probe);
        let probes = self.probes.into_iter().flatten();
        for probe in probes.filter(|probe| probe.at >= began && Some(probe.at) > counted) {
            let failed = probe.state.is_fault().into();
            episode.probes = episode.probes.saturating_add(1);
            episode.failed_probes = episode.failed_probes.saturating_add(failed);
            episode.last_probe = Some(probe.at);
        }
    }

    fn may_relapse(&self, episode: &Episode) -> bool {
        episode
            .ended
            .is_some_and(|ended| self.now - ended <= RELAPSE)
    }

    fn begin(&self, tree: &Tree, earlier: &[Episode]) -> Episode {
        let stated = tree.since.unwrap_or(self.now).min(self.now);
        // A fault that returns may still give the date of its first time.
        let is_the_same =
            |episode: &&Episode| episode.id == tree.id && episode.subjects == tree.subjects;
        let mut same_cause = earlier.iter().filter(is_the_same);
        let is_overlapping = same_cause.any(|episode| episode.ended > Some(stated));
        Episode {
            key: Episode::key_for(self.now, tree.id, &tree.subjects),
            probes: 0,
            failed_probes: 0,
            last_probe: None,
            id: tree.id.to_owned(),
            summary: tree.summary.clone(),
            subjects: tree.subjects.clone(),
            is_critical: tree.is_critical,
            began: if is_overlapping { self.now } else { stated },
            noticed: self.now,
            diagnosed_at: self.now,
            ended: None,
            past_outages: Span::zero(),
            api_down_since: None,
            findings: tree.findings.iter().take(MAX_FINDINGS).cloned().collect(),
        }
    }

    fn extend(&self, episode: &mut Episode, tree: &Tree) {
        if self.has_a_better_cause(tree, episode) {
            tree.id.clone_into(&mut episode.id);
            episode.summary.clone_from(&tree.summary);
            episode.subjects.clone_from(&tree.subjects);
            episode.diagnosed_at = self.now;
            episode.began = tree.since.unwrap_or(episode.began).min(episode.began);
        }
        episode.ended = None;
        episode.is_critical |= tree.is_critical;
        for finding in &tree.findings {
            if episode.findings.len() < MAX_FINDINGS {
                episode.findings.insert(finding.clone());
            }
        }
    }

    /// What is left over during a recovery is never a better cause.
    fn has_a_better_cause(&self, tree: &Tree, episode: &Episode) -> bool {
        let has_spread =
            tree.subjects.len() > episode.subjects.len() && shares_a_subject(tree, episode);
        let is_worse = tree.is_critical && !episode.is_critical;
        if tree.id == episode.id
            && (shares_a_subject(tree, episode) || tree.subjects == episode.subjects)
        {
            return has_spread || is_worse;
        }
        let cause = keys(&episode.id, &episode.subjects);
        if !tree.findings.is_disjoint(&cause) {
            // The old cause is now one of this root's symptoms.
            return true;
        }
        let mut trees = self.trees.iter();
        let cause_stands = trees.any(|other| !other.findings.is_disjoint(&cause));
        let is_early = self.now - episode.noticed <= FIRST_GUESSES;
        let is_milder = episode.is_critical && !tree.is_critical;
        let is_new = !has_had_its_root(episode, tree);
        // The same fault, now placed elsewhere.
        let is_corrected = tree.id == episode.id && (is_early || is_new);
        !cause_stands
            && !is_milder
            && (is_corrected || (is_new && (is_early || has_spread || is_worse)))
    }

    /// An outage is counted once, against the episode that was the worst when it began.
    fn count_outage(&self, episodes: &mut [Episode], worst: Option<usize>) {
        let Some(since) = self.api_down_since else {
            for episode in episodes {
                if let Some(since) = episode.api_down_since.take() {
                    episode.past_outages += self.now - since;
                }
            }
            return;
        };
        let is_counted = episodes
            .iter()
            .any(|episode| episode.api_down_since.is_some());
        if !is_counted && let Some(worst) = worst {
            episodes[worst].api_down_since = Some(since);
            episodes[worst].began = episodes[worst].began.min(since);
        }
    }
}

/// As the API comes back, the tree of an outage falls apart into roots that date from the outage.
fn is_left_over_from(episode: &Episode, tree: &Tree) -> bool {
    let has_had_an_outage = episode.api_down_since.is_some() || episode.past_outages > Span::zero();
    let began_with_it = tree.since.is_some_and(|since| {
        since >= episode.began && since <= episode.diagnosed_at + FIRST_GUESSES
    });
    episode.is_ongoing() && has_had_an_outage && tree.is_critical && began_with_it
}

fn has_had_its_root(episode: &Episode, tree: &Tree) -> bool {
    keys(tree.id, &tree.subjects).is_subset(&episode.findings)
}

fn shares_a_subject(tree: &Tree, episode: &Episode) -> bool {
    let mut subjects = tree.subjects.iter();
    subjects.any(|subject| episode.subjects.contains(subject))
}

/// Episodes whose causes turn out to be in one tree were one incident all along.
fn merge_those_joined_by(tree: &Tree, episodes: &mut Vec<Episode>) {
    let is_joined = |episode: &Episode| {
        episode.is_ongoing()
            && !tree
                .findings
                .is_disjoint(&keys(&episode.id, &episode.subjects))
    };
    let Some(first) = episodes.iter().position(is_joined) else {
        return;
    };
    let later = Vec::from_iter(episodes.extract_if(first + 1.., |episode| is_joined(episode)));
    let kept = &mut episodes[first];
    for other in later {
        kept.is_critical |= other.is_critical;
        kept.noticed = kept.noticed.min(other.noticed);
        kept.past_outages += other.past_outages;
        kept.api_down_since = kept.api_down_since.or(other.api_down_since);
        kept.findings.extend(other.findings);
    }
}

/// An earlier release may have recorded it without a key, and under ids that have since been retired.
fn with_current_ids(stored: &Episode) -> Episode {
    let current = |id: &String| catalogue::successors(id).first().unwrap_or(id).clone();
    let mut episode = stored.clone();
    if episode.key.is_empty() {
        episode.key = Episode::key_for(episode.noticed, "", &[]);
    }
    episode.id = current(&stored.id);
    let findings = stored.findings.iter();
    episode.findings = findings
        .map(|(id, subject)| (current(id), subject.clone()))
        .collect();
    episode
}

#[cfg(test)]
mod tests;
